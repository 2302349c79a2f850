package frame

import "fmt"

// DType is the type of a tensor's values.
type DType uint8

// The types. All are little-endian, and floats are IEEE 754.
const (
	Uint8 DType = iota
	Float16
	Float32
	Uint16
)

// DTypes lists every type.
var DTypes = []DType{Uint8, Float16, Float32, Uint16}

// String is NumPy's name for the type.
func (d DType) String() string { return [...]string{"uint8", "float16", "float32", "uint16"}[d] }

// Size is the bytes that one value takes.
func (d DType) Size() int { return [...]int{1, 2, 4, 2}[d] }

// IsFloat reports whether the values are not whole numbers.
func (d DType) IsFloat() bool { return d == Float16 || d == Float32 }

// Formats are the layouts that a tensor of the type can have, most preferred first. Gray is the last.
func (d DType) Formats() []*Format {
	if d == Uint16 {
		return []*Format{RGB, BGR, RGBP, Gray16}
	}
	return []*Format{RGB, BGR, RGBP, Gray8}
}

// Tensor is a picture with a value of DType in place of each sample. Its rows and planes have no padding.
type Tensor struct {
	Shape
	DType DType
}

func (t Tensor) String() string { return fmt.Sprintf("%s %s", t.Shape, t.DType) }

// Channels is the number of values for each pixel.
func (t Tensor) Channels() int { return len(t.Format.Components) }

// Axes are the lengths of the tensor's axes as an array.
func (t Tensor) Axes() []int {
	if t.Format.Planes() > 1 {
		return []int{t.Channels(), t.Height, t.Width}
	}
	return []int{t.Height, t.Width, t.Channels()}
}

// Size is the bytes that the tensor takes.
func (t Tensor) Size() int { return t.Width * t.Height * t.Channels() * t.DType.Size() }

type typedFormat struct {
	format *Format
	dtype  DType
}

var typedFormats = func() map[typedFormat]*Format {
	formats := map[typedFormat]*Format{}
	for _, d := range DTypes {
		for _, f := range d.Formats() {
			formats[typedFormat{f, d}] = f
			if f.Depth != 8*d.Size() {
				formats[typedFormat{f, d}] = newFormat(f.Name+" "+d.String(), f.Model, 8*d.Size(), f.Components)
			}
		}
	}
	return formats
}()

// Stored is the shape of the picture that holds the values. Its samples are their bits,
// so it can be pooled, copied and downloaded as any other, but not converted.
func (t Tensor) Stored() Shape {
	return Shape{typedFormats[typedFormat{t.Format, t.DType}], t.Width, t.Height}
}
