package plan

import (
	"fmt"
	"math"

	"github.com/framepipe/framepipe/internal/frame"
)

// Values says what a tensor holds. A float is (sample - mean)/std, of a sample from 0 to 1.
// The channels are in the order of memory.
type Values struct {
	DType     frame.DType
	Mean, Std [3]float64
}

func (f Values) value(channel, sample int) float64 {
	return (float64(sample)/255 - f.Mean[channel]) / f.Std[channel]
}

// Check refuses values that the type cannot hold.
func (f Values) Check() error {
	largest := math.MaxFloat32
	if f.DType == frame.Float16 {
		largest = 65504
	}
	for channel := range f.Mean {
		for _, sample := range []int{0, 255} {
			if value := f.value(channel, sample); math.IsNaN(value) || math.Abs(value) > largest {
				return fmt.Errorf("mean %g and std %g give %.4g, which %s cannot hold", f.Mean[channel], f.Std[channel], value, f.DType)
			}
		}
	}
	return nil
}

// FloatTable holds the bits of every value that 8-bit samples can give. Both back ends look
// them up, so their floats are identical.
type FloatTable struct {
	frame.Tensor
	Bits [3][256]uint32
}

func newFloatTable(shape frame.Shape, f Values) *FloatTable {
	t := &FloatTable{Tensor: frame.Tensor{Shape: shape, DType: f.DType}}
	for channel := range t.Channels() {
		for sample := range t.Bits[channel] {
			if value := f.value(channel, sample); f.DType == frame.Float16 {
				t.Bits[channel][sample] = uint32(float16Bits(value))
			} else {
				t.Bits[channel][sample] = math.Float32bits(float32(value))
			}
		}
	}
	return t
}

// float16Bits rounds a value that float16 can hold to nearest even. Going through float32 would round twice.
func float16Bits(value float64) uint16 {
	const fractionBits, leastExponent, signBit = 10, -14, 1 << 15
	const wideFractionBits, wideBias = 52, 1023
	wide := math.Float64bits(value)
	exponent := max(int(wide<<1>>(1+wideFractionBits))-wideBias, leastExponent)
	// Adding a number whose last place is float16's does the rounding, and leaves the result in the low bits.
	large := math.Float64frombits(uint64(exponent+wideBias+wideFractionBits-fractionBits) << wideFractionBits)
	// The leading one, and any carry from rounding, add to the exponent's field.
	return uint16(wide>>48)&signBit | (uint16(exponent-leastExponent)<<fractionBits + uint16(math.Float64bits(math.Abs(value)+large)))
}
