package bitstream

import (
	"cmp"
	"slices"
)

// The types of H.264's NAL units.
const (
	h264NonIDR     = 1
	h264PartitionA = 2
	h264IDR        = 5
	h264SEI        = 6
	h264SPS        = 7
	h264PPS        = 8
	h264Delimiter  = 9
	h264Filler     = 12
)

// h264 takes only IDR pictures for entries. A recovery point is only the encoder's promise,
// so each picture's Span says whether the reference lists bear it out.
type h264 struct {
	headers
	order      OrderReader
	units      [][]byte
	references h264References
}

func newH264(box []byte, order OrderReader) *h264 {
	h := &h264{order: order, references: h264References{settings: settingsByID[h264Settings]{}}}
	h.framing = h264Framing(box)
	for _, unit := range h264BoxUnits(box) {
		_, _ = h.parameters(unit, false)
	}
	return h
}

// h264BoxUnits returns the parameter sets of a stream's out-of-band headers.
func h264BoxUnits(box []byte) (units [][]byte) {
	if h264Framing(box) == 0 {
		units, _ = framing(0).split(nil, box)
	} else if units, box = sizedUnits(nil, box[6:], int(box[5]&0x1f)); len(box) > 0 {
		units, _ = sizedUnits(units, box[1:], int(box[0]))
	}
	return units
}

// HidesGray reports whether a stream is H.264 without chroma, to which libavcodec adds neutral planes.
func HidesGray(codec string, box []byte) bool {
	return anyH264Sequence(codec, box, func(s *h264Sequence) bool { return !s.chroma && !s.Visible.Empty() })
}

// MayHaveFields reports whether a stream is H.264 whose pictures can be single fields.
func MayHaveFields(codec string, box []byte) bool {
	return anyH264Sequence(codec, box, func(s *h264Sequence) bool { return s.interlaced })
}

func anyH264Sequence(codec string, box []byte, holds func(*h264Sequence) bool) bool {
	return codec == "h264" && slices.ContainsFunc(h264BoxUnits(box), func(unit []byte) bool {
		return len(unit) >= 2 && unit[0]&0x1f == h264SPS && holds(readH264Sequence(unit))
	})
}

func h264Framing(box []byte) framing {
	if len(box) > 6 && box[0] == 1 { // avcC
		return framing(box[4]&3 + 1)
	}
	return 0
}

// Recovers reports whether a decoder that starts at a packet has to recover first, and
// shows nothing until it has: the packet is H.264, and not an IDR picture.
func Recovers(codec string, box, packet []byte) bool {
	if codec != "h264" {
		return false
	}
	units, _ := h264Framing(box).split(make([][]byte, 0, usualUnits), packet)
	return !slices.ContainsFunc(units, func(unit []byte) bool { return len(unit) > 0 && unit[0]&0x1f == h264IDR })
}

func (h *h264) parameters(unit []byte, inBand bool) (found bool, err error) {
	switch {
	case len(unit) < 2:
		return false, nil
	case unit[0]&0x1f == h264SPS:
		if err = h.sequence(unit, inBand); !h.settled {
			h.references.sequence = nil
			if s := readH264Sequence(unit); s.plain && len(h.sequences) == 1 {
				h.references.sequence = s
			}
		}
		return true, err
	case unit[0]&0x1f == h264PPS:
		id, settings := readH264Settings(unit)
		h.references.settings.keep(id, settings, h.settled)
		h.keep(pictureSlots, id, unit)
		return true, nil
	}
	return false, nil
}

// h264Slice reports whether a unit is a slice, and if so whether it opens a picture.
func h264Slice(unit []byte) (isSlice, opens bool) {
	if len(unit) < 2 {
		return false, false
	}
	kind := unit[0] & 0x1f
	isSlice = kind == h264NonIDR || kind == h264PartitionA || kind == h264IDR
	// first_mb_in_slice comes first, and its code for zero is a single set bit.
	return isSlice, isSlice && unit[1]&0x80 != 0
}

func (h *h264) Inspect(packet []byte) (p Picture, err error) {
	var regular, ordered, kept, hasParameters bool
	var count sliceCount
	changes := h.changes
	h.units, regular = h.split(h.units[:0], packet)
	for _, unit := range h.units {
		isParameters, problem := h.parameters(unit, true)
		switch isSlice, opens := h264Slice(unit); {
		case len(unit) == 0 || unit[0]&0x80 != 0 || unit[0]&0x1f == h264PartitionA:
			regular = false
		case isSlice:
			count.add(opens)
			if opens && count.pictures == 1 && unit[0]&0x1f == h264IDR {
				p.Entry, p.Key = Closed, true
			}
			kept = kept || unit[0]&0x60 != 0 // nal_ref_idc
		case unit[0]&0x1f == h264SEI:
			var recovers bool
			recovers, problem = h.supplement(unit, 1)
			p.Key = p.Key || recovers
		}
		hasParameters, err = hasParameters || isParameters, cmp.Or(err, problem)
	}
	p.Order, ordered = h.order()
	p.Disposable, p.Irregular = !kept && !hasParameters, !regular || !ordered || !count.onePicture()
	h.references.follow(&p, h.units, hasParameters || h.changes != changes)
	h.settled = h.settled || count.pictures > 0 && h.sequences != nil
	return p, err
}
