package convert

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func video(format *frame.Format, width, height int, color frame.Color) frame.Video {
	shape := frame.Shape{Format: format, Width: width, Height: height}
	return frame.Video{Shape: shape, Color: color.Resolve(shape), PixelAspect: frame.Square}
}

// benchmarkSpecs are the main jobs for a BT.709 input.
func benchmarkSpecs(shape frame.Shape) (specs []Spec) {
	in := video(shape.Format, shape.Width, shape.Height, frame.Untagged)
	for _, out := range []frame.Video{
		video(frame.I420, in.Width, in.Height, in.Color.ForJPEG()), video(frame.RGB, in.Width, in.Height, frame.Untagged),
		video(frame.RGBP, in.Width, in.Height, frame.Untagged), video(frame.RGBA, in.Width, in.Height, frame.Untagged),
		video(frame.I420, 455, 256, in.Color.ForJPEG()), video(frame.RGB, 224, 224, frame.Untagged),
	} {
		specs = append(specs, Spec{In: in, Out: out})
	}
	return specs
}

func BenchmarkCPU(b *testing.B) {
	picture := must(frame.NewPattern(frame.Shape{Format: frame.I420, Width: 1920, Height: 1080}))
	defer picture.Release()
	for _, spec := range benchmarkSpecs(picture.Shape) {
		b.Run(fmt.Sprint(spec.Out.Shape), func(b *testing.B) {
			c := New(spec)
			b.ReportAllocs()
			for b.Loop() {
				must(c.OnCPU(picture)).Release()
			}
		})
	}
}

// BenchmarkCPUSteps times what is added to the plain jobs.
func BenchmarkCPUSteps(b *testing.B) {
	hlg := frame.Color{Matrix: frame.MatrixBT2020, Primaries: frame.PrimariesBT2020, Transfer: frame.TransferHLG}
	sdr, phone := video(frame.I420, 1920, 1080, frame.Untagged), video(frame.FormatNamed("I420_10LE"), 1920, 1080, hlg)
	jpeg := func(width, height int) frame.Video { return video(frame.I420, width, height, frame.Untagged.ForJPEG()) }
	rgb := func(width, height int) frame.Video { return video(frame.RGB, width, height, frame.Untagged) }
	for _, job := range []struct {
		name string
		Spec
	}{
		{"90", Spec{In: sdr, Out: jpeg(1080, 1920), Turn: frame.Rotate90}},
		{"180", Spec{In: sdr, Out: jpeg(1920, 1080), Turn: frame.Rotate180}},
		{"270", Spec{In: sdr, Out: jpeg(1080, 1920), Turn: frame.Rotate270}},
		{"90", Spec{In: sdr, Out: rgb(1080, 1920), Turn: frame.Rotate90}},
		{"bicubic", Spec{In: sdr, Out: rgb(224, 224), Filter: Bicubic}},
		{"nearest", Spec{In: sdr, Out: rgb(224, 224), Filter: Nearest}},
		{"HLG 90", Spec{In: phone, Out: jpeg(1080, 1920), Turn: frame.Rotate90, ToneMap: true}},
		{"HLG 90", Spec{In: phone, Out: rgb(1080, 1920), Turn: frame.Rotate90, ToneMap: true}},
		{"HLG 90", Spec{In: phone, Out: jpeg(256, 455), Turn: frame.Rotate90, ToneMap: true}},
		{"alpha", Spec{In: video(frame.RGBA, 1920, 1080, frame.Untagged), Out: rgb(1920, 1080), Background: White}},
	} {
		b.Run(fmt.Sprint(job.name, "/", job.Out.Shape), func(b *testing.B) {
			picture, c := must(frame.NewPattern(job.In.Shape)), New(job.Spec)
			defer picture.Release()
			b.ReportAllocs()
			for b.Loop() {
				must(c.OnCPU(picture)).Release()
			}
		})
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
