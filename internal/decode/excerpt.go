package decode

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
)

// errTable makes the reader start over and read every packet. No frame has left by then.
var errTable = errors.New("the sample table cannot stand in for the packets")

// excerpt is the GOPs of a remote MP4 file that a sampler needs. A tape reads only those, checks
// them against the file's table, and takes the table's word for the rest.
type excerpt struct {
	object *object

	// table is nil until the GOPs have been chosen.
	table   table
	guessed []record
	// moments are what the table makes of the frames, until the packets have borne them out.
	moments []moment
	gops    []gop
	// headers are those in force since the first packet.
	headers []byte
	kept    map[int]*libav.Packet
	// failure outlasts the planner that met it, whose error a seek may discard.
	failure error
}

// gop is the packets from first up to end. Those before needed will be decoded.
type gop struct {
	first, needed, end int
	// read is set if it is checked, and kept if its needed packets then stay in memory.
	read, kept bool
}

// mayExcerpt leaves out key frames, since only a packet can say for sure that it is not one.
func mayExcerpt(o *object, stream *libav.Stream, spec *sample.Spec) bool {
	return o != nil && o.size > budget.wholeObject && libav.IsMP4(stream.Container) && mayMisstamp(stream) && !spec.Keyframes && !spec.Consecutive()
}

// abridge completes the index from an excerpt, if the tape has one and that saves reading. It may be
// called again after an error of the context.
func (x *index) abridge(ctx context.Context, spec *sample.Spec) error {
	e := x.tape.excerpt
	if e != nil && e.table == nil {
		if err := e.choose(ctx, x, spec); errors.Is(err, errTable) {
			x.tape.excerpt, e = nil, nil
		} else if err != nil {
			e.table = nil
			return err
		}
	}
	if e == nil || e.moments == nil {
		return nil
	}
	_, err := x.reach(ctx, math.MaxInt64)
	if _, surprised := errors.AsType[unpredictable](err); err != nil && !surprised {
		return err
	} else if surprised || e.failure != nil || x.tape.stamping != stampsOwn || x.firstDamage() != nil || !slices.EqualFunc(x.moments, e.moments, fitsGuess) {
		return errTable
	}
	e.moments, e.guessed = nil, nil
	e.object.expect(e.spans(func(g gop) int {
		if g.kept {
			return g.first
		}
		return g.needed
	}))
	return nil
}

// fitsGuess allows for pictures that are shown before their key frame and yet need nothing before it.
func fitsGuess(m, guess moment) bool {
	return m.Time == guess.Time && m.packet == guess.packet && m.origin >= guess.origin
}

// choose runs the sampler on an index that is made of the table alone.
func (e *excerpt) choose(ctx context.Context, x *index, spec *sample.Spec) (err error) {
	if e.table, err = e.object.readTable(x.tape.stream.Number); e.table == nil {
		return cmp.Or(err, errTable)
	}
	e.guessed, e.gops = e.table.records(), nil
	paper := &tape{records: slices.Clone(e.guessed), stream: x.tape.stream, stamping: stampsOwn, inspector: x.tape.inspector}
	for g := (&group{}); g.end < len(e.table); {
		var previous *group
		if g.end > 0 {
			previous = g
		}
		open := e.guessed[g.end].picture.Entry == bitstream.Open
		if g, err = paper.examine(ctx, g.end, previous); err != nil || !g.predictable || open && paper.stream.Codec == "h264" {
			return errTable
		}
		e.gops = append(e.gops, gop{first: g.first, needed: g.first, end: g.end})
	}
	guess := newIndex(paper, x.decoders, true)
	if err := e.mark(ctx, guess, spec); err != nil {
		return cmp.Or(ctx.Err(), errTable) // what the sampler refuses, only the packets can prove
	}
	keys, saves := e.weigh(guess.next)
	if !saves {
		return errTable
	} else if err := e.object.checkOpenings(ctx, paper.stream, keys); err != nil {
		return cmp.Or(ctx.Err(), err)
	} else if _, err := guess.reach(ctx, math.MaxInt64); err != nil {
		return err
	}
	e.moments, e.kept = guess.moments, map[int]*libav.Packet{}
	e.object.expect(e.spans(func(g gop) int {
		if g.read {
			return g.end
		}
		return g.first
	}))
	return nil
}

func (e *excerpt) gopOf(packet int) int {
	return sort.Search(len(e.gops), func(i int) bool { return e.gops[i].end > packet })
}

// mark notes the packets that the picks need, and those that any index looks at.
func (e *excerpt) mark(ctx context.Context, guess *index, spec *sample.Spec) error {
	need := func(first, last int) {
		for i := e.gopOf(first); i < len(e.gops) && e.gops[i].first <= last; i++ {
			g := &e.gops[i]
			g.read, g.needed = true, max(g.needed, min(last+1, g.end))
		}
	}
	need(0, stampLookahead-1)
	t := &timeline{ctx: ctx, index: guess}
	picks, err := spec.Picks(t)
	if err = cmp.Or(t.err, err); err != nil {
		return err
	}
	last := 0
	for pick := range picks {
		m := guess.moments[pick.Index]
		if pick.Position > 0 && m.origin-last-1 <= maxClipGap { // a plan would decode what lies between
			need(min(last, m.origin), m.last)
		}
		need(m.origin, m.last)
		last = m.last
	}
	// A count rests on the end, where an unfinished file is damaged.
	if g := &e.gops[len(e.gops)-1]; guess.next == g.end {
		g.read = true
	}
	return t.err
}

// weigh decides what to keep. It returns the key frames up to the last GOP that is read, and
// whether the excerpt costs clearly less than reading the packets that the sampler looks at.
func (e *excerpt) weigh(lookedAt int) (keys []libav.Sample, saves bool) {
	var cost int64
	room, last := int64(budget.recentPackets), 0
	for i := range e.gops {
		g := &e.gops[i]
		if !g.read {
			continue
		}
		whole, needed := e.table.bytesOf(g.first, g.end), e.table.bytesOf(g.first, max(g.first+1, g.needed))
		cost, last = cost+whole.end-whole.start, i
		if g.kept = needed.end-needed.start <= room; g.kept {
			room -= needed.end - needed.start
		} else {
			cost += needed.end - needed.start
		}
	}
	for _, g := range e.gops[:last+1] {
		keys, cost = append(keys, e.table[g.first]), cost+budget.requestCost
	}
	all := e.table.bytesOf(0, max(1, lookedAt))
	return keys, float64(cost) < budget.excerptShare*float64(all.end-all.start)
}

// spans returns the bytes of each GOP up to a packet.
func (e *excerpt) spans(end func(gop) int) (spans []span) {
	follows := false
	for _, g := range e.gops {
		if end(g) == g.first {
			follows = false
			continue
		}
		if s := e.table.bytesOf(g.first, end(g)); follows {
			spans[len(spans)-1].end = s.end
		} else {
			spans = append(spans, s)
		}
		follows = end(g) == g.end
	}
	return spans
}
