// Package lock keeps processes apart with locks on local files and leases on S3 objects.
package lock

import (
	"context"

	"github.com/framepipe/framepipe/internal/storage"
)

// ErrLocked means that another holder has the lock.
var ErrLocked = storage.ErrLocked

// Held is a lock that this process has.
type Held = storage.Held

// Take takes the lock on a path or an s3:// URL.
func Take(ctx context.Context, name string, wait bool) (*Held, error) {
	return storage.Lock(ctx, name, wait)
}

// IsLocked reports whether Take would find the lock held, without disturbing it.
func IsLocked(ctx context.Context, name string) (bool, error) { return storage.IsLocked(ctx, name) }
