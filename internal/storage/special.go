package storage

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// notAFile says what is in the place of a file. It is an EINVAL, as another path may do.
type notAFile string

func (what notAFile) Error() string {
	return "it is " + string(what) + `, which a file must not replace; standard output is written as "-"`
}

func (notAFile) Unwrap() error { return unix.EINVAL }

// CheckReplaceable refuses a pipe, a device or a socket, and a link that leads to one or into
// /proc, as /dev/stdout does. It takes the path's Lstat, and looks further only for a link.
func CheckReplaceable(path string, info fs.FileInfo) error {
	return checkReplaceable(path, info, isInProc)
}

// CheckDestination is CheckReplaceable that refuses a folder too. A path with nothing at it passes.
func CheckDestination(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	} else if info.IsDir() {
		return unix.EISDIR
	}
	return CheckReplaceable(path, info)
}

func checkReplaceable(path string, info fs.FileInfo, isInProc func(folder string) bool) error {
	const mostLinks = 40 // the kernel's
	through := ""
	for range mostLinks {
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
		// Nothing is cleaned, as .. after a link is the kernel's to resolve.
		from, _ := filepath.Split(path)
		if path, through = target, "a link to "; !filepath.IsAbs(target) {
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
	// Nearly always there is nothing, and this call makes no garbage.
	if unix.Lstat(path, &unix.Stat_t{}) != nil {
		return nil
	}
	if info, err := os.Lstat(path); err == nil {
		return CheckReplaceable(path, info)
	}
	return nil
}
