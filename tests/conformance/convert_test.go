package conformance

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

func pick[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

func randomVideo(random *rand.Rand, format *frame.Format, width, height int) frame.Video {
	shape := frame.Shape{Format: format, Width: width, Height: height}
	color := frame.Color{
		Matrix: pick(random, frame.MatrixBT601, frame.MatrixBT709, frame.MatrixBT2020),
		Range:  pick(random, frame.RangeLimited, frame.RangeFull),
		Siting: pick(random, frame.SitingLeft, frame.SitingLeft, frame.SitingCenter, frame.SitingTopLeft),
	}
	return frame.Video{Shape: shape, Color: color.Resolve(shape), PixelAspect: frame.Square}
}

func randomTurn(random *rand.Rand) frame.Orientation { return frame.Orientation(random.IntN(8)) }

func randomBackground(random *rand.Rand) color.RGBA {
	return color.RGBA{R: uint8(random.Uint32()), G: uint8(random.Uint32()), B: uint8(random.Uint32()), A: 255}
}

// noise is the worst case: every code, out-of-range ones too, and no two alike.
func noise(random *rand.Rand, shape frame.Shape) *frame.Picture {
	picture := fixtures.Must(frame.NewPicture(shape))
	picture.Fill(func(int, int, int) int { return random.IntN(1 << shape.Format.Depth) })
	return picture
}

// convertChecked converts on the tested back end, and demands the CPU's bytes.
func convertChecked(t *testing.T, spec convert.Spec, picture *frame.Picture) *frame.Picture {
	t.Helper()
	converter := convert.New(spec)
	defer converter.Close()
	got := fixtures.Must(converter.Convert(stages.On(converting), picture))
	defer got.Release()
	if got.OnDevice() != (converting == backend.GPU) {
		t.Fatalf("the result is not in the memory of the %s", converting)
	}
	want := fixtures.Must(converter.OnCPU(picture))
	defer want.Release()
	if !bytes.Equal(fixtures.Must(got.AppendPacked(nil)), fixtures.Must(want.AppendPacked(nil))) {
		t.Fatalf("%+v: the bytes are not the CPU's, and colours are %d levels off", spec, fixtures.Must(frame.MaxDifference(got, want)))
	}
	return fixtures.Must(got.Host())
}

func TestConversionIsWithinOneLevelOfFloat64(t *testing.T) {
	random, worst := rand.New(rand.NewPCG(1, 2)), 0.0
	check := func(from, to *frame.Format, resize bool, spec convert.Spec) {
		in := randomVideo(random, from, 1+random.IntN(70), 1+random.IntN(24))
		out := randomVideo(random, to, in.Turned(spec.Turn).Width, in.Turned(spec.Turn).Height)
		if resize {
			out = randomVideo(random, to, 1+random.IntN(50), 1+random.IntN(20))
		}
		picture := noise(random, in.Shape)
		defer picture.Release()
		spec.In, spec.Out, spec.Fit = in, out, convert.Stretch
		got, exact := convertChecked(t, spec, picture), newReference(picture, spec)
		defer got.Release()
		eachSample(got, func(component, x, y int) {
			want := exact.sample(component, x, y)
			worst = max(worst, math.Abs(float64(got.Sample(component, x, y))-want))
			if worst > 1 {
				t.Fatalf("%+v: component %d at %d,%d is %d, want %.2f", spec, component, x, y, got.Sample(component, x, y), want)
			}
		})
	}
	for _, from := range frame.Formats {
		for _, to := range convert.OutputFormats {
			check(from, to, false, convert.Spec{})
			check(from, to, true, convert.Spec{})
			check(from, to, false, convert.Spec{Turn: randomTurn(random)})
			check(from, to, true, convert.Spec{Turn: randomTurn(random), Filter: pick(random, convert.Bilinear, convert.Bicubic)})
		}
	}
	// What NVDEC gives has paths of its own.
	for range 150 {
		check(pick(random, frame.NV12, frame.P010), pick(random, convert.OutputFormats...), false, convert.Spec{})
	}
	t.Logf("the worst sample is %.2f levels off", worst)
}

func TestLargeAndFittedConversionsFollowFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, size := range [][4]int{{1920, 1080, 1920, 1080}, {1920, 1080, 455, 256}, {1279, 719, 224, 224}, {300, 500, 641, 359}, {16384, 2, 3, 9}} {
		for _, fit := range []convert.Fit{convert.Crop, convert.Pad} {
			in := randomVideo(random, pick(random, frame.NV12, frame.P010), size[0], size[1])
			picture := noise(random, in.Shape)
			for _, to := range []*frame.Format{frame.RGB, frame.RGBP, frame.I420} {
				spec := convert.Spec{In: in, Out: randomVideo(random, to, size[2], size[3]), Fit: fit}
				got := convertChecked(t, spec, picture)
				checkSomeSamples(t, spec, picture, got, 0)
				got.Release()
			}
			picture.Release()
		}
	}
}

