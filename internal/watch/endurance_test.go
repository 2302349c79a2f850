package watch

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// spy returns a tweak that hands out the notifier once it is made.
func spy() (func(*watcher), <-chan *fsnotify.Watcher) {
	made := make(chan *fsnotify.Watcher, 1)
	return func(w *watcher) {
		w.events.open = func() (*fsnotify.Watcher, error) {
			notifier, err := fsnotify.NewWatcher()
			made <- notifier
			return notifier, err
		}
	}, made
}

func TestPollsUntilInotifyCanBeHad(t *testing.T) {
	t.Parallel()
	var available atomic.Bool
	spying, made := spy()
	path := config(t)
	s := watch(t, path, spying, func(w *watcher) {
		open := w.events.open
		w.blindPoll = usual.blindPoll
		w.events.open = func() (*fsnotify.Watcher, error) {
			if !available.Load() {
				return nil, syscall.EMFILE
			}
			return open()
		}
	}).ready()
	replace(t, path, "second")
	s.expect("second")
	available.Store(true)
	write(t, path, "third")
	s.expect("third")
	if len(made) == 0 {
		t.Error("inotify was not tried again")
	}
}

// The watches are taken away, as if the change were made on another host.
func TestLostEventsAreMadeUpFor(t *testing.T) {
	t.Parallel()
	for name, poll := range map[string]time.Duration{"by the poll": aWhile, "after an overflow": never} {
		t.Run(name, func(t *testing.T) {
			spying, made := spy()
			path := config(t)
			s := watch(t, path, spying, func(w *watcher) { w.poll = poll }).ready()
			notifier := <-made
			for _, watched := range notifier.WatchList() {
				_ = notifier.Remove(watched)
			}
			write(t, path, "second")
			if poll == never {
				notifier.Errors <- fsnotify.ErrEventOverflow
			}
			s.expect("second")
			write(t, path, "third")
			s.expect("third")
		})
	}
}

func TestBusyFolderIsPolled(t *testing.T) {
	eitherWay(t, func(t *testing.T, user func(*watcher)) {
		spying, made := spy()
		path := config(t)
		s := watch(t, path, user, spying, func(w *watcher) { w.blindPoll = usual.blindPoll }).ready()
		notifier := <-made
		frames := func() {
			for i := range 100 {
				write(t, fmt.Sprint(path, i, ".jpg"), "frame")
			}
		}
		eventually(t, "the folder is left", func() bool { frames(); return len(notifier.WatchList()) == 0 })
		for _, text := range edits {
			replace(t, path, text)
			frames()
			s.expect(text)
		}
	})
}

func TestLeaseRaisesNoSIGIO(t *testing.T) {
	raised := make(chan os.Signal, 1)
	signal.Notify(raised, syscall.SIGIO)
	defer signal.Stop(raised)
	path := config(t)
	var opens atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ; opens.Load() < 50000; opens.Add(1) {
			if fd, err := syscall.Open(path, syscall.O_WRONLY, 0); err == nil {
				_ = syscall.Close(fd)
			}
		}
	}()
	for asker := newWriters(); ctx.Err() == nil; {
		asker.ask(path)
	}
	if len(raised) > 0 {
		t.Error("got SIGIO")
	}
}

// held counts the process's descriptors, and the watches on those of inotify.
func held(t *testing.T) (descriptors, watches int) {
	entries, err := os.ReadDir("/proc/self/fdinfo")
	must(t, err)
	for _, entry := range entries {
		info, _ := os.ReadFile("/proc/self/fdinfo/" + entry.Name())
		watches += strings.Count(string(info), "inotify wd:")
	}
	return len(entries), watches
}

func TestNothingLeaks(t *testing.T) {
	path := config(t)
	descriptors, _ := held(t)
	goroutines := runtime.NumGoroutine()
	s := watch(t, path, withoutLeases).ready()
	for i := range 10 {
		must(t, os.Link(path, fmt.Sprint(path, i))) // an old version that lives on keeps its watch
		replace(t, path, fmt.Sprint(i))
		s.expect(fmt.Sprint(i))
	}
	if _, watches := held(t); watches > 4 {
		t.Errorf("%d watches, where the file and its folder need two each", watches)
	}
	s.stop()
	if now, _ := held(t); now > descriptors {
		t.Errorf("%d descriptors, from %d", now, descriptors)
	}
	eventually(t, "the goroutines end", func() bool { return runtime.NumGoroutine() <= goroutines })
}

// BenchmarkSaveToNotice times a write in place until it is reported.
func BenchmarkSaveToNotice(b *testing.B) {
	path := b.TempDir() + "/config.yaml"
	saves := File(b.Context(), path, nil, 100, nil)
	for i := 0; b.Loop(); i++ {
		if err := os.WriteFile(path, fmt.Append(nil, i), 0o644); err != nil {
			b.Fatal(err)
		}
		<-saves
	}
}
