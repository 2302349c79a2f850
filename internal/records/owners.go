package records

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
)

// owners tells which input a file was written for. A run that finds no file in its way never asks.
type owners struct {
	output string
	blocks map[block][]owner
}

type block struct {
	family
	// first is a multiple of 64.
	first uint64
}

type owner struct {
	bits  uint64
	key   *Key
	entry *entry
}

func (o *owners) blockOf(path string) (block, uint64) {
	if filepath.IsAbs(path) { // as the first release recorded a path that spelt the output folder in another way
		path = Relative(o.output, path)
	}
	before, digits, number, after := output.SplitNumber(path)
	return block{family{before, after, digits}, number &^ 63}, 1 << (number % 64)
}

// add does nothing on nil.
func (o *owners) add(r *Record, e *entry) {
	if o == nil {
		return
	}
	key := new(r.Key)
	for path := range Expand(r.Files) {
		at, bit := o.blockOf(path)
		list := o.blocks[at]
		if len(list) == 0 || list[len(list)-1].entry != e {
			list = append(list, owner{key: key, entry: e})
			o.blocks[at] = list
		}
		list[len(list)-1].bits |= bit
	}
}

// remove does nothing on nil.
func (o *owners) remove(r *Record, e *entry) {
	if o == nil {
		return
	}
	for path := range Expand(r.Files) {
		at, _ := o.blockOf(path)
		if o.blocks[at] = slices.DeleteFunc(o.blocks[at], func(other owner) bool { return other.entry == e }); len(o.blocks[at]) == 0 {
			delete(o.blocks, at)
		}
	}
}

// ownerOf returns the first record that has a path and that among accepts, or one with no entry.
// A stopped run of the first release could leave a path in two records.
func (b *Book) ownerOf(path string, among func(Key) bool) owner {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, bit := b.owners.blockOf(path)
	for _, o := range b.owners.blocks[at] {
		if o.bits&bit != 0 && (among == nil || among(*o.key)) {
			return o
		}
	}
	return owner{}
}

// needOwners comes before ownerOf.
func (b *Book) needOwners(ctx context.Context) error {
	var found bool
	b.locked(func() { found = b.owners != nil })
	if found {
		return nil
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	return b.findOwners(ctx)
}

// findOwners needs the writing lock.
func (b *Book) findOwners(ctx context.Context) error {
	if b.owners != nil {
		return nil
	}
	tasks, err := holders(ctx, b.folder)
	found := &owners{b.output, map[block][]owner{}}
	for _, t := range tasks {
		if err == nil {
			err = eachRecord(ctx, b.folder, t, func(r *Record, _ []byte) {
				if e, copied := b.look(r.Key); e != nil && copied.holder == t && copied.status == r.Status {
					found.add(r, e)
				}
			})
		}
	}
	if err == nil {
		b.locked(func() { b.owners = found })
	}
	return err
}
