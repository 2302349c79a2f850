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
	b, err := play.Build(in.Generation.Name, func(b *play.Builder) error {
		b.Live = true
		_, err := b.AddHelper("capsfilter")
		if err == nil {
			_, err = b.Append(play.Node{}, stages)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	in.giveOutput(b)
	s := &stagePipeline{relay: relay, framesBefore: relay.Count().Left, movedAt: time.Now(), reconnected: b.Reconnected}
	s.endStream = b.StartBeside(relay, b.Helpers[0], partsOf(b.Stages, &stages[afterDecoding(stages, 1)]))
	s.Playback = b.Go(in.Generation.Stats.Attach(b, b.Input), in.host.Wake)
	return s, nil
}

// partsOf finds a graph's sources and our sinks. Frames are counted at the first of those sinks, or else from a stage on.
func partsOf(nodes []play.Node, decoded *config.Stage) (parts pipeline.Parts) {
	var others []*gst.Element
	for i, n := range nodes {
		switch {
		case i == 0 || n.Stage.Unfed:
			parts.Sources = append(parts.Sources, n.Element)
		case n.Stage.WritesFrames():
			parts.Labelled = append(parts.Labelled, n.Element)
		case n.Stage == decoded || others != nil:
			others = append(others, n.Element)
		}
	}
	parts.Counted = slices.Concat(parts.Labelled, others)
	return parts
}
