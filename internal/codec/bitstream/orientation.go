package bitstream

import (
	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/frame"
)

// OrientationTag is what a packet says of the orientation. The zero value says nothing.
type OrientationTag struct {
	// Stated is set where the packet has an orientation, and lasts where that is for later frames too.
	Stated, lasts bool
	orientation   frame.Orientation
	// restarts is set where a coded video sequence begins, which ends what earlier packets said.
	restarts bool
	// mayStray is set for H.264, and astray where its message may be meant for the packet before.
	mayStray, astray bool
}

// ReadOrientation reads the display orientation message of H.264 or HEVC, or a picture's EXIF data.
func ReadOrientation(codec string, box, packet []byte) OrientationTag {
	switch codec {
	case "h264":
		return h264Orientation(box, packet)
	case "hevc":
		return hevcOrientation(box, packet)
	case "mjpeg":
		header, _ := imagefile.ReadJPEG(packet)
		return OrientationTag{Stated: true, orientation: header.Orientation}
	case "png":
		return OrientationTag{Stated: true, orientation: imagefile.PNGOrientation(packet)}
	case "webp":
		return OrientationTag{Stated: true, orientation: imagefile.WebPOrientation(packet)}
	case "tiff":
		return OrientationTag{Stated: true, orientation: imagefile.EXIFOrientation(packet)}
	}
	return OrientationTag{}
}

func h264Orientation(box, packet []byte) OrientationTag {
	t, leads := OrientationTag{mayStray: true}, false
	units, _ := h264Framing(box).split(make([][]byte, 0, usualUnits), packet)
	for i, unit := range units {
		t.restarts = t.restarts || len(unit) > 0 && unit[0]&0x1f == h264IDR
		t.read(h264Messages(unit), func(b *bits) bool { return b.golomb() > 0 }) // the repetition period
		leads = leads || i == 0 && t.Stated
	}
	t.astray = t.lasts && (leads || !t.restarts)
	return t
}

func hevcOrientation(box, packet []byte) (t OrientationTag) {
	units, _ := hevcFraming(box).split(make([][]byte, 0, usualUnits), packet)
	for _, unit := range units {
		kind := hevcType(unit)
		t.restarts = t.restarts || kind >= hevcFirstIRAP && kind < hevcCRA
		t.read(hevcMessages(unit), (*bits).flag)
	}
	return t
}

// read takes the payload of an SEI unit, or nil. The two codecs differ only in the field that lasts reads.
func (t *OrientationTag) read(payload []byte, lasts func(*bits) bool) {
	if payload == nil {
		return
	}
	for kind, content := range messages(payload) {
		if kind != seiDisplayOrientation {
			continue
		}
		b := bits{data: content}
		t.Stated, t.lasts, t.orientation = true, true, frame.Upright
		if !b.flag() { // the flag cancels
			t.orientation = flipAndTurn(b.flag(), b.flag(), b.read(16))
			t.lasts = lasts(&b)
		}
	}
}

// flipAndTurn rounds an anticlockwise turn, in 65536ths of a full one, to quarters. The flips come before it.
func flipAndTurn(across, down bool, turn uint32) frame.Orientation {
	o := [...]frame.Orientation{frame.Upright, frame.Rotate270, frame.Rotate180, frame.Rotate90}[(turn+1<<13)>>14%4]
	if o&frame.Transpose != 0 {
		across, down = down, across
	}
	if across {
		o ^= frame.MirrorX
	}
	if down {
		o ^= frame.MirrorY
	}
	return o
}

// AwaitsNext reports whether Before could change the tag.
func (t OrientationTag) AwaitsNext() bool { return t.mayStray && t.restarts && !t.Stated }

// Before returns the tag as it is in view of the next packet's. FFmpeg's h264_metadata writes the
// message for an IDR picture behind its slices, where parsers take it for a part of the next picture.
func (t OrientationTag) Before(next OrientationTag) OrientationTag {
	if t.AwaitsNext() && next.astray {
		t.Stated, t.lasts, t.orientation = true, true, next.orientation
	}
	return t
}

// OrientationState follows a stream's orientation. The zero value is ready for use.
type OrientationState struct{ lasting frame.Orientation }

// Show takes the tag of each frame in the order of display, and returns that frame's orientation.
func (s *OrientationState) Show(t OrientationTag) frame.Orientation {
	if t.restarts || t.Stated {
		s.lasting = frame.Upright
	}
	if t.lasts {
		s.lasting = t.orientation
	}
	if t.Stated {
		return t.orientation
	}
	return s.lasting
}
