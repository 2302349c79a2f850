package records

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs"
)

// Names is what the records of a folder say of the names of pipelines and inputs.
type Names struct {
	ctx  context.Context
	book *Book
}

// Names returns those of the book's folder.
func (b *Book) Names(ctx context.Context) Names { return Names{ctx, b} }

// ReadNames reads a folder's records, and changes nothing there.
func ReadNames(ctx context.Context, folder string) (Names, error) {
	b := newBook(folder, Whole)
	if folder == "" {
		return b.Names(ctx), nil
	}
	return b.Names(ctx), b.index.load(ctx, folder, func(Task) bool { return true })
}

// Pipeline returns the name that a pipeline's records go by, which is never one that is taken.
// Output at other locations keeps its records, so a pipeline that writes elsewhere than before
// becomes name#2. One that is only renamed takes over the records that it had. Folders are
// the absolute ones that the locations start with.
func (n Names) Pipeline(name string, locations []Text, folders []string, taken func(name string) bool) Text {
	b := n.book
	b.mu.Lock()
	defer b.mu.Unlock()
	// covered counts the locations of a recorded pipeline, or is -1 if it has output elsewhere.
	covered := func(candidate string) int {
		p := b.index.pipelines[Text(candidate)]
		if taken(candidate) {
			return -1
		} else if p == nil || len(p.locations) == 0 {
			return 0
		}
		for location := range p.locations {
			if !slices.Contains(locations, location) {
				return -1
			}
		}
		// A relative location is another place from another working directory.
		if p.example != "" && !slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(b.absolute(p.example), folder) }) {
			return -1
		}
		return len(p.locations)
	}
	if all := len(slices.Compact(slices.Clone(locations))); all > 0 {
		for _, candidate := range append([]Text{Text(name)}, slices.Sorted(maps.Keys(b.index.pipelines))...) {
			if covered(string(candidate)) == all {
				return candidate
			}
		}
	}
	candidate := name
	for number := 2; covered(candidate) < 0; number++ {
		candidate = fmt.Sprint(name, "#", number)
	}
	return Text(candidate)
}

// Known returns the names that a pipeline's records reserve, each with the place that its source has now.
// An input that failed and left nothing keeps its name only while it is listed: its path may have been mistyped.
func (n Names) Known(pipeline Text, listed []*inputs.Input) (known []inputs.Known) {
	b := n.book
	var entries []*entry
	b.locked(func() {
		if p := b.index.pipelines[pipeline]; p != nil {
			entries = slices.Collect(maps.Values(p.entries))
		}
	})
	if entries == nil {
		return nil
	}
	sources := make(map[string]*inputs.Input, len(listed))
	for _, in := range listed {
		sources[in.Identity()] = in
	}
	b.followMoves(n.ctx, entries, listed, sources)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range entries {
		if e.hasOutput || e.status != Failed || sources[e.Identity()] != nil {
			known = append(known, e.Known)
		}
	}
	return known
}
