// Package lock keeps processes apart with locks on local files and leases on S3 objects.
// Neither kind outlives a holder that has died.
package lock

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
)

// ErrLocked means that another holder has the lock.
var ErrLocked = errors.New("locked")

// Take takes the lock on a path or an s3:// URL. If the lock is held, even by this process, Take
// waits or else returns ErrLocked. The context covers only the taking.
func Take(ctx context.Context, name string, wait bool) (*Held, error) {
	if storage.IsRemote(name) {
		return takeLease(ctx, name, wait)
	}
	return takeFile(ctx, name, wait)
}

// IsLocked reports whether Take would find the lock held, without disturbing it.
func IsLocked(ctx context.Context, name string) (locked bool, err error) {
	if storage.IsRemote(name) {
		_, locked, err = watchLease(ctx, name)
		return locked, err
	}
	err = storage.RetryStale(func() (err error) {
		locked, err = isFileLocked(name)
		return err
	})
	return locked, err
}

// Held is a lock that this process has.
type Held struct {
	release     func()
	lost        chan struct{}
	unsupported bool
	// safeUntil is nil for a local lock.
	safeUntil *atomic.Pointer[time.Time]
}

// Release gives up the lock. It may be called more than once.
func (h *Held) Release() { h.release() }

// Lost is closed when a lease has been taken over, or could not be renewed in time. A local lock is never lost.
func (h *Held) Lost() <-chan struct{} { return h.lost }

// Holds reports whether this process certainly still has the lock. After the process was suspended,
// it returns false even before Lost is closed.
func (h *Held) Holds() bool {
	select {
	case <-h.lost:
		return false
	default:
		return h.safeUntil == nil || time.Now().Before(*h.safeUntil.Load())
	}
}

// Unsupported reports whether the file system has no locks, so that other processes are not kept out.
func (h *Held) Unsupported() bool { return h.unsupported }
