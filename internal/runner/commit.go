package runner

import (
	"context"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
)

const (
	// handoverWait is how long new stages wait for the old to finish, so that they get any
	// port or file that those hold. Frames wait in the relay meanwhile.
	handoverWait = 200 * time.Millisecond
	// keyFrameWait is how long old stages go on with compressed video, until new ones can begin.
	keyFrameWait = 5 * time.Second
)

// commit puts plans into effect.
func (r *Runner) commit(ctx context.Context, c *config.Config, plans []*plan, isEdit bool) {
	removedAny := r.stopReplaced(ctx, plans)
	r.mu.Lock()
	defer r.mu.Unlock()
	var displaced []config.Pipeline
	for _, t := range r.tracks {
		if !slices.ContainsFunc(plans, func(p *plan) bool { return p.track == t }) {
			if len(t.lanes) > 0 {
				displaced = append(displaced, *t.Pipeline)
			}
			t.closeMeters(nil)
			if t.queue.Set(batch.Work{}); t.stock != nil {
				t.stock.stop()
			}
		}
	}
	r.config, r.tracks = c, nil
	for _, p := range plans {
		r.tracks = append(r.tracks, p.track)
		if p.track.edition == nil {
			p.track.displaced = displaced
		} else if isEdit && !p.untouched {
			p.track.keepVersion()
		}
		if p.track.take(p); !p.untouched {
			r.setFiles(p.track, p.files)
		}
		if p.playsStock {
			r.playStock(ctx, p.track)
		}
		for _, m := range p.moves {
			if removedAny && m.lane.head == nil { // what it surveyed may have been written to since
				m.lane.series.Keep(nil)
			}
			m.complete(isEdit || len(p.track.earlier) > 0)
		}
	}
}

// stopReplaced stops the lanes that the plans leave out, and the stages that they replace.
func (r *Runner) stopReplaced(ctx context.Context, plans []*plan) (removedAny bool) {
	var moves []*move
	for _, p := range plans {
		moves = append(moves, p.moves...)
	}
	var leaving []<-chan struct{}
	for _, m := range moves {
		if m.keepsHead && m.lane.chain != nil {
			leaving = append(leaving, m.lane.head.relay.PauseAtKeyFrame())
		}
	}
	awaitAll(ctx, leaving, keyFrameWait)

	leaving, wait := nil, handoverWait
	r.locked(func() {
		for _, l := range r.lanes() {
			if !slices.ContainsFunc(plans, func(p *plan) bool { return slices.Contains(p.lanes, l) }) {
				wait = max(wait, l.handoverWait())
				leaving, removedAny = append(leaving, l.remove()), true
			}
		}
		for _, m := range moves {
			wait = max(wait, m.lane.handoverWait())
			leaving = append(leaving, m.begin()...)
		}
	})
	awaitAll(ctx, leaving, wait)
	return removedAny
}

// handoverWait is longer for the stock sinks that cannot reserve a path, as the old and the new could take the same.
func (l *lane) handoverWait() time.Duration {
	if l.chain != nil {
		for stage := range l.edition.All() {
			if stage.Element.Factory == config.MultiFileSink || stage.IsRing() {
				return drainDeadline
			}
		}
	}
	return handoverWait
}

// keepVersion is for a track that is about to be edited.
func (t *track) keepVersion() {
	const mostKept = 8
	if !slices.ContainsFunc(t.lanes, func(l *lane) bool { return l.edited }) {
		t.earlier = nil
	} else if len(t.earlier) == mostKept {
		t.earlier = slices.Delete(t.earlier, 1, 2)
	}
	t.earlier = append(t.earlier, *t.Pipeline)
}

// take gives the track its new edition. Files that have begun keep theirs.
func (t *track) take(p *plan) {
	if t.edition != nil {
		t.closeMeters(p.edition)
	}
	t.edition, t.lanes, t.hasEmpty = p.edition, p.lanes, p.edition.listing.HasEmpty
	for _, l := range t.lanes {
		l.edition = t.edition
	}
}
