package bitstream

import (
	"image"
	mathbits "math/bits"
)

// hevcSequence is what a sequence parameter set says of reference pictures, and of how pictures are shown.
type hevcSequence struct {
	id uint32
	// plain is false where there are long-term pictures, separate colour planes, or sets that are predicted from others.
	plain     bool
	orderBits int
	// sets are reference picture sets that slices may name.
	sets [][]int64
	View
}

func readHEVCSequence(unit []byte) *hevcSequence {
	b := bits{data: unescaped(unit[2:])}
	b.skip(4)
	lowerLayers := int(b.read(3))
	b.skip(1)
	skipProfiles(&b, lowerLayers)
	s, format := &hevcSequence{id: b.golomb()}, b.golomb()
	separatePlanes := format == yuv444 && b.flag()
	s.Visible = readCrop(&b, image.Pt(int(b.golomb()), int(b.golomb())), format, 1)
	b.skipCodes(2) // the bit depths
	s.orderBits = int(b.golomb()) + 4
	if b.flag() { // the buffer's size is given for each layer
		b.skipCodes(3 * lowerLayers)
	}
	b.skipCodes(3 + 6) // that of the top layer, and the sizes of blocks
	if scaled := b.flag(); scaled && b.flag() {
		skipHEVCScalingLists(&b)
	}
	b.skip(2)
	if b.flag() { // PCM
		b.skip(8)
		b.skipCodes(2)
		b.skip(1)
	}
	const maxSets = 64
	count := b.golomb()
	if count > maxSets || s.orderBits > 16 {
		return s
	}
	allPlain := true
	for range count {
		set, plain := s.readSet(&b, nil)
		if !plain && len(s.sets) > 0 {
			set = skipPredictedSet(&b, len(s.sets[len(s.sets)-1]))
		}
		s.sets, allPlain = append(s.sets, set), allPlain && plain
	}
	longTerm := b.flag()
	s.plain = allPlain && !separatePlanes && !longTerm && !b.short()
	if longTerm {
		b.skip(int(b.golomb()) * (s.orderBits + 1))
	}
	b.skip(2) // two tools' flags
	s.PixelAspect = readPixelAspect(&b)
	return s
}

// skipPredictedSet passes over a set that is predicted from one of so many pictures. Only the length of the result is true.
func skipPredictedSet(b *bits, pictures int) (set []int64) {
	b.skip(1) // the sign of the distance between the two
	b.golomb()
	for range pictures + 1 {
		if used := b.flag(); used || b.flag() {
			set = append(set, 0)
		}
	}
	return set
}

func skipProfiles(b *bits, lowerLayers int) {
	const profileBits, levelBits = 88, 8
	b.skip(profileBits + levelBits)
	if lowerLayers == 0 {
		return
	}
	rest := 2 * (8 - lowerLayers)
	for range lowerLayers {
		rest += profileBits * int(b.read(1))
		rest += levelBits * int(b.read(1))
	}
	b.skip(rest)
}

func skipHEVCScalingLists(b *bits) {
	for _, size := range []struct{ lists, codes int }{{6, 16}, {6, 64}, {6, 1 + 64}, {2, 1 + 64}} {
		for range size.lists {
			if b.flag() {
				b.skipCodes(size.codes)
			} else {
				b.golomb()
			}
		}
	}
}

// readSet appends how far each picture of the set after s.sets is, in order count, from the one
// that has the set. Those that are only kept for later pictures are among them.
func (s *hevcSequence) readSet(b *bits, set []int64) (_ []int64, plain bool) {
	if len(s.sets) > 0 && b.flag() { // inter_ref_pic_set_prediction_flag
		return nil, false
	}
	counts := [2]int{int(b.golomb()), int(b.golomb())}
	if counts[0]+counts[1] > maxReferences {
		return nil, false
	}
	for side, sign := range [2]int64{-1, 1} {
		var distance int64
		for range counts[side] {
			distance += int64(b.golomb()) + 1
			b.skip(1) // used_by_curr_pic_flag
			set = append(set, sign*distance)
		}
	}
	return set, true
}

// hevcSettings is what a picture parameter set says of the start of the slice headers.
type hevcSettings struct {
	// hides says that the set lets pictures go unshown. plain is false then, and where the set is missing or broken.
	plain, hides bool
	sequence     uint32
	extraBits    int
}

func readHEVCSettings(unit []byte) (id uint32, s hevcSettings) {
	b := headerBits(unit[2:])
	id, s.sequence = b.golomb(), b.golomb()
	b.skip(1)
	s.hides = b.flag() // output_flag_present_flag
	s.extraBits = int(b.read(3))
	s.plain = !s.hides && !b.short()
	return id, s
}

// hevcSliceBits reads a slice's header from the number of its picture parameter set on.
func hevcSliceBits(unit []byte) bits {
	b := headerBits(unit[2:])
	b.skip(1) // first_slice_segment_in_pic_flag
	if hevcType(unit) >= hevcFirstIRAP {
		b.skip(1) // no_output_of_prior_pics_flag
	}
	return b
}

// readSlice appends the reference picture set of a picture, other than an IDR picture, by its first slice.
func (s *hevcSequence) readSlice(unit []byte, order int64, known settingsByID[hevcSettings], set []int64) (_ []int64, plain bool) {
	b := hevcSliceBits(unit)
	settings := known[b.golomb()]
	b.skip(settings.extraBits)
	b.golomb() // slice_type
	if !settings.plain || settings.sequence != s.id || int64(b.read(s.orderBits)) != order&(1<<s.orderBits-1) {
		return nil, false
	}
	if named := b.flag(); !named {
		set, plain = s.readSet(&b, set)
	} else if len(s.sets) > 0 {
		if at := int(b.read(mathbits.Len(uint(len(s.sets) - 1)))); at < len(s.sets) {
			set, plain = append(set, s.sets[at]...), true
		}
	}
	return set, plain && !b.short()
}
