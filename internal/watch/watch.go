// Package watch follows a file that people edit, and reports each finished save.
//
// Events only say when to look. What is reported depends on the file alone, so a lost
// event costs time and never a save.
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
	// Text is cut after one byte more than the limit.
	Text []byte
	// Err is why there is no text.
	Err error
	// Forced marks the answer to a signal, which comes even if nothing has changed.
	Forced bool
}

func (s Save) same(other Save) bool {
	if s.Err != nil || other.Err != nil {
		return s.Err != nil && other.Err != nil && s.Err.Error() == other.Err.Error()
	}
	return bytes.Equal(s.Text, other.Text)
}

// timing says how often to look, and how long a file must stay the same to be reported.
type timing struct {
	// Between looks: at least, at most, and where no events come.
	step, poll, blindPoll time.Duration
	// For a file that is complete, that is missing or empty, that may have a writer, and
	// that has one.
	quiet, vacant, unsure, held time.Duration
}

var usual = timing{
	step: 10 * time.Millisecond, poll: time.Second, blindPoll: 20 * time.Millisecond,
	quiet: 25 * time.Millisecond, vacant: time.Second, unsure: 3 * time.Second, held: 30 * time.Second,
}

// File reports each save that leaves path different from what was last received, which
// at first is initial, and answers each signal on reread. A slow receiver gets only the
// latest. The channel is closed when ctx has ended and the watch is released.
//
// A pipe or /dev/stdin is not read again: a signal is answered with initial.
func File(ctx context.Context, path string, initial []byte, limit int64, reread <-chan os.Signal) <-chan Save {
	return newWatcher(path, initial, limit).start(ctx, reread)
}

type watcher struct {
	timing
	file    file
	stream  bool
	events  *events
	writers *writers

	// seen is the last reading, made at looked, and since is when it was first seen.
	seen          reading
	looked, since time.Time
	// settled is the last finished save, and received the last that the receiver took.
	settled, received Save
	// asked is set from a signal until its answer has settled.
	asked bool
}

func newWatcher(path string, initial []byte, limit int64) *watcher {
	file, running := newFile(path, limit), Save{Text: bytes.Clone(initial)}
	return &watcher{
		timing: usual, file: file, stream: file.isStream(), events: newEvents(), writers: newWriters(),
		seen: reading{Save: running}, settled: running, received: running,
	}
}

func (w *watcher) start(ctx context.Context, reread <-chan os.Signal) <-chan Save {
	saves := make(chan Save)
	go func() {
		defer close(saves)
		defer w.events.close()
		defer w.writers.close()
		w.run(ctx, reread, saves)
	}()
	return saves
}

func (w *watcher) run(ctx context.Context, reread <-chan os.Signal, saves chan<- Save) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	stirred := false
	for {
		var out chan<- Save
		if w.settled.Forced || !w.settled.same(w.received) {
			out = saves
		}
		select {
		case <-ctx.Done():
			return
		case out <- w.settled:
			w.settled.Forced = false
			w.received = w.settled
			continue
		case _, open := <-reread:
			if !open {
				reread = nil
			}
			w.asked = w.asked || open
		case <-w.events.stirred:
		case <-timer.C:
			if w.stream {
				w.settle(w.settled)
				continue
			}
			if stirred || w.worthALook() {
				w.look()
			}
			stirred = false
			timer.Reset(w.pause())
			continue
		}
		stirred = true
		timer.Reset(time.Until(w.looked.Add(w.step)))
	}
}

// unsettled reports whether there is something to report once the file comes to rest.
func (w *watcher) unsettled() bool { return w.asked || !w.seen.same(w.settled) }

// worthALook keeps the quick poll down to a stat.
func (w *watcher) worthALook() bool {
	w.writers.catchUp()
	return w.unsettled() || time.Since(w.looked) >= w.poll || w.file.stamp() != w.seen.stamp
}

func (w *watcher) pause() time.Duration {
	pause := w.poll
	if w.events.blind {
		pause = w.blindPoll
	}
	if w.unsettled() {
		waited := time.Since(w.since)
		if waited < w.quiet {
			return min(w.step, w.quiet-waited)
		}
		return min(pause, max(w.step, waited/16))
	}
	return pause
}

func (w *watcher) look() {
	// Watching comes before reading, so that no change falls between the two.
	route := w.events.follow(w.file.path)
	w.writers.follow(route.file)

	// So does asking: a writer that left after the reading may have added to it.
	waited, writer := time.Since(w.since), unknown
	ripe := w.unsettled() && waited >= w.quiet
	if ripe && w.seen.Err == nil {
		writer = w.writers.ask(route.file)
	}
	now := w.file.read()
	w.looked = time.Now()
	if now.stamp != w.seen.stamp || !now.same(w.seen.Save) {
		w.seen, w.since = now, w.looked
	} else if ripe {
		w.judge(waited, writer)
	}
}

// judge settles what was seen, if it has stayed the same for long enough.
func (w *watcher) judge(waited time.Duration, writer presence) {
	switch {
	case writer == present:
		// A file that is never closed must not be passed over in silence.
		if waited >= w.held || w.asked && waited >= w.vacant {
			w.settle(Save{Err: fmt.Errorf("%s is still open for writing; it will be read once it is closed", w.file.name)})
		}
	case len(w.seen.Text) == 0:
		if waited >= w.vacant {
			w.settle(w.seen.Save)
		}
	case writer == absent || w.asked || waited >= w.unsure:
		w.settle(w.seen.Save)
	}
}

func (w *watcher) settle(save Save) {
	save.Forced = w.asked || w.settled.Forced
	w.settled, w.asked = save, false
}
