package frame

import "math"

// Affine takes a point of one picture to another: x' = XX*x + XY*y + X, and y' = YX*x + YY*y + Y.
// Points are in pixels from the picture's top left corner, so the first pixel's centre is at 0.5, 0.5.
type Affine struct{ XX, XY, X, YX, YY, Y float64 }

// After returns the map that applies first, then a.
func (a Affine) After(first Affine) Affine {
	return Affine{
		XX: a.XX*first.XX + a.XY*first.YX, XY: a.XX*first.XY + a.XY*first.YY, X: a.XX*first.X + a.XY*first.Y + a.X,
		YX: a.YX*first.XX + a.YY*first.YX, YY: a.YX*first.XY + a.YY*first.YY, Y: a.YX*first.X + a.YY*first.Y + a.Y,
	}
}

// Affine is what the orientation does to a picture that has that shape afterwards.
func (o Orientation) Affine(turned Shape) Affine {
	a := Affine{XX: 1, YY: 1}
	if o&Transpose != 0 {
		a = Affine{XY: 1, YX: 1}
	}
	if o&MirrorX != 0 {
		a = Affine{XX: -1, X: float64(turned.Width), YY: 1}.After(a)
	}
	if o&MirrorY != 0 {
		a = Affine{XX: 1, YY: -1, Y: float64(turned.Height)}.After(a)
	}
	return a
}

// Mapping says where the points of the upright source lie in a frame. The zero value means that this is unknown.
type Mapping struct {
	SourceWidth, SourceHeight int
	ToFrame                   Affine
}

// MappingOf returns the mapping of a frame as it was decoded, which is not yet upright.
func MappingOf(decoded Video) Mapping {
	upright, back := decoded.Turned(decoded.Orientation), decoded.Orientation
	// Every other orientation undoes itself.
	if back == Rotate90 || back == Rotate270 {
		back ^= Rotate180
	}
	return Mapping{upright.Width, upright.Height, back.Affine(decoded.Shape)}
}

// Then returns the mapping after the frame's points have moved.
func (m Mapping) Then(move Affine) Mapping {
	if m != (Mapping{}) {
		m.ToFrame = move.After(m.ToFrame)
	}
	return m
}

// Geometry is a Mapping as JSON gives it: a point of the frame is that of the source times Scale, plus Offset.
// A scale of 1 and an offset of 0 are left out.
type Geometry struct {
	SourceSize [2]int     `json:"source_size,omitzero"`
	Scale      [2]float64 `json:"scale,omitzero"`
	Offset     [2]float64 `json:"offset,omitzero"`
}

// Geometry is zero for a frame that lies on its side, which no scale and offset describe.
func (m Mapping) Geometry() Geometry {
	a := m.ToFrame
	if a.XX == 0 {
		return Geometry{}
	}
	g := Geometry{
		SourceSize: [2]int{m.SourceWidth, m.SourceHeight},
		Scale:      [2]float64{rounded(a.XX, 1e8), rounded(a.YY, 1e8)},
		Offset:     [2]float64{rounded(a.X, 1e3), rounded(a.Y, 1e3)},
	}
	if g.Scale == [2]float64{1, 1} {
		g.Scale = [2]float64{}
	}
	return g
}

// rounded keeps the text short. It never returns a negative zero.
func rounded(value, steps float64) float64 { return float64(int64(math.Round(value*steps))) / steps }
