package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/storage"
)

// disk is the calls in which file systems differ.
type disk struct {
	write             func(*os.File, []byte) (int, error)
	renameIfNew, link func(from, to string) error
}

var realDisk = disk{
	write: (*os.File).Write,
	renameIfNew: func(from, to string) error {
		return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	},
	link: unix.Link,
}

// errTaken means that a file was not written because its path is in use.
var errTaken = errors.New("the path is taken")

const liveTemporary = ".framepipe-live-%016x.tmp"

var liveTemporaryForm = regexp.MustCompile(`^\.framepipe-live-[0-9a-f]{16}\.tmp$`)

// publish makes a file appear whole, or leaves nothing, not even a new folder.
func (d disk) publish(path string, data []byte, replace bool) error {
	err := d.publishOnce(path, data, replace)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	folder := filepath.Dir(path)
	existing, _, _ := nearestExisting(folder)
	// Another process may take the empty folder or the temporary file away again.
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		parent, _ := filepath.Split(path)
		if err = os.MkdirAll(cmp.Or(parent, "."), 0o777); err == nil {
			err = d.publishOnce(path, data, replace)
		}
	}
	for ; err != nil && len(folder) >= len(existing) && folder != existing; folder = filepath.Dir(folder) {
		_ = unix.Rmdir(folder)
	}
	return err
}

func (d disk) publishOnce(path string, data []byte, replace bool) error {
	folder, _ := filepath.Split(path)
	temporary := folder + fmt.Sprintf(liveTemporary, rand.Uint64())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_ = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) // tells removeIfAbandoned that it is in use
	_, err = d.write(file, data)
	if err = cmp.Or(err, file.Close()); err == nil && replace {
		err = unix.Rename(temporary, path)
	} else if err == nil {
		err = d.moveIfNew(temporary, path)
	}
	if err != nil {
		_ = unix.Unlink(temporary)
	}
	return err
}

// createLocked makes a temporary file for a path, which stays locked for as long as it is open.
func createLocked(path string) (file *os.File, err error) {
	folder, _ := filepath.Split(path)
	// Retention may take the empty folder away again, or the file before it is locked.
	err = fs.ErrNotExist
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(cmp.Or(folder, "."), 0o777); err == nil {
			file, err = os.Create(folder + fmt.Sprintf(liveTemporary, rand.Uint64()))
		}
		if err == nil {
			_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
			if _, err = os.Lstat(file.Name()); err != nil {
				_ = file.Close()
			}
		}
	}
	return file, err
}

// moveIfNew renames a file unless the new name is in use. NFS cannot do that in one
// call, but has hard links. Where there are none either, only a look beforehand is left.
func (d disk) moveIfNew(from, to string) error {
	err := d.renameIfNew(from, to)
	if isUnsupported(err) {
		if err = d.link(from, to); err == nil {
			_ = unix.Unlink(from)
		}
	}
	if isUnsupported(err) {
		if _, err = os.Lstat(to); err == nil {
			return errTaken
		} else if errors.Is(err, fs.ErrNotExist) {
			return unix.Rename(from, to)
		}
	}
	if errors.Is(err, unix.EEXIST) {
		return errTaken
	}
	return err
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM)
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// removeIfAbandoned removes a live writer's temporary file that no process has locked.
// A writer whose file goes in the moment before or after its lock writes it again.
func removeIfAbandoned(dir int, name string) {
	if !liveTemporaryForm.MatchString(name) {
		return
	}
	file, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(file) }()
	if unix.Flock(file, unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = unix.Unlinkat(dir, name, 0)
	}
}

// nearestExisting returns the first of a path and its parents that is not simply missing.
func nearestExisting(path string) (string, fs.FileInfo, error) {
	for {
		info, err := os.Stat(path)
		if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
			path = parent
			continue
		}
		return path, info, err
	}
}

// checkWritable tells, without writing, whether a file could be made. A full disk passes.
func checkWritable(path string) error {
	if err := storage.CheckDestination(path); err != nil {
		return err
	}
	return checkFolder(filepath.Dir(path))
}

// checkFolder tells whether a folder takes files, or could be made.
func checkFolder(folder string) error {
	folder, info, err := nearestExisting(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return unix.ENOTDIR
	}
	// These two tell root that it may write, and then take no files.
	var system unix.Statfs_t
	if unix.Statfs(folder, &system) == nil && (system.Type == unix.PROC_SUPER_MAGIC || system.Type == unix.SYSFS_MAGIC) {
		return unix.EACCES
	}
	return unix.Access(folder, unix.W_OK|unix.X_OK)
}
