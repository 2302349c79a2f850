package output

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/packed"
)

// Entries holds the entries of an input in a few bytes each. The zero value is empty.
type Entries struct {
	// Frames and Bytes are the totals of all sinks.
	Frames, Bytes int64

	sinks []*sinkEntries
}

type sinkEntries struct {
	name    string
	entries packed.List[packedEntry]
	// paths and members have a family for each stretch of entries that share one.
	paths, members families
}

// packedEntry is an Entry without pointers.
type packedEntry struct {
	frame, clip, bytes, row      int64
	time, requestedTime          time.Duration
	width, height, sample        int
	pixelAspect                  frame.Ratio
	geometry                     frame.Geometry
	measures                     frame.Measures
	path, member                 numbered
	clipped, requested, measured bool
}

// numbered is a name, as its place among some families and its number.
type numbered struct {
	family int
	number uint64
}

type families []family

func (list *families) add(name string) numbered {
	before, digits, number, after := SplitNumber(name)
	if f := (family{before, after, digits}); len(*list) == 0 || (*list)[len(*list)-1] != f {
		*list = append(*list, f)
	}
	return numbered{len(*list) - 1, number}
}

func (list families) name(n numbered) string {
	f := list[n.family]
	if f.digits == 0 {
		return f.before
	}
	number := strconv.FormatUint(n.number, 10)
	return f.before + strings.Repeat("0", f.digits-len(number)) + number + f.after
}

func (es *Entries) sink(name string) *sinkEntries {
	if i := slices.IndexFunc(es.sinks, func(s *sinkEntries) bool { return s.name == name }); i >= 0 {
		return es.sinks[i]
	}
	return nil
}

// Add adds some entries.
func (es *Entries) Add(entries ...Entry) {
	for _, e := range entries {
		s := es.sink(e.Sink)
		if s == nil {
			s = &sinkEntries{name: e.Sink}
			es.sinks = append(es.sinks, s)
		}
		es.Frames, es.Bytes = es.Frames+1, es.Bytes+e.Bytes
		s.entries.Append(packedEntry{
			frame: e.Frame, clip: e.Clip, bytes: e.Bytes, row: e.Row, time: e.Time, requestedTime: e.RequestedTime,
			width: e.Width, height: e.Height, sample: e.Sample, pixelAspect: e.PixelAspect, geometry: e.Geometry,
			path: s.paths.add(e.Path), member: s.members.add(e.Member), clipped: e.Clipped, requested: e.Requested,
			measures: e.Measures, measured: e.Measured,
		})
	}
}

// Of returns the entries of one sink, in the order in which they were added.
func (es *Entries) Of(sink string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		s := es.sink(sink)
		if s == nil {
			return
		}
		for _, e := range s.entries.All() {
			if !yield(Entry{
				Sink: sink, Frame: e.frame, Clip: e.clip, Bytes: e.bytes, Row: e.row, Time: e.time, RequestedTime: e.requestedTime,
				Width: e.width, Height: e.height, Sample: e.sample, PixelAspect: e.pixelAspect, Geometry: e.geometry,
				Path: s.paths.name(e.path), Member: s.members.name(e.member), Clipped: e.clipped, Requested: e.requested,
				Measures: e.measures, Measured: e.measured,
			}) {
				return
			}
		}
	}
}
