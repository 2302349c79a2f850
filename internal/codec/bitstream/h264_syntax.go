package bitstream

import (
	"image"
	"slices"
)

// h264Sequence is what a sequence parameter set says of reference pictures, and of the part that is shown.
type h264Sequence struct {
	id uint32
	// plain is set for whole frames of a kind whose references can be followed.
	plain        bool
	frameNumBits int
	// orderBits is zero where pictures are shown as they are stored.
	orderBits   int
	references  int
	macroblocks uint32
	chroma      bool
	interlaced  bool
	View
}

func readH264Sequence(unit []byte) *h264Sequence {
	b := headerBits(unit[1:])
	profile := b.read(8)
	b.skip(16)
	s, format, separatePlanes := &h264Sequence{id: b.golomb()}, uint32(yuv420), false
	if profile != 66 && profile != 77 && profile != 88 { // Baseline, Main and Extended lack these fields
		lists := 8
		format = b.golomb()
		if format == yuv444 {
			separatePlanes, lists = b.flag(), 12
		}
		b.skipCodes(2) // the bit depths
		b.skip(1)
		if b.flag() {
			skipH264ScalingLists(&b, lists)
		}
	}
	s.chroma, s.frameNumBits = format != monochrome, int(b.golomb())+4
	orderType := b.golomb()
	switch orderType {
	case 0:
		s.orderBits = int(b.golomb()) + 4
	case 1:
		b.skip(1)
		b.skipCodes(2)
		b.skipCodes(int(min(b.golomb(), 255))) // the cycle of offsets
	}
	s.references = int(b.golomb())
	gaps, width, height, framesOnly := b.flag(), b.golomb()+1, b.golomb()+1, b.flag()
	const maxSide = 1 << 12
	if b.short() || format > yuv444 || orderType > 2 || max(width, height) > maxSide {
		return s
	}
	s.macroblocks, s.interlaced = width*height, !framesOnly
	s.plain = slices.Contains([]uint32{66, 77, 100, 110, 122, 244}, profile) && !separatePlanes && !gaps && framesOnly && orderType != 1 &&
		max(s.frameNumBits, s.orderBits) <= 16 && s.references > 0 && s.references <= maxReferences

	fields := 1
	if !framesOnly {
		fields = 2
		b.skip(1) // mb_adaptive_frame_field_flag
	}
	b.skip(1) // direct_8x8_inference_flag
	s.Visible = readCrop(&b, image.Pt(16*int(width), 16*int(height)*fields), format, fields)
	s.PixelAspect = readPixelAspect(&b)
	return s
}

func skipH264ScalingLists(b *bits, lists int) {
	for list := range lists {
		if !b.flag() {
			continue
		}
		size := 16
		if list >= 6 {
			size = 64
		}
		// A scale of zero ends the list.
		for scale := byte(8); size > 0 && scale != 0; size-- {
			if code := b.golomb(); code%2 == 1 {
				scale += byte(code/2 + 1)
			} else {
				scale -= byte(code / 2)
			}
		}
	}
}

// h264Settings is what a picture parameter set says of the slice headers.
type h264Settings struct {
	// plain is false where the set is missing or broken, or has slice groups or redundant pictures.
	plain       bool
	sequence    uint32
	bottomOrder bool
	// active is the default length of each reference list.
	active [2]int
	// weighted says, for P and for B slices, whether they have a table of weights.
	weighted [2]bool
}

func readH264Settings(unit []byte) (id uint32, s h264Settings) {
	b := headerBits(unit[1:])
	id, s.sequence = b.golomb(), b.golomb()
	b.skip(1) // entropy_coding_mode_flag
	s.bottomOrder = b.flag()
	grouped := b.golomb() > 0
	s.active = [2]int{int(b.golomb()) + 1, int(b.golomb()) + 1}
	s.weighted = [2]bool{b.flag(), b.read(2) == 1}
	b.skipCodes(3) // the quantisers
	b.skip(2)
	redundant := b.flag()
	s.plain = !grouped && !redundant && !b.short()
	return id, s
}

