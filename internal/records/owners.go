package records

import (
	"context"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/store"
)

// owners tells which input a file was written for. Most runs never ask.
type owners struct{ blocks map[block][]owner }

type block struct {
	family
	// first is a multiple of 64.
	first uint64
}

type owner struct {
	bits  uint64
	key   *Key
	entry *Entry
}

func blockOf(path string) (block, uint64) {
	before, digits, number, after := store.SplitNumber(path)
	return block{family{before, after, digits}, number &^ 63}, 1 << (number % 64)
}

// add does nothing on nil.
func (o *owners) add(r *Record, e *Entry) {
	if o == nil {
		return
	}
	key := new(r.Key)
	for path := range Expand(r.Files) {
		at, bit := blockOf(path)
		list := o.blocks[at]
		if len(list) == 0 || list[len(list)-1].entry != e {
			list = append(list, owner{key: key, entry: e})
			o.blocks[at] = list
		}
		list[len(list)-1].bits |= bit
	}
}

// Claim reports whether an input may write to a path, given as Relative does, that may hold
// a file. It may not if that is the file of another of the job's inputs, and is to stay.
//
// An input that is not listed loses the file, and so is no longer done. To spare a rewriting
// of the records for each, so do at once the others that supersedes picks.
func (b *Book) Claim(ctx context.Context, path string, claimant Key, supersedes func(Key) bool) (bool, error) {
	holder, allowed, err := b.dislodge(ctx, path, claimant, supersedes)
	if holder == nil || err != nil {
		return allowed, err
	}
	b.removing.Lock()
	defer b.removing.Unlock()
	return true, b.removeLeftovers(ctx, *holder, "")
}

// dislodge retires the owner of a path if it may, and returns it if its files are then to be removed.
func (b *Book) dislodge(ctx context.Context, path string, claimant Key, supersedes func(Key) bool) (_ *Key, allowed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.findOwners(ctx); err != nil {
		return nil, false, err
	}
	at, bit := blockOf(path)
	i := slices.IndexFunc(b.owners.blocks[at], func(o owner) bool {
		return o.bits&bit != 0 && *o.key != claimant && b.index.entry(*o.key) == o.entry && (o.entry.HasOutput || o.entry.leftovers != nil)
	})
	if i < 0 {
		return nil, true, nil
	}
	o := b.owners.blocks[at][i]
	switch e := o.entry; {
	case b.isAnothers(e):
		return nil, false, nil
	case !e.HasOutput:
		return o.key, true, nil
	case e.listed && !e.doomed:
		return nil, false, nil
	}
	disown, leaving := !o.entry.listed, []Key{*o.key}
	for name, e := range b.index.entries[o.key.Pipeline] {
		key := Key{o.key.Pipeline, name}
		if disown && !e.listed && !b.isAnothers(e) && supersedes(*o.key) && supersedes(key) || !disown && e.doomed {
			leaving = append(leaving, key)
		}
	}
	return o.key, true, b.retire(ctx, leaving, disown, func(string) bool { return false })
}

// takenOver returns those of a retired input's files that another input has written since, as
// it may have before a run was stopped. With one pipeline whose paths hold the name, none can.
func (b *Book) takenOver(ctx context.Context, key Key, files []Series) (map[string]bool, error) {
	taken := map[string]bool{}
	if files == nil || b.index.hasOnly(key.Pipeline) && !slices.ContainsFunc(b.index.locations[key.Pipeline], func(location Text) bool {
		return !strings.Contains(string(location), "{name}") && !strings.Contains(string(location), "{shard")
	}) {
		return taken, nil
	}
	if err := b.findOwners(ctx); err != nil {
		return nil, err
	}
	for path := range Expand(files) {
		at, bit := blockOf(path)
		taken[path] = slices.ContainsFunc(b.owners.blocks[at], func(o owner) bool {
			return o.bits&bit != 0 && *o.key != key && b.index.entry(*o.key) == o.entry && o.entry.HasOutput
		})
	}
	return taken, nil
}

// isAnothers holds for a line that a task which may be running has the care of.
func (b *Book) isAnothers(e *Entry) bool { return e.holder.Count == b.task.Count && e.holder != b.task }

func (b *Book) findOwners(ctx context.Context) error {
	if b.owners != nil {
		return nil
	} else if err := b.upload(ctx); err != nil {
		return err
	}
	tasks, err := holders(ctx, b.folder)
	found := &owners{map[block][]owner{}}
	for _, t := range tasks {
		if err == nil {
			err = b.eachRecord(ctx, t, func(r *Record, _ []byte) {
				if e := b.index.entry(r.Key); e != nil && e.holder == t && e.Status == r.Status {
					found.add(r, e)
				}
			})
		}
	}
	if err == nil {
		b.owners = found
	}
	return err
}
