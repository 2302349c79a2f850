package rolling

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// shards is the part of a Writer that writes shards. A sample is written whole or dropped whole.
type shards struct {
	*Writer
	open *openShard
	// path is the path of the latest shard.
	path string

	// last is the latest frame, and sample counts the frames of its sample until that ends.
	last   frame.Identity
	sample amount
	// dropping is the reason why the rest of the sample is being dropped, or nil.
	dropping error
}

type amount struct{ frames, bytes int64 }

// openShard is a locked temporary file.
type openShard struct {
	draft *storage.DiskDraft
	write func(*os.File, []byte) (int, error)
	tar   *shard.Writer
	// first and number give the path.
	first  frame.Identity
	number int64
	// amount counts the frames of the complete samples.
	amount
}

func (o *openShard) Write(data []byte) (int, error) { return o.write(o.draft.File, data) }

func (s *shards) write(f shard.Frame) error {
	if !s.settings.Sample.SameSample(s.last, f.Identity) {
		if err := s.endSample(); err != nil {
			return err
		}
	}
	s.last = f.Identity
	if s.dropping != nil {
		return s.dropFrames(1, s.dropping)
	}
	s.sample.frames++
	s.sample.bytes += int64(len(f.Data))
	if err := s.add(f); err != nil {
		return s.dropSample(err)
	} else if s.settings.Sample == shard.PerFrame {
		return s.endSample()
	}
	return nil
}

func (s *shards) add(f shard.Frame) (err error) {
	if s.open == nil {
		if err := s.beginShard(f.Identity); err != nil {
			return err
		}
	}
	tar := s.open.tar
	if !tar.Takes(f.Identity) {
		// Frame numbers start again after a restart, so the key is made from the shard's number, which does not.
		tar.Begin(shard.Key(f.Name, fmt.Sprintf("%06d-%06d", s.open.number, len(tar.Ends()))))
	}
	member, err := tar.Add(f)
	if err == nil && s.Observer != nil {
		s.Observer.Added(f.Identity, member)
	}
	return err
}

func (s *shards) beginShard(id frame.Identity) (err error) {
	l := s.at
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.path, err = l.template.Path(id, l.nextShard); err != nil {
		return err
	}
	draft, err := createDraft(s.path)
	if err == nil {
		s.open = &openShard{draft: draft, write: s.store.write, first: id, number: l.nextShard}
		s.open.tar = shard.NewWriter(s.open, shard.Recipe{Unit: s.settings.Sample})
		l.nextShard++
	}
	return err
}

func (s *shards) dropFrames(frames int64, cause error) (err error) {
	s.locked(func() { err = s.drop(s.path, frames, cause) })
	return err
}

// dropSample also completes the shard with the samples before, since its file may never work again.
func (s *shards) dropSample(cause error) error {
	s.dropping = cause
	return cmp.Or(s.dropFrames(s.sample.frames, cause), s.endShard())
}

// endSample also completes the shard if that fills it.
func (s *shards) endSample() error {
	defer func() { s.sample, s.dropping = amount{}, nil }()
	open := s.open
	if s.sample.frames == 0 || s.dropping != nil {
		return nil
	} else if err := open.tar.EndSample(); err != nil {
		return s.dropSample(err)
	}
	open.frames += s.sample.frames
	open.bytes += s.sample.bytes
	s.count(s.sample.frames, s.sample.bytes)
	s.locked(func() {
		s.at.everWritten = true
		s.at.warnings.written(s.path)
	})
	if open.tar.Size() >= s.settings.ShardSize {
		return s.endShard()
	}
	return nil
}

func (s *shards) endShard() (err error) {
	open := s.open
	if open == nil {
		return nil
	}
	s.open = nil
	defer open.draft.Abort() // the file stays open, and so locked, until it has been renamed
	if size := open.tar.Size(); size > 0 {
		// The trailer is zeros. As a hole it needs no room, so a full disk costs no complete sample.
		if err = cmp.Or(open.draft.Truncate(size), open.draft.Truncate(size+shard.TrailerSize)); err == nil {
			s.locked(func() { err = s.rename(open) })
		}
		if err == nil {
			s.closed(open.frames)
			return nil
		}
		s.count(-open.frames, -open.bytes)
		err = s.dropFrames(open.frames, err)
	}
	s.closed(0)
	s.locked(func() {
		if s.at.nextShard == open.number+1 {
			s.at.nextShard-- // leave no gap, since readers name shards as a range
		}
	})
	return err
}

func (s *shards) closed(frames int64) {
	if s.Observer != nil {
		s.Observer.Closed(s.path, frames)
	}
}

// rename gives a shard its path, or the next free one if another process has taken that. It needs the location's lock.
func (s *shards) rename(open *openShard) error {
	l := s.at
	err := storage.RenameIfNew(open.draft.Name(), s.path)
	for errors.Is(err, fs.ErrExist) {
		s.path, _ = l.template.Path(open.first, l.nextShard) // only the name can fail, and it has passed
		l.nextShard++
		if err := os.MkdirAll(filepath.Dir(s.path), 0o777); err != nil {
			return err
		}
		err = storage.RenameIfNew(open.draft.Name(), s.path)
	}
	if err == nil {
		l.added(s.path, open.tar.Size()+shard.TrailerSize, -1)
	}
	return err
}

func (s *shards) end() error { return cmp.Or(s.endSample(), s.endShard()) }
