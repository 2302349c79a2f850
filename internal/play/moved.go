package play

import (
	"slices"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/property"
)

// IsSink is Stage.IsSink.
func IsSink(stage *config.Stage) bool { return stage.IsSink() }

// IsFramesink is Stage.WritesFrames.
func IsFramesink(stage *config.Stage) bool { return stage.WritesFrames() }

// EachFramesink is replaced by Give.
func (b *Builder) EachFramesink(join func(*gst.Element)) {
	for _, n := range b.Stages {
		if n.Stage.WritesFrames() {
			join(n.Element)
		}
	}
}

// Whole is BuildAll.
func Whole(p *config.Pipeline, _ []property.Value, rehearsal bool) (*Builder, error) {
	return BuildAll(p, rehearsal)
}

// WithSource is replaced by Stage.ForInput.
func WithSource(stages []config.Stage, values []property.Value) []config.Stage {
	stages = slices.Clone(stages)
	stages[0].Values = slices.Concat(values, stages[0].Values)
	return stages
}
