package watch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// file is the watched file. Messages use name, which is what the user typed.
type file struct {
	name, path string
	limit      int64
}

// snapshot is the file's state at one time.
type snapshot struct {
	Save
	stamp stamp
	// target is the path with its links resolved, or "" if there is no file.
	target string
}

// stamp tells versions of a file apart without reading them. It is zero for a missing file.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed syscall.Timespec
}

func newFile(name string, limit int64) file {
	f := file{name: name, path: name, limit: limit}
	// The path is made absolute because the working directory may be deleted and created again.
	// It is not cleaned, because .. after a link leads to the parent of the link's target.
	if dir, err := syscall.Getwd(); err == nil && !filepath.IsAbs(name) {
		if _, err := os.Stat(dir); err == nil {
			f.path = dir + "/" + name
		}
	}
	return f
}

// isStream reports whether the file is a pipe, a device or an inherited descriptor.
func (f file) isStream() bool {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return true
	}
	path := filepath.Clean(f.path)
	inProc, _ := filepath.Match("/proc/*/fd/*", path)
	return inProc || path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/")
}

func (f file) stamp() stamp {
	var s syscall.Stat_t
	if syscall.Stat(f.path, &s) != nil {
		return stamp{}
	}
	return stamp{s.Dev, s.Ino, s.Size, s.Mtim, s.Ctim}
}

func (f file) read() snapshot {
	// The stamp is taken first, so that a write during the read shows in the next one.
	stamp := f.stamp()
	target, _ := filepath.EvalSymlinks(f.path)
	text, err := f.text()
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		text, err = nil, fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	return snapshot{Save{Text: text, Err: err}, stamp, target}
}

func (f file) text() ([]byte, error) {
	opened, err := openRegular(f.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return io.ReadAll(io.LimitReader(opened, f.limit+1))
}

// openRegular never blocks, even if a pipe has taken the file's place.
func openRegular(path string) (*os.File, error) {
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if info, err := opened.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = opened.Close()
		return nil, errors.New("not a regular file")
	}
	return opened, nil
}

func (f file) stillOpen() Save {
	return Save{Err: fmt.Errorf("%s is still open for writing; it will be read once it is closed", f.name)}
}
