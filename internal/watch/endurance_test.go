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
)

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
	for ctx.Err() == nil {
		writerOf(path)
	}
	if len(raised) > 0 {
		t.Error("got SIGIO")
	}
}

// held counts the process's descriptors, and its inotify watches.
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
	s := watch(t, path).ready()
	for i := range 10 {
		must(t, os.Link(path, fmt.Sprint(path, i))) // an old version that lives on keeps its watch
		replace(t, path, fmt.Sprint(i))
		s.expect(fmt.Sprint(i))
	}
	if _, watches := held(t); watches > 2 {
		t.Errorf("%d watches, where the file and its folder need one each", watches)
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
