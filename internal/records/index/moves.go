package index

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// missingSource is a recorded source that is not listed unchanged at its recorded path. Rows of a table may share it.
type missingSource struct {
	// entries is nil once the source has been found. recorded is a copy of the first entry.
	entries  []*Entry
	recorded Entry
	// hashed guards the one attempt to get a missing content hash from the source at its old path.
	hashed sync.Once
}

// missingSources is indexed by file name, and then by size.
type missingSources map[string]map[int64][]*missingSource

// followMoves gives the records of missing sources to listed inputs of the same file name and
// content. Sources has the listed inputs by their identities.
func (x *Index) followMoves(ctx context.Context, entries []*Entry, listed []*inputs.Input, sources map[string]*inputs.Input) {
	missing, recorded := x.findMissing(entries, sources)
	if len(missing) == 0 {
		return
	}
	// Rows of one video may have been recorded at several of its places.
	var newcomers []*inputs.Input
	for _, in := range listed {
		if identity := in.Identity(); in.Err == nil && sources[identity] == in && (in.Row != nil || !recorded[identity]) && missing[inputs.FileName(in.Source())] != nil {
			newcomers = append(newcomers, in)
		}
	}
	matches, infos := make([][]*missingSource, len(newcomers)), make([]storage.Info, len(newcomers))
	inputs.InParallel(ctx, len(newcomers), func(i int) {
		infos[i], _ = newcomers[i].Stat(ctx)
		matches[i] = missing.matching(ctx, newcomers[i], infos[i])
	})
	x.mu.Lock()
	defer x.mu.Unlock()
	// Each copy gets one source before any gets a second.
	for _, first := range []bool{true, false} {
		for i, in := range newcomers {
			for _, source := range matches[i] {
				if source.entries != nil && (first || in.Row != nil) {
					source.moveTo(in, infos[i])
					if first {
						break
					}
				}
			}
		}
	}
}

func (s *missingSource) moveTo(in *inputs.Input, info storage.Info) {
	for _, e := range s.entries {
		if e.content == "" && e.size == s.recorded.size && e.modified.Equal(s.recorded.modified) {
			e.content = s.recorded.content
		}
		if e.content != "" && e.content == s.recorded.content {
			e.follow(in, info)
		} else { // Check will tell whether the source is the same or has changed
			e.Source, e.Key = in.Recorded()
		}
	}
	s.entries = nil
}

// findMissing returns the missing sources, and the identities of all recorded ones.
func (x *Index) findMissing(entries []*Entry, sources map[string]*inputs.Input) (missingSources, map[string]bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	isMissing := func(e *Entry) bool {
		in := sources[e.Identity()]
		return e.HasOutput && e.size > 0 && (in == nil || in.Differs(storage.Info{Size: e.size, Modified: e.modified}))
	}
	if !slices.ContainsFunc(entries, isMissing) {
		return nil, nil
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) })
	missing, recorded, present, byIdentity := missingSources{}, map[string]bool{}, map[string]bool{}, map[string]*missingSource{}
	for _, e := range entries {
		identity := e.Identity()
		recorded[identity] = recorded[identity] || e.HasOutput
		if !isMissing(e) {
			present[identity] = present[identity] || e.HasOutput
			continue
		}
		if byIdentity[identity] == nil {
			name := inputs.FileName(e.Source)
			if missing[name] == nil {
				missing[name] = map[int64][]*missingSource{}
			}
			byIdentity[identity] = &missingSource{recorded: *e}
			missing[name][e.size] = append(missing[name][e.size], byIdentity[identity])
		}
		byIdentity[identity].entries = append(byIdentity[identity].entries, e)
	}
	// Where two videos were at one path in turn, the one that is there now must not get the other's name.
	for identity, source := range byIdentity {
		for _, e := range source.entries {
			if present[identity] {
				e.Key = "once at " + identity
			}
		}
	}
	return missing, recorded
}

// matching returns the missing sources that an input is, or has grown from.
func (m missingSources) matching(ctx context.Context, in *inputs.Input, info storage.Info) (matches []*missingSource) {
	// Where many files have one name, trying every size would read each input again and again.
	const mostSizes = 8
	bySize, sizes := m[inputs.FileName(in.Source())], []int64{info.Size}
	if len(bySize) <= mostSizes {
		sizes = slices.Sorted(maps.Keys(bySize))
		slices.Reverse(sizes)
	}
	for _, size := range sizes {
		var content inputs.Content
		readOnce := func(ctx context.Context, size int64) (_ inputs.Content, err error) {
			if content == "" {
				content, err = in.Content(ctx, size)
			}
			return content, err
		}
		for _, source := range bySize[size] {
			if !in.MayHaveMovedFrom(source.recorded.Known) {
				continue
			}
			source.hashed.Do(func() { source.recorded.content = contentOf(ctx, &source.recorded) })
			if match, _ := compare(ctx, &source.recorded, in, info, readOnce); match != plan.Different {
				matches = append(matches, source)
			}
		}
	}
	return matches
}
