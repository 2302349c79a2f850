package convert

import (
	"fmt"
	"math"
	"unsafe"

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

// floatTable holds the bits of every value that 8-bit samples can give. Both back ends look
// them up, so neither one's arithmetic matters.
type floatTable struct {
	frame.Tensor
	bits [3][256]uint32
}

func newFloatTable(shape frame.Shape, f Values) *floatTable {
	t := &floatTable{Tensor: frame.Tensor{Shape: shape, DType: f.DType}}
	for channel := range t.Channels() {
		for sample := range t.bits[channel] {
			if value := f.value(channel, sample); f.DType == frame.Float16 {
				t.bits[channel][sample] = uint32(float16Bits(value))
			} else {
				t.bits[channel][sample] = math.Float32bits(float32(value))
			}
		}
	}
	return t
}

// float16Bits rounds a value in range to nearest even, once: by way of float32 it would round twice.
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

func (t *floatTable) onCPU(in *frame.Picture) (*frame.Picture, error) {
	out, err := frame.NewPackedPicture(t.Stored())
	if err != nil {
		return nil, err
	}
	row, step := lookUpRow[uint32], t.Format.Components[0].Step
	if t.DType == frame.Float16 {
		row = lookUpRow[uint16]
	}
	for plane := range t.Format.Planes() {
		for y := range t.Height {
			row(out.Row(plane, y), in.Row(plane, y), t.bits[plane:][:step])
		}
	}
	return out, nil
}

// lookUpRow takes a table for each of the row's channels, which are one or three.
func lookUpRow[Bits uint16 | uint32](row, samples []byte, tables [][256]uint32) {
	values := unsafe.Slice((*Bits)(unsafe.Pointer(&row[0])), len(samples))
	if len(tables) == 1 {
		for i, sample := range samples {
			values[i] = Bits(tables[0][sample])
		}
		return
	}
	first, second, third := &tables[0], &tables[1], &tables[2]
	for i := 2; i < len(samples); i += 3 {
		values[i-2], values[i-1], values[i] = Bits(first[samples[i-2]]), Bits(second[samples[i-1]]), Bits(third[samples[i]])
	}
}
