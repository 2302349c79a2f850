package convert

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"math/rand/v2"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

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

func withRandomOptions(random *rand.Rand, spec Spec) Spec {
	spec.Turn, spec.Filter, spec.ToneMap = frame.Orientation(random.IntN(8)), Filter(random.IntN(3)), random.IntN(3) == 0
	spec.Background = color.RGBA{R: uint8(random.Uint32()), G: uint8(random.Uint32()), B: uint8(random.Uint32()), A: 255}
	if random.IntN(2) == 0 {
		spec.Out = spec.Out.Turned(frame.Transpose)
	}
	if random.IntN(2) == 0 {
		of := frame.Shape{Width: 1 + random.IntN(99), Height: 1 + random.IntN(99)}
		corner := image.Pt(random.IntN(of.Width), random.IntN(of.Height))
		size := image.Pt(1+random.IntN(of.Width-corner.X), 1+random.IntN(of.Height-corner.Y))
		spec.Region = RegionOf(image.Rectangle{Min: corner, Max: corner.Add(size)}, of, spec.In.Turned(spec.Turn).Shape)
	}
	return spec
}

func TestSIMDEqualsThePortableCodeAndStaysInBounds(t *testing.T) {
	if runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 != (SIMD() == "AVX2") {
		t.Fatalf("the code in use is %q", SIMD())
	}
	if fastestRows == portableRows {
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
		out := video(OutputFormats[random.IntN(len(OutputFormats))], in.Width, in.Height, color())
		if random.IntN(3) > 0 {
			out = video(out.Format, 1+random.IntN(1+random.IntN(200)), 1+random.IntN(30), color())
		}
		spec := Spec{In: in, Out: out, Fit: Fit(random.IntN(3))}
		if random.IntN(2) == 0 {
			spec = withRandomOptions(random, spec)
		}
		compareWithPortable(t, source, newPlan(spec))
		if round%4 == 0 {
			compareWithPortable(t, source, randomDeepPlan(random, spec))
		}
	}
}

func randomDeepPlan(random *rand.Rand, spec Spec) *plan {
	values := Values{DType: frame.DTypes[1+random.IntN(3)], Mean: [3]float64{0, 0.5, 0.3}, Std: [3]float64{1, -0.2, 1e5}}
	formats := values.DType.Formats()
	spec.In, spec.Out.Format = spec.In.CodedAt(9+random.IntN(8)), formats[random.IntN(len(formats))]
	if spec.Out.Shape = (frame.Tensor{Shape: spec.Out.Shape, DType: values.DType}).Stored(); spec.Out.Format == frame.Gray16 && random.IntN(2) == 0 {
		spec.Out.Format = frame.Gray16BE
	}
	return newDeepPlan(spec, values)
}

func compareWithPortable(t *testing.T, source *rand.ChaCha8, p *plan) {
	random := rand.New(source)
	t.Run("", func(t *testing.T) {
		atEnd, gap := random.IntN(2) == 0, 2*random.IntN(3)
		from := guarded(t, source, p.In.Shape, gap, atEnd)
		var results [2]frame.Planes
		for i, code := range []*rowCode{portableRows, fastestRows} {
			results[i] = guarded(t, rand.NewChaCha8([32]byte{2}), p.Out.Shape, gap*p.Out.Format.SampleSize(), atEnd)
			p.onCPU(code)(from, results[i])
		}
		for i := range results[0] {
			if !bytes.Equal(results[0][i].Data, results[1][i].Data) {
				t.Fatalf("%+v: plane %d differs", p.Spec, i)
			}
		}
	})
}

func passesAtOnce(spec Spec) (count int) {
	for _, p := range newCPUProgram(newPlan(spec), fastestRows).passes {
		if p.atOnce != nil {
			count++
		}
	}
	return count
}

func TestPassesDoneAtOnceEqualThePortableCode(t *testing.T) {
	if fastestRows.atOnce == nil {
		t.Skip("this processor does every pass in steps")
	}
	for _, spec := range benchmarkSpecs(frame.Shape{Format: frame.I420, Width: 1920, Height: 1080})[:3] {
		if got, want := passesAtOnce(spec), len(newPlan(spec).passes); got != want {
			t.Errorf("%d of the %d passes to %s are done at once", got, want, spec.Out.Shape)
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
		spec := Spec{In: in, Out: video(OutputFormats[random.IntN(len(OutputFormats))], in.Width, in.Height, color())}
		if random.IntN(3) == 0 {
			spec.Turn, spec.Out.Height, spec.Fit = frame.Orientation(random.IntN(8)), 1+random.IntN(2*in.Height), Fit(random.IntN(3))
		}
		met += min(1, passesAtOnce(spec))
		compareWithPortable(t, source, newPlan(spec))
	}
	if met < rounds/4 {
		t.Errorf("only %d of %d conversions had a pass that is done at once", met, rounds)
	}
}

// benchmarkSpecs are the main jobs for a BT.709 input.
func benchmarkSpecs(shape frame.Shape) (specs []Spec) {
	in := video(shape.Format, shape.Width, shape.Height, frame.Untagged)
	for _, out := range []frame.Video{
		video(frame.I420, in.Width, in.Height, in.Color.ForJPEG()), video(frame.RGB, in.Width, in.Height, frame.Untagged),
		video(frame.RGBP, in.Width, in.Height, frame.Untagged),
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
