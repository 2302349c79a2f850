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

// stagePipeline is the part of a live input that an edit replaces, or one branch of that. It starts at a relay.
type stagePipeline struct {
	*play.Playback
	relay *pipeline.Relay
	// branches are those of the tee that it ends at, if they are pipelines of their own.
	branches []*branch
	// endStream sends the end of the stream between two frames.
	endStream func()
	// reconnected reports whether it has ended so that a new connection gets new files.
	reconnected func() bool
	// framesBefore is how many frames had left the relay when it started, and polled is the relay's count at the last poll.
	framesBefore int64
	polled       pipeline.RelayCount
	// firstFrameAt is when a poll first saw that it had taken a frame, and movedAt when one last saw it keep up.
	firstFrameAt, movedAt time.Time
	passedTrial           bool
	// gone is set once it is being drained, and closed when that is done. The next stages wait for that until goneBy.
	gone   <-chan struct{}
	goneBy time.Time
}

// watch notes whether frames are moving. It returns how long the stages have worked, and how long they have been stuck.
func (s *stagePipeline) watch(now time.Time) (worked, stuck time.Duration) {
	count := s.relay.Count()
	if count.Left != s.polled.Left || count.Waiting == 0 && !count.Ended || s.Over() {
		s.movedAt = now
	}
	s.polled = count
	if s.firstFrameAt.IsZero() && count.Left > s.framesBefore {
		s.firstFrameAt = now
	}
	if !s.firstFrameAt.IsZero() && !s.Over() {
		worked = now.Sub(s.firstFrameAt)
	}
	return worked, now.Sub(s.movedAt)
}

// buildStages builds the stages after the source pipeline as one pipeline. With a sample, it builds them for a dry run on that.
func buildStages(p *config.Pipeline, sample *pipeline.Relay) (*play.Builder, error) {
	upstream, stages := split(p.Stages)
	return play.Build(p.Name, func(b *play.Builder) error {
		b.DryRun = sample != nil
		var caps []property.Value
		if sample != nil { // with fixed caps, the link that does not fit fails and can be named
			caps = []property.Value{{Name: "caps", Text: sample.Caps()}}
		}
		return appendBehindRelay(b, &upstream[len(upstream)-1], stages, caps...)
	})
}

// appendBehindRelay adds stages behind a first helper element that a relay can feed.
func appendBehindRelay(b *play.Builder, feeder *config.Stage, stages []config.Stage, caps ...property.Value) error {
	b.Live = true
	entry, err := b.AddHelper("capsfilter", caps...)
	if err == nil {
		_, err = b.Append(play.Node{Element: entry, Stage: feeder}, stages)
	}
	return err
}

// acceptedCaps returns the caps that the stages after the source pipeline accept.
func acceptedCaps(p *config.Pipeline) (string, error) {
	if upstream, _ := split(p.Stages); upstream == nil {
		return property.AnyMedia, nil
	}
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
	in.source.relay.NumberFrom(highest)
	if in.source.isUncut() {
		return in.playUncut()
	}
	upstream, stages := split(in.Generation.Stages)
	return in.play(in.source.relay, &upstream[len(upstream)-1], stages)
}

// play starts stages behind a relay, and the branches that they end in.
func (in *Input) play(relay *pipeline.Relay, feeder *config.Stage, stages []config.Stage) (*stagePipeline, error) {
	s := &stagePipeline{relay: relay, framesBefore: relay.Count().Left, movedAt: time.Now()}
	return in.start(s, stages, func(b *play.Builder) error { return appendBehindRelay(b, feeder, stages) },
		func(b *play.Builder) func() { return b.StartAt(relay, b.Helpers[0]) })
}

// start plays the stages that add builds, and their branches. Connect ties them to their relay, and returns their endStream.
func (in *Input) start(s *stagePipeline, stages []config.Stage, add func(*play.Builder) error, connect func(*play.Builder) func()) (*stagePipeline, error) {
	b, err := play.Build(in.Generation.Name, func(b *play.Builder) error {
		if in.source.paced && canDetach(stages) { // a source that can wait loses no frame to a slow branch
			b.Detach = func(tee play.Node) (bool, error) { return true, in.detach(b, tee, s) }
		}
		return add(b)
	})
	if err != nil {
		for _, branch := range s.branches {
			branch.relay.Close()
		}
		return nil, err
	}
	in.giveOutput(b)
	s.endStream, s.reconnected = connect(b), b.Reconnected
	var fed []*play.Playback
	for _, branch := range s.branches {
		in.startBranch(branch, time.Now())
		if branch.playing != nil {
			fed = append(fed, branch.playing.Playback)
		}
	}
	s.Playback = b.Go(in.Generation.Stats.Attach(b, b.Input), in.host.Wake, fed...)
	return s, nil
}

// giveOutput tells the sinks whose frames they get, and where to note what they write.
func (in *Input) giveOutput(b *play.Builder) {
	job := in.host.Job
	b.Input, job.Live, job.LabelsJSON = Identify(in.Listed), in.output, in.Listed.Row.LabelsJSON()
	b.Give(element.Host{Job: job, Opened: in.source.watch})
	b.CountStockSinks(in.Generation.Pipeline, job.Passed)
}

// drain ends the stages' stream between two frames, and abandons them at a deadline. From then on the loop
// leaves them and their branches alone. The channel is closed when all are gone, except branches that have a problem.
func (in *Input) drain(s *stagePipeline) <-chan struct{} {
	if s.gone != nil {
		return s.gone
	}
	id, gone, hadEnded := Identify(in.Listed), make(chan struct{}), s.Over()
	s.gone = gone
	s.endStream()
	in.host.draining.Go(func() {
		defer in.host.Wake()
		defer close(gone)
		ended := await(context.Background(), drainDeadline, s.Ended)
		s.Stop()
		if !ended {
			in.host.Log.About(id, "warning", fmt.Sprintf("the replaced stages did not finish within %v, and the frames in them were dropped", drainDeadline))
		} else if err := s.Err(); err != nil && !hadEnded && s.relay.Count().Left > s.framesBefore {
			in.host.Log.About(id, "warning", "the replaced stages failed on their last frames: "+err.Error())
		}
		in.drainBranches(s.branches)
		if ended {
			await(context.Background(), drainDeadline, s.Freed)
		}
	})
	return gone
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
func (silent) Dropped(string, int64)    {}
func (silent) Warned(string)            {}
func (silent) Informed(string)          {}
