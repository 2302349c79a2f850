// Package watch follows a file that people edit, and reports each finished save.
//
// File system events only say when to look at the file. It is also read once a second, so a lost
// event, or a change that raises none, delays a save but never hides it.
package watch

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"time"
)

// Save is the file after an edit.
type Save struct {
	// Text is cut off one byte past the limit, so that the receiver can tell a file that is too long.
	Text []byte
	// Err says why the file could not be read.
	Err error
	// Forced is set when a signal asked for the save. It is then reported even if nothing has changed.
	Forced bool
}

func (s Save) same(other Save) bool {
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
	}
	return bytes.Equal(s.Text, other.Text)
}

// timing holds the intervals that tests change.
type timing struct {
	// step is the shortest time between two checks, and poll the longest between two reads.
	step, poll time.Duration
	// The rest say how long the file must stay unchanged before it is reported: when it has no
	// writer, when it is missing or empty, when writers cannot be seen, and when it has a writer.
	closed, empty, unsure, open time.Duration
}

var defaultTiming = timing{
	step: 10 * time.Millisecond, poll: time.Second,
	closed: 25 * time.Millisecond, empty: time.Second, unsure: 3 * time.Second, open: 30 * time.Second,
}

// File reports each save that leaves path different from what was last received, which
// at first is initial. It also reports the file after each signal. A slow receiver gets only
// the latest save. The channel is closed when ctx ends.
//
// A pipe or /dev/stdin is not read again: a signal is answered with initial.
func File(ctx context.Context, path string, initial []byte, limit int64, signals <-chan os.Signal) <-chan Save {
	return newWatcher(path, initial, limit).start(ctx, signals)
}

type watcher struct {
	timing
	file     file
	isStream bool
	events   *events
	writerOf func(path string) writerState

	// seen is the file as it was last read, and changedAt is when it became so.
	seen                         snapshot
	changedAt, readAt, checkedAt time.Time
	// replaced is set if the last change put another inode at the path, and relinked if it turned a link.
	replaced, relinked bool
	// finished is the last finished save, and received is the last one that the receiver took.
	finished, received Save
	// signalled is set from a signal until the save that answers it is finished.
	signalled bool
}

func newWatcher(path string, initial []byte, limit int64) *watcher {
	file, running := newFile(path, limit), Save{Text: bytes.Clone(initial)}
	return &watcher{
		timing: defaultTiming, file: file, isStream: file.isStream(), writerOf: writerOf,
		events: &events{wake: make(chan struct{}, 1)},
		seen:   snapshot{Save: running}, finished: running, received: running,
	}
}

func (w *watcher) start(ctx context.Context, signals <-chan os.Signal) <-chan Save {
	saves := make(chan Save)
	go w.run(ctx, signals, saves)
	return saves
}

func (w *watcher) run(ctx context.Context, signals <-chan os.Signal, saves chan<- Save) {
	defer close(saves)
	defer w.events.close()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var out chan<- Save
		if w.finished.Forced || !w.finished.same(w.received) {
			out = saves
		}
		select {
		case <-ctx.Done():
			return
		case out <- w.finished:
			w.finished.Forced = false
			w.received = w.finished
		case <-signals:
			w.signalled = true
			timer.Reset(0)
		case <-w.events.wake:
			timer.Reset(w.step - time.Since(w.checkedAt))
		case <-timer.C:
			if w.isStream {
				w.finish(w.finished)
			} else {
				w.check()
				timer.Reset(w.untilNextCheck())
			}
		}
	}
}

// pending reports whether there will be something to report once the file stops changing.
func (w *watcher) pending() bool { return w.signalled || !w.seen.same(w.finished) }

func (w *watcher) untilNextCheck() time.Duration {
	unchangedFor := time.Since(w.changedAt)
	switch {
	case !w.pending():
		return w.poll - time.Since(w.readAt)
	case unchangedFor < w.closed:
		return w.closed - unchangedFor
	}
	// No event comes when a writer closes the file, so keep checking, ever less often.
	return min(w.poll, max(w.step, unchangedFor/16))
}

func (w *watcher) check() {
	w.checkedAt = time.Now()
	// An event for another file in the folder costs only this stat.
	if !w.pending() && time.Since(w.readAt) < w.poll && w.file.stamp() == w.seen.stamp {
		return
	}
	// Watch before reading, so that no change falls between the two.
	target, _ := filepath.EvalSymlinks(w.file.path)
	w.events.follow(w.file.path, target)

	// Look for a writer before reading: one that closes the file after the read may have added to it.
	unchangedFor, writer := time.Since(w.changedAt), writerUnknown
	due := w.pending() && unchangedFor >= w.closed
	if due {
		writer = w.writerOf(w.file.path)
	}
	now := w.file.read()
	w.readAt = time.Now()
	if now.stamp != w.seen.stamp || !now.same(w.seen.Save) {
		w.relinked = w.seen.target != "" && now.target != w.seen.target
		w.replaced = now.stamp.inode != w.seen.stamp.inode
		w.seen, w.changedAt = now, w.readAt
	} else if due {
		w.finishIfComplete(unchangedFor, writer)
	}
}

func (w *watcher) finishIfComplete(unchangedFor time.Duration, writer writerState) {
	switch {
	case writer == writerPresent:
		// The user must learn why a file that is never closed has no effect.
		if unchangedFor >= w.open || w.signalled && unchangedFor >= w.empty {
			w.finish(w.file.stillOpen())
		}
	case len(w.seen.Text) == 0:
		if unchangedFor >= w.empty {
			w.finish(w.seen.Save)
		}
	case writer == writerAbsent || w.arrivedWhole() || w.signalled || unchangedFor >= w.unsure:
		w.finish(w.seen.Save)
	}
}

// arrivedWhole reports whether the file was put in place by a rename or by a swapped link, as in
// a Kubernetes ConfigMap. Programs do that only with a file that is complete.
func (w *watcher) arrivedWhole() bool { return w.relinked || w.replaced && w.events.renamed.Load() }

func (w *watcher) finish(save Save) {
	save.Forced = w.signalled || w.finished.Forced
	w.finished, w.signalled = save, false
	// This rename says nothing about a later change, which may raise no event.
	w.events.renamed.Store(false)
}
