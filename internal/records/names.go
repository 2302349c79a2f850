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
// becomes name#2. One that is only renamed takes over the records that it had.
func (n Names) Pipeline(name string, locations []Location, taken func(name string) bool) Text {
	b := n.book
	b.mu.Lock()
	defer b.mu.Unlock()
	// fits holds for a recorded pipeline that has no output elsewhere.
	fits := func(candidate string) bool {
		p := b.index.pipelines[Text(candidate)]
		if p == nil || len(p.locations) == 0 || taken(candidate) {
			return !taken(candidate)
		}
		for recorded := range p.locations {
			if !slices.ContainsFunc(locations, func(l Location) bool { return l.is(recorded) }) {
				return false
			}
		}
		// A location as it is written may start in the output folder or in the working directory.
		return p.example == "" || slices.ContainsFunc(locations, func(l Location) bool { return strings.HasPrefix(b.absolute(p.example), l.folder) })
	}
	for _, candidate := range append([]Text{Text(name)}, slices.Sorted(maps.Keys(b.index.pipelines))...) {
		p := b.index.pipelines[candidate]
		if p != nil && locations != nil && fits(string(candidate)) && !slices.ContainsFunc(locations, func(l Location) bool { return !p.writesTo(l) }) {
			return candidate
		}
	}
	candidate := name
	for number := 2; !fits(candidate); number++ {
		candidate = fmt.Sprint(name, "#", number)
	}
	return Text(candidate)
}

// Sources returns, for each name that has files in any pipeline, the identity of its source.
func (n Names) Sources() map[string]string {
	n.book.mu.Lock()
	defer n.book.mu.Unlock()
	sources := map[string]string{}
	for _, p := range n.book.index.pipelines {
		for _, e := range p.entries {
			if e.witnesses != nil {
				sources[e.Name] = e.Identity()
			}
		}
	}
	return sources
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
