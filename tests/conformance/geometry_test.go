package conformance

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func rgbVideo(size image.Point) frame.Video {
	shape := frame.Shape{Format: frame.RGB, Width: size.X, Height: size.Y}
	return frame.Video{Shape: shape, Color: frame.Untagged.Resolve(shape), PixelAspect: frame.Square}
}

// cutByHand turns and crops RGB, pixel by pixel.
func cutByHand(stored *frame.Picture, turn frame.Orientation, crop image.Rectangle) *frame.Picture {
	upright := frame.Video{Shape: stored.Shape}.Turned(turn)
	cut := fixtures.Must(frame.NewPicture(rgbVideo(crop.Size()).Shape))
	cut.Fill(func(component, x, y int) int {
		x += crop.Min.X
		if turn&frame.MirrorX != 0 {
			x = upright.Width - 1 - x
		}
		y += crop.Min.Y
		if turn&frame.MirrorY != 0 {
			y = upright.Height - 1 - y
		}
		if turn&frame.Transpose != 0 {
			x, y = y, x
		}
		return stored.Sample(component, x, y)
	})
	return cut
}

// Odd sizes and offsets move subsampled chroma off its grid, and mirroring moves it
// to the other side of its pixels.
func TestTurningAndCroppingEqualDoingItToTheRGB(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	for round := range 400 {
		in := randomVideo(random, frame.Formats[round%len(frame.Formats)], 1+random.IntN(90), 1+random.IntN(90))
		turn, filter := randomTurn(random), pick(random, convert.Bilinear, convert.Bicubic, convert.Nearest)
		upright := in.Turned(turn).Shape
		crop := image.Rect(0, 0, upright.Width, upright.Height)
		if round%4 > 0 {
			crop.Min = image.Pt(random.IntN(upright.Width), random.IntN(upright.Height))
			crop.Max = crop.Max.Sub(image.Pt(random.IntN(crop.Dx()), random.IntN(crop.Dy())))
		}
		// Clipping and a weighted sum do not commute, so only full-range RGB is filtered.
		size, allowed := crop.Size(), 0
		if plain := in.Format.Model == frame.ModelRGB && in.Format.Depth == 8 && in.Color.Range == frame.RangeFull; plain {
			size, allowed = image.Pt(1+random.IntN(60), 1+random.IntN(60)), 1
		} else if filter == convert.Nearest {
			size = image.Pt(1+random.IntN(60), 1+random.IntN(60))
		}

		picture := noise(random, in.Shape)
		whole := convertChecked(t, convert.Spec{In: in, Out: rgbVideo(image.Pt(in.Width, in.Height))}, picture)
		cut := cutByHand(whole, turn, crop)
		want := convertChecked(t, convert.Spec{In: rgbVideo(crop.Size()), Out: rgbVideo(size), Filter: filter, Fit: convert.Stretch}, cut)
		spec := convert.Spec{In: in, Out: rgbVideo(size), Filter: filter, Fit: convert.Stretch, Turn: turn, Region: convert.RegionOf(crop, upright, upright)}
		got := convertChecked(t, spec, picture)
		if difference := fixtures.Must(frame.MaxDifference(got, want)); difference > allowed {
			t.Fatalf("%+v: %d levels off", spec, difference)
		}
		for _, p := range []*frame.Picture{picture, whole, cut, want, got} {
			p.Release()
		}
	}
}

func TestEveryOptionTogetherFollowsFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 18))
	for range 150 {
		in := randomVideo(random, pick(random, frame.NV12, frame.P010, frame.RGBA), 8+random.IntN(150), 8+random.IntN(150))
		spec := toneSpec(in, randomVideo(random, pick(random, convert.OutputFormats...), 1+random.IntN(99), 1+random.IntN(99)), frame.TransferHLG)
		spec.ToneMap, spec.Turn, spec.Background = random.IntN(2) == 0, randomTurn(random), randomBackground(random)
		spec.Fit, spec.Filter = convert.Fit(random.IntN(3)), convert.Filter(random.IntN(3))
		spec.Region = convert.RegionOf(image.Rect(1, 2, 6, 7), frame.Shape{Width: 7, Height: 7}, in.Turned(spec.Turn).Shape)
		picture := noise(random, in.Shape)
		got := convertChecked(t, spec, picture)
		// The reference has no nearest filter. Laying a picture on the background rounds to whole levels.
		if spec.Filter != convert.Nearest {
			checkSomeSamples(t, spec, picture, got, map[bool]float64{false: 0.1, true: 0.6}[in.Format.Alpha])
		}
		got.Release()
		picture.Release()
	}
}

