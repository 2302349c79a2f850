package conformance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// halves are the finite float16 values from 0 up, by their bits.
var halves = func() (values []float64) {
	for bits := range 0x7c00 {
		if exponent, fraction := bits>>10, float64(bits&0x3ff); exponent == 0 {
			values = append(values, math.Ldexp(fraction, -24))
		} else {
			values = append(values, math.Ldexp(1024+fraction, exponent-25))
		}
	}
	return values
}()

// nearestHalf searches, so it shares no arithmetic with the product.
func nearestHalf(value float64) uint16 {
	size := math.Abs(value)
	bits, exact := slices.BinarySearch(halves, size)
	if !exact {
		if below, above := size-halves[bits-1], halves[bits]-size; below < above || below == above && bits%2 == 1 {
			bits--
		}
	}
	if math.Signbit(value) {
		bits |= 0x8000
	}
	return uint16(bits)
}

// normalized makes floats of the packed samples of an 8-bit picture.
func normalized(samples []byte, format *frame.Format, f convert.Values) (floats []byte) {
	for i, sample := range samples {
		channel := i % len(format.Components)
		if format == frame.RGBP {
			channel = i / (len(samples) / 3)
		}
		if value := (float64(sample)/255 - f.Mean[channel]) / f.Std[channel]; f.DType == frame.Float16 {
			floats = binary.LittleEndian.AppendUint16(floats, nearestHalf(value))
		} else {
			floats = binary.LittleEndian.AppendUint32(floats, math.Float32bits(float32(value)))
		}
	}
	return floats
}

func convertedBytes(t *testing.T, converter *convert.Converter, picture *frame.Picture) []byte {
	t.Helper()
	defer converter.Close()
	got := fixtures.Must(converter.Convert(stages.On(converting), picture))
	defer got.Release()
	if got.OnDevice() != (converting == backend.GPU) {
		t.Fatalf("the result is not in the memory of the %s", converting)
	}
	return fixtures.Must(got.AppendPacked(nil))
}

func TestFloatsAreTheRoundedFormula(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		in := randomVideo(random, pick(random, frame.NV12, frame.I420, frame.RGB, frame.RGBP, frame.Gray8, frame.RGBA), 1+random.IntN(150), 1+random.IntN(40))
		out := randomVideo(random, pick(random, frame.Float32.Formats()...), pick(random, in.Width, in.Width, 1+random.IntN(150)), in.Height)
		floats := convert.Values{DType: pick(random, frame.Float16, frame.Float32)}
		for i := range floats.Mean { // from float16's subnormals to its thousands
			floats.Mean[i], floats.Std[i] = random.Float64(), math.Pow(10, 10*random.Float64()-4)
		}
		spec, picture := convert.Spec{In: in, Out: out}, noise(random, in.Shape)
		want := normalized(convertedBytes(t, convert.New(spec), picture), out.Format, floats)
		if !bytes.Equal(convertedBytes(t, convert.NewTensor(spec, floats), picture), want) {
			t.Fatalf("%s to %s with %+v is not the formula's", in.Shape, out.Shape, floats)
		}
		picture.Release()
	}
}

func TestFloat16RoundsOnceToNearestEven(t *testing.T) {
	shape := frame.Shape{Format: frame.Gray8, Width: 1, Height: 1}
	video, black := frame.Video{Shape: shape, Color: frame.Untagged.Resolve(shape)}, fixtures.Must(frame.NewPicture(shape))
	defer black.Release()
	black.Fill(func(int, int, int) int { return 0 })
	for value, want := range map[float64]uint16{
		0: 0, 1: 0x3c00, -2: 0xc000, 65504: 0x7bff, 0x1p-24: 1, 0x1p-25: 0, 0x3p-25: 2, 0x1p-14 - 0x1p-25: 0x400, 2 - 0x1p-11: 0x4000,
		1 + 0x1p-11: 0x3c00, 1 + 0x3p-11: 0x3c02, 1 + 0x1p-11 + 0x1p-40: 0x3c01,
	} {
		floats := convert.Values{DType: frame.Float16, Mean: [3]float64{-value}, Std: [3]float64{1}}
		if got := binary.LittleEndian.Uint16(convertedBytes(t, convert.NewTensor(convert.Spec{In: video, Out: video}, floats), black)); got != want {
			t.Errorf("%x became %#x, want %#x", value, got, want)
		}
	}
}

func TestFloatFramesThroughAPipeline(t *testing.T) {
	const source, imageNet = "nvdecsrc @h264-530.mp4 ! colorconv width=33 height=21 ", ` mean="0.485, 0.456, 0.406" std=0.229,0.224,0.225`
	plain := convert.Values{Std: [3]float64{1, 1, 1}}
	each := convert.Values{Mean: [3]float64{0.485, 0.456, 0.406}, Std: [3]float64{0.229, 0.224, 0.225}}
	all := convert.Values{Mean: [3]float64{0.5, 0.5, 0.5}, Std: [3]float64{0.25, 0.25, 0.25}}
	for _, c := range []struct {
		settings string
		format   *frame.Format
		floats   convert.Values
	}{
		{"", frame.RGB, plain},
		{"format=BGR" + imageNet, frame.BGR, each},
		{imageNet + " ! application/x-framepipe-tensor,format={GRAY8,RGBP}", frame.RGBP, each},
		{"format=GRAY8 mean=0.5 std=0.25", frame.Gray8, all},
		{"mean=0.5 std=0.25", frame.RGB, all},
	} {
		pictures := parse(t, source+"format="+c.format.Name+" ! framesink location=OUT/{frame}.raw")
		files := pictures.files()
		for _, c.floats.DType = range []frame.DType{frame.Float16, frame.Float32} {
			line := fmt.Sprintf("%s dtype=%s %s ! %s", source, c.floats.DType, c.settings, keeping)
			samples := parse(t, line).samples()
			if len(samples) != 5 || len(files) != 5 {
				t.Fatalf("%s: %d frames and %d files", line, len(samples), len(files))
			}
			want := fmt.Sprintf("application/x-framepipe-tensor, format=(string)%s, dtype=(string)%s, width=(int)33, height=(int)21, framerate=(fraction)30/1",
				c.format, c.floats.DType)
			if got := samples[0].GetCaps().String(); got != want {
				t.Errorf("%s: the caps are %s", line, got)
			}
			for i, got := range contents(samples) {
				if !bytes.Equal(got, normalized(pictures.read(files[i]), c.format, c.floats)) {
					t.Errorf("%s: frame %d is not the 8-bit one, normalized", line, i)
				}
			}
		}
	}
}

func TestFloatFramesKeepTheirIdentityAndTakeTheSizeAskedFor(t *testing.T) {
	p := parse(t, "nvdecsrc frames=7,30 @h264.mp4 ! colorconv dtype=float32 ! application/x-framepipe-tensor,width=20 ! framesink location=OUT/{name}-{frame:02}-{time}.raw")
	files := p.files()
	if !slices.Equal(files, []string{"h264-07-0.233.raw", "h264-30-1.000.raw"}) || len(p.read(files[1])) != 20*15*3*4 {
		t.Errorf("wrote %v, the last of %d bytes", files, len(p.read(files[len(files)-1])))
	}
}
