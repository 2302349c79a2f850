package camera

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/wait"
)

// watchdog interrupts a connection that gives no frame in time, or is no longer wanted.
type watchdog struct {
	shared *shared
	woken  chan struct{}

	mu sync.Mutex
	// fed is when the timeout began to run. It is zero while it does not.
	fed time.Time
}

// feed restarts the timeout from a time, which may be in the future.
func (w *watchdog) feed(at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fed = at
}

// rest stops the timeout.
func (w *watchdog) rest() { w.feed(time.Time{}) }

// wake makes the watchdog read the timeout again.
func (w *watchdog) wake() { signal(w.woken) }

// watch guards one connection until end is called. The error of end says whether the connection stalled.
func (w *watchdog) watch(ctx context.Context, interrupt *wait.Interrupt) (end func() error) {
	w.feed(time.Now())
	ending, verdict := make(chan struct{}), make(chan error, 1)
	go func() {
		stall := w.await(ctx, ending)
		interrupt.Set()
		verdict <- stall
	}()
	return sync.OnceValue(func() error {
		close(ending)
		defer interrupt.Clear()
		return <-verdict
	})
}

func (w *watchdog) await(ctx context.Context, ending <-chan struct{}) error {
	for {
		timeout := w.shared.settings.Load().Timeout
		left := timeout
		w.mu.Lock()
		if !w.fed.IsZero() {
			left -= time.Since(w.fed)
		}
		w.mu.Unlock()
		if left <= 0 {
			return fmt.Errorf("stalled: no frame came for %g s", timeout.Seconds())
		}
		select {
		case <-time.After(min(left, timeout)):
		case <-w.woken:
		case <-ending:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}
