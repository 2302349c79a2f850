package records

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

// Trail lists an input's files before each is written, so that they can be removed if the
// input is never finished. It holds the pipeline, the name, the mark of its drafts, and then
// the paths, each after its kind and a colon. A NUL ends each.
type Trail struct{ file *os.File }

const trailExtension = ".trail"

// A path that was free is removed. Of any other, only the drafts and the staged file are.
const freePath, usedPath = "0", "used"

// TrailPath is where the trail of the attempt with a mark goes.
func TrailPath(scratch, mark string) string { return filepath.Join(scratch, mark+trailExtension) }

// NewTrail starts a trail.
func NewTrail(path string, key Key, mark string) (*Trail, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, storage.CannotWrite(path, err)
	}
	t := &Trail{file}
	if err := t.write(string(key.Pipeline) + "\x00" + string(key.Name) + "\x00" + mark); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Add takes a path as Relative gives it. Free says that there is no file, and that the input writes straight to it.
func (t *Trail) Add(path string, free bool) error {
	if free {
		return t.write(freePath + ":" + path)
	}
	return t.write(usedPath + ":" + path)
}

func (t *Trail) write(item string) error {
	_, err := t.file.WriteString(item + "\x00")
	return storage.CannotWrite(t.file.Name(), err)
}

// Close leaves the trail's file for whoever records or discards the input.
func (t *Trail) Close() { _ = t.file.Close() }

// readTrail returns the mark of a trail's staged files, and its paths with whether each was free.
func readTrail(trail string) (mark string, paths map[string]bool, err error) {
	text, err := os.ReadFile(trail)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, nil
	}
	// What follows the last NUL was cut short, and so never written.
	const headerItems = 3
	items := strings.Split(string(text), "\x00")
	if len(items) <= headerItems {
		return "", nil, err
	}
	paths = map[string]bool{}
	for _, item := range items[headerItems : len(items)-1] {
		if kind, path, _ := strings.Cut(item, ":"); path != "" {
			paths[path] = kind == freePath
		}
	}
	return items[2], paths, nil
}

// discardTrails removes the staged files on some trails, the files that are in no record, and then the
// trails. To sweep away the drafts with a mark too, it has to read their folders, which may be large.
func (b *Book) discardTrails(ctx context.Context, trails []string, mark string, sweep bool, isRecorded func(path string) bool) error {
	folders := map[string]bool{}
	for _, trail := range trails {
		stagedMark, paths, err := readTrail(trail)
		if err != nil {
			return err
		}
		var own []string
		for path, free := range paths {
			if !storage.IsRemote(b.Resolve(path)) {
				folders[filepath.Dir(path)], own = true, append(own, storage.Staged(path, stagedMark))
			}
			if free && !isRecorded(path) {
				own = append(own, path)
			}
		}
		if err := b.removeAll(ctx, slices.Values(own)); err != nil {
			return err
		}
	}
	for folder := range folders {
		if sweep {
			if err := storage.Sweep(ctx, b.Resolve(folder), mark); err != nil {
				return err
			}
		}
	}
	b.removeEmptyFolders(folders)
	for _, trail := range trails {
		if err := b.remove(ctx, trail); err != nil {
			return err
		}
	}
	return nil
}
