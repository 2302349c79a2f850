package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked is for a lock that is held elsewhere.
var ErrLocked = errors.New("locked")

// Held is a lock that this process has.
type Held struct {
	release     func()
	lost        chan struct{}
	unsupported bool
	// safeUntil is nil for a local lock.
	safeUntil *atomic.Pointer[time.Time]
}

// Release may be called more than once.
func (h *Held) Release() { h.release() }

// Lost is closed when a lease has been taken over, or could not be renewed in time. A local lock is never lost.
func (h *Held) Lost() <-chan struct{} { return h.lost }

// Holds reports whether the lock is surely still this process's. After a suspension it says no before Lost does.
func (h *Held) Holds() bool {
	select {
	case <-h.lost:
		return false
	default:
		return h.safeUntil == nil || time.Now().Before(*h.safeUntil.Load())
	}
}

// Unsupported reports whether the file system has no locks, so that nothing is kept out.
func (h *Held) Unsupported() bool { return h.unsupported }

// Lock takes the lock of a name, which no dead process keeps. If that is held, here or in another
// process, it waits or else returns ErrLocked. The context is for the taking only.
func Lock(ctx context.Context, name string, wait bool) (*Held, error) {
	return placeOf(name).lock(ctx, name, wait)
}

// IsLocked reports whether Lock would find the lock held, and does not disturb it.
func IsLocked(ctx context.Context, name string) (bool, error) {
	return placeOf(name).isLocked(ctx, name)
}

// lock uses a lock of the open file description. It ends as flock's does, and unlike that can be
// asked about without being taken. Its holder removes the file, so one that was waited for may be gone.
func (disk) lock(ctx context.Context, name string, wait bool) (*Held, error) {
	for {
		file, err := inFolder(name, func() (*os.File, error) { return os.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o666) })
		if err != nil {
			return nil, err
		}
		if held, err := lockFile(ctx, file, wait); held != nil || err != nil {
			return held, err
		}
	}
}

func isStillNamed(file *os.File) bool {
	opened, _ := file.Stat()
	named, _ := os.Stat(file.Name())
	return os.SameFile(opened, named)
}

// lockFile takes the file over, and returns nothing if that has lost its name.
func lockFile(ctx context.Context, file *os.File, wait bool) (_ *Held, err error) {
	name := file.Name()
	set := func(kind int16) error { return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind}) }
	for {
		switch err = set(unix.F_WRLCK); {
		case err == nil && !isStillNamed(file):
			return nil, file.Close()
		case err == nil || hasNoLocks(err):
			return &Held{unsupported: err != nil, release: sync.OnceFunc(func() {
				_ = os.Remove(name)
				// A child shares the description between its fork and its exec, so closing is not enough.
				_ = set(unix.F_UNLCK)
				_ = file.Close()
			})}, nil
		case errors.Is(err, unix.EINTR):
			err = nil
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES):
			err = &fs.PathError{Op: "lock", Path: name, Err: err}
		case wait:
			err = sleep(ctx, 20*time.Millisecond)
		default:
			err = fmt.Errorf("%s is %w by another process", name, ErrLocked)
		}
		if err != nil {
			_ = file.Close()
			return nil, err
		}
	}
}

func hasNoLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.ENOLCK) || errors.Is(err, unix.EINVAL)
}

func (disk) isLocked(_ context.Context, name string) (bool, error) {
	file, err := os.Open(name)
	if isMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &probe); hasNoLocks(err) {
		return false, nil
	} else if err != nil {
		return false, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return probe.Type != unix.F_UNLCK, nil
}
