package output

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
	"github.com/framepipe/framepipe/internal/output/shard"
)

// Shards writes live frames to the shards of a Writer's location, one at a time.
type Shards struct {
	writer *Writer
	recipe shard.Recipe
	size   int64
	// count hears of frames and their bytes once they are in a shard, and with a minus if that is lost.
	count func(frames, bytes int64)

	open *liveShard
	// path is that of the latest shard.
	path   string
	sample *shard.Sample
	// spoilt, if set, is why the sample is being dropped, and pending is its frames' bytes.
	spoilt  error
	pending int64
}

// liveShard is a locked temporary file.
type liveShard struct {
	file  *os.File
	write func(*os.File, []byte) (int, error)
	// first and number give the path.
	first  frame.Identity
	number int64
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
	var err error
	if s.sample == nil {
		err = s.beginSample(f.Identity)
	}
	if s.spoilt != nil {
		return s.writer.dropped(s.path, 1, s.spoilt)
	}
	s.pending += int64(len(f.Data))
	_, adding := s.sample.Add(f)
	if err = cmp.Or(err, adding); err != nil {
		err = s.spoil(err)
	}
	if s.sample.Full() {
		return cmp.Or(err, s.endSample())
	}
	return err
}

// beginSample gives a sample that goes nowhere if no shard can be opened.
func (s *Shards) beginSample(id frame.Identity) error {
	if s.spoilt, s.pending = nil, 0; s.open == nil {
		if err := s.beginShard(id); err != nil {
			s.sample = s.recipe.Begin(io.Discard, "")
			return err
		}
	}
	// Frames count anew after a restart, but shards go on.
	s.sample = s.recipe.Begin(s.open, shard.Key(id.Name, fmt.Sprintf("%06d-%06d", s.open.number, s.open.samples)))
	return nil
}

func (s *Shards) beginShard(id frame.Identity) (err error) {
	l := s.writer.at
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.path, err = l.template.Path(id, l.nextShard); err != nil {
		return err
	}
	file, err := createLocked(s.path)
	if err == nil {
		s.open = &liveShard{file: file, write: s.writer.series.disk.write, first: id, number: l.nextShard}
		l.nextShard++
	}
	return err
}

// spoil drops the sample. It closes the shard before it, whose file may never work again.
func (s *Shards) spoil(cause error) error {
	s.spoilt = cause
	return cmp.Or(s.writer.dropped(s.path, int64(s.sample.Frames()), cause), s.endShard())
}

// endSample also closes a shard that is full.
func (s *Shards) endSample() error {
	defer func() { s.sample = nil }()
	if s.sample == nil || s.spoilt != nil {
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
		s.writer.say(l.notices.written(s.path))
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
		err = s.writer.dropped(s.path, open.frames, err)
	}
	_ = unix.Unlink(open.file.Name())
	s.writer.locked(func() {
		if l := s.writer.at; l.nextShard == open.number+1 {
			l.nextShard-- // readers list shards as a range
		}
	})
	return err
}

// publish needs the location's lock. If another process has taken the number, the shard gets the next.
func (s *Shards) publish(open *liveShard) error {
	l, disk := s.writer.at, s.writer.series.disk
	err := disk.moveIfNew(open.file.Name(), s.path)
	for ; errors.Is(err, errTaken); l.nextShard++ {
		s.path, _ = l.template.Path(open.first, l.nextShard) // it has given a path for this name
		if err = os.MkdirAll(filepath.Dir(s.path), 0o777); err == nil {
			err = disk.moveIfNew(open.file.Name(), s.path)
		}
	}
	if err == nil && l.retention != nil {
		l.retention.written(file{l.pattern.relative(s.path), open.whole + shard.TrailerSize, time.Now().UnixNano()}, -1)
	}
	return err
}

// End closes the open shard.
func (s *Shards) End() error { return cmp.Or(s.endSample(), s.endShard()) }
