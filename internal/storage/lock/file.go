package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/storage"
)

// The holder has a write lock on the file's first byte, and each waiter has a read lock on its second.
const (
	holderByte = iota
	waitersByte
)

// removedMark is written to a lock file after it has been unlinked. On NFS, another host may still
// find the file by its cached name.
const removedMark = "-"

// fcntlLock is a variable so that tests can inject the errors of NFS.
var fcntlLock = unix.FcntlFlock

// takeFile uses an open file description (OFD) lock. Like flock it ends with its process, but it can
// also be tested without being taken. The last holder removes the file, so takeFile starts again if
// the file that it locked has been removed meanwhile.
func takeFile(ctx context.Context, name string, wait bool) (held *Held, err error) {
	for held == nil && err == nil {
		err = storage.RetryStale(func() error {
			file, err := storage.OpenInFolder(name, os.O_RDWR|os.O_CREATE)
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

// lockFile returns nil and no error if the file has been unlinked.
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
			err = storage.Sleep(ctx, 20*time.Millisecond)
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
	// A child process shares the open file between its fork and its exec, so closing is not enough.
	_ = setLock(file, unix.F_UNLCK, 0, 0)
	_ = file.Close()
}

func hasNoLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.ENOLCK) || errors.Is(err, unix.EINVAL)
}

func isFileLocked(name string) (bool, error) {
	file, err := os.Open(name)
	if storage.IsMissing(err) {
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
