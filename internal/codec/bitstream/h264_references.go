package bitstream

import (
	"cmp"
	"slices"
)

// h264References follows the decoder's buffer (H.264, 8.2.4 and 8.2.5). A slice takes samples and
// motion only from the pictures in its reference lists, so it is the same whatever the others hold.
type h264References struct {
	// sequence is nil unless the stream has just one, of a kind that can be followed.
	sequence *h264Sequence
	settings settingsByID[h264Settings]
	// buffer has the newest frame first. It is empty from any doubt up to the next IDR picture.
	buffer  []reference
	packets int
	// idr is the packet of the last IDR picture, and point that of the last recovery point or IDR picture.
	// closed is set while no recovery point is taken, which is up to the next IDR picture.
	idr, point int
	closed     bool
}

// usage is what a picture's reference lists hold.
type usage struct {
	packets Earlier
	// origin is the latest packet from which a decoder makes the same lists, of the same pictures.
	origin int
}

// follow fills in what the next packet's picture uses, what can stand in for it, and its Span.
func (r *h264References) follow(p *Picture, units [][]byte, hasHeaders bool) {
	r.packets++
	m, used, sure := r.readSlices(p, units)
	if m.idr {
		r.idr, r.closed = r.packets, false
	}
	if m.idr || p.Key && m.kept && used.packets == 0 && !r.closed {
		r.point = r.packets
	}
	origin := min(used.origin, r.point)
	if !sure || m.kept && !r.mark(&m, reference{r.packets, p.Order, m.frameNum, origin}) {
		r.buffer = r.buffer[:0]
		return
	}
	p.Unused, p.Span = ^used.packets, uint16(min(r.packets-origin+1, MaxSpan))
	if _, taken := r.settings[standInSettings]; m.kept && !m.idr && !taken && !hasHeaders {
		p.StandIn = m.standIn(r.sequence)
	}
	// A decoder that starts at the point cannot decode this picture, and cannot pass over it either.
	if origin < r.point && !p.Disposable && p.StandIn == 0 {
		r.point, r.closed = r.idr, true
	}
}

func (r *h264References) readSlices(p *Picture, units [][]byte) (m marking, used usage, sure bool) {
	if p.Irregular || r.sequence == nil || len(r.buffer) == 0 && p.Entry != Closed {
		return m, used, false
	}
	used.origin = r.packets
	for _, unit := range units {
		switch unit[0] & 0x1f {
		case h264SEI, h264SPS, h264PPS, h264Delimiter, h264Filler:
			continue
		case h264NonIDR, h264IDR:
		default:
			return m, used, false
		}
		var h h264Header
		if !h.read(unit, r.sequence, r.settings) || sure && h.marking != m || !r.continues(&h) {
			return m, used, false
		}
		m, sure = h.marking, true
		for list := range h.lists {
			if !r.addList(&used, &h, list, p.Order) {
				return m, used, false
			}
		}
	}
	return m, used, sure
}

// continues reports whether no reference frame is missing before a slice.
func (r *h264References) continues(h *h264Header) bool {
	if h.idr {
		return h.kept && h.frameNum == 0 && h.lists == 0
	}
	return len(r.buffer) > 0 && h.frameNum == r.sequence.wrap(r.buffer[0].frameNum+1)
}

// addList adds the pictures in one of a slice's lists, and reports whether they fill it.
//
// A decoder that starts at a recovery point lacks the frames before it, and may make up others, which it takes
// to be the oldest. That moves none of the later frames in a P slice's list. In a B slice's it can, unless list 0
// has only past frames and list 1 is sorted with a frame to come at its head.
func (r *h264References) addList(used *usage, h *h264Header, list int, order int64) (whole bool) {
	var room [maxReferences]reference
	rest, isB := append(room[:0], r.buffer...), h.lists == 2
	if isB && !sortForB(rest, list, order) {
		return false
	} else if list == 1 && rest[0].order < order {
		used.origin = r.idr
	}
	add := func(f reference) {
		used.packets, used.origin = used.packets|only(r.packets-f.packet), min(used.origin, f.origin)
		if isB && list == 0 && f.order > order {
			used.origin = r.idr
		}
	}
	// Each move takes the next place, and pushes on those that were there.
	for _, frameNum := range h.moves[list][:h.moveCount[list]] {
		at := r.find(frameNum)
		if at < 0 {
			return false
		}
		add(r.buffer[at])
		rest = slices.DeleteFunc(rest, func(f reference) bool { return f.frameNum == frameNum })
	}
	places := h.active[list] - h.moveCount[list]
	if places > len(rest) {
		return false
	}
	for _, f := range rest[:places] {
		add(f)
	}
	return true
}

