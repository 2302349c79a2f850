package convert

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

// BenchmarkCPUFloats times only the step from 8 bits to floats.
func BenchmarkCPUFloats(b *testing.B) {
	for _, shape := range []frame.Shape{{Format: frame.RGB, Width: 1920, Height: 1080}, {Format: frame.RGBP, Width: 224, Height: 224}} {
		for _, dtype := range []frame.DType{frame.Float16, frame.Float32} {
			table := newFloatTable(shape, Values{DType: dtype, Std: [3]float64{1, 1, 1}})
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

// BenchmarkCPUDeep times output that keeps more than 8 bits.
func BenchmarkCPUDeep(b *testing.B) {
	hlg := frame.Color{Matrix: frame.MatrixBT2020, Primaries: frame.PrimariesBT2020, Transfer: frame.TransferHLG}
	sdr, gray := video(frame.FormatNamed("I420_10LE"), 1920, 1080, frame.Untagged), video(frame.Gray16, 1920, 1080, frame.Untagged)
	phone, small, full := video(sdr.Format, 1920, 1080, hlg), video(frame.RGBP, 224, 224, frame.Untagged), video(frame.RGB, 1920, 1080, frame.Untagged)
	for _, job := range []struct {
		name  string
		dtype frame.DType
		Spec
	}{
		{"gray", frame.Uint16, Spec{In: gray.CodedAt(12), Out: gray}},
		{"SDR", frame.Uint16, Spec{In: sdr, Out: full}},
		{"SDR", frame.Float16, Spec{In: sdr, Out: small}},
		{"HLG", frame.Float16, Spec{In: phone, Out: small, ToneMap: true}},
		{"HLG", frame.Float32, Spec{In: phone, Out: full, ToneMap: true}},
	} {
		b.Run(fmt.Sprint(job.name, "/", job.Out.Shape, "/", job.dtype), func(b *testing.B) {
			picture, c := must(frame.NewPattern(job.In.Shape)), NewTensor(job.Spec, Values{DType: job.dtype, Std: [3]float64{1, 1, 1}})
			defer picture.Release()
			for b.Loop() {
				must(c.OnCPU(picture)).Release()
			}
		})
	}
}
