package bitstream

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
