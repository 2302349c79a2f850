package journal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// folderJournal is the journal for changes that are made Exclusively.
const folderJournal = records.StateFolder + "/folder.journal"

// Journal is a replacement of earlier output whose new files are all staged. Once it is
// written, the replacement is certain to happen. Applying it twice does no harm.
type Journal struct {
	Version int              `json:"version"`
	Staged  []Staged         `json:"staged"`
	Remove  []records.Series `json:"remove"`
	// Records are moved last, so that they never list a file that is not yet in place.
	Records Staged `json:"records"`
}

// Staged is files that wait under the names that storage.Staged gives for a mark.
type Staged struct {
	Mark  string           `json:"mark"`
	Files []records.Series `json:"files"`
}

// outside returns the folders outside the output folder that the journal touches.
func (j *Journal) outside() []string {
	folders := FoldersOutside(j.Remove)
	for _, s := range j.Staged {
		folders = append(folders, FoldersOutside(s.Files)...)
	}
	return folders
}

// FoldersOutside returns the folders of the recorded files that are outside the output folder,
// and so may be on other file systems.
func FoldersOutside(files []records.Series) (folders []string) {
	for _, s := range files {
		if filepath.IsAbs(string(s.Prefix)) {
			folders = append(folders, filepath.Dir(s.Last()))
		}
	}
	return folders
}

// FolderOf returns the folder of a local file. A URL stays a URL, which Sync and Sweep ignore.
func FolderOf(path string) string {
	if storage.IsRemote(path) {
		return path
	}
	return filepath.Dir(path)
}

// Commit writes a journal and applies it.
func (f *Folder) Commit(ctx context.Context, j *Journal) error {
	name := f.Task.JournalFile()
	if f.folderLock.Load() != nil {
		name = folderJournal
	}
	text, err := json.Marshal(j)
	if err := cmp.Or(err, f.checkRemovable(j.Remove), f.Sync(j.outside()...), f.CheckLock()); err != nil {
		return err
	}
	err = storage.PutDurably(ctx, f.Path(name), f.Task.Mark(), text)
	if err == nil {
		err = f.apply(ctx, name, j)
	}
	if err != nil { // The journal may exist, so its staged files must stay for the next run.
		f.broken.CompareAndSwap(nil, &err)
	}
	return err
}

// checkRemovable prevents a journal that can never be finished, which would block every later run.
func (f *Folder) checkRemovable(files []records.Series) error {
	for _, s := range files {
		if folder := FolderOf(f.Resolve(s.Last())); !storage.IsRemote(folder) {
			if err := unix.Access(folder, unix.W_OK); errors.Is(err, unix.EACCES) || errors.Is(err, unix.EROFS) {
				return fmt.Errorf("cannot remove the earlier output in %s: %w", folder, err)
			}
		}
	}
	return nil
}

// Replay finishes the journal of that name, if a killed run has left one.
func (f *Folder) Replay(ctx context.Context, name string) error {
	var j Journal
	if found, err := readJSON(ctx, f.Path(name), &j, &j.Version); !found {
		return err
	} else if err := f.apply(ctx, name, &j); err != nil {
		return fmt.Errorf("an earlier run was replacing output here, and that cannot be finished: %w", err)
	}
	return nil
}

func (f *Folder) apply(ctx context.Context, name string, j *Journal) error {
	for _, s := range j.Staged {
		if err := f.unstage(ctx, s, f.Resolve); err != nil {
			return err
		}
	}
	if err := f.RemoveAll(ctx, records.Expand(j.Remove)); err != nil {
		return err
	}
	if err := f.unstage(ctx, j.Records, f.Path); err != nil {
		return err
	}
	if err := f.Sync(j.outside()...); err != nil {
		return err
	}
	return f.Remove(ctx, f.Path(name))
}

func (f *Folder) unstage(ctx context.Context, s Staged, resolve func(string) string) error {
	for file := range records.Expand(s.Files) {
		path := resolve(file)
		if err := f.CheckLock(); err != nil {
			return err
		} else if err := storage.Move(ctx, storage.Staged(path, s.Mark), path); err != nil {
			return err
		}
	}
	return nil
}

// readJSON reads a journal or an undo log, if it exists, and checks the version field that it fills in.
func readJSON[File Journal | undoFile](ctx context.Context, path string, into *File, version *int) (found bool, err error) {
	var text bytes.Buffer
	if found, err := copyIfExists(ctx, &text, path); !found || err != nil {
		return false, err
	}
	err = json.Unmarshal(text.Bytes(), into)
	if err := records.CheckVersion(*version, err); err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return true, nil
}

func copyIfExists(ctx context.Context, to io.Writer, path string) (found bool, err error) {
	file, err := storage.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(to, file)
	return true, err
}
