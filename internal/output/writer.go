package output

import (
	"errors"
	"os"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

// Writer writes live frames to one location of a Series, one at a time.
type Writer struct {
	series *Series
	at     *location
	output Output
	serial int64
	warn   func(string)

	tally *tally
	// clock shifts the timestamps of frames without an identity, once there was one.
	clock *frame.Numbering
	// unsaid waits for the location's lock to be released.
	unsaid []string
}

// Write stores a frame, and reports whether it did. Unless identified, only the
// identity's Time counts. A frame that cannot be written is dropped and counted; that
// is an error only if the location has never worked, and not for want of room.
func (w *Writer) Write(id frame.Identity, identified bool, data []byte) (written bool, err error) {
	w.locked(func() { written, err = w.write(w.number(id, identified), identified, data) })
	return written, err
}

// locked does something under the location's lock, and then gives the warnings that are due.
func (w *Writer) locked(do func()) {
	w.at.mu.Lock()
	do()
	if r := w.at.retention; r != nil {
		w.say(w.at.notices.retentionFailed(r.trouble))
		r.trouble = nil
	}
	w.at.mu.Unlock()
	for _, text := range w.unsaid {
		w.warn(text)
	}
	w.unsaid = nil
}

func (w *Writer) say(text string) {
	if text != "" {
		w.unsaid = append(w.unsaid, text)
	}
}

func (w *Writer) number(id frame.Identity, identified bool) frame.Identity {
	numbers := &w.at.numbers
	if identified {
		id = numbers.place(id)
	} else {
		if w.clock == nil {
			w.clock = &frame.Numbering{}
			w.clock.Raise(numbers.free)
		}
		id = numbers.invent(id.Time, w.clock)
	}
	id.Name, w.tally = w.at.name, numbers.tallyOf(id.Clip, w.tally)
	return id
}

func (w *Writer) write(id frame.Identity, identified bool, data []byte) (bool, error) {
	l, n := w.at, max(w.output.FirstNumber, w.tally.next)
	path, err := l.template.Path(id, n)
	if err != nil {
		return false, err
	}
	position := order{w.serial, identified, id.Clip, id.Index}
	overtaken := position.overtakenBy(l.latest)
	replace, replacedSize := w.output.Update && !overtaken, int64(-1)
	if replace {
		if info, err := os.Lstat(path); err == nil {
			if err := storage.CheckReplaceable(path, info); err != nil {
				return false, w.drop(path, 1, err)
			}
			replacedSize = info.Size()
		}
	}

	switch err = w.series.disk.publish(path, data, replace); {
	case err == nil:
		if w.tally.next = n + 1; !overtaken {
			l.latest = position
		}
		if l.retention != nil {
			l.retention.written(file{l.pattern.relative(path), int64(len(data)), time.Now().UnixNano()}, replacedSize)
		}
		w.say(l.notices.written(path))
	case errors.Is(err, errTaken) && w.output.Update:
		// A newer frame is there, which is all that update asks for.
	case errors.Is(err, errTaken):
		w.tally.next = n + 1
		w.series.unwritten.Add(1)
		w.say(l.notices.taken(path))
	default:
		return false, w.drop(path, 1, err)
	}
	l.underWay = true
	return err == nil, nil
}

// drop counts frames that could not be written, unless that is an error. It needs the location's lock.
func (w *Writer) drop(path string, frames int64, cause error) error {
	if !w.at.underWay && !isFull(cause) {
		return storage.CannotWrite(path, cause)
	}
	w.at.underWay = true
	w.series.unwritten.Add(frames)
	w.say(w.at.notices.failed(storage.CannotWrite(path, cause), frames))
	return nil
}

func (w *Writer) dropped(path string, frames int64, cause error) (err error) {
	w.locked(func() { err = w.drop(path, frames, cause) })
	return err
}

// Close lets the series forget the location, once it is no longer kept.
func (w *Writer) Close() { w.series.leave(w) }
