package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// disk is the local file system.
type disk struct{}

func (disk) stat(_ context.Context, name string) (Info, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return Info{info.Size(), info.ModTime()}, nil
}

// IsMissing reports whether an error means that nothing is at a path, even if that is because
// one of its folders is a file.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// remove spares pipes, devices and sockets. create never replaces those, so they cannot be our output.
func (disk) remove(_ context.Context, name string) error {
	if checkPath(name) != nil {
		return nil
	}
	if err := syscall.Unlink(name); err != nil && !IsMissing(err) && !errors.Is(err, syscall.EISDIR) {
		return &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

func (disk) list(_ context.Context, folder, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if IsMissing(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// FileID identifies a local file, whichever path leads to it. Unlike os.SameFile, it can be a map key.
type FileID struct{ Device, Inode uint64 }

// IDOf returns the identity of the file that os.Stat or os.Lstat described.
func IDOf(info fs.FileInfo) FileID {
	system := info.Sys().(*syscall.Stat_t)
	return FileID{system.Dev, system.Ino}
}
