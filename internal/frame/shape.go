package frame

import "fmt"

// MaxSide is the longest side of a picture that is not a giant still.
const MaxSide = 16384

// MaxPlanes is the most planes that a format has.
const MaxPlanes = 3

// Shape is a format at a size.
type Shape struct {
	Format        *Format
	Width, Height int
}

func (s Shape) String() string { return fmt.Sprintf("%dx%d %s", s.Width, s.Height, s.Format) }

// CheckSize refuses a size that no video may have.
func CheckSize(width, height int) error {
	if width < 1 || height < 1 || width > MaxSide || height > MaxSide {
		return fmt.Errorf("a %dx%d picture is outside the limit of 1 to %d pixels a side", width, height, MaxSide)
	}
	return nil
}

// ComponentSize is the number of samples that component i has across and down.
func (s Shape) ComponentSize(i int) (width, height int) {
	c := s.Format.component(i)
	return ShiftUp(s.Width, c.ShiftX), ShiftUp(s.Height, c.ShiftY)
}

// PlaneSize is the bytes in use in each row of a plane, and the number of rows.
func (s Shape) PlaneSize(plane int) (rowBytes, rows int) {
	for i, c := range s.Format.Components {
		if c.Plane == plane {
			width, height := s.ComponentSize(i)
			rowBytes, rows = max(rowBytes, width*c.Step*s.Format.SampleSize()), height
		}
	}
	return rowBytes, rows
}

// Layout places a picture's planes in one block of memory.
type Layout struct {
	Offset, Stride [MaxPlanes]int
	Size           int
}

// Layout lays the planes end to end, with the stride and the number of rows
// rounded up to the given multiples.
func (s Shape) Layout(strideMultiple, rowMultiple int) Layout {
	var l Layout
	for plane := range s.Format.Planes() {
		rowBytes, rows := s.PlaneSize(plane)
		l.Offset[plane], l.Stride[plane] = l.Size, RoundUp(rowBytes, strideMultiple)
		l.Size += l.Stride[plane] * RoundUp(rows, rowMultiple)
	}
	return l
}

// ShiftUp divides by a power of two and rounds up.
func ShiftUp(n, shift int) int { return (n + 1<<shift - 1) >> shift }

// RoundUp rounds n up to a multiple.
func RoundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
