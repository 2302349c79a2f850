package conformance

import (
	"image"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func toneFromPQ(signal float64) (nits float64) {
	p := math.Pow(signal, 1/78.84375)
	return 10000 * math.Pow(max(p-0.8359375, 0)/(18.8515625-18.6875*p), 1/0.1593017578125)
}

func toneToPQ(nits float64) float64 {
	p := math.Pow(nits/10000, 0.1593017578125)
	return math.Pow((0.8359375+18.8515625*p)/(1+18.6875*p), 78.84375)
}

// toneEETF is BT.2390's curve as the report writes it, from 1000 to 203 cd/m².
func toneEETF(nits float64) float64 {
	e, top := min(1, toneToPQ(nits)/toneToPQ(1000)), toneToPQ(203)/toneToPQ(1000)
	if knee := 1.5*top - 0.5; e > knee {
		t := (e - knee) / (1 - knee)
		e = (2*t*t*t-3*t*t+1)*knee + (t*t*t-2*t*t+t)*(1-knee) + (-2*t*t*t+3*t*t)*top
	}
	return toneFromPQ(e * toneToPQ(1000))
}

// toneReference maps BT.2020 R'G'B' to BT.709 in float64, with none of the product's tables.
func toneReference(transfer uint8, signals [3]float64) (mapped [3]float64) {
	var nits [3]float64
	for i, signal := range signals {
		signal = min(max(signal, 0), 1)
		switch {
		case transfer == frame.TransferPQ:
			nits[i] = toneFromPQ(signal)
		case transfer != frame.TransferHLG:
			nits[i] = 203 * math.Pow(signal, 2.4)
		case signal <= 0.5:
			nits[i] = signal * signal / 3
		default:
			nits[i] = (math.Exp((signal-0.55991073)/0.17883277) + 0.28466892) / 12
		}
	}
	gain := 1.0
	if transfer == frame.TransferHLG {
		gain = 1000 * math.Pow(0.2627*nits[0]+0.6780*nits[1]+0.0593*nits[2], 0.2)
	}
	for i, row := range [3][3]float64{{1.660491, -0.587641, -0.072850}, {-0.124550, 1.132900, -0.008349}, {-0.018151, -0.100579, 1.118730}} {
		mapped[i] = gain * max(0, row[0]*nits[0]+row[1]*nits[1]+row[2]*nits[2])
	}
	gain = 1
	if peak := max(mapped[0], mapped[1], mapped[2]); peak > 0 && transfer != frame.TransferBT709 {
		gain = toneEETF(peak) / peak
	}
	for i := range mapped {
		mapped[i] = math.Pow(min(1, gain*mapped[i]/203), 1/2.4)
	}
	return mapped
}

func toneSpec(in, out frame.Video, transfer uint8) convert.Spec {
	in.Color.Primaries, in.Color.Transfer = frame.PrimariesBT2020, transfer
	return convert.Spec{In: in, Out: out, ToneMap: true, Fit: convert.Stretch}
}

// At the edge of the gamut the curves are so steep that no fixed limit can hold. So
// a sample must be within a level of what a tenth of a level more or less would give.
func TestToneMappingFollowsFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	var worst, squares, samples float64
	for range 90 {
		in := randomVideo(random, pick(random, frame.P010, frame.FormatNamed("I420_10LE"), pick(random, frame.Formats...)), 1+random.IntN(40), 1+random.IntN(12))
		out := randomVideo(random, pick(random, convert.OutputFormats...), pick(random, in.Width, 1+random.IntN(30)), in.Height)
		spec := toneSpec(in, out, pick[uint8](random, frame.TransferPQ, frame.TransferHLG, frame.TransferBT709))
		spec.Turn = randomTurn(random)
		picture := noise(random, in.Shape)
		got, exact := convertChecked(t, spec, picture), newReference(picture, spec)
		eachSample(got, func(component, x, y int) {
			signals, sample := exact.signals(component, x, y), float64(got.Sample(component, x, y))
			want := exact.coded(component, toneReference(spec.In.Color.Transfer, signals))
			squares, samples = squares+(sample-want)*(sample-want), samples+1
			low, high := exact.bounds(component, x, y, 0.1)
			worst = max(worst, low-sample, sample-high)
			if worst > 1 {
				t.Fatalf("%+v: component %d at %d,%d is %v, want %.2f to %.2f", spec, component, x, y, sample, low, high)
			}
		})
		got.Release()
		picture.Release()
	}
	rms := math.Sqrt(squares / samples)
	t.Logf("the worst sample is %.2f levels outside its range, and the RMS error is %.2f", worst, rms)
	if rms > 0.5 {
		t.Error("the RMS error is over half a level")
	}
}

