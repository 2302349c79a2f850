package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// probation is how long stages must work before a failure is put down to bad luck,
	// and not to the config.
	probation = 10 * time.Second
	// stuckAfter is how long frames may wait with none leaving.
	stuckAfter = 5 * time.Second
	// warnEvery spaces out the warnings of overload.
	warnEvery = time.Minute
)

var (
	errStuck       = fmt.Errorf("the stages did not take the last frames within %v", stuckAfter)
	errSourceEnded = errors.New("the source ended its stream")
)

// tend deals with the lanes that have stopped, and reports whether anything is still at work.
func (r *Runner) tend(ctx context.Context) (busy bool) {
	var failed []failedEdit
	r.locked(func() {
		now := time.Now()
		for _, t := range r.tracks {
			for _, l := range slices.Clone(t.lanes) {
				switch stopped, cause := l.tend(now); {
				case !stopped:
				case l.head != nil && l.head.camera.State().Finite:
					r.takeAsFile(t, l)
				case cause != nil && l.edited:
					failed = append(failed, failedEdit{t, t.locate(cause)})
				case cause != nil && l.proven:
					l.retryLater(now, cause)
				default:
					l.finish(cause)
				}
			}
		}
	})
	if failed != nil {
		r.takeBack(ctx, failed)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.batch.Busy() || r.options.Watch && r.batch.Halted() == nil || slices.ContainsFunc(r.stockPlays, (*stockPlay).playing) ||
		slices.ContainsFunc(r.lanes(), func(l *lane) bool { return l.final == "" })
}

// takeAsFile is for a URL that has turned out to be a file's.
func (r *Runner) takeAsFile(t *track, l *lane) {
	l.remove()
	t.lanes = slices.DeleteFunc(t.lanes, func(other *lane) bool { return other == l })
	t.finite[l.input.listed.Key()] = true
	r.setFiles(t, append(slices.Clip(t.files), l.input.listed))
}

// tend looks after a lane, and says if it has just stopped. The end of its stream has no cause.
func (l *lane) tend(now time.Time) (stopped bool, cause error) {
	switch {
	case l.final != "":
		return false, nil
	case l.startErr != nil:
		cause, l.startErr = l.startErr, nil
		return true, cause
	case l.chain == nil && now.Before(l.retryAt):
		return false, nil
	case l.chain == nil:
		if l.head != nil {
			l.head.relay.Drop()
		}
		cause = l.resume()
		return cause != nil, cause
	}
	l.watchFlow(now)
	l.confirmName()
	switch {
	case l.chain.over() && l.chain.err == nil && l.chain.reconnected():
		ended := l.chain
		if l.chain, cause = l.startChain(); cause == nil {
			l.chain.busySince, l.chain.proven = ended.busySince, ended.proven
		}
		return cause != nil, cause
	case l.chain.over() && l.head.camera.State().Finite && !isClosed(l.chain.freed):
		return false, nil // it has yet to remove its empty files, whose paths the file will get
	case l.chain.over():
		cause = l.chain.err
	case l.head.over() && now.Sub(l.movedAt) > stuckAfter:
		cause = errStuck
	default:
		return false, nil
	}
	l.chain.stop()
	l.chain = nil
	if lost := l.head.loss(); lost != nil {
		if l.seen.Arrived > 0 { // a source that has given frames was set up well enough
			l.proven, l.edited = true, false
		}
		return true, lost
	}
	return true, cause
}

// watchFlow notes that frames are moving, and warns if they are not moving fast enough.
func (l *lane) watchFlow(now time.Time) {
	count, c := l.head.relay.Count(), l.chain
	if count.Left != l.seen.Left || count.Waiting == 0 && !l.head.over() {
		l.movedAt = now
	}
	l.seen, l.stuck = count, now.Sub(l.movedAt) > stuckAfter
	if c.busySince.IsZero() && count.Left > c.before {
		c.busySince = now
	}
	if !c.busySince.IsZero() && !c.over() && !c.proven {
		worked := now.Sub(c.busySince)
		if worked > time.Second {
			l.problem = nil
		}
		if worked > probation {
			c.proven, l.proven, l.edited = true, true, false
			l.series.Confirm()
			l.delays.Reset()
		}
	}
	if dropped := l.counts().Overloaded; dropped > l.warned && now.Sub(l.warnedAt) > warnEvery {
		l.run.log.about(l.input, "warning", fmt.Sprintf("the stages cannot keep up, and frames are being dropped: %d so far", dropped))
		l.warned, l.warnedAt = dropped, now
	}
}

// retryLater logs a cause once, however often it comes in a row.
func (l *lane) retryLater(now time.Time, cause error) {
	if l.problem == nil || l.problem.Error() != cause.Error() {
		l.run.log.about(l.input, "error", cause.Error()+"; trying again until it works")
	}
	l.problem, l.retryAt = cause, now.Add(l.delays.NextBackOff())
}
