package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/config"
)

// handoverWait is how long new stages wait for the old to finish, so that they get any
// port or file that those hold. Frames wait in the relay meanwhile.
const handoverWait = 200 * time.Millisecond

// commit puts plans into effect, and returns the lanes that have been started anew.
func (r *Runner) commit(ctx context.Context, c *config.Config, plans []*plan) (moved []*lane) {
	var leaving []<-chan struct{}
	var removedAny bool
	r.locked(func() {
		for _, l := range r.lanes() {
			if !slices.ContainsFunc(plans, func(p *plan) bool { return slices.Contains(p.lanes, l) }) {
				leaving, removedAny = append(leaving, l.remove()), true
			}
		}
		for _, p := range plans {
			for _, m := range p.moves {
				leaving = append(leaving, m.begin()...)
			}
		}
	})
	deadline := time.Now().Add(handoverWait)
	for _, gone := range leaving {
		await(ctx, gone, deadline)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.tracks {
		if !slices.ContainsFunc(plans, func(p *plan) bool { return p.track == t }) {
			t.closeRecords(nil)
		}
	}
	r.config, r.tracks = c, nil
	for _, p := range plans {
		r.tracks = append(r.tracks, p.track)
		if len(p.lanes) > 0 {
			r.warnOfRecordings(p.track.edition, p.edition)
		}
		p.track.take(p)
		for _, m := range p.moves {
			if removedAny && m.chain == nil && m.head == nil { // what it surveyed may have been written to since
				m.series.Keep(nil)
			}
			m.complete()
			moved = append(moved, m.lane)
		}
	}
	r.hire(ctx)
	return moved
}

// recording returns a stock sink whose files an edit of another branch would cost.
func (e *edition) recording() *config.Stage {
	var branched bool
	for stage := range e.All() {
		branched = branched || stage.Branches != nil
		if branched && slices.Contains([]string{"filesink", "multifilesink", "splitmuxsink"}, stage.Element.Factory) && stage.Value("append") != "true" {
			return stage
		}
	}
	return nil
}

func (r *Runner) warnOfRecordings(before, after *edition) {
	if stage := after.recording(); stage != nil && (before == nil || before.recording() == nil) {
		r.log.line("warning: " + Printable(stage.Place+": "+stage.Name) + " writes over its files at every edit of this pipeline; to keep them, give it a pipeline of its own")
	}
}

// take gives the track its new edition. Files that have begun keep theirs.
func (t *track) take(p *plan) {
	if t.edition != nil {
		t.closeRecords(p.edition)
	}
	t.edition, t.lanes = p.edition, p.lanes
	for _, l := range t.lanes {
		l.edition = t.edition
	}
	if !p.untouched {
		t.waiting = slices.DeleteFunc(p.files, func(in input) bool { return t.begun[in.key] })
		t.waitingSize = 0
		for _, in := range t.waiting {
			t.waitingSize += in.size
		}
	}
}

// remove stops a lane that the config no longer has.
func (l *lane) remove() <-chan struct{} {
	gone := l.retireChain()
	if l.head != nil {
		l.head.close()
	}
	l.run.draining.Go(func() {
		<-gone
		l.series.Close()
	})
	return gone
}

// begin stops what the move replaces, and returns the signals that say it is gone.
func (m *move) begin() []<-chan struct{} {
	gone := []<-chan struct{}{m.retireChain()}
	switch {
	case m.keepsHead:
		if m.head.stages, _ = split(m.to.Stages); m.head.isOurs() {
			m.head.camera.Retune(m.head.values(m.head.stages))
		}
	case m.head != nil:
		m.head.close()
		if m.candidate == nil {
			return append(gone, m.head.freed)
		}
		// The old source has covered the time until now.
		m.candidate.relay.Discard(false)
	}
	return gone
}

func (m *move) complete() {
	if m.candidate != nil {
		m.setHead(m.candidate)
	}
	m.lane.input, m.problem = m.input, nil
	m.forgetOtherOutput()
	m.delays.Reset()
	m.startErr = m.resume()
}

// startErrors waits for lanes to start, and returns why any has not.
func startErrors(ctx context.Context, lanes []*lane) error {
	var problems []error
	deadline := time.Now().Add(drainDeadline)
	for _, l := range lanes {
		err := l.startErr
		if err == nil {
			err = l.chain.failsBefore(ctx, l.chain.started, time.Until(deadline))
			if err == nil && !isClosed(l.chain.started) {
				err = errors.New("the stages did not start within " + drainDeadline.String())
			}
		}
		problems = append(problems, l.edition.locate(err))
	}
	return errors.Join(problems...)
}
