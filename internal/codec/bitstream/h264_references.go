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
}

// follow fills in what the next packet's picture uses, and what can stand in for it.
func (r *h264References) follow(p *Picture, units [][]byte) {
	r.packets++
	m, used, sure := r.readSlices(p, units)
	if !sure || m.kept && !r.mark(&m, p.Order) {
		r.buffer = r.buffer[:0]
		return
	}
	p.Unused = ^used
	if _, taken := r.settings[standInSettings]; m.kept && !m.idr && !taken {
		p.StandIn = m.standIn(r.sequence)
	}
}

func (r *h264References) readSlices(p *Picture, units [][]byte) (m marking, used Earlier, sure bool) {
	if p.Irregular || r.sequence == nil || len(r.buffer) == 0 && p.Entry != Closed {
		return m, 0, false
	}
	for _, unit := range units {
		switch unit[0] & 0x1f {
		case h264SEI, h264SPS, h264PPS, h264Delimiter, h264Filler:
			continue
		case h264NonIDR, h264IDR:
		default:
			return m, 0, false
		}
		var h h264Header
		if !h.read(unit, r.sequence, r.settings) || sure && h.marking != m || !r.continues(&h) {
			return m, 0, false
		}
		m, sure = h.marking, true
		for list := range h.lists {
			listed, whole := r.listed(&h, list, p.Order)
			used |= listed
			if !whole {
				return m, 0, false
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

// listed returns the pictures in one of a slice's lists, and whether they fill it.
func (r *h264References) listed(h *h264Header, list int, order int64) (used Earlier, whole bool) {
	var room [maxReferences]reference
	rest := append(room[:0], r.buffer...)
	if h.lists == 2 && !sortForB(rest, list, order) {
		return 0, false
	}
	// Each move takes the next place, and pushes on those that were there.
	for _, frameNum := range h.moves[list][:h.moveCount[list]] {
		at := r.find(frameNum)
		if at < 0 {
			return 0, false
		}
		used |= only(r.packets - r.buffer[at].packet)
		rest = slices.DeleteFunc(rest, func(f reference) bool { return f.frameNum == frameNum })
	}
	places := h.active[list] - h.moveCount[list]
	if places > len(rest) {
		return 0, false
	}
	for _, f := range rest[:places] {
		used |= only(r.packets - f.packet)
	}
	return used, true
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
func (r *h264References) mark(m *marking, order int64) bool {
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
	r.buffer = slices.Insert(r.buffer, 0, reference{r.packets, order, m.frameNum})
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