func TestToneMappedGraysStayGrayAndInOrder(t *testing.T) {
	in := frame.Video{Shape: frame.Shape{Format: frame.FormatNamed("Y444_10LE"), Width: 1024, Height: 1}}
	out := frame.Video{Shape: frame.Shape{Format: frame.RGB, Width: 1024, Height: 1}}
	in.Color, out.Color = frame.Color{Matrix: frame.MatrixBT2020}.Resolve(in.Shape), frame.Untagged.Resolve(out.Shape)
	ramp := fixtures.Must(frame.NewPicture(in.Shape))
	defer ramp.Release()
	ramp.Fill(func(component, x, _ int) int { return [3]int{x, 512, 512}[component] })
	// Black, reference white and 1000 cd/m² as 10-bit codes, and what they must become.
	for transfer, anchors := range map[uint8]map[int]int{frame.TransferPQ: {64: 0, 573: 231, 723: 255}, frame.TransferHLG: {64: 0, 721: 231, 940: 255}} {
		got, before := convertChecked(t, toneSpec(in, out, transfer), ramp), 0
		for code := range in.Width {
			red, green, blue := got.Sample(0, code, 0), got.Sample(1, code, 0), got.Sample(2, code, 0)
			if want, anchored := anchors[code]; anchored && distance(green, want) > 1 || green < before || distance(red, green) > 1 || distance(blue, green) > 1 {
				t.Fatalf("transfer %d: code %d gives %d %d %d, after %d", transfer, code, red, green, blue, before)
			}
			before = green
		}
		got.Release()
	}
}

// toneBarsError is how far the worst bar is from its colour at that exposure. It
// compares light, where the rounding of a saturated bar's other channels is small.
func toneBarsError(picture image.Image, exposure float64) (worst float64) {
	size := picture.Bounds().Size()
	for i, want := range fixtures.Bars {
		red, green, blue, _ := picture.At(size.X*(2*i+1)/(2*len(fixtures.Bars)), size.Y/2).RGBA()
		for channel, got := range []uint32{red, green, blue} {
			worst = max(worst, math.Abs(math.Pow(float64(got)/0xffff, 2.4)/exposure-math.Pow(float64(want[channel])/255, 2.4)))
		}
	}
	return worst
}

func TestWideVideoIsMappedOnceHoweverTheElementsAreLinked(t *testing.T) {
	for chain, maps := range map[string]string{
		"nvjpegenc":                                    "wide-pq.mp4",
		"colorconv ! nvjpegenc":                        "wide-pq.mp4",
		"colorconv tonemap=all ! nvjpegenc":            "wide-pq.mp4 wide-sdr.mp4",
		"colorconv tonemap=all ! jpegenc quality=95":   "wide-pq.mp4 wide-sdr.mp4",
		"colorconv tonemap=all format=RGB ! nvjpegenc": "wide-pq.mp4 wide-sdr.mp4",
		"colorconv tonemap=all format=BGR ! colorconv tonemap=all width=288 ! nvjpegenc": "wide-pq.mp4 wide-sdr.mp4",
		"colorconv tonemap=none ! nvjpegenc":                                             "",
		"colorconv tonemap=none format=RGB ! queue ! nvjpegenc":                          "",
		"colorconv tonemap=none format=RGBP ! videoconvert ! nvjpegenc":                  "",
	} {
		for file, exposure := range map[string]float64{"wide-sdr.mp4": 1, "wide-pq.mp4": 80.0 / 203} {
			off := toneBarsError(parse(t, "nvdecsrc backend=auto @"+file+" ! "+chain+toJPEGs).pictures()[0], exposure)
			// A level from the mapping and three from the JPEG, in the dimmer file's white.
			if mapped := strings.Contains(maps, file); mapped && off > math.Pow(177.0/173, 2.4)-1 || !mapped && off < 0.2 {
				t.Errorf("%s ! %s: a bar is off by %.3f of white", file, chain, off)
			}
		}
	}
}

func TestTransferOverridesTheTag(t *testing.T) {
	first := func(file, settings string) string {
		return sum(parse(t, "nvdecsrc backend=auto @"+file+" ! colorconv "+settings+" ! "+keeping).samples()[0].GetBuffer().Bytes())
	}
	if pq, sdr := first("wide-pq.mp4", ""), first("wide-pq-untagged.mp4", ""); pq == sdr ||
		first("wide-pq-untagged.mp4", "transfer=pq") != pq || first("wide-pq.mp4", "transfer=sdr") != sdr {
		t.Error("naming the transfer does not give what the tag gives")
	}
}

func TestTagsSayWhetherTheFramesWereMapped(t *testing.T) {
	const source = "nvdecsrc backend=auto @wide-pq.mp4 ! colorconv format=I420 "
	for settings, want := range map[string]string{"": "bt709", "tonemap=none": "bt2100-pq", "tonemap=none ! colorconv format=I420": "bt709"} {
		if caps := parse(t, source+settings+" ! "+keeping).samples()[0].GetCaps().String(); !strings.Contains(caps, "colorimetry=(string)"+want) {
			t.Errorf("with %q the caps are %s", settings, caps)
		}
	}
	for _, lie := range []string{"! video/x-raw,colorimetry=bt2100-pq", "tonemap=none ! video/x-raw,colorimetry=bt709"} {
		fixtures.ExpectError(t, lie, parse(t, source+lie+" ! fakesink").Play(), "the next element does not take")
	}
}
