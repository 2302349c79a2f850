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
	return backendOf(name).lock(ctx, name, wait)
}

// IsLocked reports whether Lock would find the lock held, and does not disturb it.
func IsLocked(ctx context.Context, name string) (bool, error) {
	return backendOf(name).isLocked(ctx, name)
}

// The holder of a lock's file locks its first byte, and those that wait share its second.
const (
	holderByte = iota
	waitersByte
)

// removedMark is written to a lock's file once that has lost its name. Another host on NFS may remember the name for a while.
const removedMark = "-"

// fcntlLock is a variable for tests, which have no NFS.
var fcntlLock = unix.FcntlFlock

// lock uses a lock of the open file description. It ends as flock's does, and unlike that can be
// asked about without being taken. Its holder removes the file unless others wait for it, so one
// that has only just been opened may be gone.
func (disk) lock(ctx context.Context, name string, wait bool) (held *Held, err error) {
	for held == nil && err == nil {
		err = RetryStale(func() error {
			file, err := OpenInFolder(name, os.O_RDWR|os.O_CREATE)
			if err != nil {
				return err
			}
			if held, err = lockFile(ctx, file, wait); held == nil {
				_ = file.Close()
			}
			return err
		})
	}
	return held, err
}

func setLock(file *os.File, kind int16, start, length int64) error {
	return fcntlLock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: start, Len: length})
}

// lockFile returns nothing if the file has lost its name.
func lockFile(ctx context.Context, file *os.File, wait bool) (_ *Held, err error) {
	for {
		if wait {
			err = setLock(file, unix.F_RDLCK, waitersByte, 1)
		}
		if err == nil {
			err = setLock(file, unix.F_WRLCK, holderByte, 1)
		}
		switch {
		case err == nil:
			return holdFile(file)
		case hasNoLocks(err):
			return &Held{unsupported: true, release: sync.OnceFunc(func() { releaseFile(file) })}, nil
		case errors.Is(err, unix.EINTR):
			err = nil
		case !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES):
			err = &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
		case wait:
			err = sleep(ctx, 20*time.Millisecond)
		default:
			err = fmt.Errorf("%s is %w by another process", file.Name(), ErrLocked)
		}
		if err != nil {
			return nil, err
		}
	}
}

func holdFile(file *os.File) (*Held, error) {
	opened, err := file.Stat()
	if err != nil {
		return nil, err
	} else if named, _ := os.Stat(file.Name()); !os.SameFile(opened, named) {
		return nil, nil
	} else if opened.Size() == int64(len(removedMark)) {
		return nil, &fs.PathError{Op: "lock", Path: file.Name(), Err: unix.ESTALE}
	}
	return &Held{release: sync.OnceFunc(func() { releaseFile(file) })}, nil
}

func releaseFile(file *os.File) {
	if err := setLock(file, unix.F_WRLCK, waitersByte, 1); err == nil || hasNoLocks(err) {
		if err := os.Remove(file.Name()); err == nil {
			_, _ = file.WriteString(removedMark)
		}
	}
	// A child shares the description between its fork and its exec, so closing is not enough.
	_ = setLock(file, unix.F_UNLCK, 0, 0)
	_ = file.Close()
}

func hasNoLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.ENOLCK) || errors.Is(err, unix.EINVAL)
}

func (disk) isLocked(_ context.Context, name string) (locked bool, err error) {
	err = RetryStale(func() (err error) {
		locked, err = isFileLocked(name)
		return err
	})
	return locked, err
}

func isFileLocked(name string) (bool, error) {
	file, err := os.Open(name)
	if IsMissing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	probe := unix.Flock_t{Type: unix.F_RDLCK, Start: holderByte, Len: 1}
	if err := fcntlLock(file.Fd(), unix.F_OFD_GETLK, &probe); hasNoLocks(err) {
		return false, nil
	} else if err != nil {
		return false, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return probe.Type != unix.F_UNLCK, nil
}
