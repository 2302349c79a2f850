package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/store/shard"
)

// Shards writes live frames to the shards of a Writer's location, one at a time.
type Shards struct {
	writer *Writer
	recipe shard.Recipe
	size   int64
	// count hears of frames and their bytes once they are in a shard, and with a minus if that is lost.
	count func(frames, bytes int64)

	open   *liveShard
	sample *shard.Sample
	// spoilt says that the sample is being dropped, and pending is its frames' bytes.
	spoilt  bool
	pending int64
}

// liveShard is a locked temporary file.
type liveShard struct {
	file  *os.File
	write func(*os.File, []byte) (int, error)
	// first and number give the path.
	first  frame.Identity
	number int64
	path   string
	// size is what has been written, and whole the part of that which is whole samples.
	size, whole            int64
	samples, frames, bytes int64
}

func (l *liveShard) Write(data []byte) (int, error) {
	n, err := l.write(l.file, data)
	l.size += int64(n)
	return n, err
}

// Shards returns what is to be written to in place of the writer, which is closed after its End.
func (w *Writer) Shards(recipe shard.Recipe, size int64, count func(frames, bytes int64)) *Shards {
	return &Shards{writer: w, recipe: recipe, size: size, count: count}
}

// Write adds a frame to the open shard. A sample that cannot be written is dropped and
// counted, as by Writer.Write.
func (s *Shards) Write(f shard.Frame) error {
	f.Name = s.writer.at.name
	if s.sample != nil && !s.sample.Takes(f.Identity) {
		if err := s.endSample(); err != nil {
			return err
		}
	}
	if s.sample == nil {
		if s.open == nil {
			if path, err := s.begin(f.Identity); err != nil {
				return s.writer.dropped(path, 1, err)
			}
		}
		// Frames count anew after a restart, but shards go on.
		s.sample = s.recipe.Begin(s.open, shard.Key(f.Name, fmt.Sprintf("%06d-%06d", s.open.number, s.open.samples)))
		s.spoilt, s.pending = false, 0
	}
	if s.spoilt {
		s.writer.series.unwritten.Add(1)
		return nil
	}
	s.pending += int64(len(f.Data))
	if _, err := s.sample.Add(f); err != nil {
		if err := s.spoil(err); err != nil {
			return err
		}
	}
	if s.sample.Full() {
		return s.endSample()
	}
	return nil
}

func (s *Shards) begin(id frame.Identity) (string, error) {
	l := s.writer.at
	l.mu.Lock()
	defer l.mu.Unlock()
	path, err := l.template.Path(id, l.nextShard)
	if err != nil {
		return path, err
	}
	file, err := createLocked(path)
	if err == nil {
		s.open = &liveShard{file: file, write: s.writer.series.disk.write, first: id, number: l.nextShard, path: path}
		l.nextShard++
	}
	return path, err
}

// spoil takes the sample out of the shard again.
func (s *Shards) spoil(cause error) error {
	s.spoilt, s.open.size = true, s.open.whole
	_ = s.open.file.Truncate(s.open.whole) // if not, closing the shard tries again
	if _, err := s.open.file.Seek(s.open.whole, io.SeekStart); err != nil {
		return cannotWrite(s.open.path, err)
	}
	return s.writer.dropped(s.open.path, int64(s.sample.Frames()), cause)
}

// endSample also closes a shard that is full.
func (s *Shards) endSample() error {
	defer func() { s.sample = nil }()
	if s.sample == nil || s.spoilt {
		return nil
	} else if err := s.sample.End(); err != nil {
		return s.spoil(err)
	}
	open, frames := s.open, int64(s.sample.Frames())
	open.whole, open.samples, open.frames, open.bytes = open.size, open.samples+1, open.frames+frames, open.bytes+s.pending
	s.count(frames, s.pending)
	l := s.writer.at
	s.writer.locked(func() {
		l.underWay = true
		s.writer.say(l.notices.written(open.path))
	})
	if open.whole >= s.size {
		return s.endShard()
	}
	return nil
}

func (s *Shards) endShard() error {
	open := s.open
	if s.open = nil; open == nil {
		return nil
	}
	defer func() { _ = open.file.Close() }() // only now, as it holds the lock
	var err error
	if open.samples > 0 {
		// The trailer is zeros. As a hole it needs no room, so a full disk costs no whole sample.
		if err = cmp.Or(open.file.Truncate(open.whole), open.file.Truncate(open.whole+shard.TrailerSize)); err == nil {
			s.writer.locked(func() { err = s.publish(open) })
		}
		if err == nil {
			return nil
		}
		s.count(-open.frames, -open.bytes)
		err = s.writer.dropped(open.path, open.frames, err)
	}
	_ = unix.Unlink(open.file.Name())
	return err
}

// publish needs the location's lock. If another process has taken the number, the shard gets the next.
func (s *Shards) publish(open *liveShard) error {
	l, disk := s.writer.at, s.writer.series.disk
	err := disk.moveIfNew(open.file.Name(), open.path)
	for ; errors.Is(err, errTaken); l.nextShard++ {
		open.path, _ = l.template.Path(open.first, l.nextShard) // it has given a path for this name
		if err = os.MkdirAll(filepath.Dir(open.path), 0o777); err == nil {
			err = disk.moveIfNew(open.file.Name(), open.path)
		}
	}
	if err == nil && l.retention != nil {
		l.retention.written(file{l.pattern.relative(open.path), open.whole + shard.TrailerSize, time.Now().UnixNano()}, -1)
	}
	return err
}

// End closes the open shard.
func (s *Shards) End() error { return cmp.Or(s.endSample(), s.endShard()) }
