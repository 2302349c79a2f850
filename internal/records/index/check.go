package index

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Checker gathers what package plan needs to know about one pipeline's inputs. It is safe for concurrent use.
type Checker struct {
	index *Index
	// pipelines are the recorded pipelines that may have output at this one's locations. The first is its own.
	pipelines []records.Text
	// intact caches the result of each spot check of a shard, since many inputs share one.
	intact sync.Map
}

// Checker returns a Checker for a pipeline, given the locations that no other pipeline of its config writes to.
func (x *Index) Checker(pipeline records.Text, locations []records.Location) *Checker {
	x.mu.Lock()
	defer x.mu.Unlock()
	c := &Checker{index: x, pipelines: []records.Text{pipeline}}
	for _, name := range slices.Sorted(maps.Keys(x.pipelines)) {
		if name != pipeline && slices.ContainsFunc(locations, x.pipelines[name].writesTo) {
			c.pipelines = append(c.pipelines, name)
		}
	}
	return c
}

// List marks the pipeline's files as inputs of this run, which protects their output from other inputs.
// It returns the task's other recorded inputs that have files, except for the live ones.
func (c *Checker) List(files []*inputs.Input, live []string, task records.Task) (unlisted []records.Key) {
	c.index.mu.Lock()
	defer c.index.mu.Unlock()
	p := c.index.pipelines[c.pipelines[0]]
	if p == nil {
		return nil
	}
	listed := make(map[*Entry]bool, len(p.entries))
	for _, in := range files {
		if e := p.entries[records.Text(in.Name)]; e != nil {
			e.Listed, listed[e] = true, true
		}
	}
	for name, e := range p.entries {
		if !listed[e] && e.HasFiles() && task.Takes(e.Name) && !slices.Contains(live, e.Name) {
			unlisted = append(unlisted, records.Key{Pipeline: c.pipelines[0], Name: name})
		}
	}
	return unlisted
}

// Prior returns an input's earlier output, as far as the records alone describe it.
func (c *Checker) Prior(name string) (prior []plan.Prior) {
	for _, pipeline := range c.pipelines {
		key := records.Key{Pipeline: pipeline, Name: records.Text(name)}
		if e := c.index.Get(key); e.HasOutput {
			prior = append(prior, plan.Prior{Key: key, Source: e.Source, HasFiles: e.HasFiles(), Shards: e.shards})
		}
	}
	return prior
}

// Check completes the result of Prior by looking at the source and the output files. Fingerprint gives that
// of the input's stages. If it is nil, the output is not checked and Current stays false.
func (c *Checker) Check(ctx context.Context, prior []plan.Prior, in *inputs.Input, info storage.Info, fingerprint func(jpeg bool) string) (err error) {
	for i := range prior {
		p := &prior[i]
		e := c.index.Get(p.Key)
		if e.ID == 0 {
			continue
		}
		p.Match, err = compare(ctx, &e, in, info, in.Content)
		if err != nil {
			return err
		} else if p.Match != plan.Same {
			continue
		}
		c.index.mu.Lock()
		if now := c.index.entry(p.Key); now != nil && now.ID == e.ID {
			now.follow(in, info)
		}
		c.index.mu.Unlock()
		p.Current = fingerprint != nil && p.Pipeline == c.pipelines[0] && e.status == records.Done &&
			e.config == fingerprint(e.jpeg) && in.HasLabels(e.Labels) &&
			!slices.ContainsFunc(e.spotChecks, func(file spotCheck) bool { return !c.isIntact(ctx, file) })
	}
	return nil
}

// compare matches a source against a record. It reads from the source only if its path, size or time differs from the record.
func compare(ctx context.Context, e *Entry, in *inputs.Input, info storage.Info, read func(context.Context, int64) (inputs.Content, error)) (plan.Match, error) {
	source, urlHash := in.Recorded()
	samePlace, sameTime := e.Source == source && e.Key == urlHash, e.modified.Equal(info.Modified)
	switch {
	case samePlace && sameTime && e.size == info.Size:
		return plan.Same, nil
	case samePlace && (info.Size == 0 || e.size == 0): // a pipe, an emptied file, or a server that gives no size
		return plan.Changed, nil
	case info.Size < e.size || e.size == 0:
		return plan.Different, nil
	}
	recorded := contentOf(ctx, e)
	if recorded == "" {
		switch {
		case info.Size > e.size || in.IsUncompressed():
			return plan.Different, nil
		case sameTime && !e.modified.IsZero():
			return plan.Same, nil
		}
		return plan.Changed, nil
	}
	switch content, err := read(ctx, e.size); {
	case err != nil:
		return plan.Different, err
	case info.Size == e.size && content == recorded:
		return plan.Same, nil
	case info.Size > e.size && content.SameAfterHeader(recorded):
		return plan.Changed, nil
	}
	return plan.Different, nil
}

// contentOf returns a record's content hash. If it has none, it hashes the source if that is still unchanged at its old path.
func contentOf(ctx context.Context, e *Entry) inputs.Content {
	if e.content != "" || e.Key != "" {
		return e.content
	} else if info, err := storage.Stat(ctx, e.Source); err != nil || info.Size != e.size || !info.Modified.Equal(e.modified) {
		return ""
	}
	content, _ := (&inputs.Input{Location: e.Source}).Content(ctx, e.size)
	return content
}

// isIntact reports whether a file exists and has its full size. One that cannot be looked at
// passes, since it could not be rewritten either.
func (c *Checker) isIntact(ctx context.Context, file spotCheck) bool {
	if intact, known := c.intact.Load(file); known {
		return intact == true
	}
	path := records.Resolve(c.index.output, file.path)
	info, err := storage.Stat(ctx, path)
	intact := !errors.Is(err, fs.ErrNotExist)
	if err == nil && file.size > 0 {
		intact = info.Size == file.size
	} else if err == nil && file.isShard {
		intact = records.EndsLikeTar(ctx, path, info.Size)
	}
	if file.isShard {
		c.intact.Store(file, intact)
	}
	return intact
}
