package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/property"
)

const (
	// rehearsalDeadline is how long stages get to take one frame.
	rehearsalDeadline = 10 * time.Second
	// firstFrameWait is how long an edit waits to hear from a new source. A camera
	// that is silent for longer may be down, which is not the edit's fault.
	firstFrameWait = 3 * time.Second
)

var errTooSlow = fmt.Errorf("a frame did not get through the stages within %v", rehearsalDeadline)

// verify tries the plans on real frames, beside what is running. Nothing is written.
func (r *Runner) verify(ctx context.Context, plans []*plan) error {
	var tasks []func() error
	for _, p := range plans {
		tasks = append(tasks, func() error { return r.verifyFiles(ctx, p) })
		for _, m := range p.moves {
			tasks = append(tasks, func() error { return p.edition.locate(m.verify(ctx)) })
		}
	}
	problems := make([]error, len(tasks))
	var all sync.WaitGroup
	for i, task := range tasks {
		all.Go(func() { problems[i] = task() })
	}
	all.Wait()
	// Every camera of a pipeline is likely to meet the same mistake.
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	return errors.Join(slices.CompactFunc(problems, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// rehearse takes over a pipeline, and plays it to its end.
func rehearse(ctx context.Context, b *builder) error {
	p := play(b.Pipeline, deaf{}, func() {})
	defer p.stop()
	if !await(ctx, p.ended, time.Now().Add(rehearsalDeadline)) {
		return errTooSlow
	}
	return p.err
}

// verifyFiles tries the next file. If that cannot be read, the edit is to blame only where
// it could be read before, or where a camera would be given up for it.
func (r *Runner) verifyFiles(ctx context.Context, p *plan) error {
	before, next := p.track.edition, -1
	isNew := func(in input) bool {
		return before == nil || !slices.ContainsFunc(before.inputs, func(known input) bool { return known.key == in.key })
	}
	for _, in := range p.files {
		if in.err != nil && isNew(in) {
			return fmt.Errorf("%s: %s: %w", p.edition.Place, in.Source, in.err)
		}
	}
	r.locked(func() {
		next = slices.IndexFunc(p.files, func(in input) bool { return in.err == nil && !p.track.begun[in.key] })
	})
	dropsCamera := slices.ContainsFunc(p.track.lanes, func(l *lane) bool { return !slices.Contains(p.lanes, l) })
	// A stock source may give its frames only once.
	if next < 0 || !p.restaged && !dropsCamera || p.edition.Stages[0].Element.Stock {
		return nil
	}
	// The second frame shows whether each gets a path of its own.
	firstFrames := func(e *edition) error {
		b, err := buildWhole(e.Pipeline, append(p.files[next].values(1), property.Value{Name: "num-buffers", Text: "2"}), true)
		if err != nil {
			return err
		}
		return rehearse(ctx, b)
	}
	err := firstFrames(p.edition)
	if err == nil || errors.Is(err, errTooSlow) {
		return nil
	}
	if failure, is := errors.AsType[*gstx.Failure](err); is && failure.Element == p.edition.Stages[0].Name && !dropsCamera {
		if before == nil || before.Stages[0].Element.Stock || firstFrames(before) != nil {
			return nil
		}
	}
	return p.edition.locate(err)
}

func (m *move) verify(ctx context.Context) error {
	if _, err := m.surveyOutput(m.to); err != nil {
		return err
	}
	var refusal error
	if m.keepsHead {
		if m.head.isOurs() {
			if err := m.head.camera.CheckRetune(m.head.values(m.to.Stages)); err != nil {
				return &gstx.Failure{Element: m.to.Stages[0].Name, Text: err.Error()}
			}
		}
		if refusal = rehearseChain(ctx, m.to, m.head); refusal == nil || m.head.isOurs() || errors.Is(refusal, errTooSlow) {
			return refusal
		}
	}
	// A stock source that is started anew may give another format, which the stages take.
	wanted, err := chainTakes(m.to)
	if err != nil || m.keepsHead && wanted == m.head.wanted {
		return cmp.Or(refusal, err)
	}
	if err := m.verifyNewHead(ctx, wanted); err != nil || refusal != nil && m.candidate == nil {
		return cmp.Or(refusal, err)
	}
	m.keepsHead = false
	return nil
}

func (m *move) verifyNewHead(ctx context.Context, wanted string) (err error) {
	if m.candidate, err = m.startHead(m.to, m.input, wanted); err != nil {
		return err
	}
	err = m.candidate.failsBefore(ctx, m.candidate.relay.First(), firstFrameWait)
	if failure, is := errors.AsType[*gstx.Failure](err); is && failure.OfResource && m.head != nil && m.head.mayShareDevice(m.candidate) {
		m.candidate.close()
		m.candidate = nil // it can start only once the old one has stopped
		return nil
	} else if err != nil {
		return err
	}
	return rehearseChain(ctx, m.to, m.candidate)
}

// rehearseChain has nothing to find where the head has not given a frame yet.
func rehearseChain(ctx context.Context, e *edition, h *head) error {
	sample := h.relay.Sample()
	if sample == nil {
		return nil
	}
	defer sample.Close()
	b, err := buildChain(e, sample)
	if err != nil {
		return err
	}
	b.StartAt(sample, b.helpers[0])
	return rehearse(ctx, b)
}
