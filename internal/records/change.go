package records

import (
	"maps"
	"slices"
)

// loss is what a record gives up.
type loss struct {
	// all takes the record away with all its output. Otherwise paths, if set, picks among its files and shards.
	all   bool
	paths func(recorded string) bool
	// unsure says that some of its files may have been written over, so that it is no longer done.
	unsure bool
}

func (l loss) takes(path string) bool { return l.all || l.paths != nil && l.paths(path) }

func (l loss) and(other loss) loss {
	return loss{l.all || other.all, func(path string) bool { return l.takes(path) || other.takes(path) }, l.unsure || other.unsure}
}

// change is what some losses mean for the records and their files.
type change struct {
	// records has each record that was planned for as it is to be, or nil where it goes.
	records map[Key]*Record
	// files are those that the records no longer have.
	files Paths
	// shards are those that lose an input, or have to give up their path.
	shards map[Text]*shardChange
}

// shardChange is a shard that is rewritten with the samples of those who stay, or removed if none does.
type shardChange struct {
	leaving map[string]bool
	staying []*Record
}

// planChange takes the records that lose something, and all that share a shard with those or are in a vacated one.
func planChange(old []*Record, losses map[Key]loss, vacated map[Text]bool) *change {
	c := &change{records: map[Key]*Record{}, shards: map[Text]*shardChange{}}
	for _, r := range old {
		after := c.lose(r, losses[r.Key])
		c.records[r.Key] = after
		for _, path := range r.Shards {
			if c.shards[path] == nil {
				c.shards[path] = &shardChange{leaving: map[string]bool{}}
			}
			if shard := c.shards[path]; after != nil && slices.Contains(after.Shards, path) {
				shard.staying = append(shard.staying, after)
			} else {
				shard.leaving[string(r.Name)] = true
			}
		}
	}
	maps.DeleteFunc(c.shards, func(path Text, shard *shardChange) bool { return len(shard.leaving) == 0 && !vacated[path] })
	return c
}

// lose returns what is left of a record, and notes the files that it loses.
func (c *change) lose(r *Record, l loss) *Record {
	var kept Paths
	incomplete := l.all || l.unsure
	for path := range Expand(r.Files) {
		if l.takes(path) {
			c.files.Add(path)
			incomplete = true
		} else {
			kept.Add(path)
		}
	}
	after := *r
	after.Shards = slices.DeleteFunc(slices.Clone(r.Shards), func(path Text) bool { return l.takes(string(path)) })
	after.Sizes = slices.DeleteFunc(slices.Clone(r.Sizes), func(file SizedFile) bool { return l.takes(string(file.Path)) })
	if incomplete || len(after.Shards) < len(r.Shards) {
		after.Status, after.Error, after.Files = Pending, "", kept.Series()
		if !after.hasFiles() {
			return nil
		}
	}
	return &after
}

// moveShard notes that a record's samples are now in another file.
func (r *Record) moveShard(from Text, to SizedFile) {
	r.Shards[slices.Index(r.Shards, from)] = to.Path
	r.Sizes = append(slices.DeleteFunc(r.Sizes, func(file SizedFile) bool { return file.Path == from }), to)
}
