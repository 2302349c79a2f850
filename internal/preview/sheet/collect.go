package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/preview"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

// mostKept is how many frames are held to choose from. The more there are, the more even is the choice.
const mostKept = 8 * MostFrames

// collector keeps every n-th frame of each stream, and doubles n whenever it holds too many. It is safe for concurrent use.
type collector struct {
	task records.Task

	mu           sync.Mutex
	streams      map[streamKey]*stream
	stride, kept int
	// limits has the most frames that a file of each pipeline gives, or 0, and leftOut the files that are not played.
	limits, leftOut map[string]int
}

// streamKey names the frames of one input at one sink.
type streamKey struct {
	pipeline, sink string
	input          frame.Input
}

type stream struct {
	seen  int
	tiles []tile
}

// tile is a frame on the sheet.
type tile struct {
	frame.Identity
	// label tells its stream from the others.
	label string
	jpeg  []byte
}

func newCollector(task records.Task) *collector {
	return &collector{task: cmp.Or(task, records.Whole), streams: map[streamKey]*stream{}, stride: 1, limits: map[string]int{}, leftOut: map[string]int{}}
}

// narrow leaves out the files and frames that the sheet would have no room for, so that they are not decoded.
func (c *collector) narrow(p *config.Pipeline, files []*inputs.Input) (*config.Pipeline, []*inputs.Input) {
	files = slices.DeleteFunc(slices.Clone(files), func(in *inputs.Input) bool { return in.Err == nil && !c.task.Takes(in.Name) })
	some, thinned := preview.Spread(files, MostFrames), *p
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leftOut[p.Name] = len(files) - len(some)
	if len(some) > 0 && preview.Selector(p) == nil { // A stage that chooses frames must see them all.
		thinned.Stages = slices.Clone(p.Stages)
		// A file may give more than its share, since others may give less.
		c.limits[p.Name] = preview.Thin(&thinned, min(2*MostFrames/len(some), MostFrames)+1)
	}
	return &thinned, some
}

func (c *collector) receive(d output.Delivery) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := streamKey{d.Pipeline, d.Entry.Sink, d.Identity.Input}
	s := c.streams[key]
	if s == nil {
		s = &stream{}
		c.streams[key] = s
	}
	if s.seen%c.stride == 0 {
		s.tiles = append(s.tiles, tile{Identity: d.Identity, jpeg: bytes.Clone(d.Data)})
		c.kept++
	}
	s.seen++
	if c.kept > mostKept+len(c.streams) {
		c.halve()
	}
	return nil
}

func (c *collector) halve() {
	c.stride, c.kept = 2*c.stride, 0
	for _, s := range c.streams {
		var even []tile
		for pair := range slices.Chunk(s.tiles, 2) {
			even = append(even, pair[0])
		}
		s.tiles, c.kept = even, c.kept+len(even)
	}
}

// page returns the frames to show, by input.
func (c *collector) page() (p page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys := slices.SortedFunc(maps.Keys(c.streams), func(a, b streamKey) int {
		return cmp.Or(cmp.Compare(a.input.Name, b.input.Name), cmp.Compare(a.pipeline, b.pipeline), cmp.Compare(a.sink, b.sink))
	})
	if keys == nil {
		return p
	}
	// Each part of a key is shown only if it tells streams apart.
	var parts []func(streamKey) string
	for _, part := range []func(streamKey) string{
		func(k streamKey) string { return k.input.Name }, func(k streamKey) string { return k.pipeline }, func(k streamKey) string { return k.sink },
	} {
		if slices.ContainsFunc(keys, func(k streamKey) bool { return part(k) != part(keys[0]) }) {
			parts = append(parts, part)
		}
	}
	names, hasMore := map[string]bool{}, false
	for _, key := range keys {
		var words []string
		for _, part := range parts {
			words = append(words, report.Printable(part(key)))
		}
		s := c.streams[key]
		for _, t := range s.tiles {
			t.label = strings.Join(words, " · ")
			p.tiles = append(p.tiles, t)
		}
		names[key.input.Name] = true
		hasMore = hasMore || c.leftOut[key.pipeline] > 0 || s.seen == c.limits[key.pipeline]
	}
	hasMore = hasMore || len(p.tiles) > MostFrames
	p.tiles = preview.Spread(p.tiles, MostFrames)
	p.title, p.contents = report.Count(len(names), "input"), report.Count(len(p.tiles), "frame")
	if len(names) == 1 {
		p.title = report.Printable(keys[0].input.Name)
	}
	if hasMore {
		p.contents = fmt.Sprintf("%d of the frames, evenly spread", len(p.tiles))
	}
	return p
}
