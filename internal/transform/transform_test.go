package transform

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

var (
	onCPU = backend.Request{Choice: backend.CPU}
	hlg   = frame.Color{Matrix: frame.MatrixBT2020, Primaries: frame.PrimariesBT2020, Transfer: frame.TransferHLG}
	wide  = frame.Color{Matrix: frame.MatrixBT2020, Primaries: frame.PrimariesBT2020, Transfer: frame.TransferBT709}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func video(format *frame.Format, width, height int) frame.Video {
	return frame.Video{Shape: frame.Shape{Format: format, Width: width, Height: height}, Color: frame.Untagged, PixelAspect: frame.Square}
}

func tagged(color frame.Color) frame.Video {
	v := video(frame.I420, 64, 36)
	v.Color = color
	return v
}

func filled(t *testing.T, v frame.Video, sample func(component, x, y int) int) *frame.Picture {
	picture := must(frame.NewPicture(v.Shape))
	picture.Fill(sample)
	t.Cleanup(picture.Release)
	return picture
}

func choosing(choice Choice) func(frame.Video, []*frame.Format) (Choice, error) {
	return func(_ frame.Video, formats []*frame.Format) (Choice, error) {
		if !slices.Contains(formats, choice.Format) {
			return Choice{}, errors.New("no such format")
		}
		return choice, nil
	}
}

func TestSizeAndFormat(t *testing.T) {
	plain := video(frame.I420, 64, 36)
	turned, anamorphic := plain, plain
	turned.Orientation, anamorphic.PixelAspect = frame.Rotate90, frame.Ratio{Num: 2, Den: 1}
	for _, c := range []struct {
		Settings
		in   frame.Video
		want string
	}{
		{Settings{}, plain, "64x36 RGB"},
		{Settings{}, turned, "36x64 RGB"},
		{Settings{}, anamorphic, "64x36 RGB 2:1"},
		{Settings{NoAutorotate: true}, turned, "64x36 RGB"},
		{Settings{Width: 32}, plain, "32x18 RGB"},
		{Settings{Width: 32}, anamorphic, "32x9 RGB"},
		{Settings{ShortSide: 18}, turned, "18x32 RGB"},
		{Settings{Width: 20, Height: 20, Format: frame.NV12}, plain, "20x20 NV12"},
		{Settings{Crop: image.Rect(0, 40, 30, 60), Height: 10}, turned, "15x10 RGB"},
		{Settings{DType: frame.Uint16}, plain, "64x36 RGB"},
		{Settings{DType: frame.Uint16}, video(frame.Gray8, 4, 4), "4x4 GRAY16_LE"},
		{Settings{DType: frame.Uint16, Format: frame.Gray8}, plain, "64x36 GRAY16_LE"},
		{Settings{DType: frame.Float16, Format: frame.Gray16}, plain, "64x36 GRAY8"},
	} {
		out := must((&Planner{Settings: c.Settings}).Plan(c.in)).Out
		what := fmt.Sprintf("%+v", c.Settings)
		expect(t, what, strings.TrimSpace(out.String()+" "+out.PixelAspect.UnlessSquare()), c.want)
		expect(t, what+" passes the orientation on", out.Orientation != frame.Upright, c.NoAutorotate)
	}
}

func TestRefusals(t *testing.T) {
	three := []float64{1, 2, 3}
	for want, s := range map[string]Settings{
		"short-side cannot":          {ShortSide: 8, Width: 8},
		"cannot be negative":         {Crop: image.Rect(-1, 0, 4, 4)},
		"outside the 64x36":          {Crop: image.Rect(0, 0, 65, 4)},
		"outside the limit":          {Height: frame.MaxSide},
		"P010_10LE can be read":      {Format: frame.P010},
		"one for each of three":      {DType: frame.Float32, Mean: three[:2]},
		"are for floats":             {Mean: []float64{0}},
		"is YUV":                     {DType: frame.Uint16, Format: frame.I420},
		"GRAY16 has one channel":     {DType: frame.Float32, Format: frame.Gray16, Std: three},
		"which float16 cannot hold":  {DType: frame.Float16, Std: []float64{1e-6}},
		"std 0 give":                 {DType: frame.Float32, Std: []float64{0}},
		"mean NaN and std 1 give":    {DType: frame.Float32, Mean: []float64{math.NaN()}},
		"matrix 14 of H.273 is not ": {Matrix: 14},
	} {
		if _, err := (&Planner{Settings: s}).Plan(video(frame.I420, 64, 36)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", s, err, want)
		}
	}
}

func TestToneMapping(t *testing.T) {
	for _, c := range []struct {
		Settings
		in               frame.Color
		mapped, unmapped bool
	}{
		{Settings{}, hlg, true, false},
		{Settings{}, wide, false, false},
		{Settings{ToneMap: MapAll}, wide, true, false},
		{Settings{ToneMap: MapNone}, hlg, false, true},
		{Settings{Transfer: frame.TransferPQ}, wide, true, false},
		{Settings{Transfer: frame.TransferBT709}, hlg, false, false},
	} {
		plan, what := must((&Planner{Settings: c.Settings}).Plan(tagged(c.in))), fmt.Sprintf("%+v", c)
		expect(t, what, [3]bool{plan.spec.ToneMap, !plan.Out.Color.NeedsMapping(), plan.Out.Unmapped}, [3]bool{c.mapped, c.mapped, c.unmapped})
	}
}

func TestOutputYUV(t *testing.T) {
	type yuv struct {
		frame.Matrix
		frame.Range
	}
	asked := frame.Untagged
	asked.Matrix = frame.MatrixBT709
	for name, c := range map[string]struct {
		Settings
		Choice
		in   frame.Color
		want yuv
	}{
		"kept":       {Settings{}, Choice{Color: frame.Untagged}, wide, yuv{frame.MatrixBT2020, frame.RangeLimited}},
		"overridden": {Settings{Matrix: frame.MatrixBT709, Range: frame.RangeFull}, Choice{Color: frame.Untagged}, wide, yuv{frame.MatrixBT709, frame.RangeFull}},
		"for JPEG":   {Settings{}, Choice{Color: frame.Untagged, JPEG: true}, wide, yuv{frame.MatrixBT601, frame.RangeFull}},
		"asked for":  {Settings{}, Choice{Color: asked}, wide, yuv{frame.MatrixBT709, frame.RangeLimited}},
		"YCgCo":      {Settings{}, Choice{Color: frame.Untagged}, frame.Color{Matrix: frame.MatrixYCgCo}, yuv{frame.MatrixBT601, frame.RangeLimited}},
	} {
		c.Choice.Format = frame.NV12
		got := must((&Planner{Settings: c.Settings, Consumer: choosing(c.Choice)}).Plan(tagged(c.in))).Out.Color
		expect(t, name, yuv{got.Matrix, got.Range}, c.want)
	}
}

func TestTheConsumerChoosesWhatTheSettingsLeaveOpen(t *testing.T) {
	in, consumer := video(frame.I420, 64, 36), choosing(Choice{Format: frame.Gray16BE, Width: 16, Color: frame.Untagged})
	expect(t, "open", must((&Planner{Consumer: consumer}).Plan(in)).Out.String(), "16x9 GRAY16_BE")
	expect(t, "with a size", must((&Planner{Settings: Settings{Height: 18}, Consumer: consumer}).Plan(in)).Out.String(), "32x18 GRAY16_BE")
	if _, err := (&Planner{Settings: Settings{Format: frame.RGB}, Consumer: consumer}).Plan(in); err == nil {
		t.Error("RGB was planned for a consumer that does not take it")
	}
}

func TestLaterSizesReferToTheFirstFrame(t *testing.T) {
	cropping := Planner{Settings: Settings{Crop: image.Rect(32, 0, 64, 18)}}
	must(cropping.Plan(video(frame.I420, 64, 36)))
	expect(t, "the region at half the size", must(cropping.Plan(video(frame.I420, 32, 18))).spec.Region, convert.Region{X: 16, Width: 16, Height: 9})

	keeping := Planner{Settings: Settings{OneShape: true}}
	for i, width := range []int{64, 20, 90} {
		plan := must(keeping.Plan(video(frame.I420, width, 36)))
		expect(t, "the shape", plan.Out.String(), "64x36 RGB")
		expect(t, "padded", plan.spec.Fit == convert.Pad, i > 0)
		expect(t, "warned", strings.Contains(plan.Warning, "from 64x36 RGB to"), i == 1)
	}
}

func TestAStreamFollowsChangesOfSizeAndOrientation(t *testing.T) {
	stream := NewStream(Settings{ShortSide: 8, Filter: convert.Nearest}, onCPU)
	defer stream.Close()
	upright, turned := video(frame.Gray8, 32, 16), video(frame.Gray8, 48, 16)
	turned.Orientation = frame.Rotate90
	for _, c := range []struct {
		in       frame.Video
		shape    string
		topRight int
	}{{upright, "16x8 RGB", 0}, {turned, "8x24 RGB", 200}, {upright, "16x8 RGB", 0}} {
		brightLeftEdge := filled(t, c.in, func(_, x, _ int) int { return 200 * (1 - min(1, x/8)) })
		picture, out, err := stream.Convert(brightLeftEdge, c.in)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "the shapes", [2]string{picture.String(), out.String()}, [2]string{c.shape, c.shape})
		expect(t, "the top right pixel", picture.Sample(0, picture.Width-1, 0), c.topRight)
		picture.Release()
	}
	if _, _, err := stream.Convert(filled(t, turned, func(_, _, _ int) int { return 0 }), upright); err == nil {
		t.Error("a picture was read by another's description")
	}
}

