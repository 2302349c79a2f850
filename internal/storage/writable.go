package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CheckWritable tells, without writing, whether a local file could be made. A full disk passes.
func CheckWritable(path string) error {
	if err := CheckDestination(path); err != nil {
		return err
	}
	return CheckFolder(filepath.Dir(path))
}

// CheckFolder tells whether a folder takes files, or could be made.
func CheckFolder(folder string) error {
	folder, info, err := NearestExisting(folder)
	if err != nil {
		return err
	} else if !info.IsDir() {
		return unix.ENOTDIR
	}
	// For root, access(2) says that /proc and /sys are writable, but no file can be made there.
	var system unix.Statfs_t
	if unix.Statfs(folder, &system) == nil && (system.Type == unix.PROC_SUPER_MAGIC || system.Type == unix.SYSFS_MAGIC) {
		return unix.EACCES
	}
	return unix.Access(folder, unix.W_OK|unix.X_OK)
}

// NearestExisting returns the first of a path and its parents that is not simply missing.
func NearestExisting(path string) (string, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return NearestExisting(parent)
	}
	return path, info, err
}
