package watch

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestHalfWrittenFileWaitsForItsWriter(t *testing.T) {
	for name, start := range map[string]string{"in place": "valid half, ", "new file": "valid half, ", "truncated": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := config(t)
			s := watch(t, path, func(w *watcher) {
				w.unsure = w.closed
				if name == "truncated" {
					w.empty = w.closed
				}
			}).ready()
			if name == "new file" {
				must(t, os.Remove(path))
			}
			file := begin(t, path, start)
			s.expectNothing()
			_, err := file.WriteString("the rest")
			must(t, err)
			s.expectNothing()
			must(t, file.Close())
			s.expect(start + "the rest")
		})
	}
}

func TestFileThatStaysOpenIsReportedWithoutItsText(t *testing.T) {
	t.Parallel()
	for _, signalled := range []bool{false, true} {
		path := config(t)
		s := watch(t, path, reportingEmpty, func(w *watcher) {
			if !signalled {
				w.open = w.empty
			}
		}).ready()
		file := begin(t, path, "second")
		if signalled {
			s.signal <- syscall.SIGHUP
		}
		save := s.next()
		if save.Err == nil || !strings.Contains(save.Err.Error(), "still open") || save.Text != nil || save.Forced != signalled {
			t.Fatalf("got %+v", save)
		}
		s.expectNothing()
		must(t, file.Close())
		s.expect("second")
	}
}

func TestFileThatMayHaveAWriterWaitsLonger(t *testing.T) {
	t.Parallel()
	path, start := write(t, config(t), "second"), time.Now()
	watch(t, path, withoutLeases, func(w *watcher) { w.unsure = aWhile }).expect("second")
	if waited := time.Since(start); waited < aWhile {
		t.Errorf("waited only %v", waited)
	}
}

func TestFileThatMayHaveAWriterIsTakenAtOnceOnlyOnASignal(t *testing.T) {
	t.Parallel()
	path := config(t)
	s := watch(t, path, withoutLeases).ready()
	file := begin(t, path, "valid half, ")
	s.expectNothing()
	_, err := file.WriteString("the rest")
	must(t, err)
	s.signal <- syscall.SIGHUP
	if save := s.next(); string(save.Text) != "valid half, the rest" || !save.Forced {
		t.Fatalf("got %+v", save)
	}
}

func TestBrieflyMissingOrEmptyFileIsNotReported(t *testing.T) {
	t.Parallel()
	path := config(t)
	s := watch(t, path).ready()
	must(t, os.Remove(path))
	s.expectNothing()
	write(t, path, "")
	s.expectNothing()
	write(t, path, "first")
	s.expectNothing()
}

func TestLastinglyMissingOrEmptyFileIsReportedOnce(t *testing.T) {
	t.Parallel()
	for cause, spoil := range map[string]func(path string) error{
		"":                   func(path string) error { return os.Truncate(path, 0) },
		"no such file":       os.Remove,
		"too many levels":    func(path string) error { return swapIn(path, os.Symlink(path, path+".new")) },
		"not a regular file": func(path string) error { return swapIn(path, syscall.Mkfifo(path+".new", 0o600)) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			path := config(t)
			s := watch(t, path, reportingEmpty).ready()
			must(t, spoil(path))
			if cause == "" {
				s.expect("")
			} else if err := s.next().Err; err == nil || !strings.Contains(err.Error(), path+": "+cause) {
				t.Fatalf("got %v", err)
			}
			s.expectNothing()
			replace(t, path, "first")
			s.expect("first")
		})
	}
}

func swapIn(path string, err error) error {
	if err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