func TestBackgroundMeanAndStd(t *testing.T) {
	in := video(frame.RGBA, 1, 1)
	transparent := filled(t, in, func(_, _, _ int) int { return 0 })
	for background, want := range map[color.RGBA][3]float32{{}: {0.5, 1, 2}, {G: 255, A: 255}: {-0.5, 1, -2}} {
		plan := must((&Planner{Settings: Settings{Background: background, DType: frame.Float32, Mean: []float64{0.5}, Std: []float64{1, 0.5, 0.25}}}).Plan(in))
		picture := must(plan.Run(nil, transparent))
		var got [3]float32
		must(binary.Decode(picture.Packed(), binary.LittleEndian, &got))
		picture.Release()
		expect(t, fmt.Sprint(background), got, want)
	}
}

func TestForJPEG(t *testing.T) {
	phone := tagged(hlg)
	phone.Orientation = frame.Rotate270
	plan := must(ForJPEG(phone, frame.Y444))
	expect(t, "the shape", plan.Out.String(), "36x64 Y444")
	expect(t, "mapped", plan.spec.ToneMap, true)
	phone.Unmapped = true
	expect(t, "mapped against the user's choice", must(ForJPEG(phone, frame.Y444)).spec.ToneMap, false)
	expect(t, "gray", must(ForJPEG(video(frame.Gray16, 4, 4), frame.I420)).Out.Format, frame.Gray8)

	ready := tagged(frame.Untagged.ForJPEG())
	picture := filled(t, ready, func(_, x, _ int) int { return x })
	same := must(must(ForJPEG(ready, frame.I420)).Run(backend.NewStage(backend.Request{Choice: backend.GPU}, nil), picture))
	defer same.Release()
	expect(t, "passed on untouched", same == picture, true)
}

func TestPadInto(t *testing.T) {
	in := video(frame.Gray8, 4, 4)
	plan := must(PadInto(in, video(frame.RGB, 24, 8)))
	picture := must(plan.Run(nil, filled(t, in, func(_, _, _ int) int { return 99 })))
	defer picture.Release()
	expect(t, "the border and the middle", [2]int{picture.Sample(1, 7, 0), picture.Sample(1, 8, 0)}, [2]int{0, 99})
	expect(t, "warned", strings.Contains(plan.Warning, "from 24x8 RGB to 4x4 GRAY8"), true)
}
