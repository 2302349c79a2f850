package bitstream

import (
	"image"

	"github.com/framepipe/framepipe/internal/frame"
)

// View is how a coded picture is shown.
type View struct {
	// Visible is empty if the picture's headers cannot be read.
	Visible image.Rectangle
	// PixelAspect is zero unless they state one.
	PixelAspect frame.Ratio
}

// Views follows the parameter sets of a stream in Annex B form. Its methods take each picture
// in turn, with the headers before it. The zero value is ready for use.
type Views struct {
	// views goes by the number of the sequence parameter set, and sequences by that of the picture parameter set.
	views     [maxSequences]View
	sequences [256]uint32
}

// H264 returns the view of an H.264 picture.
func (v *Views) H264(picture []byte) View {
	for _, unit := range delimited(picture) {
		switch isSlice, _ := h264Slice(unit); {
		case len(unit) < 2:
		case isSlice:
			b := headerBits(unit[1:])
			b.skipCodes(2) // first_mb_in_slice and slice_type
			return v.of(b.golomb())
		case unit[0]&0x1f == h264SPS:
			s := readH264Sequence(unit)
			v.keepSequence(s.id, s.View)
		case unit[0]&0x1f == h264PPS:
			id, settings := readH264Settings(unit)
			v.keepSettings(id, settings.sequence)
		}
	}
	return View{}
}

// HEVC returns the view of an HEVC picture.
func (v *Views) HEVC(picture []byte) View {
	for _, unit := range delimited(picture) {
		switch isSlice, _ := hevcSlice(unit); {
		case isSlice:
			b := hevcSliceBits(unit)
			return v.of(b.golomb())
		case hevcType(unit) == hevcSPS:
			s := readHEVCSequence(unit)
			v.keepSequence(s.id, s.View)
		case hevcType(unit) == hevcPPS:
			id, settings := readHEVCSettings(unit)
			v.keepSettings(id, settings.sequence)
		}
	}
	return View{}
}

func (v *Views) keepSequence(id uint32, view View) {
	if id < maxSequences {
		v.views[id] = view
	}
}

func (v *Views) keepSettings(id, sequence uint32) {
	if int(id) < len(v.sequences) && sequence < maxSequences {
		v.sequences[id] = sequence
	}
}

func (v *Views) of(settings uint32) View {
	if int(settings) >= len(v.sequences) {
		return View{}
	}
	return v.views[v.sequences[settings]]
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

// pixelAspects go by aspect_ratio_idc.
var pixelAspects = [][2]int{
	{}, {1, 1}, {12, 11}, {10, 11}, {16, 11}, {40, 33}, {24, 11}, {20, 11}, {32, 11}, {80, 33}, {18, 11}, {15, 11}, {64, 33}, {160, 99}, {4, 3}, {3, 2}, {2, 1},
}

// readPixelAspect reads the flag of the usability information, and its first field.
func readPixelAspect(b *bits) frame.Ratio {
	const spelledOut = 255
	if usability := b.flag(); !usability || !b.flag() {
		return frame.Ratio{}
	}
	switch code := int(b.read(8)); {
	case code == spelledOut:
		return frame.Ratio{Num: int(b.read(16)), Den: int(b.read(16))}.Reduced()
	case code < len(pixelAspects):
		return frame.Ratio{Num: pixelAspects[code][0], Den: pixelAspects[code][1]}
	}
	return frame.Ratio{}
}

// Margins are the pixels to leave out at each edge.
type Margins struct{ Top, Bottom, Left, Right int }

// Within returns the part of a picture that is shown, or all of it if none would be. As in
// ffmpeg, that part is moved up and left to where a chroma sample begins.
func (m Margins) Within(shape frame.Shape) image.Rectangle {
	size, origin := image.Pt(shape.Width-m.Left-m.Right, shape.Height-m.Top-m.Bottom), image.Pt(m.Left, m.Top)
	if size.X <= 0 || size.Y <= 0 {
		return image.Rect(0, 0, shape.Width, shape.Height)
	}
	for _, c := range shape.Format.Components {
		origin = image.Pt(origin.X>>c.ShiftX<<c.ShiftX, origin.Y>>c.ShiftY<<c.ShiftY)
	}
	return image.Rectangle{Max: size}.Add(origin)
}
