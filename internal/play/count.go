package play

import (
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
)

// CountStockSinks has add, if set, count what the stock sinks are given. It does nothing where the stages are part of a
// pipeline with a framesink, so that a preview or a recording does not add to the frames that are written. Frames are
// counted at the last stage where each is still a buffer of its own, which may come before the sink.
func (b *Builder) CountStockSinks(whole *config.Pipeline, add func(frames, bytes int64)) {
	for range whole.Outputs() {
		return
	}
	if add == nil {
		return
	}
	for _, n := range b.Stages {
		if n.Stage.Element.Stock && n.Stage.IsSink() {
			pipeline.Count(n.Element, pipeline.Counting{Frames: true, Bytes: keepsBytes(n.Stage)}, add)
		} else if packsFrames(n.Stage) {
			pipeline.Count(n.Element, pipeline.Counting{Frames: true}, add)
		}
	}
}

// keepsBytes is false for a sink that only shows or discards its frames.
func keepsBytes(sink *config.Stage) bool {
	return !strings.HasPrefix(sink.Element.Factory, "fake") && !strings.Contains(sink.Element.Category, "Video")
}

// packsFrames reports whether a stage puts frames into a container or into packets.
func packsFrames(stage *config.Stage) bool {
	category := stage.Element.Category
	return strings.Contains(category, "Muxer") || strings.Contains(category, "Payloader")
}
