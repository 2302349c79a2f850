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
