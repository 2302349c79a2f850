package jpeg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

// WithPixelAspect lends a picture whose file will give that aspect. It is not to be released.
func WithPixelAspect(p *frame.Picture, aspect frame.Ratio) *frame.Picture {
	if !aspect.Known() || aspect.Num == aspect.Den {
		return p
	}
	still := *cmp.Or(p.Still, &frame.Still{})
	still.PixelAspect = aspect
	return asEncoded(p, &still)
}

// encodeStill is Encode for a picture whose file says more than its pixels.
func encodeStill(stage *backend.Stage, p *frame.Picture, quality int, use func([]byte)) error {
	p = asEncoded(p, p.Still)
	var file []byte
	if err := encode(stage, p, quality, func(lent []byte) { file = bytes.Clone(lent) }); err != nil {
		return err
	}
	h, rest, err := split(file)
	if err == nil {
		use(append(h.labelled(p).bytes(), rest...))
	}
	return err
}

// asEncoded lends a picture, of a gray still only the luma. It is not to be released.
func asEncoded(p *frame.Picture, still *frame.Still) *frame.Picture {
	lent := &frame.Picture{Shape: p.Shape, Planes: p.Planes, Storage: p.Storage, Still: still}
	if still != nil && still.Gray {
		lent.Format, lent.Planes = frame.Gray8, frame.Planes{p.Planes[0]}
	}
	return lent
}

// labelled returns the header with the picture's density and profile, where they can be given.
func (h header) labelled(p *frame.Picture) header {
	if p.Still == nil {
		return h
	}
	var first header
	if h[0].marker == markerJFIF {
		first, h = h[:1], h[1:]
	}
	if jfif, known := densitySegment(p.Still.Density); known {
		first = header{jfif}
	} else if aspect := p.Still.PixelAspect; aspect.Known() {
		// Without a unit, the two densities are a pixel's width and height, as FFmpeg reads and writes them.
		scale := min(1, math.MaxUint16/float64(max(aspect.Num, aspect.Den)))
		first = header{jfifSegment(0, max(1, scale*float64(aspect.Num)), max(1, scale*float64(aspect.Den)))}
	}
	if p.Still.ProfileFits(p.Format == frame.Gray8) {
		return slices.Concat(first, profileSegments(p.Still.Profile), h)
	}
	return slices.Concat(first, h)
}

// densitySegment gives a density in whole pixels per inch, or else per centimetre, if
// either is within 1%.
func densitySegment(d frame.Density) (jfif segment, known bool) {
	fits := func(density float64) bool {
		whole := math.Round(density)
		return whole >= 1 && whole <= math.MaxUint16 && math.Abs(whole-density) <= density/100
	}
	for i, unitsPerInch := range []float64{1, 2.54} {
		if x, y := d.X/unitsPerInch, d.Y/unitsPerInch; fits(x) && fits(y) {
			return jfifSegment(byte(i+1), x, y), true
		}
	}
	return segment{}, false
}

func jfifSegment(unit byte, x, y float64) segment {
	content := append([]byte("JFIF\x00\x01\x01"), unit)
	content = binary.BigEndian.AppendUint16(content, uint16(math.Round(x)))
	content = binary.BigEndian.AppendUint16(content, uint16(math.Round(y)))
	return segment{markerJFIF, append(content, 0, 0)} // no thumbnail
}

// profileSegments returns none for a profile that needs more than a byte can count.
func profileSegments(profile []byte) (h header) {
	const name = "ICC_PROFILE\x00"
	parts := slices.Collect(slices.Chunk(profile, math.MaxUint16-2-len(name)-2))
	if len(parts) > math.MaxUint8 {
		return nil
	}
	for i, part := range parts {
		h = append(h, segment{markerProfile, slices.Concat([]byte(name), []byte{byte(i + 1), byte(len(parts))}, part)})
	}
	return h
}
