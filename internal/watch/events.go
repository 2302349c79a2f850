package watch

import (
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// Past noiseLimit unrelated events in a second, polling is cheaper than listening, and
// takes its place for noiseRest.
const (
	noiseLimit = 200
	noiseRest  = 10 * time.Second
)

// events tells when something on the way to a file may have changed.
type events struct {
	stirred chan struct{}
	// blind is set while a change could pass without an event.
	blind bool

	open      func() (*fsnotify.Watcher, error)
	notifier  *fsnotify.Watcher
	listening sync.WaitGroup

	mu        sync.Mutex
	entries   []string
	noise     int
	noiseFrom time.Time
	restUntil time.Time
}

func newEvents() *events {
	return &events{stirred: make(chan struct{}, 1), open: fsnotify.NewWatcher}
}

// follow moves the watches to where path now leads.
func (e *events) follow(path string) route {
	r := trace(path)
	e.mu.Lock()
	e.entries = r.entries
	resting := time.Now().Before(e.restUntil)
	e.mu.Unlock()

	e.blind = true
	if e.notifier == nil {
		notifier, err := e.open()
		if err != nil {
			return r
		}
		e.notifier = notifier
		e.listening.Go(e.listen)
	}
	// A watch stays with its inode, which its path may have left.
	for _, watched := range e.notifier.WatchList() {
		_ = e.notifier.Remove(watched) // fails only if it is gone already
	}
	if resting {
		return r
	}
	e.blind = false
	// A file that is mounted alone raises no event in its folder.
	for _, wanted := range append(r.folders, r.file) {
		if wanted != "" && e.notifier.Add(wanted) != nil {
			e.blind = true
		}
	}
	if again := trace(path); again.file != r.file || !slices.Equal(again.entries, r.entries) {
		e.stir()
	}
	return r
}

// listen has a goroutine of its own, since fsnotify may send an error while it holds the
// lock that Add and Remove need.
func (e *events) listen() {
	for {
		select {
		case event, open := <-e.notifier.Events:
			if !open {
				return
			}
			if e.matters(filepath.Clean(event.Name)) {
				e.stir()
			}
		case <-e.notifier.Errors: // events may have been lost
			e.stir()
		}
	}
}

// matters reports whether an event is on the route, or is the one too many that is not.
func (e *events) matters(name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.Contains(e.entries, name) {
		return true
	}
	now := time.Now()
	if now.Sub(e.noiseFrom) > time.Second {
		e.noise, e.noiseFrom = 0, now
	}
	if e.noise++; e.noise != noiseLimit {
		return false
	}
	e.restUntil = now.Add(noiseRest)
	return true
}

func (e *events) stir() {
	select {
	case e.stirred <- struct{}{}:
	default:
	}
}

func (e *events) close() {
	if e.notifier != nil {
		_ = e.notifier.Close()
		e.listening.Wait()
	}
}
