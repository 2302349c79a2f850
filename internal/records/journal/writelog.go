package journal

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// WriteLog lists an input's files before each is written, so that they can be removed if the input is
// never finished. The file holds the pipeline, the input's name, the mark of its staged files, and then
// the paths, each after its kind and a colon. A NUL ends each item.
type WriteLog struct {
	Scratch, Mark string
	Key           records.Key

	file *os.File
	// err is the first failure. Nothing may follow a torn item.
	err error
}

// writeLogExtension cannot change, since a killed run of an earlier release may have left such files.
const writeLogExtension = ".trail"

// A path that was free is removed with the input. For a used one, only the temporary and staged files are.
const freePath, usedPath = "0", "used"

// WriteLogPath returns the path of the write log of the attempt with a mark.
func WriteLogPath(scratch, mark string) string { return filepath.Join(scratch, mark+writeLogExtension) }

// Add logs a recorded path, and creates the log if need be. Free means that no file is at the path.
func (l *WriteLog) Add(path string, free bool) error {
	item := usedPath + ":" + path
	if free {
		item = freePath + ":" + path
	}
	if l.file == nil {
		item = strings.Join([]string{string(l.Key.Pipeline), string(l.Key.Name), l.Mark, item}, "\x00")
		l.file, l.err = os.Create(WriteLogPath(l.Scratch, l.Mark))
	}
	if l.err == nil {
		_, l.err = l.file.WriteString(item + "\x00")
	}
	return storage.CannotWrite(WriteLogPath(l.Scratch, l.Mark), l.err)
}

// Close leaves the file for whoever records or discards the input.
func (l *WriteLog) Close() { _ = l.file.Close() }

// readWriteLog returns the mark of a log's staged files, and its paths with whether each was free.
func readWriteLog(name string) (mark string, paths map[string]bool, err error) {
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	const headerItems = 3
	items := strings.Split(string(text), "\x00")
	if len(items) <= headerItems {
		return "", nil, err
	}
	paths = map[string]bool{}
	// Whatever follows the last NUL was cut short, so its file was never written.
	for _, item := range items[headerItems : len(items)-1] {
		if kind, path, _ := strings.Cut(item, ":"); path != "" {
			paths[path] = kind == freePath
		}
	}
	return items[2], paths, nil
}

// Discard removes the files of one attempt. With sweep it also removes its temporary files, for which it
// has to list folders that may be large.
func (f *Folder) Discard(ctx context.Context, mark string, sweep bool) error {
	return f.discard(ctx, []string{WriteLogPath(f.Scratch, mark)}, mark, sweep, &output.PathSet{})
}

// DiscardUnrecorded removes the files of the inputs that a killed task did not record, and its scratch folder.
func (f *Folder) DiscardUnrecorded(ctx context.Context, t records.Task) error {
	scratch := f.Path(t.ScratchFolder())
	if storage.IsRemote(scratch) {
		return nil
	}
	if logs := f.writeLogs(t); logs != nil {
		recorded, err := records.Files(ctx, f.Root, func(holder records.Task) bool { return holder == t })
		if err != nil {
			return err
		} else if err := f.discard(ctx, logs, t.Mark(), true, recorded); err != nil {
			return err
		}
	}
	return os.RemoveAll(scratch)
}

func (f *Folder) writeLogs(t records.Task) (logs []string) {
	scratch := f.Path(t.ScratchFolder())
	entries, _ := os.ReadDir(scratch)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == writeLogExtension {
			logs = append(logs, filepath.Join(scratch, entry.Name()))
		}
	}
	return logs
}

// discard removes the staged files in some write logs, their new files that are not recorded, and then the logs.
func (f *Folder) discard(ctx context.Context, logs []string, mark string, sweep bool, recorded *output.PathSet) error {
	folders := map[string]bool{}
	for _, log := range logs {
		stagedMark, paths, err := readWriteLog(log)
		if err != nil {
			return err
		}
		var own []string
		for path, free := range paths {
			if !storage.IsRemote(f.Resolve(path)) {
				folders[filepath.Dir(path)], own = true, append(own, storage.Staged(path, stagedMark))
			}
			if free && !recorded.Has(f.Absolute(path)) {
				own = append(own, path)
			}
		}
		if err := f.RemoveAll(ctx, slices.Values(own)); err != nil {
			return err
		}
	}
	if sweep {
		for folder := range folders {
			if err := storage.Sweep(ctx, f.Resolve(folder), mark); err != nil {
				return err
			}
		}
	}
	f.removeEmptyFolders(folders)
	for _, log := range logs {
		if err := f.Remove(ctx, log); err != nil {
			return err
		}
	}
	return nil
}
