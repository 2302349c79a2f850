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

// Staged returns a hidden name beside a file, for a whole replacement that waits to be moved there.
func Staged(name, mark string) string {
	folder, base := path.Split(name)
	hash := sha256.Sum256([]byte(base))
	return fmt.Sprintf("%s%s%s%x.new", folder, DraftPrefix, mark, hash[:10])
}

// Move gives a file another name in its folder, and replaces any file of that name. A file
// that is missing is taken to have been moved already.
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

// Sync returns once all that was written to the file systems of some folders is on their disks.
// That is one call for thousands of files, where a sync of each would set the pace.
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

// CommitDurably is Commit for a draft that must outlast a power cut.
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
