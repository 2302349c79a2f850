package watch

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

const (
	// never turns a timer off, so that a test passes only by the means that it is about.
	never = time.Hour
	// hang only ends a test that would not end.
	hang = 30 * time.Second
	// aWhile is long enough for a wrong report to come.
	aWhile = 200 * time.Millisecond
)

type subject struct {
	*testing.T
	*watcher
	saves  <-chan Save
	signal chan os.Signal
	stop   func()
}

// watch follows a file that holds "first" by events alone, unless tweaks say otherwise.
func watch(t *testing.T, path string, tweaks ...func(*watcher)) subject {
	w := newWatcher(path, []byte("first"), 100)
	w.poll, w.empty, w.unsure, w.open = never, never, never, never
	for _, tweak := range tweaks {
		tweak(w)
	}
	ctx, cancel := context.WithCancel(t.Context())
	s := subject{T: t, watcher: w, signal: make(chan os.Signal)}
	s.saves = w.start(ctx, s.signal)
	s.stop = func() {
		cancel()
		for open := true; open; {
			_, open = <-s.saves
		}
	}
	t.Cleanup(s.stop)
	return s
}

func withoutLeases(w *watcher) { w.writerOf = func(string) writerState { return writerUnknown } }

func polling(w *watcher) { w.poll = aWhile }

func reportingEmpty(w *watcher) { w.empty = 50 * time.Millisecond }

// eitherWay runs a test as the file's owner, and as another user.
func eitherWay(t *testing.T, test func(t *testing.T, user func(*watcher))) {
	t.Parallel()
	t.Run("owner", func(t *testing.T) { t.Parallel(); test(t, func(*watcher) {}) })
	t.Run("another user", func(t *testing.T) {
		t.Parallel()
		test(t, func(w *watcher) {
			withoutLeases(w)
			w.unsure = aWhile
		})
	})
}

// ready returns once the watch is set up.
func (s subject) ready() subject {
	s.Helper()
	s.signal <- syscall.SIGHUP
	if save := s.next(); !save.Forced || string(save.Text) != "first" {
		s.Fatalf("a signal gave %+v", save)
	}
	return s
}

func (s subject) next() Save {
	s.Helper()
	select {
	case save := <-s.saves:
		return save
	case <-time.After(hang):
		s.Fatal("nothing was reported")
		return Save{}
	}
}

func (s subject) expect(text string) {
	s.Helper()
	if save := s.next(); string(save.Text) != text || save.Err != nil || save.Forced {
		s.Fatalf("got %q, error %v, forced %v; want %q", save.Text, save.Err, save.Forced, text)
	}
}

func (s subject) expectNothing() {
	s.Helper()
	select {
	case save := <-s.saves:
		s.Fatalf("got %q, error %v; want nothing", save.Text, save.Err)
	case <-time.After(aWhile):
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func config(t *testing.T) string { return write(t, t.TempDir()+"/conf/config.yaml", "first") }

func replace(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.Rename(write(t, path+".new", text), path))
}

func relink(t *testing.T, link, target string) {
	t.Helper()
	must(t, os.Symlink(target, link+".new"))
	must(t, os.Rename(link+".new", link))
}

// begin writes the start of a file, and leaves it open.
func begin(t *testing.T, path, text string) *os.File {
	t.Helper()
	file, err := os.Create(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.WriteString(text)
	must(t, err)
	return file
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > hang {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
