package plan

import (
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/records"
)

// Loss is the output that a record gives up.
type Loss struct {
	// All removes the record with all its output. Otherwise Paths, if set, picks among its files and shards.
	All   bool
	Paths func(recorded string) bool
	// Overwritten means that some of its files may have been overwritten, so that it is no longer done.
	Overwritten bool
}

// Takes reports whether a file or shard is lost.
func (l Loss) Takes(path string) bool { return l.All || l.Paths != nil && l.Paths(path) }

// And returns the union of two losses.
func (l Loss) And(other Loss) Loss {
	return Loss{l.All || other.All, func(path string) bool { return l.Takes(path) || other.Takes(path) }, l.Overwritten || other.Overwritten}
}

// Change is the effect of some losses on the records and their files.
type Change struct {
	// Records has the new state of each record, or nil for one that is removed.
	Records map[records.Key]*records.Record
	// Files are those that the records no longer list.
	Files records.Paths
	// Shards are those that lose an input or have to move.
	Shards map[records.Text]*ShardChange
}

// ShardChange is a shard that is rewritten with the samples of the staying inputs, or removed if none stays.
type ShardChange struct {
	Leaving map[string]bool
	Staying []*records.Record
}

// NewChange works out a change. Old must have the records that lose something, those that share a shard
// with them, and those in a shard that has to move because a new one takes its path.
func NewChange(old []*records.Record, losses map[records.Key]Loss, moves func(shard records.Text) bool) *Change {
	c := &Change{Records: map[records.Key]*records.Record{}, Shards: map[records.Text]*ShardChange{}}
	for _, r := range old {
		after := c.lose(r, losses[r.Key])
		c.Records[r.Key] = after
		for _, path := range r.Shards {
			if c.Shards[path] == nil {
				c.Shards[path] = &ShardChange{Leaving: map[string]bool{}}
			}
			if s := c.Shards[path]; after != nil && slices.Contains(after.Shards, path) {
				s.Staying = append(s.Staying, after)
			} else {
				s.Leaving[string(r.Name)] = true
			}
		}
	}
	maps.DeleteFunc(c.Shards, func(path records.Text, s *ShardChange) bool { return len(s.Leaving) == 0 && !moves(path) })
	return c
}

// lose returns what is left of a record, and adds the files that it loses to the change.
func (c *Change) lose(r *records.Record, l Loss) *records.Record {
	var kept records.Paths
	incomplete := l.All || l.Overwritten
	for path := range records.Expand(r.Files) {
		if l.Takes(path) {
			c.Files.Add(path)
			incomplete = true
		} else {
			kept.Add(path)
		}
	}
	after := *r
	after.Shards = slices.DeleteFunc(slices.Clone(r.Shards), func(path records.Text) bool { return l.Takes(string(path)) })
	after.Sizes = slices.DeleteFunc(slices.Clone(r.Sizes), func(file records.SizedFile) bool { return l.Takes(string(file.Path)) })
	if incomplete || len(after.Shards) < len(r.Shards) {
		after.Status, after.Error, after.Files = records.Pending, "", kept.Series()
		if !after.HasFiles() {
			return nil
		}
	}
	return &after
}

// Rewritten updates the staying records for a shard's new path and size. If the old shard was
// damaged, their inputs are no longer done.
func (s *ShardChange) Rewritten(from records.Text, to records.SizedFile, damaged bool) {
	for _, r := range s.Staying {
		r.Shards[slices.Index(r.Shards, from)] = to.Path
		r.Sizes = append(slices.DeleteFunc(r.Sizes, func(file records.SizedFile) bool { return file.Path == from }), to)
		if damaged {
			r.Status = records.Pending
		}
	}
}
