package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/framepipe/framepipe/internal/storage"
)

// Trail lists an input's files before each is written, so that they can be removed if the
// input is never finished. It holds the pipeline, the name, the mark of its drafts, and then
// the paths, each after its kind and a colon. A NUL ends each.
type Trail struct{ file *os.File }

const trailExtension = ".trail"

// The kind of a path that is the input's own is the Inode of what stood there before, or 0.
// A shared path may hold another input's frame, so only its draft is removed.
const sharedPath = "shared"

// Inode tells the file at a path from one that replaces it. It is 0 if there is none on disk.
func Inode(path string) uint64 {
	var info syscall.Stat_t
	if storage.IsRemote(path) || syscall.Lstat(path, &info) != nil {
		return 0
	}
	return info.Ino
}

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

// Add takes a path as Relative gives it, and the Inode that it has.
func (t *Trail) Add(path string, shared bool, inode uint64) error {
	if shared {
		return t.write(sharedPath + ":" + path)
	}
	return t.write(strconv.FormatUint(inode, 10) + ":" + path)
}

func (t *Trail) write(item string) error {
	_, err := t.file.WriteString(item + "\x00")
	return storage.CannotWrite(t.file.Name(), err)
}

// Close leaves the trail's file for whoever records or discards the input.
func (t *Trail) Close() { _ = t.file.Close() }

// Discard removes the files on a trail, unless its input has been recorded with them, and then the trail.
func (b *Book) Discard(ctx context.Context, trail string) error {
	text, err := os.ReadFile(trail)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// What follows the last NUL was cut short, and so never written.
	const headerItems = 3
	if items := bytes.Split(text, []byte{0}); len(items) > headerItems {
		b.mu.Lock()
		e := b.index.entry(Key{Text(items[0]), Text(items[1])})
		recorded := e != nil && e.HasOutput
		b.mu.Unlock()
		var own []string
		swept := map[string]bool{}
		for _, item := range items[headerItems : len(items)-1] {
			kind, path, _ := strings.Cut(string(item), ":")
			if folder := folderOf(b.Resolve(path)); !swept[folder] {
				swept[folder] = true
				if err := storage.Sweep(ctx, folder, string(items[2])); err != nil {
					return err
				}
			}
			if kind != sharedPath && path != "" && !recorded && (kind == "0" || kind != fmt.Sprint(Inode(b.Resolve(path)))) {
				own = append(own, path)
			}
		}
		if err := b.removeAll(ctx, slices.Values(own)); err != nil {
			return err
		}
	}
	return storage.Remove(ctx, trail)
}