// firstRGB returns the first frame that a launch line gives, as RGB.
func firstRGB(t *testing.T, line string) *image.RGBA {
	t.Helper()
	p := parse(t, line+" ! video/x-raw,format=RGB ! "+keeping)
	p.set(gst.StatePaused)
	defer p.set(gst.StateNull)
	return rgbOfSample(app.SinkFromElement(p.Element("out")).PullPreroll())
}

func sizeOfCaps(caps *gst.Caps) image.Point {
	fields := caps.GetStructureAt(0)
	return image.Pt(fixtures.Must(fields.GetValue("width")).(int), fixtures.Must(fields.GetValue("height")).(int))
}

func rgbOfSample(sample *gst.Sample) *image.RGBA {
	return rgbOfRows(sample.GetBuffer().Bytes(), sizeOfCaps(sample.GetCaps()))
}

func rgbOfRows(data []byte, size image.Point) *image.RGBA {
	picture := image.NewRGBA(image.Rectangle{Max: size})
	for i := range size.X * size.Y {
		copy(picture.Pix[4*i:], data[i/size.X*frame.RoundUp(3*size.X, 4)+3*(i%size.X):][:3])
		picture.Pix[4*i+3] = 255
	}
	return picture
}

// decibelsApart is the PSNR of two pictures, which is 0 if their sizes differ.
func decibelsApart(a, b image.Image) float64 {
	if a.Bounds() != b.Bounds() {
		return 0
	}
	size, squares := a.Bounds().Size(), 0
	for i := range size.X * size.Y {
		r1, g1, b1, _ := a.At(i%size.X, i/size.X).RGBA()
		r2, g2, b2, _ := b.At(i%size.X, i/size.X).RGBA()
		for _, pair := range [3][2]uint32{{r1, r2}, {g1, g2}, {b1, b2}} {
			off := int(pair[0]>>8) - int(pair[1]>>8)
			squares += off * off
		}
	}
	return 10 * math.Log10(255*255*float64(3*size.X*size.Y)/float64(squares))
}

func TestResizingIsAtLeast42DecibelsFromPillow(t *testing.T) {
	for _, file := range []string{"grainy.png", "grainy.webm"} {
		for filter, limit := range map[string]float64{"bilinear": 42, "bicubic": 42, "nearest": math.Inf(1)} {
			results, worst := fixtures.Must(filepath.Glob(fixtures.Path("pillow-"+file+"-"+filter+"-*.png"))), math.Inf(1)
			for _, result := range results {
				want := fixtures.Picture(t, result)
				line := fmt.Sprintf("nvdecsrc backend=auto @%s ! colorconv fit=stretch filter=%s width=%d height=%d", file, filter, want.Bounds().Dx(), want.Bounds().Dy())
				worst = min(worst, decibelsApart(firstRGB(t, line), want))
			}
			t.Logf("%s, %s: at least %.1f dB at %d sizes", file, filter, worst, len(results))
			if worst < limit || len(results) < 4 {
				t.Fail()
			}
		}
	}
}

