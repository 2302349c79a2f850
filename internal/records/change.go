package records

import (
	"context"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io/fs"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store/shard"
)

// change takes inputs out of one task's records, and out of their shards. Making it twice does no harm.
type change struct {
	// Holder has the records, and Maker the drafts.
	Holder Task  `json:"holder"`
	Maker  Task  `json:"maker"`
	Inputs []Key `json:"inputs"`
	// Remove are shards that hold nothing else, and Thin those that do.
	Remove []Text `json:"remove,omitempty"`
	Thin   []Text `json:"thin,omitempty"`
	// Disown leaves the inputs' files where they are, for good.
	Disown bool `json:"disown,omitempty"`

	// committed is set on one that would have undone a commit, once that has been made.
	committed bool
}

// apply needs the folder's lock. It also drops what a killed holder wrote only in part.
func (b *Book) apply(ctx context.Context, c *change) error {
	leaving, vouched := map[Key]bool{}, map[Key]bool{}
	for _, key := range c.Inputs {
		leaving[key] = true
	}
	if err := b.editInputs(ctx, c.Holder, func() editor {
		return func(r *Record, line []byte) ([]byte, error) {
			if !r.hasOutput() {
				return line, nil
			} else if !leaving[r.Key] {
				vouched[r.Key] = true
				return line, nil
			}
			r.Status, r.Error, r.Warnings, r.Frames, r.Backends, r.Shards = Pending, "", nil, 0, nil, nil
			if c.Disown {
				r.Files = nil
			}
			return json.Marshal(r)
		}
	}); err != nil {
		return err
	}
	if c.Holder == b.task {
		b.manifest.close()
	}
	if err := b.rewrite(ctx, b.path(c.Holder.manifest()), func() func([]byte) ([]byte, error) {
		var keys manifestKeys
		return func(line []byte) ([]byte, error) {
			key, err := keys.of(line)
			if !vouched[key] {
				line = nil
			}
			return line, err
		}
	}); err != nil {
		return err
	}
	for _, path := range c.Thin {
		if err := b.thin(ctx, b.Resolve(string(path)), func(name string) bool { return leaving[Key{c.Inputs[0].Pipeline, Text(name)}] }); err != nil {
			return err
		}
	}
	for _, path := range c.Remove {
		if err := b.removeAll(ctx, slices.Values([]string{string(path)})); err != nil {
			return err
		}
	}
	return nil
}

// editor returns the line that is to stand for a record's, or nil.
type editor func(r *Record, line []byte) ([]byte, error)

func (b *Book) editInputs(ctx context.Context, holder Task, newEditor func() editor) error {
	if holder == b.task {
		b.inputs.close()
	}
	return b.rewrite(ctx, b.path(holder.inputs()), func() func([]byte) ([]byte, error) {
		edit := newEditor()
		return func(line []byte) ([]byte, error) {
			r, err := parseRecord(line)
			if err != nil {
				return nil, err
			}
			return edit(r, line)
		}
	})
}

// dropOutdated leaves each of the task's inputs with one line.
func (b *Book) dropOutdated(ctx context.Context) error {
	for holder, keys := range b.index.outdated {
		if maps.DeleteFunc(keys, func(key Key, _ bool) bool { return !b.task.Takes(string(key.Name)) }); len(keys) > 0 {
			if err := b.exclusively(ctx, func() error {
				return b.editInputs(ctx, holder, func() editor {
					kept := map[Key]bool{}
					return func(r *Record, line []byte) ([]byte, error) {
						if keys[r.Key] {
							if e := b.index.entry(r.Key); kept[r.Key] || e.holder != holder || e.hash != maphash.Bytes(lineSeed, line) {
								return nil, nil
							}
							kept[r.Key] = true
						}
						return line, nil
					}
				})
			}); err != nil {
				return err
			}
		}
		delete(b.index.outdated, holder)
	}
	return nil
}

// thin takes the samples of some inputs out of a shard.
func (b *Book) thin(ctx context.Context, path string, drop func(name string) bool) error {
	old, err := storage.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	draft, err := storage.Create(ctx, path, b.Mark())
	if err != nil {
		return storage.CannotWrite(path, err)
	}
	defer draft.Abort()
	if _, err = shard.Without(draft, old, drop); err == nil {
		err = b.publish(draft)
	}
	return storage.CannotWrite(path, err)
}

func (b *Book) publish(draft storage.Draft) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	return draft.Commit()
}

func (b *Book) remove(ctx context.Context, path string) error {
	if err := b.checkHeld(); err != nil {
		return err
	}
	return storage.Remove(ctx, path)
}

// removeAll removes recorded paths, and the folders in the output that this leaves empty.
func (b *Book) removeAll(ctx context.Context, paths iter.Seq[string]) error {
	const remoteAtOnce = 16
	var remote errgroup.Group
	remote.SetLimit(remoteAtOnce)
	folders := map[string]bool{}
	for recorded := range paths {
		path := b.Resolve(recorded)
		if storage.IsRemote(path) {
			remote.Go(func() error { return b.remove(ctx, path) })
		} else if err := b.remove(ctx, path); err != nil {
			return errors.Join(err, remote.Wait())
		} else if filepath.IsLocal(recorded) {
			folders[filepath.Dir(recorded)] = true
		}
	}
	for folder := range folders {
		for folder != "." && syscall.Rmdir(b.Resolve(folder)) == nil {
			folder = filepath.Dir(folder)
		}
	}
	return remote.Wait()
}
