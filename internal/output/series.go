package output

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/frame"
)

// Series is the output of one live input, which outlives its writers. It is safe for
// concurrent use.
type Series struct {
	name  string
	disk  disk
	batch int

	unwritten atomic.Int64
	// inUse is replaced, never changed, so that a disk that hangs does not hang Problem.
	inUse atomic.Pointer[[]*location]

	mu sync.Mutex
	// known also holds a location that was given up while it still has a writer, in
	// case the next edit comes back to it.
	known  map[string]*location
	opened int64
	// held keeps any limit from being tightened.
	held, closed bool
}

// NewSeries returns the series of the input with that name.
func NewSeries(name string) *Series {
	s := &Series{name: name, disk: realDisk, batch: defaultBatch, known: map[string]*location{}}
	s.inUse.Store(new([]*location))
	return s
}

// Prepare checks that an output could be written, and returns where its earlier output
// ends. It reads a location's folders only the first time, and changes nothing.
func (s *Series) Prepare(output Output) (frame.Position, error) {
	l, err := s.locate(output)
	if err != nil {
		return frame.Position{}, err
	}
	return l.found, nil
}

func (s *Series) locate(output Output) (*location, error) {
	if err := output.CheckLive(); err != nil {
		return nil, err
	}
	key := filepath.Clean(output.Location)
	s.mu.Lock()
	l := s.known[key]
	s.mu.Unlock()
	switch {
	case l == nil:
	case slices.Contains(*s.inUse.Load(), l):
		return l, nil // an outage is no reason to refuse an edit
	default:
		return l, l.checkWritable()
	}
	l, err := survey(output.Location, s.name)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remember(key, l), nil
}

// remember returns the location that is known by a key, which is l if none was.
func (s *Series) remember(key string, l *location) *location {
	if s.known[key] == nil {
		s.known[key] = l
	}
	return s.known[key]
}

// Open returns a writer, and puts the output's limits in force, as far as Hold allows.
// Warn is called only from within Write.
func (s *Series) Open(output Output, warn func(string)) (*Writer, error) {
	l, err := s.locate(output)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	l = s.remember(filepath.Clean(output.Location), l)
	s.opened++
	w := &Writer{series: s, at: l, output: output, serial: s.opened, warn: warn}
	l.writers, l.asked = append(l.writers, w), output.Limits
	s.use(l)
	return w, nil
}

// use has a location retained as was asked. It needs mu.
func (s *Series) use(l *location) {
	if s.closed {
		return
	}
	l.retain(s.held, s.batch)
	if inUse := *s.inUse.Load(); !slices.Contains(inUse, l) {
		s.inUse.Store(new(append(slices.Clone(inUse), l)))
	}
}

// Hold lets limits only be loosened until Confirm, so that an edit which is taken back
// has deleted nothing. A location that is not retained yet has no limits meanwhile.
func (s *Series) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
}

// Confirm ends a Hold. Each location gets the limits of its latest writer that is still
// open, or else of its latest.
func (s *Series) Confirm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.held {
		return
	}
	s.held = false
	for _, l := range *s.inUse.Load() {
		if len(l.writers) > 0 {
			l.asked = l.writers[len(l.writers)-1].output.Limits
		}
		s.use(l)
	}
}

func (s *Series) leave(w *Writer) {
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
func (s *Series) Keep(locations []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, l := range s.known {
		if slices.ContainsFunc(locations, func(kept string) bool { return filepath.Clean(kept) == key }) {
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

// Close deletes what is due, for a moment at most, and then forgets every location.
func (s *Series) Close() {
	var finishing sync.WaitGroup
	s.mu.Lock()
	if !s.closed {
		for _, l := range *s.inUse.Load() {
			finishing.Go(l.retention.finish) // only the series changes l.retention
		}
	}
	s.closed = true
	s.mu.Unlock()
	finishing.Wait()
	s.Keep(nil)
}

// Unwritten counts the frames that were dropped.
func (s *Series) Unwritten() int64 { return s.unwritten.Load() }

// Problem is why the latest frame of some location was dropped, or empty.
func (s *Series) Problem() string {
	for _, l := range *s.inUse.Load() {
		if problem := l.notices.problem.Load(); problem != nil {
			return *problem
		}
	}
	return ""
}
