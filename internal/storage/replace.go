package storage

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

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

// CommitDurably commits a draft and syncs it, so that it survives a power cut.
func CommitDurably(draft Draft) error {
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

// PutDurably is WriteDurably for bytes in memory. Its error names the file.
func PutDurably(ctx context.Context, name, mark string, data []byte) error {
	return CannotWrite(name, WriteDurably(ctx, name, mark, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	}))
}

func withFile(name string, use func(*os.File) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return cmp.Or(use(file), file.Close())
}
