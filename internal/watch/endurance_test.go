package watch

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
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

func countDescriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return len(entries)
}

func TestNothingLeaks(t *testing.T) {
	path := config(t)
	descriptors, goroutines := countDescriptors(t), runtime.NumGoroutine()
	s := watch(t, path).ready()
	for i := range 10 {
		replace(t, path, fmt.Sprint(i))
		s.expect(fmt.Sprint(i))
	}
	s.stop()
	if now := countDescriptors(t); now > descriptors {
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