// sortForB puts the nearest frames first: for list 0 the past ones and then those to come,
// and for list 1 the other way round. It reports whether that order is beyond doubt.
func sortForB(frames []reference, list int, order int64) bool {
	slices.SortFunc(frames, func(a, b reference) int { return cmp.Compare(a.order, b.order) })
	past := 0
	for i, f := range frames {
		if f.order == order || i > 0 && f.order == frames[i-1].order {
			return false
		} else if f.order < order {
			past++
		}
	}
	if list == 0 {
		slices.Reverse(frames[:past])
		return true
	}
	slices.Reverse(frames)
	slices.Reverse(frames[:len(frames)-past])
	if len(frames) > 1 && (past == 0 || past == len(frames)) { // it would equal list 0
		frames[0], frames[1] = frames[1], frames[0]
	}
	return true
}

func (r *h264References) find(frameNum uint32) int {
	return slices.IndexFunc(r.buffer, func(f reference) bool { return f.frameNum == frameNum })
}

// mark puts a picture in the buffer, and reports whether that went by the rules.
func (r *h264References) mark(m *marking, picture reference) bool {
	s := r.sequence
	if m.idr {
		r.buffer = r.buffer[:0]
	} else if !m.adaptive {
		r.buffer = r.buffer[:min(len(r.buffer), s.references-1)]
	}
	for _, difference := range m.drops[:m.dropCount] {
		at := r.find(s.wrap(m.frameNum - difference - 1))
		if at < 0 {
			return false
		}
		r.buffer = slices.Delete(r.buffer, at, at+1)
	}
	if len(r.buffer) >= s.references || r.find(m.frameNum) >= 0 {
		return false
	}
	r.buffer = slices.Insert(r.buffer, 0, picture)
	return true
}

// StandIn is the part of an H.264 reference picture's header that later pictures rest on: its
// frame number, order count and marking. Without those, the decoder would keep other frames and
// list them in another order. It is zero where there is none.
type StandIn word

// standInSettings is the picture parameter set of stand-ins, the last that can be named.
const standInSettings = 255

func (m *marking) standIn(s *h264Sequence) StandIn {
	w := emptyWord.put(s.frameNumBits, uint64(m.frameNum))
	if s.orderBits > 0 {
		w = w.put(s.orderBits, uint64(m.orderLSB)).putGolomb(m.bottomOrder)
	}
	w = w.put(2, 0) // the default list, as it is
	if !m.adaptive {
		return StandIn(w.put(1, 0))
	}
	w = w.put(1, 1)
	for _, difference := range m.drops[:m.dropCount] {
		w = w.putGolomb(dropShortTerm).putGolomb(difference)
	}
	return StandIn(w.putGolomb(endMarking))
}

// Packet returns a P-frame that skips every macroblock, for the stream whose inspector gave the StandIn.
func (s StandIn) Packet(from Inspector) []byte {
	const kept, onlyP = 1 << 5, 5
	h := from.(*h264)
	sequence := h.references.sequence
	settings := emptyWord.putGolomb(standInSettings).putGolomb(sequence.id).
		put(2, 0b01).                           // CAVLC, and the bottom field's order is given
		putGolomb(0).putGolomb(0).putGolomb(0). // one slice group, and one reference in each list
		put(3, 0).                              // no weights
		putGolomb(0).putGolomb(0).putGolomb(0). // the quantisers
		put(3, 0b100)                           // slices control the deblocking filter
	start := emptyWord.putGolomb(0).putGolomb(onlyP).putGolomb(standInSettings)
	end := emptyWord.putGolomb(0).putGolomb(1).putGolomb(sequence.macroblocks) // slice_qp_delta, no deblocking, mb_skip_run
	packet := h.appendUnit(nil, nalUnit(kept|h264PPS, settings))
	return h.appendUnit(packet, nalUnit(kept|h264NonIDR, start, word(s), end))
}
