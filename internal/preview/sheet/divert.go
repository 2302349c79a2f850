package sheet

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/preview"
	"github.com/framepipe/framepipe/internal/property"
)

// longestSide is the most that a frame takes up on a sheet.
const longestSide = 480

// divert makes each sink that gets pictures hand over a small JPEG of each, and every other sink discard what it gets.
func divert(c *config.Config) error {
	shown := 0
	for i := range c.Pipelines {
		// The ways are found first, since sinks may share an encoder.
		var ways []way
		for stage := range c.Pipelines[i].All() {
			if stage.IsSink() {
				ways = append(ways, wayTo(&c.Pipelines[i], stage))
			}
		}
		for _, w := range ways {
			if err := w.divert(); err != nil {
				return err
			}
			if w.hasPictures {
				shown++
			}
		}
	}
	if shown == 0 {
		return errors.New("no sink of this config gets decoded frames, so there is nothing to put on a sheet")
	}
	return nil
}

// way is how frames reach a sink.
type way struct {
	sink *config.Stage
	// packers are the encoders, parsers and muxers since the frames were last pictures, and converter is the last colorconv.
	packers     []*config.Stage
	converter   *config.Stage
	hasPictures bool
}

func wayTo(p *config.Pipeline, sink *config.Stage) way {
	w := way{sink: sink}
	for feeders := p.Feeders(sink); len(feeders) > 0 && w.converter == nil; feeders = p.Feeders(feeders[0]) {
		stage := feeders[0]
		if stage.Element.TransformSettings != nil {
			w.converter, w.hasPictures = stage, true
		} else if !w.hasPictures && preview.Packs(stage) {
			w.packers = append(w.packers, stage)
		}
		w.hasPictures = w.hasPictures || stage.Decodes() || stage.Element.Gives == media.RawVideo || stage.IsEncoder() && stage.Element.Takes == media.RawVideo
	}
	// What a stage such as decodebin gives is not known ahead.
	w.hasPictures = w.hasPictures || sink.WritesFrames() && w.packers == nil
	return w
}

func (w way) divert() error {
	if !w.hasPictures {
		return preview.Replace(w.sink, "fakesink")
	}
	for _, stage := range w.packers {
		if err := preview.Replace(stage, "identity"); err != nil {
			return err
		}
	}
	value := func(name, text string) property.Value { return property.Value{Name: name, Text: text} }
	if w.converter != nil { // Floats are shown as they were before they were scaled.
		w.converter.Values = append(w.converter.Values, value("dtype", "uint8"), value("mean", ""), value("std", ""))
	}
	name := w.sink.Name
	shrink, err1 := preview.NewStage(name+"-shrink", "colorconv",
		value("long-side", strconv.Itoa(longestSide)), value("upscale", "false"), value("autorotate", strconv.FormatBool(w.converter == nil)))
	encode, err2 := preview.NewStage(name+"-encode", "nvjpegenc", value("quality", "95"), value("subsampling", "444"))
	sink, err3 := preview.NewStage(name, "framesink", preview.ToReceiver)
	// A tee with one branch takes the sink's place, since more stages in the list would shift the links of a launch line.
	err := preview.Replace(w.sink, config.Tee)
	shrink.Place, encode.Place, sink.Place = w.sink.Place, w.sink.Place, w.sink.Place
	w.sink.Name, w.sink.Branches = name+"-sheet", [][]config.Stage{{shrink, encode, sink}}
	return cmp.Or(err, err1, err2, err3)
}
