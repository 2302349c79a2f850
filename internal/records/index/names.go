package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
)

// Names tells what the records say about the names of pipelines and inputs.
type Names struct {
	ctx context.Context
	x   *Index
}

// Names returns a view that reads any sources under ctx.
func (x *Index) Names(ctx context.Context) Names { return Names{ctx, x} }

// ReadNames reads a folder's records without locking or changing anything there.
func ReadNames(ctx context.Context, folder string) (Names, error) {
	x := New(folder, folder)
	if folder == "" {
		return x.Names(ctx), nil
	}
	return x.Names(ctx), x.Load(ctx, nil)
}

// Pipeline returns the name under which a pipeline is recorded, which is never one that is taken.
// Output at other locations keeps its records, so a pipeline that writes elsewhere than before
// becomes name#2. A pipeline that was only renamed takes over the records that it had.
func (n Names) Pipeline(name string, locations []records.Location, taken func(name string) bool) records.Text {
	x := n.x
	x.mu.Lock()
	defer x.mu.Unlock()
	// fits reports whether a name is free and has no output at other locations.
	fits := func(candidate string) bool {
		p := x.pipelines[records.Text(candidate)]
		if p == nil || len(p.locations) == 0 || taken(candidate) {
			return !taken(candidate)
		}
		for recorded := range p.locations {
			if !slices.ContainsFunc(locations, func(l records.Location) bool { return recorded == l.Recorded || recorded == l.Legacy }) {
				return false
			}
		}
		// A legacy location may be relative to the output folder or to the working directory, so check a real file.
		example := records.Resolve(records.Relative("", x.output), p.example)
		return p.example == "" || slices.ContainsFunc(locations, func(l records.Location) bool { return strings.HasPrefix(example, l.Folder) })
	}
	for _, candidate := range append([]records.Text{records.Text(name)}, slices.Sorted(maps.Keys(x.pipelines))...) {
		p := x.pipelines[candidate]
		if p != nil && locations != nil && fits(string(candidate)) && !slices.ContainsFunc(locations, func(l records.Location) bool { return !p.writesTo(l) }) {
			return candidate
		}
	}
	candidate := name
	for number := 2; !fits(candidate); number++ {
		candidate = fmt.Sprint(name, "#", number)
	}
	return records.Text(candidate)
}

// Sources returns, for each name that has files in any pipeline, the identity of its source.
func (n Names) Sources() map[string]string {
	n.x.mu.Lock()
	defer n.x.mu.Unlock()
	sources := map[string]string{}
	for _, p := range n.x.pipelines {
		for _, e := range p.entries {
			if e.HasFiles() {
				sources[e.Name] = e.Identity()
			}
		}
	}
	return sources
}

// Known returns the names that a pipeline's records reserve, each with the present location of its source.
// An input that failed and left nothing keeps its name only while it is listed: its path may have been mistyped.
func (n Names) Known(pipeline records.Text, listed []*inputs.Input) (known []inputs.Known) {
	x := n.x
	var entries []*Entry
	x.mu.Lock()
	if p := x.pipelines[pipeline]; p != nil {
		entries = slices.Collect(maps.Values(p.entries))
	}
	x.mu.Unlock()
	if entries == nil {
		return nil
	}
	sources := make(map[string]*inputs.Input, len(listed))
	for _, in := range listed {
		sources[in.Identity()] = in
	}
	x.followMoves(n.ctx, entries, listed, sources)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range entries {
		if e.HasOutput || e.status != records.Failed || sources[e.Identity()] != nil {
			known = append(known, e.Known)
		}
	}
	return known
}
