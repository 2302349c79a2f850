package frame

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Sample returns one sample of a component of a host picture.
func (p *Picture) Sample(component, x, y int) int {
	at := p.sampleBytes(component, x, y)
	if p.Format.Depth == 8 {
		return int(at[0])
	}
	return int(binary.LittleEndian.Uint16(at))
}

// Fill sets every sample of a host picture that nobody else has seen yet.
func (p *Picture) Fill(sample func(component, x, y int) int) {
	components := len(p.Format.Components)
	if p.Format.Alpha {
		components++
	}
	for component := range components {
		width, height := p.ComponentSize(component)
		for y := range height {
			for x := range width {
				if at, value := p.sampleBytes(component, x, y), sample(component, x, y); p.Format.Depth == 8 {
					at[0] = uint8(value)
				} else {
					binary.LittleEndian.PutUint16(at, uint16(value))
				}
			}
		}
	}
}

func (p *Picture) sampleBytes(component, x, y int) []byte {
	c := p.Format.component(component)
	plane := p.Planes[c.Plane]
	return plane.Data[y*plane.Stride+(x*c.Step+c.Offset)*p.Format.SampleSize():]
}

// NewPattern returns a host picture for self-tests: smooth enough to survive a
// JPEG, and different in every component and direction.
func NewPattern(shape Shape) (*Picture, error) {
	p, err := NewPicture(shape)
	if err != nil {
		return nil, err
	}
	p.Fill(func(component, x, y int) int {
		wave := math.Sin(float64(x)/9+float64(2*component)) * math.Cos(float64(y)/7-float64(component))
		return int((0.5 + 0.35*wave) * float64(int(1)<<shape.Format.Depth))
	})
	return p, nil
}

// MaxDifference is the largest difference between matching samples of two
// pictures, in levels of the shallower format. Their layouts may differ.
func MaxDifference(a, b *Picture) (int, error) {
	a, err := a.Host()
	if err != nil {
		return 0, err
	}
	defer a.Release()
	if b, err = b.Host(); err != nil {
		return 0, err
	}
	defer b.Release()

	depth, largest := min(a.Format.Depth, b.Format.Depth), 0
	for component := range a.Format.Components {
		width, height := a.ComponentSize(component)
		if a.Format.Model != b.Format.Model {
			return 0, fmt.Errorf("%s cannot be compared with %s", a.Shape, b.Shape)
		} else if otherWidth, otherHeight := b.ComponentSize(component); width != otherWidth || height != otherHeight {
			return 0, fmt.Errorf("%s differs in size from %s", a.Shape, b.Shape)
		}
		for y := range height {
			for x := range width {
				difference := a.Sample(component, x, y)>>(a.Format.Depth-depth) - b.Sample(component, x, y)>>(b.Format.Depth-depth)
				largest = max(largest, difference, -difference)
			}
		}
	}
	return largest, nil
}
