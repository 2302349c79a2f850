// Package watch follows a file that people edit, and reports each finished save.
//
// It polls with stat. That treats every way of saving alike, and also sees what inotify
// misses: a swapped link anywhere in the path, a single-file mount, an edit on another host.
package watch

import (
	"bytes"
	"context"
	"fmt"
	"os"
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
	// poll is the time between two stats. The file is also read every reread, because stat
	// can be cached or too coarse to show a change.
	poll, reread time.Duration
	// The rest say how long the file must stay unchanged before it is reported: when it has no
	// writer, when it is missing or empty, when writers cannot be seen, and when it has a writer.
	closed, empty, unsure, open time.Duration
}

var defaultTiming = timing{
	poll: 20 * time.Millisecond, reread: time.Second,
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
	writerOf func(path string) writerState

	// seen is the file as it was last read, and changedAt is when it became so.
	seen                        snapshot
	changedAt, readAt, polledAt time.Time
	// relinked is set when the last change turned a link to another file.
	relinked bool
	// finished is the last finished save, and received is the last one that the receiver took.
	finished, received Save
	// signalled is set from a signal until the save that answers it is finished.
	signalled bool
}

func newWatcher(path string, initial []byte, limit int64) *watcher {
	file, running := newFile(path, limit), Save{Text: bytes.Clone(initial)}
	return &watcher{
		timing: defaultTiming, file: file, isStream: file.isStream(), writerOf: writerOf,
		seen: snapshot{Save: running}, polledAt: time.Now(), finished: running, received: running,
	}
}

func (w *watcher) start(ctx context.Context, signals <-chan os.Signal) <-chan Save {
	saves := make(chan Save)
	go w.run(ctx, signals, saves)
	return saves
}

func (w *watcher) run(ctx context.Context, signals <-chan os.Signal, saves chan<- Save) {
	defer close(saves)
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
		case _, open := <-signals:
			if open {
				w.signalled = true
				timer.Reset(0)
			} else {
				signals = nil
			}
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
	if left := w.closed - time.Since(w.changedAt); w.pending() && left > 0 {
		return left
	}
	return w.poll
}

func (w *watcher) check() {
	previous := w.polledAt
	w.polledAt = time.Now()
	if !w.pending() && time.Since(w.readAt) < w.reread && w.file.stamp() == w.seen.stamp {
		return
	}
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
		// Counting from the file's ctime keeps the poll interval out of the delay. The ctime is
		// trusted only within that interval, as it may come from another host's clock.
		age := min(max(time.Since(time.Unix(now.stamp.changed.Unix())), 0), w.polledAt.Sub(previous), w.poll)
		w.seen, w.changedAt = now, w.readAt.Add(-age)
	} else if due {
		w.finishIfComplete(unchangedFor, writer)
	}
}

func (w *watcher) finishIfComplete(unchangedFor time.Duration, writer writerState) {
	switch {
	case writer == writerPresent:
		// The user must learn why a file that is never closed has no effect.
		if unchangedFor >= w.open || w.signalled && unchangedFor >= w.empty {
			w.finish(Save{Err: fmt.Errorf("%s is still open for writing; it will be read once it is closed", w.file.name)})
		}
	case len(w.seen.Text) == 0:
		if unchangedFor >= w.empty {
			w.finish(w.seen.Save)
		}
	// A link is only turned to a file that is complete, as in a Kubernetes ConfigMap.
	case writer == writerAbsent || w.relinked || w.signalled || unchangedFor >= w.unsure:
		w.finish(w.seen.Save)
	}
}

func (w *watcher) finish(save Save) {
	save.Forced = w.signalled || w.finished.Forced
	w.finished, w.signalled = save, false
}
