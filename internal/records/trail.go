package records

import (
	"bytes"
	"cmp"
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

// discardTrail removes the files on a trail that are in no record, and then the trail.
func (b *Book) discardTrail(ctx context.Context, trail string, isRecorded func(path string) bool) error {
	text, err := os.ReadFile(trail)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err = cmp.Or(err, b.checkHeld()); err != nil {
		return err
	}
	// What follows the last NUL was cut short, and so never written.
	const headerItems = 3
	if items := bytes.Split(text, []byte{0}); len(items) > headerItems {
		var own []string
		folders := map[string]bool{}
		for _, item := range items[headerItems : len(items)-1] {
			kind, path, _ := strings.Cut(string(item), ":")
			folders[folderOf(path)] = true
			if kind == freePath && path != "" && !isRecorded(path) {
				own = append(own, path)
			}
		}
		for folder := range folders {
			if err := storage.Sweep(ctx, b.Resolve(folder), string(items[2])); err != nil {
				return err
			}
		}
		if err := b.removeAll(ctx, slices.Values(own)); err != nil {
			return err
		}
		b.removeEmptyFolders(folders)
	}
	return storage.Remove(ctx, trail)
}
