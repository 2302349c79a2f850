package output

import (
	"slices"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// Stored is a frame whose file is whole.
type Stored struct {
	Entry
	Pipeline string
	// Name is the input's name, and Captured is zero unless that input is live.
	Name     string
	Captured time.Time
	Timing   Timing
}

// Timing is what GStreamer knows of a frame's buffer, in its own units. The largest value means unknown.
type Timing struct {
	Timestamp, StreamTime, RunningTime, Duration, Offset, OffsetEnd uint64
}

// Listener is given the frames of each file once that is whole, and only borrows them. A sink's files come one at a
// time, in the order of their frames. On standard output, each frame counts as a file.
type Listener func(frames []Stored)

// announcer keeps a sink's frames until their file is whole, and then tells the listeners. A nil announcer does nothing.
type announcer struct {
	pipeline, sink string
	listeners      []Listener
	// open are the frames of the array, shard or other file that the streaming thread is writing.
	open []Stored

	// mu guards the rest.
	mu sync.Mutex
	// queued are the frame files, oldest first, from the first one that is still being written. told counts those before it.
	queued []queuedFile
	told   int
}

type queuedFile struct {
	frame        [1]Stored
	ended, whole bool
}

func newAnnouncer(job Job, stage Stage) *announcer {
	listeners := slices.DeleteFunc([]Listener{job.Stored, stage.Stored}, func(l Listener) bool { return l == nil })
	if len(listeners) == 0 || job.DryRun {
		return nil
	}
	return &announcer{pipeline: stage.Pipeline, sink: stage.Name, listeners: listeners}
}

func (a *announcer) describe(f Frame, at Entry) Stored {
	return Stored{Entry: at.of(f, a.sink), Pipeline: a.pipeline, Name: f.Name, Captured: f.Captured, Timing: f.Timing}
}

func (a *announcer) tell(frames []Stored) {
	for _, listener := range a.listeners {
		listener(frames)
	}
}

// add notes a frame of the open file.
func (a *announcer) add(f Frame, at Entry) {
	if a != nil {
		a.open = append(a.open, a.describe(f, at))
	}
}

// closed says that the open file is whole.
func (a *announcer) closed() {
	if a != nil && len(a.open) > 0 {
		a.tell(a.open)
		a.open = a.open[:0]
	}
}

// queue notes a frame file that may be finished after later ones, and returns its turn.
func (a *announcer) queue(f Frame, at Entry) (turn int) {
	if a == nil {
		return 0
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.queued = append(a.queued, queuedFile{frame: [1]Stored{a.describe(f, at)}})
	return a.told + len(a.queued) - 1
}

// ended says whether a queued file has been written. It may be called on any goroutine.
func (a *announcer) ended(turn int, whole bool) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	file := &a.queued[turn-a.told]
	file.ended, file.whole = true, whole
	due := 0
	for ; due < len(a.queued) && a.queued[due].ended; due++ {
		if a.queued[due].whole {
			a.tell(a.queued[due].frame[:])
		}
	}
	a.queued, a.told = slices.Delete(a.queued, 0, due), a.told+due
}

// liveAnnouncer is an announcer as a rolling.Observer.
type liveAnnouncer struct {
	*announcer
	// writing is the frame that the rolling.Writer was last given.
	writing Stored
}

func (l *liveAnnouncer) next(f Frame) {
	if l != nil {
		l.writing = l.describe(f, Entry{Row: -1})
	}
}

func (l *liveAnnouncer) Added(id frame.Identity, member string) {
	added := l.writing
	added.Name, added.Frame, added.Time, added.Clip, added.Member = id.Name, id.Index, id.Time, id.Clip, member
	added.Measures = id.Measures
	l.open = append(l.open, added)
}

func (l *liveAnnouncer) Closed(path string, frames int64) {
	l.open = l.open[:frames]
	for i := range l.open {
		l.open[i].Path = path
	}
	l.closed()
}