// marking is all that a picture does to the decoder's state, the same in each of its slices.
type marking struct {
	idr, kept bool
	frameNum  uint32
	// orderLSB and bottomOrder are pic_order_cnt_lsb and the code of delta_pic_order_cnt_bottom.
	orderLSB, bottomOrder uint32
	// adaptive is set where the picture says which references go, and not the sliding window.
	adaptive bool
	// drops are the first dropCount values of difference_of_pic_nums_minus1.
	drops     [maxReferences]uint32
	dropCount int
}

// h264Header is a slice header up to its marking.
type h264Header struct {
	marking
	// lists is 0 for an I slice, 1 for P and 2 for B.
	lists  int
	active [2]int
	// moves are the first moveCount frame numbers of each list, where the slice names them.
	moves     [2][maxReferences]uint32
	moveCount [2]int
}

// read reports whether the header is whole, and has neither switching nor long-term pictures.
func (h *h264Header) read(unit []byte, s *h264Sequence, known settingsByID[h264Settings]) bool {
	b := headerBits(unit[1:])
	h.idr, h.kept = unit[0]&0x1f == h264IDR, unit[0]&0x60 != 0
	b.golomb() // first_mb_in_slice
	kind, settings := b.golomb(), known[b.golomb()]
	if kind > 7 || kind%5 > 2 || !settings.plain || settings.sequence != s.id {
		return false
	}
	h.lists, h.frameNum = int(kind%5+1)%3, b.read(s.frameNumBits)
	if h.idr {
		b.golomb() // idr_pic_id
	}
	h.orderLSB = b.read(s.orderBits)
	if s.orderBits > 0 && settings.bottomOrder {
		h.bottomOrder = b.golomb()
	}
	if h.lists == 2 {
		b.skip(1) // direct_spatial_mv_pred_flag
	}
	copy(h.active[:h.lists], settings.active[:])
	if h.lists > 0 && b.flag() {
		for list := range h.lists {
			h.active[list] = int(b.golomb()) + 1
		}
	}
	if slices.Max(h.active[:]) > maxReferences {
		return false
	}
	for list := range h.lists {
		if b.flag() && !h.readMoves(&b, list, s) {
			return false
		}
	}
	if h.lists > 0 && settings.weighted[h.lists-1] {
		skipWeights(&b, h.active[0]+h.active[1], s.chroma)
	}
	return (!h.kept || h.readMarking(&b)) && !b.short()
}

func (h *h264Header) readMoves(b *bits, list int, s *h264Sequence) bool {
	const down, up, end = 0, 1, 3
	for frameNum := h.frameNum; ; h.moveCount[list]++ {
		operation := b.golomb()
		if operation > up || h.moveCount[list] == h.active[list] {
			return operation == end
		}
		step := b.golomb() + 1
		if step > 1<<s.frameNumBits {
			return false
		} else if operation == down {
			step = -step
		}
		frameNum = s.wrap(frameNum + step)
		h.moves[list][h.moveCount[list]] = frameNum
	}
}

func (s *h264Sequence) wrap(frameNum uint32) uint32 { return frameNum & (1<<s.frameNumBits - 1) }

func skipWeights(b *bits, references int, chroma bool) {
	b.golomb()
	if chroma {
		b.golomb()
	}
	for range references {
		if b.flag() {
			b.skipCodes(2)
		}
		if chroma && b.flag() {
			b.skipCodes(4)
		}
	}
}

// The memory management operations that are followed.
const endMarking, dropShortTerm = 0, 1

func (m *marking) readMarking(b *bits) bool {
	if m.idr {
		b.skip(1)
		return !b.flag() // long_term_reference_flag
	}
	for m.adaptive = b.flag(); m.adaptive; m.dropCount++ {
		if operation := b.golomb(); operation != dropShortTerm || m.dropCount == len(m.drops) {
			return operation == endMarking
		}
		m.drops[m.dropCount] = b.golomb()
	}
	return true
}
