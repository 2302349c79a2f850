package records

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// Examiner gathers what Plan needs to know of one pipeline's inputs. It is safe for concurrent use.
type Examiner struct {
	book *Book
	// pipelines are the names in the records that may have output at its locations. Its own is the first.
	pipelines []Text
	// whole remembers, for each witness, whether it is as recorded. Many inputs share one shard.
	whole sync.Map
}

// Examiner returns that of a pipeline, given the locations that no other pipeline of its config writes to.
func (b *Book) Examiner(pipeline Text, locations []Location) *Examiner {
	b.mu.Lock()
	defer b.mu.Unlock()
	x := &Examiner{book: b, pipelines: []Text{pipeline}}
	for _, name := range slices.Sorted(maps.Keys(b.index.pipelines)) {
		if name != pipeline && slices.ContainsFunc(locations, b.index.pipelines[name].writesTo) {
			x.pipelines = append(x.pipelines, name)
		}
	}
	return x
}

// List notes that an input is one of the job's, and returns its earlier output as far as the records alone tell.
func (x *Examiner) List(name string) (earlier []Earlier) {
	x.book.mu.Lock()
	defer x.book.mu.Unlock()
	for i, pipeline := range x.pipelines {
		key := Key{pipeline, Text(name)}
		if e := x.book.index.entry(key); e != nil && e.hasOutput {
			e.listed = e.listed || i == 0
			earlier = append(earlier, Earlier{Key: key, Source: e.Source, HasFiles: e.witnesses != nil, Shards: e.shards})
		}
	}
	return earlier
}

// Examine fills in what List has returned, from the source and the files. Config gives the
// fingerprint of the input's stages, and is nil where it does not matter if the output is current.
func (x *Examiner) Examine(ctx context.Context, earlier []Earlier, in *inputs.Input, info storage.Info, config func(jpeg bool) string) error {
	b := x.book
	for i := range earlier {
		found := &earlier[i]
		e, recorded := b.look(found.Key)
		if e == nil {
			continue
		}
		var err error
		if found.Likeness, err = compare(ctx, &recorded, in, info, in.Content); err != nil {
			return err
		} else if found.Likeness == Same {
			b.locked(func() { e.follow(in, info) })
		}
		found.Current = config != nil && found.Pipeline == x.pipelines[0] && found.Likeness == Same && recorded.status == Done &&
			recorded.config == config(recorded.jpeg) && recorded.Labels == inputs.HashLabels(in.Row.LabelsJSON()) &&
			!slices.ContainsFunc(recorded.witnesses, func(w witness) bool { return !x.isWhole(ctx, w) })
	}
	return nil
}

// look returns an entry, and a copy of it that needs no lock.
func (b *Book) look(key Key) (e *entry, copied entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e = b.index.entry(key); e != nil {
		copied = *e
	}
	return e, copied
}

// compare reads from a source only where its path, size or time is not the recorded one.
func compare(ctx context.Context, e *entry, in *inputs.Input, info storage.Info, read func(context.Context, int64) (inputs.Content, error)) (Likeness, error) {
	source, urlHash := in.Recorded()
	samePlace, sameTime := e.Source == source && e.Key == urlHash, e.modified.Equal(info.Modified)
	switch {
	case samePlace && sameTime && e.size == info.Size:
		return Same, nil
	case samePlace && (info.Size == 0 || e.size == 0): // a pipe, an emptied file, or a server that does not tell
		return Changed, nil
	case info.Size < e.size || e.size == 0:
		return Different, nil
	}
	recorded := contentOf(ctx, e)
	if recorded == "" {
		switch {
		case info.Size > e.size || in.IsUncompressed():
			return Different, nil
		case sameTime && !e.modified.IsZero():
			return Same, nil
		}
		return Changed, nil
	}
	switch content, err := read(ctx, e.size); {
	case err != nil:
		return Different, err
	case info.Size == e.size && content == recorded:
		return Same, nil
	case info.Size > e.size && content.SameAfterHeader(recorded):
		return Changed, nil
	}
	return Different, nil
}

// contentOf returns a record's fingerprint. For one that has none, the source may still be as and where it was.
func contentOf(ctx context.Context, e *entry) inputs.Content {
	if e.content != "" || e.Key != "" {
		return e.content
	} else if info, err := storage.Stat(ctx, e.Source); err != nil || info.Size != e.size || !info.Modified.Equal(e.modified) {
		return ""
	}
	content, _ := (&inputs.Input{Location: e.Source}).Content(ctx, e.size)
	return content
}

// isWhole takes a file that cannot be looked at to be whole, as it could not be written either.
func (x *Examiner) isWhole(ctx context.Context, w witness) bool {
	if whole, known := x.whole.Load(w); known {
		return whole == true
	}
	path := x.book.Resolve(w.path)
	info, err := storage.Stat(ctx, path)
	whole := !errors.Is(err, fs.ErrNotExist)
	if err == nil && w.size > 0 {
		whole = info.Size == w.size
	} else if err == nil && w.isShard {
		whole = endsAsATar(ctx, path, info.Size)
	}
	if w.isShard {
		x.whole.Store(w, whole)
	}
	return whole
}

// endsAsATar is for a shard whose size is not recorded.
func endsAsATar(ctx context.Context, path string, size int64) bool {
	const tarBlock = 512
	end := storage.Block{Offset: size - shard.TrailerSize, Data: make([]byte, shard.TrailerSize)}
	return end.Offset > 0 && size%tarBlock == 0 && (storage.ReadBlocks(ctx, path, end) != nil || bytes.Equal(end.Data, shard.Trailer()))
}

// MarkStale says whether this run means to replace some earlier output, so that others may have its paths.
func (b *Book) MarkStale(earlier []Earlier, stale bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, found := range earlier {
		if e := b.index.entry(found.Key); e != nil && e.stale != stale {
			b.index.count(found.Pipeline, e, -1)
			e.stale = stale
			b.index.count(found.Pipeline, e, +1)
		}
	}
}

// HasWarnings reports whether an input was recorded with any.
func (b *Book) HasWarnings(key Key) bool {
	_, e := b.look(key)
	return e.warned
}
