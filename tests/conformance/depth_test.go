package conformance

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// deepCase is a picture of noise, and a reference that has only the coded part of its samples.
type deepCase struct {
	picture *frame.Picture
	spec    convert.Spec
	exact   reference
}

func newDeepCase(random *rand.Rand, spec convert.Spec) deepCase {
	spec.Fit, spec.Out.Color.Range = convert.Stretch, frame.RangeFull
	picture, coded, format := noise(random, spec.In.Shape), spec, *spec.In.Format
	format.Depth, coded.In.Format = spec.In.Bits(), &format
	codes := fixtures.Must(frame.NewPicture(coded.In.Shape))
	codes.Fill(func(component, x, y int) int {
		return picture.Sample(component, x, y) >> (spec.In.Format.Depth - format.Depth)
	})
	return deepCase{picture, spec, newReference(codes, coded)}
}

// each converts on the tested back end, demands the CPU's bytes, and visits the values. It ends the case.
func (c deepCase) each(t *testing.T, values convert.Values, visit func(component, x, y int, value float64)) {
	t.Helper()
	defer c.picture.Release()
	defer c.exact.picture.Release()
	converter := convert.NewTensor(c.spec, values)
	onCPU := fixtures.Must(converter.OnCPU(c.picture))
	defer onCPU.Release()
	data := convertedBytes(t, converter, c.picture)
	if !bytes.Equal(data, fixtures.Must(onCPU.AppendPacked(nil))) {
		t.Fatalf("%+v as %+v differs from the CPU's result", c.spec, values)
	}
	out := c.spec.Out
	for component, place := range out.Format.Components {
		for i := range out.Width * out.Height {
			at := data[((place.Plane*out.Width*out.Height+i)*place.Step+place.Offset)*values.DType.Size():]
			value := float64(binary.LittleEndian.Uint16(at))
			switch values.DType {
			case frame.Float32:
				value = float64(math.Float32frombits(binary.LittleEndian.Uint32(at)))
			case frame.Float16:
				value = math.Copysign(halves[int(value)&0x7fff], 0x7fff-value)
			}
			visit(component, i%out.Width, i/out.Width, value)
		}
	}
}

// share is an output sample of that R', G' and B', from 0 to 1.
func (c deepCase) share(component int, signals [3]float64) float64 {
	r := c.exact
	if r.Out.Format == frame.Gray16 {
		r.Out.Format = frame.Gray8
	}
	return r.coded(component, signals) / 255
}

func randomDeepSpec(random *rand.Rand, from, to *frame.Format, resize bool) convert.Spec {
	spec := convert.Spec{Turn: randomTurn(random), Filter: pick(random, convert.Bilinear, convert.Bicubic)}
	spec.In = randomVideo(random, from, 1+random.IntN(50), 1+random.IntN(16))
	if from == frame.P016 || from == frame.Y444P16 || from == frame.Gray16 {
		spec.In = spec.In.CodedAt(pick(random, 10, 12, 14, 16))
	}
	spec.Out = randomVideo(random, to, spec.In.Turned(spec.Turn).Width, spec.In.Turned(spec.Turn).Height)
	if resize {
		spec.Out = randomVideo(random, to, 1+random.IntN(40), 1+random.IntN(14))
	}
	return spec
}

var uint16s = convert.Values{DType: frame.Uint16}

// The filters' weights have 14 bits, which shows on noise that is resized.
func TestUint16FollowsFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 22))
	for _, limit := range []struct {
		resize bool
		levels float64
	}{{false, 0.55}, {true, 16}} {
		worst := 0.0
		for _, from := range frame.Formats {
			for _, to := range frame.Uint16.Formats() {
				if from.Model == frame.ModelGray && to == frame.Gray16 {
					continue
				}
				c := newDeepCase(random, randomDeepSpec(random, from, to, limit.resize))
				c.each(t, uint16s, func(component, x, y int, got float64) {
					want := 65535 * c.share(component, c.exact.signals(component, x, y))
					worst = max(worst, math.Abs(got-want))
					if worst > limit.levels {
						t.Fatalf("%+v: component %d at %d,%d is %v, want %.2f", c.spec, component, x, y, got, want)
					}
				})
			}
		}
		t.Logf("resized %t: the worst sample is %.2f levels of 65535 off", limit.resize, worst)
	}
}

func TestGrayKeepsItsCodedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(23, 24))
	for round := range 200 {
		spec := randomDeepSpec(random, pick(random, frame.Gray8, frame.Gray16, frame.Gray16), frame.Gray16, round%2 == 1)
		spec.Filter, spec.ToneMap, spec.In.Color.Transfer = convert.Nearest, true, pick[uint8](random, frame.TransferBT709, frame.TransferPQ)
		c, known := newDeepCase(random, spec), map[float64]bool{}
		eachSample(c.exact.picture, func(_, x, y int) { known[float64(c.exact.picture.Sample(0, x, y))] = true })
		c.exact.In.Color.Range, c.exact.Filter = frame.RangeFull, convert.Bilinear
		c.each(t, uint16s, func(_, x, y int, got float64) {
			want := math.Round(c.exact.signals(0, x, y)[0] * (math.Exp2(float64(spec.In.Bits())) - 1))
			if !known[got] || round%2 == 0 && got != want {
				t.Fatalf("%+v: %d,%d is %v, which the source does not have there", spec, x, y, got)
			}
		})
	}
}

func TestFloatsKeepTheSourcesPrecision(t *testing.T) {
	random, worst := rand.New(rand.NewPCG(25, 26)), 0.0
	for _, from := range slices.DeleteFunc(slices.Clone(frame.Formats), func(f *frame.Format) bool { return f.Depth == 8 }) {
		for _, to := range frame.Float32.Formats() {
			values := convert.Values{DType: frame.Float32}
			for i := range values.Mean { // from float16's subnormals to its thousands
				values.Mean[i], values.Std[i] = random.Float64(), math.Pow(10, 10*random.Float64()-4)
			}
			spec, seed, singles := randomDeepSpec(random, from, to, false), random.Uint64(), []float64{}
			c := newDeepCase(rand.New(rand.NewPCG(seed, 0)), spec)
			c.each(t, values, func(component, x, y int, got float64) {
				channel, want := to.Components[component].Plane+to.Components[component].Offset, c.share(component, c.exact.signals(component, x, y))
				worst, singles = max(worst, math.Abs(got*values.Std[channel]+values.Mean[channel]-want)), append(singles, got)
				if worst > 1e-6 {
					t.Fatalf("%+v as %+v: component %d at %d,%d is %v, of %v", spec, values, component, x, y, got, want)
				}
			})
			values.DType = frame.Float16
			newDeepCase(rand.New(rand.NewPCG(seed, 0)), spec).each(t, values, func(_, _, _ int, got float64) {
				if want := math.Copysign(halves[nearestHalf(singles[0])&0x7fff], singles[0]); got != want {
					t.Fatalf("%v became the float16 %v, want %v", singles[0], got, want)
				}
				singles = singles[1:]
			})
		}
	}
	t.Logf("the worst value is %.2g off, before mean and std", worst)
}

// Next to black the encoding is so steep that only light can have a fixed limit.
func TestDeepToneMappingFollowsFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(27, 28))
	var worst, squares, samples float64
	for range 60 {
		spec := randomDeepSpec(random, pick(random, frame.P010, frame.P016, frame.Gray16, pick(random, frame.Formats...)), frame.RGB, false)
		mapping := toneSpec(spec.In, spec.Out, pick[uint8](random, frame.TransferPQ, frame.TransferHLG, frame.TransferBT709))
		mapping.Turn = spec.Turn
		c := newDeepCase(random, mapping)
		c.each(t, uint16s, func(component, x, y int, got float64) {
			want := toneReference(mapping.In.Color.Transfer, c.exact.signals(component, x, y))[component]
			off := got - 65535*want
			squares, samples = squares+off*off, samples+1
			worst = max(worst, math.Abs(math.Pow(got/65535, 2.4)-math.Pow(want, 2.4)))
			if worst > 2e-4 {
				t.Fatalf("%+v: component %d at %d,%d is %v, want %.2f", mapping, component, x, y, got, 65535*want)
			}
		})
	}
	rms := math.Sqrt(squares / samples)
	t.Logf("the worst light is %.2g of white off, and the RMS error is %.2f levels of 65535", worst, rms)
	if rms > 4 {
		t.Error("the RMS error is over 4 levels")
	}
}

// Laying a picture on the background rounds to the source's depth.
func TestDeepTransparencyFollowsFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(29, 30))
	for range 40 {
		spec := randomDeepSpec(random, pick(random, frame.RGBA, frame.FormatNamed("BGRA"), frame.RGBA64), frame.BGR, false)
		spec.In.Color.Range, spec.Background = frame.RangeFull, randomBackground(random)
		c := newDeepCase(random, spec)
		c.each(t, uint16s, func(component, x, y int, got float64) {
			want := 65535 * c.share(component, c.exact.signals(component, x, y))
			if math.Abs(got-want) > 0.501*65535/(math.Exp2(float64(spec.In.Bits()))-1) {
				t.Fatalf("%+v: component %d at %d,%d is %v, want %.2f", spec, component, x, y, got, want)
			}
		})
	}
}

