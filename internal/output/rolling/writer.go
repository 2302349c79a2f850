// Package rolling writes the output of live inputs: files and shards that are numbered on from earlier
// runs, never replace a file by accident, survive a full disk, and are deleted by age or total size.
// It also names the recordings of GStreamer's own sinks, and remembers which camera has which name.
package rolling

import (
	"os"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// Settings say where and how frames are written.
type Settings struct {
	// Location must be a local path for a Writer. With {shard} that writes shards, and otherwise a file for each frame.
	Location *template.Template
	// FirstNumber is where {n} starts.
	FirstNumber int64
	// Update lets a frame replace an earlier one with the same path.
	Update bool
	// ShardSize is the size at which a shard is closed, if the location has {shard}.
	ShardSize int64
	Sample    shard.Unit
	Limits    Limits
}

// Limits bound the output that is kept. Zero is no limit.
type Limits struct {
	Age   time.Duration
	Bytes int64
}

// IsZero reports whether everything is kept.
func (l Limits) IsZero() bool { return l == Limits{} }

// looser returns the limit that keeps more files.
func looser[N ~int64](a, b N) N {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

// Observer follows frames into their files.
type Observer interface {
	// Added says that the frame which is being written is in the open file, with these numbers.
	Added(id frame.Identity, member string)
	// Closed says that the file is whole at a path, and holds the first so many of those frames. With none there is no file.
	Closed(path string, frames int64)
}

// Writer writes live frames to one location of a Store, one at a time.
type Writer struct {
	// Observer may be set before the first Write.
	Observer Observer

	store    *Store
	at       *location
	settings Settings
	// serial is higher for a writer that was opened later.
	serial int64
	warn   func(string)
	count  func(frames, bytes int64)
	// shards is nil if each frame gets a file.
	shards *shards

	counter *counter
	// clock shifts the timestamps of frames without an identity. It is nil until the first of those.
	clock *frame.Numbering
}

// Write stores a frame. Unless it is identified, a file's path uses only the Time of its identity.
// A frame that cannot be written is dropped and counted. That is an error only if the location has
// never worked and the disk is not full.
func (w *Writer) Write(f shard.Frame, identified bool) (err error) {
	f.Name = w.at.name
	if w.shards != nil {
		return w.shards.write(f)
	}
	var written string
	w.locked(func() {
		f.Identity = w.renumber(f.Identity, identified)
		written, err = w.writeFile(f.Identity, identified, f.Data)
	})
	if written != "" && w.Observer != nil {
		w.Observer.Added(f.Identity, "")
		w.Observer.Closed(written, 1)
	}
	return err
}

// End completes the open shard, if there is one. Writing may go on afterwards.
func (w *Writer) End() error {
	if w.shards == nil {
		return nil
	}
	return w.shards.end()
}

// Close is called after End. It lets the store forget the location once that is no longer kept.
func (w *Writer) Close() { w.store.leave(w) }

// locked does something under the location's lock, and then gives the warnings that are due.
func (w *Writer) locked(do func()) {
	w.at.mu.Lock()
	do()
	due := w.at.warnings.pending
	w.at.warnings.pending = nil
	w.at.mu.Unlock()
	for _, text := range due {
		w.warn(text)
	}
}

// renumber moves a frame's numbers past those of the earlier output.
func (w *Writer) renumber(id frame.Identity, identified bool) frame.Identity {
	n := &w.at.numbering
	if identified {
		id = n.shifter.Next(id)
	} else {
		// Each writer has its own clock, since its timestamps may start anywhere.
		if w.clock == nil {
			w.clock = &frame.Numbering{}
			w.clock.Raise(n.free)
		}
		id = frame.Identity{Index: n.free.Index, Clip: n.free.Clip, Time: w.clock.Next(frame.Identity{Time: id.Time}).Time}
	}
	n.use(id)
	id.Name, w.counter = w.at.name, n.counterOf(id.Clip, w.counter)
	return id
}

// writeFile returns the file's path, unless the frame was left out.
func (w *Writer) writeFile(id frame.Identity, identified bool, data []byte) (written string, _ error) {
	l, n := w.at, max(w.settings.FirstNumber, w.counter.next)
	path, err := l.template.Path(id, n)
	if err != nil {
		return "", err
	}
	position := order{w.serial, identified, id.Clip, id.Index}
	overtaken := position.overtakenBy(l.latest)
	replace, replacedSize := w.settings.Update && !overtaken, int64(-1)
	if replace {
		if info, err := os.Lstat(path); err == nil {
			if err := storage.CheckReplaceable(path, info); err != nil {
				return "", w.drop(path, 1, err)
			}
			replacedSize = info.Size()
		}
	}

	switch taken, err := w.store.writeFile(path, data, replace); {
	case err != nil:
		return "", w.drop(path, 1, err)
	case taken && w.settings.Update:
		// A newer frame is there, which is all that update asks for.
	case taken:
		w.counter.next = n + 1
		w.store.unwritten.Add(1)
		l.warnings.taken(path)
	default:
		w.counter.next = n + 1
		if !overtaken {
			l.latest = position
		}
		l.added(path, int64(len(data)), replacedSize)
		w.count(1, int64(len(data)))
		l.warnings.written(path)
		written = path
	}
	l.everWritten = true
	return written, nil
}

// drop counts frames that could not be written, unless Write must fail. It needs the location's lock.
func (w *Writer) drop(path string, frames int64, cause error) error {
	if !w.at.everWritten && !isFull(cause) {
		return storage.CannotWrite(path, cause)
	}
	w.at.everWritten = true
	w.store.unwritten.Add(frames)
	w.at.warnings.failed(storage.CannotWrite(path, cause), frames)
	return nil
}
