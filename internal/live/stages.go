package live

import (
	"context"
	"fmt"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
)

// DryRunDeadline is how long the stages of a dry run get to take one frame.
const DryRunDeadline = 10 * time.Second

var errTooSlow = &pipeline.Failure{Text: fmt.Sprintf("a frame did not get through the stages within %v", DryRunDeadline)}

// stagePipeline is the part of a live input that an edit replaces. It starts at the relay.
type stagePipeline struct {
	*play.Playback
	// endStream sends the end of the stream between two frames.
	endStream func()
	// reconnected reports whether it has ended so that a new connection gets new files.
	reconnected func() bool
	// framesBefore is how many frames had left the relay when it started.
	framesBefore int64
	// firstFrameAt is when a poll first saw that it had taken a frame.
	firstFrameAt time.Time
	passedTrial  bool
}

// buildStages builds the stages after the source pipeline, behind a first helper element that a
// relay can feed. With a sample, it builds them for a dry run on that.
func buildStages(p *config.Pipeline, sample *pipeline.Relay) (*play.Builder, error) {
	upstream, stages := split(p.Stages)
	return play.Build(p.Name, func(b *play.Builder) error {
		b.Live, b.DryRun = true, sample != nil
		entry, err := b.AddHelper("capsfilter")
		if err != nil {
			return err
		}
		if sample != nil { // with fixed caps, the link that does not fit fails and can be named
			pipeline.Set(entry, property.Value{Name: "caps", Text: sample.Caps()})
		}
		_, err = b.Append(play.Node{Element: entry, Stage: &upstream[len(upstream)-1]}, stages)
		return err
	})
}

// acceptedCaps returns the caps that the stages after the source pipeline accept.
func acceptedCaps(p *config.Pipeline) (string, error) {
	b, err := buildStages(p, nil)
	if err != nil {
		return "", err
	}
	defer b.Close()
	return pipeline.Takes(b.Helpers[0]), nil
}

// startStages starts the stages on the frames that wait in the relay.
func (in *Input) startStages() (*stagePipeline, error) {
	highest, err := in.prepareOutput(in.Generation)
	if err != nil {
		return nil, err
	}
	b, err := buildStages(in.Generation.Pipeline, nil)
	if err != nil {
		return nil, err
	}
	job, relay := in.host.Job, in.source.relay
	b.Input, job.Live = Identify(in.Listed), in.output
	b.Give(element.Host{Job: job})
	relay.NumberFrom(highest)
	s := &stagePipeline{endStream: b.StartAt(relay, b.Helpers[0]), reconnected: b.Reconnected, framesBefore: relay.Count().Left}
	s.Playback = b.Go(in.Generation.Stats.Attach(b, b.Input), in.host.Wake)
	return s, nil
}

// dryRunStages plays a copy of the source's latest frame through a pipeline's later stages. Without a frame, they pass.
func (s *sourcePipeline) dryRunStages(ctx context.Context, p *config.Pipeline) error {
	sample := s.relay.Sample()
	if sample == nil {
		return nil
	}
	defer sample.Close()
	b, err := buildStages(p, sample)
	if err != nil {
		return err
	}
	b.StartAt(sample, b.Helpers[0])
	return dryRun(ctx, b, DryRunDeadline)
}

// dryRun plays a pipeline to its end or to the timeout, and closes it.
func dryRun(ctx context.Context, b *play.Builder, timeout time.Duration) error {
	playback := b.Go(silent{}, func() {})
	defer playback.Stop()
	if !await(ctx, timeout, playback.Ended) {
		return errTooSlow
	}
	return playback.Err()
}

// silent discards the messages of a dry run.
type silent struct{}

func (silent) Used(string, backend.Use) {}
func (silent) Decoded(element.Decoding) {}
func (silent) Warned(string)            {}
func (silent) Informed(string)          {}