func TestFit(t *testing.T) {
	// A red square between a green half-square and a blue one.
	in := frame.Video{Shape: frame.Shape{Format: frame.RGB, Width: 80, Height: 40}}
	in.Color = frame.Untagged.Resolve(in.Shape)
	picture := fixtures.Must(frame.NewPicture(in.Shape))
	defer picture.Release()
	picture.Fill(func(component, x, _ int) int {
		if component == [4]int{1, 0, 0, 2}[x/20] {
			return 255
		}
		return 0
	})
	const red, green, blue, black = "255 0 0", "0 255 0", "0 0 255", "0 0 0"
	points := [][2]int{{2, 10}, {10, 10}, {17, 10}, {10, 4}, {10, 5}, {10, 14}, {10, 15}}
	for fit, want := range map[convert.Fit][]string{
		convert.Crop:    {red, red, red, red, red, red, red},
		convert.Pad:     {green, red, blue, black, red, red, black},
		convert.Stretch: {green, red, blue, red, red, red, red},
	} {
		out := in
		out.Width, out.Height = 20, 20
		got := convertChecked(t, convert.Spec{In: in, Out: out, Fit: fit}, picture)
		for i, p := range points {
			if color := fmt.Sprint(got.Sample(0, p[0], p[1]), got.Sample(1, p[0], p[1]), got.Sample(2, p[0], p[1])); color != want[i] {
				t.Errorf("fit %d: %v is %s, want %s", fit, p, color, want[i])
			}
		}
		got.Release()
	}
}

// Laying a picture on the background rounds once more, as it would before Pillow's resize.
func TestTransparencyIsWithinALevelAndAHalfOfFloat64(t *testing.T) {
	random, worst := rand.New(rand.NewPCG(11, 12)), 0.0
	for range 120 {
		in := randomVideo(random, pick(random, frame.RGBA, frame.FormatNamed("BGRA"), frame.RGBA64), 1+random.IntN(60), 1+random.IntN(20))
		in.Color.Range = frame.RangeFull
		out := randomVideo(random, pick(random, convert.OutputFormats...), 1+random.IntN(50), 1+random.IntN(20))
		spec := convert.Spec{In: in, Out: out, Fit: convert.Stretch, Turn: randomTurn(random), Background: randomBackground(random)}
		picture := noise(random, in.Shape)
		got, exact := convertChecked(t, spec, picture), newReference(picture, spec)
		eachSample(got, func(component, x, y int) {
			worst = max(worst, math.Abs(float64(got.Sample(component, x, y))-exact.sample(component, x, y)))
		})
		got.Release()
		picture.Release()
		if worst > 1.5 {
			t.Fatalf("%+v: a sample is %.2f levels off", spec, worst)
		}
	}
	t.Logf("the worst sample is %.2f levels off", worst)
}

func eachSample(picture *frame.Picture, visit func(component, x, y int)) {
	for component := range picture.Format.Components {
		width, height := picture.ComponentSize(component)
		for i := range width * height {
			visit(component, i%width, i/width)
		}
	}
}
