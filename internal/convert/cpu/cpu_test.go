package cpu

import (
	"bytes"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/convert/plan"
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

var outputFormats = []*frame.Format{
	frame.RGB, frame.BGR, frame.RGBP, frame.I420, frame.NV12, frame.Y42B, frame.Y444, frame.Gray8, frame.RGBA, frame.FormatNamed("BGRx"),
}

// guarded returns random planes, each against an unreadable page at its end or at
// its start, with a gap after each row.
func guarded(t *testing.T, random *rand.ChaCha8, shape frame.Shape, gap int, atEnd bool) (planes frame.Planes) {
	page := os.Getpagesize()
	for i := range shape.Format.Planes() {
		rowBytes, rows := shape.PlaneSize(i)
		size := (rowBytes+gap)*(rows-1) + rowBytes
		all := must(unix.Mmap(-1, 0, frame.RoundUp(size, page)+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON))
		t.Cleanup(func() { _ = unix.Munmap(all) })
		data := all[page : len(all)-page]
		if err := unix.Mprotect(data, unix.PROT_READ|unix.PROT_WRITE); err != nil {
			t.Fatal(err)
		}
		if atEnd {
			data = data[len(data)-size:]
		}
		planes[i] = frame.Plane{Data: data[:size], Stride: rowBytes + gap}
		_, _ = random.Read(planes[i].Data)
	}
	return planes
}

func withRandomOptions(random *rand.Rand, spec plan.Spec) plan.Spec {
	spec.Turn, spec.Filter, spec.ToneMap = frame.Orientation(random.IntN(8)), plan.Filter(random.IntN(3)), random.IntN(3) == 0
	spec.Background = color.RGBA{R: uint8(random.Uint32()), G: uint8(random.Uint32()), B: uint8(random.Uint32()), A: 255}
	if random.IntN(2) == 0 {
		spec.Out = spec.Out.Turned(frame.Transpose)
	}
	if random.IntN(2) == 0 {
		of := frame.Shape{Width: 1 + random.IntN(99), Height: 1 + random.IntN(99)}
		corner := image.Pt(random.IntN(of.Width), random.IntN(of.Height))
		size := image.Pt(1+random.IntN(of.Width-corner.X), 1+random.IntN(of.Height-corner.Y))
		spec.Region = plan.RegionOf(image.Rectangle{Min: corner, Max: corner.Add(size)}, of, spec.In.Turned(spec.Turn).Shape)
	}
	return spec
}

func TestSIMDEqualsThePortableCodeAndStaysInBounds(t *testing.T) {
	if runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 != (SIMD() == "AVX2") {
		t.Fatalf("the code in use is %q", SIMD())
	}
	if fastest == portable {
		t.Skip("this processor runs only the portable code")
	}
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for round := range 5000 {
		color := func() frame.Color {
			return frame.Color{
				Matrix: frame.Matrix(1 + 5*random.IntN(2)), Range: frame.Range(random.IntN(3)), Siting: frame.Siting(random.IntN(4)),
				Primaries: frame.PrimariesBT2020, Transfer: []uint8{frame.TransferBT709, frame.TransferPQ, frame.TransferHLG}[random.IntN(3)],
			}
		}
		in := video(frame.Formats[round%len(frame.Formats)], 1+random.IntN(300), 1+random.IntN(40), color())
		out := video(outputFormats[random.IntN(len(outputFormats))], in.Width, in.Height, color())
		if random.IntN(3) > 0 {
			out = video(out.Format, 1+random.IntN(1+random.IntN(200)), 1+random.IntN(30), color())
		}
		spec := plan.Spec{In: in, Out: out, Fit: plan.Fit(random.IntN(3))}
		if random.IntN(2) == 0 {
			spec = withRandomOptions(random, spec)
		}
		compareWithPortable(t, source, plan.New(spec, plan.Values{}))
		if round%4 == 0 {
			compareWithPortable(t, source, randomDeepPlan(random, spec))
		}
	}
}

func randomDeepPlan(random *rand.Rand, spec plan.Spec) *plan.Plan {
	values := plan.Values{DType: frame.DTypes[1+random.IntN(3)], Mean: [3]float64{0, 0.5, 0.3}, Std: [3]float64{1, -0.2, 1e5}}
	if spec.In.Format.Depth == 8 {
		values.DType = frame.Uint16 // Floats of 8-bit input come from a table instead.
	}
	formats := values.DType.Formats()
	spec.In, spec.Out.Format = spec.In.CodedAt(9+random.IntN(8)), formats[random.IntN(len(formats))]
	if spec.Out.Format == frame.Gray16 && random.IntN(2) == 0 {
		spec.Out.Format = frame.Gray16BE
	}
	return plan.New(spec, values)
}

func compareWithPortable(t *testing.T, source *rand.ChaCha8, p *plan.Plan) {
	random := rand.New(source)
	t.Run("", func(t *testing.T) {
		atEnd, gap := random.IntN(2) == 0, 2*random.IntN(3)
		from := guarded(t, source, p.In.Shape, gap, atEnd)
		var results [2]frame.Planes
		for i, code := range []*dsp{portable, fastest} {
			results[i] = guarded(t, rand.NewChaCha8([32]byte{2}), p.Out.Shape, gap*p.Out.Format.SampleSize(), atEnd)
			compile(p, code)(from, results[i])
		}
		for i := range results[0] {
			if !bytes.Equal(results[0][i].Data, results[1][i].Data) {
				t.Fatalf("%+v: plane %d differs", p.Spec, i)
			}
		}
	})
}

func fusedPasses(spec plan.Spec) (count int) {
	for _, p := range newStripProgram(plan.New(spec, plan.Values{}), fastest).passes {
		if p.fused != nil {
			count++
		}
	}
	return count
}

func TestFusedPassesEqualThePortableCode(t *testing.T) {
	if fastest.fused == nil {
		t.Skip("this processor does every pass in steps")
	}
	hd := video(frame.I420, 1920, 1080, frame.Untagged)
	for _, format := range []*frame.Format{frame.I420, frame.RGB, frame.RGBP, frame.RGBA} {
		spec := plan.Spec{In: hd, Out: video(format, hd.Width, hd.Height, hd.Color.ForJPEG())}
		if got, want := fusedPasses(spec), len(plan.New(spec, plan.Values{}).Passes); got != want {
			t.Errorf("%d of the %d passes to %s are fused", got, want, spec.Out.Shape)
		}
	}
	source := rand.NewChaCha8([32]byte{3})
	random, met := rand.New(source), 0
	color := func() frame.Color {
		matrices := []frame.Matrix{frame.MatrixBT709, frame.MatrixBT601, frame.MatrixBT2020, frame.MatrixYCgCo}
		return frame.Color{Matrix: matrices[random.IntN(len(matrices))], Range: frame.Range(random.IntN(3)), Siting: frame.Siting(random.IntN(4))}
	}
	const rounds = 2000
	for range rounds {
		in := video([]*frame.Format{frame.I420, frame.Y42B}[random.IntN(2)], 60+2*random.IntN(100)+random.IntN(5)/4, 1+random.IntN(12), color())
		spec := plan.Spec{In: in, Out: video(outputFormats[random.IntN(len(outputFormats))], in.Width, in.Height, color())}
		if random.IntN(3) == 0 {
			spec.Turn, spec.Out.Height, spec.Fit = frame.Orientation(random.IntN(8)), 1+random.IntN(2*in.Height), plan.Fit(random.IntN(3))
		}
		met += min(1, fusedPasses(spec))
		compareWithPortable(t, source, plan.New(spec, plan.Values{}))
	}
	if met < rounds/4 {
		t.Errorf("only %d of %d conversions had a pass that is fused", met, rounds)
	}
}

// BenchmarkCPUFloats times only the step from 8 bits to floats.
func BenchmarkCPUFloats(b *testing.B) {
	for _, shape := range []frame.Shape{{Format: frame.RGB, Width: 1920, Height: 1080}, {Format: frame.RGBP, Width: 224, Height: 224}} {
		for _, dtype := range []frame.DType{frame.Float16, frame.Float32} {
			v := video(shape.Format, shape.Width, shape.Height, frame.Untagged)
			table := plan.New(plan.Spec{In: v, Out: v}, plan.Values{DType: dtype, Std: [3]float64{1, 1, 1}}).Floats
			b.Run(table.String(), func(b *testing.B) {
				picture, out := must(frame.NewPattern(shape)), must(frame.NewPackedPicture(table.Stored()))
				defer picture.Release()
				defer out.Release()
				for b.Loop() {
					lookUpFloats(table, picture, out)
				}
			})
		}
	}
}
