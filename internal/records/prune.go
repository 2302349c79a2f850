package records

import "context"

// Unlisted returns the task's inputs that a pipeline has output of, and that are not listed.
func (b *Book) Unlisted(pipeline Text, listed func(name string) bool) (keys []Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.index.pipelines[pipeline]; p != nil {
		for name, e := range p.entries {
			if e.witnesses != nil && b.task.Takes(string(name)) && !listed(string(name)) {
				keys = append(keys, Key{pipeline, name})
			}
		}
	}
	return keys
}

// Prune removes some inputs with their output, and returns how many files went. IsInput is that of a Work.
func (b *Book) Prune(ctx context.Context, keys []Key, isInput func(path string) bool) (removed int, err error) {
	b.writing.Lock()
	defer b.writing.Unlock()
	c := &commit{}
	for _, key := range keys {
		e, _ := b.look(key)
		c.losses = append(c.losses, lossOf{key, e, loss{all: true}})
	}
	totals, err := b.replace(ctx, []*commit{c}, isInput)
	return totals.Removed, err
}
