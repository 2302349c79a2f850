package convert

import (
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

// BenchmarkCPUFloats times only the step from 8 bits to floats.
func BenchmarkCPUFloats(b *testing.B) {
	for _, shape := range []frame.Shape{{Format: frame.RGB, Width: 1920, Height: 1080}, {Format: frame.RGBP, Width: 224, Height: 224}} {
		for _, dtype := range []frame.DType{frame.Float16, frame.Float32} {
			table := newFloatTable(shape, Floats{DType: dtype, Std: [3]float64{1, 1, 1}})
			b.Run(table.String(), func(b *testing.B) {
				picture := must(frame.NewPattern(shape))
				defer picture.Release()
				for b.Loop() {
					must(table.onCPU(picture)).Release()
				}
			})
		}
	}
}
