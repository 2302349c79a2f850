package dryrun

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/preview"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source"
)

// The limits that keep a dry run of any job short. Beyond them, the figures are scaled up.
const (
	mostCounted, mostMeasured = 500, 16
	// framesMeasured are shared among the inputs that are measured.
	framesMeasured = 2 * mostMeasured
)

// estimate is how much the due files of a pipeline would give.
type estimate struct {
	// counts has the frames that the source chooses of each input that was counted.
	counts map[*batch.Due]int64
	// opened inputs were counted, or tried, out of all.
	opened, all   int
	frames, bytes float64
	// measured counts the frames whose bytes are known.
	measured int64
}

// estimateOf also sets the Failure of each file that turns out not to play.
func estimateOf(ctx context.Context, due []*batch.Due) estimate {
	due = slices.DeleteFunc(slices.Clone(due), func(d *batch.Due) bool { return d.Failure != nil })
	opened := preview.Spread(due, mostCounted)
	counts := make([]int64, len(opened))
	each(opened, func(i int, d *batch.Due) { counts[i], d.Failure = count(ctx, d) })

	picked := pickByFrames(opened, counts)
	each(picked, func(_ int, m *measurement) {
		m.Failure = m.measure(ctx, min(framesMeasured/len(picked), framesMeasured/4))
	})

	e := estimate{counts: map[*batch.Due]int64{}, opened: len(opened), all: len(due)}
	for i, d := range opened {
		if d.Failure == nil {
			e.counts[d] = counts[i]
			e.frames += float64(counts[i]) * float64(len(due)) / float64(len(opened))
		}
	}
	var weights float64
	for _, m := range picked {
		if m.Failure == nil && m.frames > 0 {
			e.bytes, weights, e.measured = e.bytes+m.weight*m.bytesPerFrame, weights+m.weight, e.measured+m.frames
		}
	}
	if weights > 0 {
		e.bytes *= e.frames / weights
	}
	return e
}

func each[T any](items []T, work func(int, T)) {
	var group errgroup.Group
	group.SetLimit(min(2*backend.Cores, 16))
	for i, item := range items {
		group.Go(func() error {
			work(i, item)
			return nil
		})
	}
	_ = group.Wait()
}

func count(ctx context.Context, d *batch.Due) (int64, error) {
	settings := d.Stages.Stages[0].ForInput(d.Location, d.Name, 1).Source()
	settings.Choice, settings.IsFile = backend.CPU, true
	opened, err := source.Open(settings, source.Host{})
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	frames, err := opened.Count(ctx)
	if errors.Is(err, sample.ErrSkipped) {
		return 0, nil
	}
	return frames, err
}

// measurement is the bytes of one input's frames. Weight is how much of the job it stands for.
type measurement struct {
	*batch.Due
	weight, bytesPerFrame float64
	frames                int64
}

// pickByFrames picks all of a few inputs. Of many, it picks those at even steps through the frames of all, so that long ones count for more.
func pickByFrames(due []*batch.Due, counts []int64) (picked []*measurement) {
	var total, before int64
	for _, frames := range counts {
		total += frames
	}
	stepsWithin := func(frames int64) int64 { return (2*frames*mostMeasured + total) / max(2*total, 1) }
	for i, d := range due {
		weight := counts[i]
		if len(due) > mostMeasured {
			weight = stepsWithin(before+counts[i]) - stepsWithin(before)
		}
		if before += counts[i]; weight > 0 {
			picked = append(picked, &measurement{Due: d, weight: float64(weight)})
		}
	}
	return picked
}

// measure plays a few frames to every sink. framepipe's own stages drop none of them.
func (m *measurement) measure(ctx context.Context, frames int) error {
	p, sinks := m.Stages.ForInput(m.Location, m.Name, 1), map[string]output.Settings{}
	for stage := range p.All() {
		if stage.WritesFrames() {
			sinks[stage.Name] = stage.Output()
		}
		if err := standIn(stage); err != nil {
			return err
		}
	}
	if preview.Thin(p, frames) == 0 { // The first frames will have to do.
		p.Stages[0].Values = append(p.Stages[0].Values, property.Value{Name: "num-buffers", Text: strconv.Itoa(frames)})
	}
	outcome, err := batch.PlayAside(ctx, p)
	if err != nil {
		return err
	} else if outcome.Error != "" {
		return errors.New(outcome.Error)
	}
	for name, sink := range sinks {
		var frames, bytes int64
		for e := range outcome.Entries.Of(name) {
			frames, bytes = frames+1, bytes+e.Bytes+overhead(sink)
		}
		m.frames, m.bytesPerFrame = max(m.frames, frames), m.bytesPerFrame+float64(bytes)/float64(max(frames, 1))
	}
	return nil
}

func standIn(stage *config.Stage) error {
	switch {
	case stage.WritesFrames():
		return preview.Replace(stage, stage.Element.Name, preview.ToReceiver)
	case stage.IsSink():
		return preview.Replace(stage, "fakesink")
	case preview.Selects(stage) && !stage.Element.Stock:
		return preview.Replace(stage, "identity")
	}
	return nil
}

// overhead is about what a tar adds to each frame: a header and half a block of padding, and two blocks for each small file of its sample.
func overhead(sink output.Settings) int64 {
	const member, smallFile = shard.BlockSize * 3 / 2, 2 * shard.BlockSize
	switch {
	case !sink.Kind().IsTar():
		return 0
	case sink.Sample != shard.PerFrame:
		return member
	}
	return member + smallFile*int64(1+len(sink.Sidecars))
}
