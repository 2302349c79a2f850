package watch

import (
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// events signals when something in the watched file's folders has changed.
type events struct {
	wake chan struct{}
	// notifier is nil for as long as inotify is not available.
	notifier *fsnotify.Watcher
	// target is the file's path with its links resolved.
	target atomic.Pointer[string]
	// renamed is set if the file was created and then not written to, which is how a rename shows.
	renamed atomic.Bool
}

// follow watches the folder of path, and the folder of the target that its links lead to. It also
// watches the target itself, because a single-file mount raises no event in its folder.
func (e *events) follow(path, target string) {
	if target != "" {
		e.target.Store(&target)
	}
	if e.notifier == nil {
		notifier, err := fsnotify.NewWatcher()
		if err != nil {
			return
		}
		e.notifier = notifier
		go e.listen(notifier)
	}
	folder, _ := filepath.Split(path)
	folder, _ = filepath.EvalSymlinks(folder + ".")
	wanted := []string{folder}
	if last := e.target.Load(); last != nil {
		wanted = append(wanted, filepath.Dir(*last))
	}
	// The file's watch is always renewed, since it stays with an inode that may have been replaced.
	for _, watched := range e.notifier.WatchList() {
		if !slices.Contains(wanted, watched) {
			_ = e.notifier.Remove(watched)
		}
	}
	for _, name := range append(wanted, target) {
		if name != "" {
			_ = e.notifier.Add(name) // polling covers what cannot be watched
		}
	}
}

// listen runs in its own goroutine, because fsnotify may send an error while it holds the lock
// that Add and Remove need.
func (e *events) listen(notifier *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-notifier.Events:
			if !open {
				return
			}
			if target := e.target.Load(); target != nil && event.Name == *target && event.Has(fsnotify.Create|fsnotify.Write) {
				e.renamed.Store(!event.Has(fsnotify.Write))
			}
		case <-notifier.Errors: // a write may have been missed
			e.renamed.Store(false)
		}
		select {
		case e.wake <- struct{}{}:
		default:
		}
	}
}

func (e *events) close() {
	if e.notifier != nil {
		_ = e.notifier.Close()
	}
}