func TestDeepPaddingIsBlack(t *testing.T) {
	random := rand.New(rand.NewPCG(31, 32))
	for turn := range frame.Orientation(8) {
		spec := convert.Spec{In: randomVideo(random, frame.Gray16, 6, 6), Out: randomVideo(random, frame.RGBP, 14, 6), Turn: turn}
		c := newDeepCase(random, spec)
		c.spec.Fit, c.exact.Out.Width = convert.Pad, 6
		c.each(t, convert.Values{DType: frame.Float32, Mean: [3]float64{1, 2, 3}, Std: [3]float64{1, 1, 1}}, func(component, x, y int, got float64) {
			want := -1 - float64(component)
			if x >= 4 && x < 10 {
				want += c.share(component, c.exact.signals(component, x-4, y))
			}
			if math.Abs(got-want) > 1e-6 {
				t.Fatalf("turned by %d: component %d at %d,%d is %v, want %v", turn, component, x, y, got, want)
			}
		})
	}
}

// NVDEC keeps 10 and 12 bits in the high bits of 16, where full range would end a little short of white.
func TestDeepOutputIsTheSameFromEitherDecoder(t *testing.T) {
	for _, file := range strings.Fields("bars-bt709-full-10.mp4 hevc-12bit.mp4") {
		first := func(decoder string) []byte {
			line := "nvdecsrc backend=" + decoder + " frames=0 @" + file + " ! colorconv range=full dtype=float32 ! " + keeping
			return contents(parse(t, line).samples())[0]
		}
		if !bytes.Equal(first("auto"), first("cpu")) {
			t.Errorf("%s depends on the decoder", file)
		}
	}
}

func TestCodedGrayReachesPNGFiles(t *testing.T) {
	for file, ends := range map[string][2]float64{"limited-10.mp4": {64, 940}, "full-12.mp4": {0, 4095}, "16.png": {0, 65535}, "limited-hevc.mp4": {16, 235}} {
		for _, chain := range []string{"format=GRAY16 ! pngenc", "format=GRAY16", "dtype=uint16", "dtype=uint16 format=GRAY8 ! pngenc", "! video/x-raw,format=GRAY16_BE"} {
			picture := parse(t, "nvdecsrc backend=auto @gray-"+file+" ! colorconv "+chain+" ! framesink location=OUT/{frame}.png").pictures()[0]
			for bar := range fixtures.Bars {
				want := math.Round(ends[0] + (ends[1]-ends[0])*float64(bar)/8)
				if got, _, _, _ := picture.At(bar*fixtures.BarWidth+30, 80).RGBA(); float64(got) != want {
					t.Errorf("%s ! %s: step %d is %d, want %v", file, chain, bar, got, want)
				}
			}
		}
	}
}

// The background is rounded to the source's YUV, and so is what is laid on it.
func TestYUVIsLaidOnTheBackground(t *testing.T) {
	random, worst := rand.New(rand.NewPCG(33, 34)), 0.0
	for range 100 {
		in := randomVideo(random, frame.FormatNamed(pick(random, "I420", "Y42B", "Y444", "I420_10LE", "Y444_12LE", "Y444_16LE")), 1+random.IntN(40), 1+random.IntN(12))
		spec := convert.Spec{In: in, Out: randomVideo(random, frame.RGB, in.Width, in.Height), Background: randomBackground(random)}
		spec.Out.Color.Range = frame.RangeFull
		picture, alpha, opaque := noise(random, in.Shape), noise(random, in.Shape), 1<<in.Format.Depth-1
		// Subsampled chroma cannot follow an opacity that changes with each pixel.
		if flat := pick(random, 0, opaque, random.IntN(opaque)); in.Format.Subsampled() {
			alpha.Fill(func(int, int, int) int { return flat })
		}
		picture.Alpha = &frame.Alpha{Plane: alpha.Planes[0], Opaque: opaque}
		got, exact := convertChecked(t, spec, picture), newReference(picture, spec)
		eachSample(got, func(component, x, y int) {
			signals, share := exact.signals(component, x, y), float64(alpha.Sample(0, x, y))/float64(opaque)
			for i, behind := range []uint8{spec.Background.R, spec.Background.G, spec.Background.B} {
				signals[i] = share*signals[i] + (1-share)*float64(behind)/255
			}
			worst = max(worst, math.Abs(float64(got.Sample(component, x, y))-exact.coded(component, signals)))
		})
		for _, p := range []*frame.Picture{got, picture, alpha} {
			p.Release()
		}
		if worst > 4 {
			t.Fatalf("%+v: a sample is %.2f levels off", spec, worst)
		}
	}
	t.Logf("the worst sample is %.2f levels off", worst)
}
