package storage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// DraftPrefix starts the name of every temporary file. The writer's mark follows it, so that
// Sweep can remove the files of one writer and leave the others.
const DraftPrefix = ".framepipe-"

// DiskDraft is the Draft of a local file: a temporary file in the same folder, which is renamed
// when it is complete.
type DiskDraft struct {
	*os.File
	name  string
	ended bool
}

// CreateLocal starts a local file, and makes its folder if need be. Unlike Create, it leaves
// CheckReplaceable to the caller.
func CreateLocal(name, mark string) (*DiskDraft, error) {
	folder, _ := filepath.Split(name)
	file, err := OpenInFolder(fmt.Sprintf("%s%s%s%016x.tmp", folder, DraftPrefix, mark, rand.Uint64()), os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	return &DiskDraft{File: file, name: name}, nil
}

// OpenInFolder is like os.OpenFile, but makes the file's folder if that is missing.
func OpenInFolder(name string, flag int) (*os.File, error) {
	folder, _ := filepath.Split(name)
	file, err := os.OpenFile(name, flag, 0o666)
	// Another process may remove the folder again while it is still empty.
	for tries := 0; tries < 3 && errors.Is(err, fs.ErrNotExist); tries++ {
		if err = os.MkdirAll(cmp.Or(folder, "."), 0o777); err == nil {
			file, err = os.OpenFile(name, flag, 0o666)
		}
	}
	return file, err
}

// Commit implements Draft. It does not sync, which would be too slow for thousands of files a second.
func (d *DiskDraft) Commit() error { return d.commit(unix.Rename) }

// CommitIfNew is like Commit, but fails with fs.ErrExist if the name is in use.
func (d *DiskDraft) CommitIfNew() error { return d.commit(RenameIfNew) }

func (d *DiskDraft) commit(rename func(from, to string) error) error {
	defer d.Abort()
	if err := d.Close(); err != nil {
		return err
	}
	err := rename(d.Name(), d.name)
	d.ended = err == nil
	return err
}

// Abort implements Draft.
func (d *DiskDraft) Abort() {
	if !d.ended {
		d.ended = true
		_ = d.Close()
		_ = os.Remove(d.Name())
	}
}

// RenameIfNew renames a local file, or fails with fs.ErrExist if the new name is in use.
func RenameIfNew(from, to string) error {
	return renameIfNew(from, to, unix.Renameat2, unix.Link)
}

// renameIfNew falls back on a hard link where RENAME_NOREPLACE is not supported, as on NFS.
// Without hard links either, it can only check the name first, which is not atomic.
func renameIfNew(from, to string, renameat2 func(int, string, int, string, uint) error, link func(from, to string) error) error {
	if err := renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE); !isUnsupported(err) {
		return err
	}
	if err := link(from, to); err == nil {
		_ = unix.Unlink(from)
		return nil
	} else if !isUnsupported(err) {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return unix.EEXIST
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return unix.Rename(from, to)
}

func isUnsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM)
}

// Sweep removes the temporary files with a mark that a killed process left in a folder.
func Sweep(ctx context.Context, folder, mark string) error {
	if IsRemote(folder) {
		return nil
	}
	names, err := List(ctx, folder, DraftPrefix+mark)
	for _, name := range names {
		err = cmp.Or(err, Remove(ctx, filepath.Join(folder, name)))
	}
	return err
}

// Staged returns a hidden name in a file's folder. A complete replacement waits under that name
// until Move puts it in place.
func Staged(name, mark string) string {
	folder, base := path.Split(name)
	hash := sha256.Sum256([]byte(base))
	return fmt.Sprintf("%s%s%s%x.new", folder, DraftPrefix, mark, hash[:10])
}

// Move renames a file within its folder, and replaces any file with the new name. A missing
// file is no error, so that a move can be repeated after a crash.
func Move(ctx context.Context, from, to string) error {
	move := syscall.Rename
	if IsRemote(from) {
		move = func(from, to string) error { return moveObject(ctx, from, to) }
	}
	if err := move(from, to); !errors.Is(err, fs.ErrNotExist) {
		return CannotWrite(to, err)
	}
	return nil
}

// Sync flushes the file systems that hold some folders to disk. One syncfs is much faster than
// an fsync of each of thousands of files.
func Sync(folders ...string) error {
	synced := map[uint64]bool{}
	for _, folder := range folders {
		var info unix.Stat_t
		if IsRemote(folder) || unix.Stat(folder, &info) != nil || synced[info.Dev] {
			continue
		}
		synced[info.Dev] = true
		if err := withFile(folder, func(file *os.File) error { return unix.Syncfs(int(file.Fd())) }); err != nil {
			return CannotWrite(folder, err)
		}
	}
	return nil
}

func commitDurably(draft Draft) error {
	local, isLocal := draft.(*DiskDraft)
	if !isLocal {
		return draft.Commit()
	} else if err := local.Sync(); err != nil {
		return err
	} else if err := local.Commit(); err != nil {
		return err
	}
	if err := withFile(filepath.Dir(local.name), (*os.File).Sync); !errors.Is(err, unix.EINVAL) { // not every file system syncs folders
		return err
	}
	return nil
}

func withFile(name string, use func(*os.File) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return cmp.Or(use(file), file.Close())
}
