package play

import (
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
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
