package play

import (
	"bytes"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/internal/transform"
)

// showsPicture picks the stages whose input the live view shows: the sinks, and the stages after which
// frames are no longer pictures that a browser can read.
func showsPicture(stage *config.Stage) bool {
	return stage.IsSink() || stage.Element.Stock && stage.IsEncoder() || stage.GivesFloats()
}

// Measure attaches each stage's meter.
func (b *Builder) Measure(meterOf func(stage string) *pipeline.Meter) {
	for _, n := range b.Stages {
		meterOf(n.Stage.Name).Measure(n.Element, pipeline.Metering{KeepLatest: showsPicture(n.Stage), Paced: b.Live})
	}
	for _, helper := range b.Helpers {
		pipeline.Exempt(helper)
	}
}

// LatestPicture returns, as a JPEG, the latest frame of the first meter that has one, or nil.
func LatestPicture(meters []*pipeline.Meter) []byte {
	for _, meter := range meters {
		if latest, found := meter.Latest(); found {
			file, err := asJPEG(latest)
			latest.Release()
			if err == nil {
				return file
			}
		}
	}
	return nil
}

func asJPEG(latest pipeline.Sample) (file []byte, err error) {
	if latest.Caps.MediaType() == "image/jpeg" {
		err = latest.Read(func(data []byte) error {
			file = bytes.Clone(data)
			return nil
		})
		return file, err
	}
	caps, err := latest.Caps.Video()
	if err != nil {
		return nil, err
	}
	picture, err := caps.Picture(latest.Buffer)
	if err != nil {
		return nil, err
	}
	defer picture.Release()
	caps.Video.Unmapped = false // A browser needs HDR to be tone-mapped.
	conversion, err := transform.ForJPEG(caps.Video, frame.I420)
	if err != nil {
		return nil, err
	}
	defer conversion.Close()
	converted, err := conversion.Run(nil, picture)
	if err != nil {
		return nil, err
	}
	defer converted.Release()
	const quality = 85
	err = jpeg.Encode(backend.NewStage(backend.Request{Choice: backend.CPU}, nil), converted, quality, func(data []byte) { file = bytes.Clone(data) })
	return file, err
}