// shrunkLike resizes a picture, less a last odd row or column, to another's size.
func shrunkLike(picture *image.RGBA, other image.Image) *image.RGBA {
	in := rgbVideo(image.Pt(picture.Rect.Dx()&^1, picture.Rect.Dy()&^1))
	in.Format = frame.RGBA
	converter := convert.New(convert.Spec{In: in, Out: rgbVideo(other.Bounds().Size()), Fit: convert.Stretch})
	// Never released, so it needs no storage.
	shrunk := fixtures.Must(converter.OnCPU(&frame.Picture{Shape: in.Shape, Planes: frame.Planes{{Data: picture.Pix, Stride: picture.Stride}}}))
	defer shrunk.Release()
	return rgbOfRows(shrunk.Planes[0].Data, other.Bounds().Size())
}

// Both shrink full-size RGB. FFmpeg has another tone curve.
func TestFirstFramesLookAsFFmpegShowsThem(t *testing.T) {
	for suffix, limit := range map[string]float64{".sdr-look.png": 42, ".hdr-look.png": 28} {
		looks := fixtures.Must(filepath.Glob(fixtures.Path("*" + suffix)))
		if looks == nil {
			t.Errorf("there is no *%s", suffix)
		}
		for _, look := range looks {
			file, want := strings.TrimSuffix(filepath.Base(look), suffix), fixtures.Picture(t, look)
			apart := decibelsApart(shrunkLike(firstRGB(t, "nvdecsrc backend=auto @"+file+" ! colorconv"), want), want)
			t.Logf("%s: %.1f dB", file, apart)
			if apart < limit {
				t.Errorf("%s is under %v dB", file, limit)
			}
		}
	}
}

func TestCropIsOfTheUprightPictureAndScalesWithIt(t *testing.T) {
	// Turned clockwise, the red bar lies in rows 320 to 383.
	red := firstRGB(t, "nvdecsrc @bars-bt709-limited-8.mp4 ! taginject tags=image-orientation=rotate-90 ! colorconv crop=11,325,101,51 height=17")
	if size := red.Bounds().Size(); size != image.Pt(34, 17) || max(colorError(red, 0, 0, fixtures.Bars[5]), colorError(red, 33, 16, fixtures.Bars[5])) > 3 {
		t.Errorf("the crop is %v, and %v in its corner", size, red.At(0, 0))
	}

	// The second part is at half the size.
	frames := parse(t, "nvdecsrc @h264-size-change.h264 ! colorconv format=RGB crop=200,100,120,80 ! "+keeping).samples()
	want := firstRGB(t, "nvdecsrc @second.h264 ! colorconv crop=100,50,60,40")
	if apart := decibelsApart(rgbOfSample(frames[60]), want); !math.IsInf(apart, 1) {
		t.Errorf("after the change the crop is %.1f dB from the same part of the picture", apart)
	}
}

func TestBadCropsAndBackgroundsAreNamed(t *testing.T) {
	for settings, want := range map[string]string{
		"crop=300,0,21,10":  "the crop of 21x10 at 300,0 reaches outside the 320x240 picture",
		"crop=0,1,10,240":   "outside the 320x240 picture",
		"crop=1,2,3":        "not the four numbers x,y,w,h",
		"crop=1,2,0,4":      "0x4 is empty",
		"crop=-1,2,3,4":     `not "-1"`,
		"background=wihte":  `"wihte" is not #rrggbb`,
		"background=#12345": `"#12345" is not #rrggbb`,
	} {
		fixtures.ExpectError(t, settings, parse(t, "nvdecsrc @h264.mp4 ! colorconv "+settings+" ! fakesink").Play(), want)
	}
}

func TestInterlacedFramesComeOutWoven(t *testing.T) {
	const source = "videotestsrc num-buffers=2 pattern=zone-plate ky2=99 ! video/x-raw,format=I420,width=64,height=48,interlace-mode="
	woven := parse(t, source+"interleaved ! colorconv ! "+keeping).samples()
	plain := parse(t, source+"progressive ! colorconv ! "+keeping).samples()
	if caps := woven[0].GetCaps().String(); len(woven) != 2 || !strings.Contains(caps, "progressive") ||
		!bytes.Equal(woven[0].GetBuffer().Bytes(), plain[0].GetBuffer().Bytes()) {
		t.Errorf("%d frames of %s", len(woven), caps)
	}
}
