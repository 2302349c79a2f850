package index

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// ErrSampleTable makes the reader start over and read every packet. No frame has left by then.
var ErrSampleTable = errors.New("the sample table cannot stand in for the packets")

// sparseRead is the GOPs of a remote MP4 file that a sampler needs. Only those are read. They are checked against the
// file's sample table, which is then trusted for the rest.
type sparseRead struct {
	object *demux.Object

	// sampleTable is nil until the GOPs have been chosen.
	sampleTable sampleTable
	guessed     []Packet
	// frames are what the sample table alone predicts, until the packets have confirmed them.
	frames []Frame
	gops   []sparseGOP
	// headers are those in force since the first packet.
	headers []byte
	kept    map[int]*libav.Packet
	// failure outlasts the planner that met it, whose error a seek may discard.
	failure error
}

// sparseGOP is the packets from first up to end. Those before needed will be decoded.
type sparseGOP struct {
	first, needed, end int
	// read is set if it is checked, and kept if its needed packets then stay in memory.
	read, kept bool
}

func mayReadSparsely(o *demux.Object, stream *libav.Stream) bool {
	return o != nil && o.Size > Budget.WholeObject && libav.IsMP4(stream.Container) && codec.ReordersFreely(stream)
}

// ReadSparsely completes the index by reading only the GOPs that a sampler needs, if that is allowed and saves reading. It
// may be called again after an error of the context.
func (x *Index) ReadSparsely(ctx context.Context, spec *sample.Spec) error {
	e := x.packets.sparseRead
	if e != nil && e.sampleTable == nil {
		if err := e.choose(ctx, x, spec); errors.Is(err, ErrSampleTable) {
			x.packets.sparseRead, x.Sparse, e = nil, false, nil
		} else if err != nil {
			e.sampleTable = nil
			return err
		}
	}
	if e == nil || e.frames == nil {
		return nil
	}
	_, err := x.Reach(ctx, math.MaxInt64)
	if _, surprised := errors.AsType[Unpredictable](err); err != nil && !surprised {
		return err
	} else if surprised || e.failure != nil || x.packets.timestampMode != timestampsOwn || x.Damage() != nil || !slices.EqualFunc(x.Frames, e.frames, fitsGuess) {
		return ErrSampleTable
	}
	e.frames, e.guessed = nil, nil
	e.object.Expect(e.spans(func(g sparseGOP) int {
		if g.kept {
			return g.first
		}
		return g.needed
	}))
	return nil
}

// fitsGuess allows for pictures that are shown before their key frame and yet need nothing before it.
func fitsGuess(m, guess Frame) bool {
	return m.Time == guess.Time && m.Packet == guess.Packet && m.Origin >= guess.Origin
}

// choose runs the sampler on an index that is made of the table alone.
func (e *sparseRead) choose(ctx context.Context, x *Index, spec *sample.Spec) (err error) {
	if e.sampleTable, err = e.object.Samples(x.packets.stream.Number); err != nil || !e.sampleTable.isPlain(e.object.Size) {
		return cmp.Or(err, ErrSampleTable)
	}
	e.guessed, e.gops = e.sampleTable.infos(), nil
	guessed := &packetTable{infos: slices.Clone(e.guessed), stream: x.packets.stream, timestampMode: timestampsOwn, inspector: x.packets.inspector}
	for g := (&gop{}); g.end < len(e.sampleTable); {
		var previous *gop
		if g.end > 0 {
			previous = g
		}
		open := e.guessed[g.end].Picture.Entry == bitstream.Open
		if g, err = guessed.examine(ctx, g.end, previous); err != nil || !g.predictable || open && guessed.stream.Codec == "h264" {
			return ErrSampleTable
		}
		e.gops = append(e.gops, sparseGOP{first: g.first, needed: g.first, end: g.end})
	}
	guess := newIndex(guessed, x.Decoders, true)
	if err := e.mark(ctx, guess, spec); err != nil {
		return cmp.Or(ctx.Err(), ErrSampleTable) // what the sampler refuses, only the packets can prove
	}
	keys, saves := e.weigh(guess.next)
	if !saves {
		return ErrSampleTable
	} else if err := checkKeyFrames(ctx, e.object, guessed.stream, keys); err != nil {
		return cmp.Or(ctx.Err(), err)
	} else if _, err := guess.Reach(ctx, math.MaxInt64); err != nil {
		return err
	}
	e.frames, e.kept = guess.Frames, map[int]*libav.Packet{}
	e.object.Expect(e.spans(func(g sparseGOP) int {
		if g.read {
			return g.end
		}
		return g.first
	}))
	return nil
}

func (e *sparseRead) gopOf(packet int) int {
	return sort.Search(len(e.gops), func(i int) bool { return e.gops[i].end > packet })
}

// mark notes the packets that the picks need, and those that any index looks at.
func (e *sparseRead) mark(ctx context.Context, guess *Index, spec *sample.Spec) error {
	need := func(first, last int) {
		for i := e.gopOf(first); i < len(e.gops) && e.gops[i].first <= last; i++ {
			g := &e.gops[i]
			g.read, g.needed = true, max(g.needed, min(last+1, g.end))
		}
	}
	need(0, timestampLookahead-1)
	t := guess.Timeline(ctx)
	picks, err := spec.Picks(t)
	if err = cmp.Or(t.Err, err); err != nil {
		return err
	}
	last := 0
	for pick := range picks {
		m := guess.Frames[pick.Index]
		if pick.Position > 0 && m.Origin-last-1 <= MaxClipGap { // a plan would decode what lies between
			need(min(last, m.Origin), m.Last)
		}
		need(m.Origin, m.Last)
		last = m.Last
	}
	// The number of frames depends on the last GOP, which is where an unfinished file is damaged, so it is checked.
	if g := &e.gops[len(e.gops)-1]; guess.next == g.end {
		g.read = true
	}
	return t.Err
}

// weigh decides what to keep in memory. It returns the key frames up to the last GOP that is read, and whether a sparse
// read costs clearly less than reading all the packets that the sampler looks at.
func (e *sparseRead) weigh(lookedAt int) (keys []libav.Sample, saves bool) {
	var cost int64
	room, last := int64(Budget.RecentPackets), 0
	for i := range e.gops {
		g := &e.gops[i]
		if !g.read {
			continue
		}
		whole, needed := e.sampleTable.bytesOf(g.first, g.end), e.sampleTable.bytesOf(g.first, max(g.first+1, g.needed))
		cost, last = cost+whole.End-whole.Start, i
		g.kept = needed.End-needed.Start <= room
		if g.kept {
			room -= needed.End - needed.Start
		} else {
			cost += needed.End - needed.Start
		}
	}
	for _, g := range e.gops[:last+1] {
		keys, cost = append(keys, e.sampleTable[g.first]), cost+Budget.RequestCost
	}
	all := e.sampleTable.bytesOf(0, max(1, lookedAt))
	return keys, float64(cost) < Budget.SparseShare*float64(all.End-all.Start)
}

// spans returns the bytes of each GOP up to a packet.
func (e *sparseRead) spans(end func(sparseGOP) int) (spans []demux.Span) {
	follows := false
	for _, g := range e.gops {
		if end(g) == g.first {
			follows = false
			continue
		}
		if s := e.sampleTable.bytesOf(g.first, end(g)); follows {
			spans[len(spans)-1].End = s.End
		} else {
			spans = append(spans, s)
		}
		follows = end(g) == g.end
	}
	return spans
}
