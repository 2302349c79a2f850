package frame

import "fmt"

// DType is the type of a tensor's values.
type DType uint8

// The types. Floats are IEEE 754, little-endian.
const (
	Uint8 DType = iota
	Float16
	Float32
)

// DTypes lists every type.
var DTypes = []DType{Uint8, Float16, Float32}

// String is NumPy's name for the type.
func (d DType) String() string { return [...]string{"uint8", "float16", "float32"}[d] }

// Size is the bytes that one value takes.
func (d DType) Size() int { return [...]int{1, 2, 4}[d] }

// TensorFormats are the layouts that a tensor can have, most preferred first.
var TensorFormats = []*Format{RGB, BGR, RGBP, Gray8}

// Tensor is a picture with a value of DType in place of each 8-bit sample. Its rows and planes have no padding.
type Tensor struct {
	Shape
	DType DType
}

func (t Tensor) String() string { return fmt.Sprintf("%s %s", t.Shape, t.DType) }

// Channels is the number of values for each pixel.
func (t Tensor) Channels() int { return len(t.Format.Components) }

// Size is the bytes that the tensor takes.
func (t Tensor) Size() int { return t.Width * t.Height * t.Channels() * t.DType.Size() }

type typedFormat struct {
	format *Format
	dtype  DType
}

var typedFormats = func() map[typedFormat]*Format {
	formats := map[typedFormat]*Format{}
	for _, f := range TensorFormats {
		formats[typedFormat{f, Uint8}] = f
		for _, d := range []DType{Float16, Float32} {
			formats[typedFormat{f, d}] = newFormat(f.Name+" "+d.String(), f.Model, 8*d.Size(), f.Components)
		}
	}
	return formats
}()

// Stored is the shape of the picture that holds the values. Its samples are their bits,
// so it can be pooled, copied and downloaded as any other, but not converted.
func (t Tensor) Stored() Shape {
	return Shape{typedFormats[typedFormat{t.Format, t.DType}], t.Width, t.Height}
}

// NewPicture returns the tensor's picture in host memory, with arbitrary contents.
func (t Tensor) NewPicture() (*Picture, error) {
	block, err := NewBlock(t.Size())
	if err != nil {
		return nil, err
	}
	shape := t.Stored()
	return &Picture{Shape: shape, Planes: shape.Layout(1, 1).Slice(block.Data), Storage: block}, nil
}
