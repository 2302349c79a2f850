package records

import (
	"context"
	"maps"
	"slices"
)

// Retire marks inputs of one pipeline as pending, and takes their frames out of the manifest
// and the shards. An input that shares a shard with one goes too if alsoGoes says so, and
// else keeps its samples there. Their own files stay until RemoveLeftovers.
func (b *Book) Retire(ctx context.Context, keys []Key, alsoGoes func(name string) bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.retire(ctx, keys, false, alsoGoes)
}

func (b *Book) retire(ctx context.Context, keys []Key, disown bool, alsoGoes func(string) bool) error {
	byHolder := map[Task]map[Key]bool{}
	for _, key := range keys {
		if e := b.index.entry(key); e != nil && e.HasOutput {
			if byHolder[e.holder] == nil {
				byHolder[e.holder] = map[Key]bool{}
			}
			byHolder[e.holder][key] = true
		}
	}
	if len(byHolder) == 0 {
		return nil
	}
	if err := b.upload(ctx); err != nil {
		return err
	} else if err := b.dropOutdated(ctx); err != nil {
		return err
	}
	return b.exclusively(ctx, func() error {
		for holder, leaving := range byHolder {
			c, err := b.planChange(ctx, holder, leaving, alsoGoes)
			if err != nil {
				return err
			}
			c.Disown = disown
			if err := b.makeChange(ctx, c); err != nil {
				return err
			}
			for _, shard := range c.Remove {
				delete(b.index.shards, string(shard))
			}
			if err := b.reread(ctx, holder, leaving); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *Book) eachRecord(ctx context.Context, holder Task, visit func(r *Record, line []byte)) error {
	_, err := eachLine(ctx, b.path(holder.inputs()), func(line []byte) error {
		r, err := parseRecord(line)
		if err == nil {
			visit(r, line)
		}
		return err
	})
	return err
}

// planChange adds the mates that go to leaving. It goes by the file as it is now: other
// tasks may have changed it, and given the numbers of its shards to new ones.
func (b *Book) planChange(ctx context.Context, holder Task, leaving map[Key]bool, alsoGoes func(string) bool) (*change, error) {
	members, touched := map[Text][]Key{}, map[Text]bool{}
	if err := b.eachRecord(ctx, holder, func(r *Record, _ []byte) {
		for _, shard := range r.Shards {
			if members[shard] = append(members[shard], r.Key); leaving[r.Key] {
				touched[shard] = true
			}
		}
	}); err != nil {
		return nil, err
	}
	for shard := range touched {
		for _, mate := range members[shard] {
			if b.index.entry(mate) != nil && alsoGoes(string(mate.Name)) {
				leaving[mate] = true
			}
		}
	}
	c := &change{Holder: holder, Inputs: slices.Collect(maps.Keys(leaving))}
	for shard, keys := range members {
		if !slices.ContainsFunc(keys, func(key Key) bool { return !leaving[key] }) {
			c.Remove = append(c.Remove, shard)
		} else if slices.ContainsFunc(keys, func(key Key) bool { return leaving[key] }) {
			c.Thin = append(c.Thin, shard)
		}
	}
	return c, nil
}

// reread brings the entries of retired inputs up to date.
func (b *Book) reread(ctx context.Context, holder Task, keys map[Key]bool) error {
	for key := range keys {
		e := b.index.entry(key)
		e.Status, e.HasOutput, e.Shards, e.Witnesses = Pending, false, nil, nil
	}
	return b.eachRecord(ctx, holder, func(r *Record, line []byte) {
		if keys[r.Key] {
			e := b.index.entry(r.Key)
			listed := e.listed
			*e = *newEntry(r, line, holder)
			e.listed = listed
		}
	})
}

// RemoveLeftovers removes the files of an input that was retired, in this run or an earlier
// one, but not one that has become its source.
func (b *Book) RemoveLeftovers(ctx context.Context, key Key, source string) error {
	b.removing.RLock()
	defer b.removing.RUnlock()
	return b.removeLeftovers(ctx, key, source)
}

func (b *Book) removeLeftovers(ctx context.Context, key Key, source string) error {
	var files []Series
	b.mu.Lock()
	e := b.index.entry(key)
	if e != nil {
		files = e.leftovers
	}
	spared, err := b.takenOver(ctx, key, files)
	b.mu.Unlock()
	if files == nil || err != nil {
		return err
	}
	spared[Relative(Relative("", b.output), source)] = true
	err = b.removeAll(ctx, func(yield func(string) bool) {
		for path := range Expand(files) {
			if !spared[path] && !yield(path) {
				return
			}
		}
	})
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		e.leftovers = nil
	}
	return err
}
