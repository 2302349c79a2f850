package live

import (
	"slices"
	"time"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
)

// playUncut starts a graph that split cannot cut. It is all one stage pipeline, which an edit ends and starts
// anew. The source pipeline is empty, and its relay carries only a note of each frame and the end of the stream.
func (in *Input) playUncut() (*stagePipeline, error) {
	stages, relay := in.Generation.ForInput(in.Listed.Location, in.Listed.Name, 0).Stages, in.source.relay
	s := &stagePipeline{relay: relay, framesBefore: relay.Count().Left, movedAt: time.Now()}
	return in.start(s, stages, func(b *play.Builder) error {
		b.Live = true
		_, err := b.AddHelper("capsfilter")
		if err == nil {
			_, err = b.Append(play.Node{}, stages)
		}
		return err
	}, func(b *play.Builder) func() {
		return b.StartBeside(relay, b.Helpers[0], partsOf(b.Stages, &stages[afterDecoding(stages, 1)], s.branches))
	})
}

// partsOf finds a graph's sources, and where frames leave it: at our sinks, and at the tees of those branches.
// Frames are counted at the first such place, or else from a stage on.
func partsOf(nodes []play.Node, decoded *config.Stage, branches []*branch) (parts pipeline.Parts) {
	var others []*gst.Element
	for i, n := range nodes {
		switch {
		case i == 0 || n.Stage.Unfed:
			parts.Sources = append(parts.Sources, n.Element)
		case n.Stage.WritesFrames() || slices.ContainsFunc(branches, func(b *branch) bool { return b.tee == n.Stage }):
			parts.Labelled = append(parts.Labelled, n.Element)
		case n.Stage == decoded || others != nil:
			others = append(others, n.Element)
		}
	}
	parts.Counted = slices.Concat(parts.Labelled, others)
	return parts
}
