package index

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
)

// owners maps files to inputs. Paths that differ only in their last number share a bitmap for every 64 numbers.
type owners struct {
	output string
	blocks map[block][]owner
}

type block struct {
	before, after string
	digits        int
	// first is a multiple of 64.
	first uint64
}

type owner struct {
	bits  uint64
	key   *records.Key
	entry *Entry
}

func (o *owners) blockOf(path string) (_ block, bit uint64) {
	// The first release recorded an absolute path where a template spelt the output folder in another way.
	if filepath.IsAbs(path) {
		path = records.Relative(o.output, path)
	}
	before, digits, number, after := output.SplitNumber(path)
	return block{before, after, digits, number &^ 63}, 1 << (number % 64)
}

// add notes an entry as the owner of a record's files. Like remove, it does nothing on nil.
func (o *owners) add(r *records.Record, e *Entry) {
	if o == nil {
		return
	}
	key := new(r.Key)
	for path := range records.Expand(r.Files) {
		at, bit := o.blockOf(path)
		list := o.blocks[at]
		if len(list) == 0 || list[len(list)-1].entry != e {
			list = append(list, owner{key: key, entry: e})
			o.blocks[at] = list
		}
		list[len(list)-1].bits |= bit
	}
}

func (o *owners) remove(r *records.Record, e *Entry) {
	if o == nil {
		return
	}
	for path := range records.Expand(r.Files) {
		at, _ := o.blockOf(path)
		o.blocks[at] = slices.DeleteFunc(o.blocks[at], func(other owner) bool { return other.entry == e })
		if len(o.blocks[at]) == 0 {
			delete(o.blocks, at)
		}
	}
}

// Owner returns the first record that lists a path and that a filter, if not nil, accepts, or else zero values.
// An interrupted run of the first release could leave a path in two records. LoadOwners must have succeeded.
func (x *Index) Owner(path string, filter func(records.Key) bool) (records.Key, Entry) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at, bit := x.owners.blockOf(path)
	for _, o := range x.owners.blocks[at] {
		if o.bits&bit != 0 && (filter == nil || filter(*o.key)) {
			return *o.key, *o.entry
		}
	}
	return records.Key{}, Entry{}
}

// HasOwners reports whether LoadOwners has succeeded.
func (x *Index) HasOwners() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.owners != nil
}

// LoadOwners reads the files of all records, once. A run that finds no file in its way never needs them.
func (x *Index) LoadOwners(ctx context.Context) error {
	if x.owners != nil {
		return nil
	}
	tasks, err := records.Tasks(ctx, x.folder, nil)
	if err != nil {
		return err
	}
	found := &owners{x.output, map[block][]owner{}}
	err = records.Each(ctx, x.folder, tasks, func(r *records.Record, _ []byte, holder records.Task) {
		// Entries are added, removed and replaced only by calls that do not overlap this one, so this needs no lock.
		if e := x.entry(r.Key); e != nil && e.Holder == holder && e.status == r.Status {
			found.add(r, e)
		}
	})
	x.mu.Lock()
	defer x.mu.Unlock()
	if err == nil {
		x.owners = found
	}
	return err
}
