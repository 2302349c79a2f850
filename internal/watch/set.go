package watch

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
)

// Set follows files that come and go, and keeps the last finished save of each. It is safe for concurrent use.
type Set struct {
	// Changed is signalled when a file has a save that Take has not returned.
	Changed chan struct{}

	limit int64
	mu    sync.Mutex
	files map[string]*member
}

type member struct {
	latest Save
	// fresh is set until Take returns the save.
	fresh bool
	stop  context.CancelFunc
}

// NewSet returns a set without files. The limit is as for File.
func NewSet(limit int64) *Set {
	return &Set{Changed: make(chan struct{}, 1), limit: limit, files: map[string]*member{}}
}

// Follow adds a file that is known to have had a text, until ctx ends. A file that is in the set stays as it is.
func (s *Set) Follow(ctx context.Context, path string, text []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[path] == nil {
		s.follow(ctx, path, Save{Text: bytes.Clone(text)})
	}
}

// FollowFromNow is Follow for a file as it is, even if it is missing. It leaves out a pipe.
func (s *Set) FollowFromNow(ctx context.Context, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[path] == nil {
		s.read(ctx, path)
	}
}

// Reread takes each file as it is now for a finished save, unless it is known to have a writer.
func (s *Set) Reread(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range slices.Collect(maps.Keys(s.files)) {
		s.read(ctx, path)
	}
}

func (s *Set) read(ctx context.Context, path string) {
	switch f := newFile(path, s.limit); {
	case f.isStream():
	case IsBeingWritten(f.path):
		s.follow(ctx, path, f.stillOpen())
	default:
		s.follow(ctx, path, f.read().Save)
	}
}

func (s *Set) follow(ctx context.Context, path string, from Save) {
	if old := s.files[path]; old != nil {
		old.stop()
	}
	ctx, stop := context.WithCancel(ctx)
	m, w := &member{latest: from, stop: stop}, newWatcher(path, nil, s.limit)
	w.seen.Save, w.finished, w.received = from, from, from
	s.files[path] = m
	go func() {
		for save := range w.start(ctx, nil) {
			s.note(path, m, save)
		}
	}()
}

func (s *Set) note(path string, m *member, save Save) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files[path] != m {
		return
	}
	m.latest, m.fresh = save, true
	select {
	case s.Changed <- struct{}{}:
	default:
	}
}

// Keep removes the files that are not wanted.
func (s *Set) Keep(wanted func(path string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, m := range s.files {
		if !wanted(path) {
			m.stop()
			delete(s.files, path)
		}
	}
}

// Take returns the last save of every file, and names the files that were saved since the last call.
func (s *Set) Take() (saves map[string]Save, fresh []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	saves = map[string]Save{}
	for path, m := range s.files {
		if m.fresh {
			fresh = append(fresh, path)
		}
		saves[path], m.fresh = m.latest, false
	}
	slices.Sort(fresh)
	return saves, fresh
}
