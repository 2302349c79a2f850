package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var edits = []string{"second", "thirds", "first"}

func TestWaysOfSaving(t *testing.T) {
	t.Parallel()
	for name, save := range map[string]func(t *testing.T, path, text string){
		"in place": func(t *testing.T, path, text string) { write(t, path, text) },
		"rename":   replace,
		"backup first": func(t *testing.T, path, text string) {
			must(t, os.Rename(path, path+"~"))
			write(t, path, text)
			must(t, os.Remove(path+"~"))
		},
		"delete first": func(t *testing.T, path, text string) {
			must(t, os.Remove(path))
			write(t, path, text)
		},
		// As with a file that is mounted alone, nothing happens in its folder.
		"by another name": func(t *testing.T, path, text string) {
			other := t.TempDir() + "/other"
			must(t, os.Link(path, other))
			write(t, other, text)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eitherWay(t, func(t *testing.T, user func(*watcher)) {
				path := config(t)
				s := watch(t, path, user).ready()
				for _, text := range edits {
					save(t, path, text)
					s.expect(text)
				}
			})
		})
	}
}

func TestRenameNeedsNoWaitForAWriterThatCannotBeSeen(t *testing.T) {
	t.Parallel()
	path := config(t)
	s := watch(t, path, withoutLeases).ready()
	for _, text := range edits {
		replace(t, path, text)
		s.expect(text)
	}
	begin(t, path, "half, in place")
	s.expectNothing()
	must(t, os.Rename(path, path+"~"))
	begin(t, path, "half of a new file")
	s.expectNothing()
}

func TestSavesAreSeenInABusyFolder(t *testing.T) {
	t.Parallel()
	path := config(t)
	s := watch(t, path).ready()
	for _, text := range edits {
		replace(t, path, text)
		for i := range 500 {
			write(t, fmt.Sprint(path, i, ".jpg"), "frame")
		}
		s.expect(text)
	}
}

func TestConfigMapSwap(t *testing.T) {
	eitherWay(t, func(t *testing.T, user func(*watcher)) {
		dir := t.TempDir()
		publish := func(version int, text string) {
			write(t, fmt.Sprintf("%s/..%d/config.yaml", dir, version), text)
			relink(t, dir+"/..data", fmt.Sprintf("..%d", version))
		}
		publish(0, "first")
		relink(t, dir+"/config.yaml", "..data/config.yaml")
		s := watch(t, dir+"/config.yaml", user, func(w *watcher) { w.unsure = never }).ready()
		for i, text := range edits {
			publish(i+1, text)
			s.expect(text)
			must(t, os.RemoveAll(fmt.Sprintf("%s/..%d", dir, i)))
		}
		publish(9, "first")
		s.expectNothing()
	})
}

func TestLinkToAnotherFolder(t *testing.T) {
	eitherWay(t, func(t *testing.T, user func(*watcher)) {
		link, old, other := t.TempDir()+"/link", config(t), write(t, t.TempDir()+"/other", "other")
		relink(t, link, old)
		s := watch(t, link, user).ready()
		replace(t, old, "renamed there")
		s.expect("renamed there")
		relink(t, link, other)
		s.expect("other")
		write(t, old, "no longer the config")
		write(t, other, "written there")
		s.expect("written there")
	})
}

func TestFolderComesBack(t *testing.T) {
	eitherWay(t, func(t *testing.T, user func(*watcher)) {
		path := config(t)
		s := watch(t, path, user, reportingEmpty, polling).ready()
		moveAway := func(dir string) error { return os.Rename(dir, dir+".old") }
		for _, remove := range []func(string) error{os.RemoveAll, moveAway} {
			must(t, remove(filepath.Dir(path)))
			if save := s.next(); !errors.Is(save.Err, fs.ErrNotExist) {
				t.Fatalf("got %+v", save)
			}
			replace(t, path, "back")
			s.expect("back")
		}
	})
}

func TestRelativePaths(t *testing.T) {
	path := config(t)
	dir := filepath.Dir(path)
	must(t, os.Mkdir(dir+"/below", 0o755))
	t.Chdir(t.TempDir())
	relink(t, "link", dir+"/below")
	throughLink := watch(t, "link/../config.yaml").ready()
	write(t, path, "second")
	throughLink.expect("second")

	t.Chdir(dir)
	inside := watch(t, "config.yaml", polling)
	inside.expect("second")
	must(t, os.RemoveAll(dir))
	write(t, path, "in a new working directory")
	inside.expect("in a new working directory")
}

func TestChangeThatStatMissesIsFoundByReading(t *testing.T) {
	t.Parallel()
	w := newWatcher(write(t, config(t), "other"), []byte("first"), 100)
	w.seen.stamp, w.readAt = w.file.stamp(), time.Now()
	subject{T: t, saves: w.start(t.Context(), nil)}.expect("other")
}

func TestChangeBeforeTheWatch(t *testing.T) {
	t.Parallel()
	watch(t, write(t, config(t), "second")).expect("second")
}

func TestUnchangedSaveIsReportedOnlyOnASignal(t *testing.T) {
	t.Parallel()
	path := config(t)
	s := watch(t, path).ready()
	write(t, path, "first")
	s.expectNothing()
	s.ready()
	s.expectNothing()
}

func TestBurstEndsWithItsLastSave(t *testing.T) {
	eitherWay(t, func(t *testing.T, user func(*watcher)) {
		path := config(t)
		s := watch(t, path, user).ready()
		for i := range 40 {
			write(t, path, fmt.Sprint("written ", i))
			replace(t, path, fmt.Sprint("renamed ", i))
		}
		for last := ""; last != "renamed 39"; {
			last = string(s.next().Text)
			if last == "" {
				t.Fatal("got no text")
			}
		}
		s.expectNothing()
	})
}

func TestSlowReceiverGetsTheLatestAndKeepsTheSignal(t *testing.T) {
	t.Parallel()
	path := config(t)
	w := newWatcher(path, []byte("first"), 100)
	t.Cleanup(w.events.close)
	w.signalled = true
	for _, text := range []string{"second", "third"} {
		write(t, path, text)
		eventually(t, "the save is finished", func() bool { w.check(); return string(w.finished.Text) == text })
	}
	s := subject{T: t, saves: w.start(t.Context(), nil)}
	if save := s.next(); string(save.Text) != "third" || !save.Forced {
		t.Fatalf("got %+v", save)
	}
	s.expectNothing()
}

func TestReadsOneBytePastTheLimit(t *testing.T) {
	t.Parallel()
	path := write(t, config(t), strings.Repeat("x", 200))
	must(t, os.Truncate(path, 1<<36))
	watch(t, path).expect(strings.Repeat("x", 101))
}

func TestStreamsAreNotReadAgain(t *testing.T) {
	t.Parallel()
	pipe := t.TempDir() + "/pipe"
	must(t, syscall.Mkfifo(pipe, 0o600))
	redirected, err := os.Open(write(t, config(t), "second"))
	must(t, err)
	t.Cleanup(func() { _ = redirected.Close() })
	for _, path := range []string{pipe, "/dev/stdin", fmt.Sprint("/dev/fd/", redirected.Fd())} {
		watch(t, path, reportingEmpty).ready().expectNothing()
	}
}
