package s3

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func hold(t *testing.T, name string) *lock.Held {
	t.Helper()
	held, err := lock.Take(t.Context(), name, false)
	fixtures.Check(t, err)
	t.Cleanup(held.Release)
	return held
}

func expectLocked(t *testing.T, name string, want bool) {
	t.Helper()
	if got, err := lock.IsLocked(t.Context(), name); got != want || err != nil {
		t.Errorf("IsLocked gives %v, %v", got, err)
	}
}

// holdElsewhere returns a process that has the lock.
func holdElsewhere(t *testing.T, name string) *exec.Cmd {
	t.Helper()
	holder := fixtures.Command(t, []string{holdVariable + "=" + name}, os.Args[0])
	_, inErr := holder.StdinPipe()
	out, outErr := holder.StdoutPipe()
	fixtures.Check(t, errors.Join(inErr, outErr, holder.Start()))
	t.Cleanup(func() { _ = holder.Wait() })
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the holder says %q", line)
	}
	return holder
}

func TestLockEndsWithItsHolder(t *testing.T) {
	onBoth(t, func(t *testing.T, folder string) {
		name := storage.Join(folder, "lock")
		expectLocked(t, name, false)
		holder := holdElsewhere(t, name)
		expectLocked(t, name, true)
		_, err := lock.Take(t.Context(), name, false)
		if !errors.Is(err, lock.ErrLocked) || storage.IsRemote(name) && !strings.Contains(err.Error(), fmt.Sprint("process ", holder.Process.Pid)) {
			t.Errorf("got %v", err)
		}
		fixtures.Check(t, holder.Process.Kill())
		_, _ = holder.Process.Wait()
		expectLocked(t, name, false)
		hold(t, name).Release()
		if _, err := storage.Stat(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after the release, Stat gives %v", err)
		}
	})
}

func TestDeadHolderOnThisHostIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	holder := holdElsewhere(t, b.URL("lock"))
	fixtures.Check(t, holder.Process.Kill())
	_, _ = holder.Process.Wait()
	before := b.Requests.Load()
	hold(t, b.URL("lock"))
	if b.Requests.Load()-before > 5 {
		t.Errorf("it took %d requests", b.Requests.Load()-before)
	}
}

func TestWaitersTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, folder string) {
		var inside atomic.Int32
		var working sync.WaitGroup
		for range 6 {
			working.Go(func() {
				held, err := lock.Take(t.Context(), storage.Join(folder, "lock"), true)
				if err != nil || inside.Add(1) != 1 {
					t.Errorf("%v, with %d inside", err, inside.Load())
				}
				time.Sleep(30 * time.Millisecond)
				inside.Add(-1)
				if err == nil {
					held.Release()
				}
			})
		}
		working.Wait()
		hold(t, storage.Join(folder, "lock"))
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := lock.Take(ctx, storage.Join(folder, "lock"), true); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLocalLockIsNotDisturbedByAskingOrByChildren(t *testing.T) {
	t.Parallel()
	name := t.TempDir() + "/lock"
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer cancel()
	asking.Go(func() {
		for ctx.Err() == nil {
			_, _ = lock.IsLocked(ctx, name)
		}
	})
	for range 500 {
		hold(t, name).Release()
	}
	held, child := hold(t, name), fixtures.Command(t, nil, "sleep", "600")
	fixtures.Check(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	held.Release()
	if hold(t, name).Unsupported() {
		t.Error("the temporary folder has no locks")
	}
}

// The holder is cut off, so to others it looks like one that died on another host.
func TestUnrenewedLeaseIsGivenUpAndThenTakenOver(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	first := hold(t, b.URL("lock"))
	b.Inject(func(r *http.Request) Fault {
		select {
		case <-first.Lost():
		default:
			if r.Method == http.MethodPut {
				return Denied
			}
		}
		return None
	})
	hold(t, b.URL("lock"))
	first.Release()
	if len(b.Keys()) != 1 {
		t.Error("the old holder removed the new one's lease")
	}
}

func TestLeaseSurvivesLostAnswersButNotATakeover(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	b.Inject(First(None, LoseAnswer, None, None, None, LoseAnswer))
	held := hold(t, b.URL("lock"))
	for before := b.Requests.Load(); b.Requests.Load() < before+4; time.Sleep(50 * time.Millisecond) {
		select {
		case <-held.Lost():
			t.Fatal("the lease was lost")
		default:
		}
	}
	b.Put("lock", []byte(`{"token": "another"}`))
	select {
	case <-held.Lost():
	case <-time.After(fixtures.HangAfter):
		t.Fatal("the holder never noticed")
	}
}
