package rolling

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/storage"
)

// draftMark is in the names of the temporary files of live output.
const draftMark = "live-"

var draftName = regexp.MustCompile("^" + regexp.QuoteMeta(storage.DraftPrefix+draftMark) + `[0-9a-f]{16}\.tmp$`)

// draftTries allows for another process that removes a temporary file just before or after it is locked.
const draftTries = 4

// createDraft starts a file, which is locked for as long as it is open. That tells removeIfAbandoned,
// in any process, that it is in use.
func createDraft(path string) (draft *storage.DiskDraft, err error) {
	for range draftTries {
		if draft, err = storage.CreateLocal(path, draftMark); err != nil {
			break
		}
		// A file system without locks gives another error, which is ignored.
		err = unix.Flock(int(draft.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			_, err = os.Lstat(draft.Name())
		}
		if err == nil {
			return draft, nil
		}
		draft.Abort()
	}
	return nil, err
}

// removeIfAbandoned removes a temporary file of live output that no process has locked.
func removeIfAbandoned(dir int, name string) {
	if !draftName.MatchString(name) {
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

// writeFile writes a file atomically. Without replace, it reports a path that is in use as taken.
// If it fails, it leaves nothing behind, not even a new folder.
func (s *Store) writeFile(path string, data []byte, replace bool) (taken bool, err error) {
	folder := filepath.Dir(path)
	existing, _, _ := storage.NearestExisting(folder)
	for range draftTries {
		if taken, err = s.tryWriteFile(path, data, replace); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	for ; err != nil && len(folder) >= len(existing) && folder != existing; folder = filepath.Dir(folder) {
		_ = unix.Rmdir(folder)
	}
	return taken, err
}

func (s *Store) tryWriteFile(path string, data []byte, replace bool) (taken bool, err error) {
	draft, err := createDraft(path)
	if err != nil {
		return false, err
	}
	defer draft.Abort()
	if _, err := s.write(draft.File, data); err != nil {
		return false, err
	} else if replace {
		return false, draft.Commit()
	}
	if err = draft.CommitIfNew(); errors.Is(err, fs.ErrExist) {
		return true, nil
	}
	return false, err
}
