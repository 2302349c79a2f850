package watch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// file is read by path. name is what the user called it.
type file struct {
	name, path string
	limit      int64
}

// reading is a file at one moment.
type reading struct {
	Save
	stamp stamp
}

// stamp tells versions of a file apart without reading them. It is zero for no file.
type stamp struct {
	device, inode     uint64
	size              int64
	modified, changed syscall.Timespec
}

func newFile(name string, limit int64) file {
	f := file{name: name, path: name, limit: limit}
	// The working directory too may be deleted and made again. The path is not cleaned,
	// since .. after a link does not lead back.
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
	return slices.ContainsFunc(trace(f.path).entries, func(entry string) bool {
		descriptor, _ := filepath.Match("/proc/*/fd/*", entry)
		return descriptor
	})
}

func (f file) stamp() stamp {
	var s syscall.Stat_t
	if syscall.Stat(f.path, &s) != nil {
		return stamp{}
	}
	return stamp{s.Dev, s.Ino, s.Size, s.Mtim, s.Ctim}
}

func (f file) read() reading {
	text, err := f.text()
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		text, err = nil, fmt.Errorf("cannot read %s: %w", f.name, err)
	}
	return reading{Save{Text: text, Err: err}, f.stamp()}
}

func (f file) text() ([]byte, error) {
	opened, err := openRegular(f.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return io.ReadAll(io.LimitReader(opened, f.limit+1))
}

// openRegular never waits, even if a pipe has taken the file's place.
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
