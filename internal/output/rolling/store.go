package rolling

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
)

// Store is the output of one live input, in any number of locations. It outlives its writers, and is safe
// for concurrent use.
//
// An edit of the config calls Prepare for each location, then Hold, Open for the new writers, Keep with
// the locations that remain, and Confirm once the edit has stood or been rolled back.
type Store struct {
	name string
	// Tests replace these two.
	write    func(*os.File, []byte) (int, error)
	capacity int

	unwritten atomic.Int64
	// inUse is copied on write, so that Problem needs no lock and does not hang with a disk.
	inUse atomic.Pointer[[]*location]

	mu sync.Mutex
	// known also holds a location that is no longer in use but still has a writer, in
	// case the next edit comes back to it.
	known  map[string]*location
	opened int64
	// held keeps any limit from being tightened.
	held, closed bool
}

// NewStore returns the store of the input with that name.
func NewStore(name string) *Store {
	s := &Store{name: name, write: (*os.File).Write, capacity: defaultCapacity, known: map[string]*location{}}
	s.inUse.Store(new([]*location))
	return s
}

// Prepare checks that a location could be written, and returns where its earlier output
// ends. It reads the folders only the first time, and changes no file.
func (s *Store) Prepare(t *template.Template) (frame.Position, error) {
	l, err := s.locate(t)
	if err != nil {
		return frame.Position{}, err
	}
	return l.found, nil
}

func keyOf(t *template.Template) string { return filepath.Clean(t.String()) }

func (s *Store) locate(t *template.Template) (*location, error) {
	s.mu.Lock()
	l := s.known[keyOf(t)]
	s.mu.Unlock()
	switch {
	case l == nil:
	case slices.Contains(*s.inUse.Load(), l):
		return l, nil // an outage is no reason to refuse an edit
	default:
		return l, l.checkWritable()
	}
	l, err := newLocation(t, s.name)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remember(l), nil
}

// remember adds a location, unless one with its key is known already, and returns the known one. It needs mu.
func (s *Store) remember(l *location) *location {
	key := keyOf(l.template)
	if s.known[key] == nil {
		s.known[key] = l
	}
	return s.known[key]
}

// Open returns a writer, and puts its limits in force as far as Hold allows. The writer calls warn with
// problems that are not errors. It calls count with what it has stored, and with negative
// amounts if that is lost with its shard.
func (s *Store) Open(settings Settings, warn func(string), count func(frames, bytes int64)) (*Writer, error) {
	l, err := s.locate(settings.Location)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l = s.remember(l)
	s.opened++
	w := &Writer{store: s, at: l, settings: settings, serial: s.opened, warn: warn, count: count}
	if l.template.Has(template.Shard) {
		w.shards = &shards{Writer: w}
	}
	l.writers, l.wanted = append(l.writers, w), settings.Limits
	s.use(l)
	return w, nil
}

// use applies a location's wanted limits, and marks it as in use. It needs mu.
func (s *Store) use(l *location) {
	if s.closed {
		return
	}
	l.retain(s.held, s.capacity)
	if inUse := *s.inUse.Load(); !slices.Contains(inUse, l) {
		s.inUse.Store(new(append(slices.Clone(inUse), l)))
	}
}

// Hold is called before an edit's writers are opened. Until Confirm, limits can only be loosened and a new
// location has none, so that an edit which is rolled back has deleted nothing.
func (s *Store) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
}

// Confirm ends a Hold, if there is one. Each location gets the limits of its latest writer that is still
// open, or else of its latest.
func (s *Store) Confirm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.held {
		return
	}
	s.held = false
	for _, l := range *s.inUse.Load() {
		if len(l.writers) > 0 {
			l.wanted = l.writers[len(l.writers)-1].settings.Limits
		}
		s.use(l)
	}
}

func (s *Store) leave(w *Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := w.at
	l.writers = slices.DeleteFunc(l.writers, func(open *Writer) bool { return open == w })
	if len(l.writers) == 0 && !slices.Contains(*s.inUse.Load(), l) {
		maps.DeleteFunc(s.known, func(_ string, known *location) bool { return known == l })
	}
}

// Keep forgets every location but these, and stops deleting there. A writer that is
// still open on one goes on working, and during a Hold a later Keep can take its location back.
func (s *Store) Keep(locations ...*template.Template) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, l := range s.known {
		if slices.ContainsFunc(locations, func(kept *template.Template) bool { return keyOf(kept) == key }) {
			if s.held && len(l.writers) > 0 {
				s.use(l)
			}
			continue
		}
		l.release()
		s.inUse.Store(new(slices.DeleteFunc(slices.Clone(*s.inUse.Load()), func(used *location) bool { return used == l })))
		if len(l.writers) == 0 {
			delete(s.known, key)
		}
	}
}

// Close deletes what is due, for two seconds at most, and then forgets every location.
func (s *Store) Close() {
	var finishing sync.WaitGroup
	s.mu.Lock()
	if !s.closed {
		for _, l := range *s.inUse.Load() {
			finishing.Go(l.retention.finish) // only the store changes l.retention
		}
	}
	s.closed = true
	s.mu.Unlock()
	finishing.Wait()
	s.Keep()
}

// Unwritten counts the frames that were dropped.
func (s *Store) Unwritten() int64 { return s.unwritten.Load() }

// Problem is why the latest frame of some location was dropped, or empty.
func (s *Store) Problem() string {
	for _, l := range *s.inUse.Load() {
		if problem := l.warnings.problem.Load(); problem != nil {
			return *problem
		}
	}
	return ""
}
