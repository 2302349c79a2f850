package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// notAFile describes a special file at a destination. It wraps EINVAL, because the fault is in
// the path and not in the disk.
type notAFile string

func (what notAFile) Error() string {
	return "it is " + string(what) + `, which a file must not replace; standard output is written as "-"`
}

func (notAFile) Unwrap() error { return unix.EINVAL }

// CheckReplaceable refuses a pipe, a device or a socket, and a link that leads to one or into
// /proc, as /dev/stdout does. info is the result of os.Lstat for the path.
func CheckReplaceable(path string, info fs.FileInfo) error {
	return checkReplaceable(path, info, isInProc)
}

// CheckDestination is like CheckReplaceable, but also refuses a folder. A path that does not exist passes.
func CheckDestination(path string) error {
	// Most paths are free, and os.Lstat would make garbage for every frame to say so.
	if unix.Lstat(path, &unix.Stat_t{}) != nil {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	} else if info.IsDir() {
		return unix.EISDIR
	}
	return CheckReplaceable(path, info)
}

func checkReplaceable(path string, info fs.FileInfo, isInProc func(folder string) bool) error {
	const maxLinks = 40 // as many as Linux follows in one path
	through := ""
	for range maxLinks {
		switch mode := info.Mode(); {
		case mode&fs.ModeNamedPipe != 0:
			return notAFile(through + "a pipe")
		case mode&fs.ModeDevice != 0:
			return notAFile(through + "a device")
		case mode&fs.ModeSocket != 0:
			return notAFile(through + "a socket")
		case mode&fs.ModeSymlink == 0:
			return nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return nil
		}
		// The path is not cleaned, because only the kernel can resolve .. after a link.
		from, _ := filepath.Split(path)
		path, through = target, "a link to "
		if !filepath.IsAbs(target) {
			path = from + target
		}
		if to, _ := filepath.Split(path); isInProc(from) || isInProc(to) {
			return notAFile("a link into /proc")
		} else if info, err = os.Lstat(path); err != nil {
			return nil
		}
	}
	return nil
}

func isInProc(folder string) bool {
	var system unix.Statfs_t
	return unix.Statfs(cmp.Or(folder, "."), &system) == nil && system.Type == unix.PROC_SUPER_MAGIC
}

func checkPath(path string) error {
	if info, err := os.Lstat(path); err == nil {
		return CheckReplaceable(path, info)
	}
	return nil
}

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
