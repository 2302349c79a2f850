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

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// remove leaves what create would not have replaced, as that cannot be ours.
func (disk) remove(_ context.Context, name string) error {
	if checkPath(name) != nil {
		return nil
	}
	if err := syscall.Unlink(name); err != nil && !isMissing(err) && !errors.Is(err, syscall.EISDIR) {
		return &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

func (disk) list(_ context.Context, folder, prefix string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	if isMissing(err) {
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
