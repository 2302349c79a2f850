package bitstream

import "image"

// Crops follows the parameter sets of a stream in Annex B form, to tell which part of each coded
// picture is shown. Its methods take each picture in turn, with the headers before it, and
// return an empty rectangle if those cannot be read. The zero value is ready for use.
type Crops struct {
	// visible goes by the number of the sequence parameter set, and sequences by that of the picture parameter set.
	visible   [maxSequences]image.Rectangle
	sequences [256]uint32
}

// H264 returns the visible part of an H.264 picture.
func (c *Crops) H264(picture []byte) image.Rectangle {
	for _, unit := range delimited(picture) {
		switch isSlice, _ := h264Slice(unit); {
		case len(unit) < 2:
		case isSlice:
			b := headerBits(unit[1:])
			b.skipCodes(2) // first_mb_in_slice and slice_type
			return c.of(b.golomb())
		case unit[0]&0x1f == h264SPS:
			s := readH264Sequence(unit)
			c.keepSequence(s.id, s.visible)
		case unit[0]&0x1f == h264PPS:
			id, settings := readH264Settings(unit)
			c.keepSettings(id, settings.sequence)
		}
	}
	return image.Rectangle{}
}

// HEVC returns the visible part of an HEVC picture.
func (c *Crops) HEVC(picture []byte) image.Rectangle {
	for _, unit := range delimited(picture) {
		switch isSlice, _ := hevcSlice(unit); {
		case isSlice:
			b := hevcSliceBits(unit)
			return c.of(b.golomb())
		case hevcType(unit) == hevcSPS:
			b := headerBits(unit[2:])
			start := readHEVCStart(&b)
			c.keepSequence(start.id, start.visible)
		case hevcType(unit) == hevcPPS:
			id, settings := readHEVCSettings(unit)
			c.keepSettings(id, settings.sequence)
		}
	}
	return image.Rectangle{}
}

func (c *Crops) keepSequence(id uint32, visible image.Rectangle) {
	if id < maxSequences {
		c.visible[id] = visible
	}
}

func (c *Crops) keepSettings(id, sequence uint32) {
	if int(id) < len(c.sequences) && sequence < maxSequences {
		c.sequences[id] = sequence
	}
}

func (c *Crops) of(settings uint32) image.Rectangle {
	if int(settings) >= len(c.sequences) {
		return image.Rectangle{}
	}
	return c.visible[c.sequences[settings]]
}

// The chroma formats of both codecs.
const monochrome, yuv420, yuv422, yuv444 = 0, 1, 2, 3

// readCrop reads a flag and the four offsets that it announces. They count chroma samples, and
// rows of each field where a frame has two.
func readCrop(b *bits, coded image.Point, format uint32, fields int) image.Rectangle {
	across, down := 1, fields
	if format == yuv420 || format == yuv422 {
		across *= 2
	}
	if format == yuv420 {
		down *= 2
	}
	visible := image.Rectangle{Max: coded}
	if b.flag() {
		left, right, top, bottom := int(b.golomb()), int(b.golomb()), int(b.golomb()), int(b.golomb())
		visible.Min, visible.Max = image.Pt(left*across, top*down), coded.Sub(image.Pt(right*across, bottom*down))
	}
	if b.short() {
		return image.Rectangle{}
	}
	return visible
}
