package transform

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

func TestSizesCombine(t *testing.T) {
	hd, small, thin := video(frame.I420, 1920, 1080), video(frame.I420, 320, 240), video(frame.I420, 4000, 10)
	phone, anamorphic := hd, video(frame.I420, 720, 480)
	phone.Orientation, anamorphic.PixelAspect = frame.Rotate90, frame.Ratio{Num: 32, Den: 27}
	for _, c := range []struct {
		Settings
		in frame.Video
		// want is the size, and where the whole picture lies.
		want string
	}{
		{Settings{LongSide: 1024}, hd, "1024x576 (0,0)-(1024,576)"},
		{Settings{LongSide: 1024}, phone, "576x1024 (0,0)-(576,1024)"},
		{Settings{LongSide: 1024}, small, "1024x768 (0,0)-(1024,768)"},
		{Settings{LongSide: 1024, NoUpscale: true}, small, "320x240 (0,0)-(320,240)"},
		{Settings{LongSide: 1024, NoUpscale: true}, anamorphic, "853x480 (0,0)-(853,480)"},
		{Settings{NoUpscale: true}, anamorphic, "720x480 (0,0)-(720,480)"},
		{Settings{Width: 640, NoUpscale: true}, small, "320x240 (0,0)-(320,240)"},
		{Settings{ShortSide: 800, LongSide: 1333}, hd, "1333x750 (0,0)-(1333,750)"},
		{Settings{ShortSide: 800, LongSide: 1333}, small, "1067x800 (0,0)-(1067,800)"},
		{Settings{MaxPixels: 100_000}, hd, "421x237 (0,0)-(421,237)"},
		{Settings{MaxPixels: 100_000}, small, "320x240 (0,0)-(320,240)"},
		{Settings{MaxPixels: 100}, thin, "100x1 (0,0)-(100,1)"},
		{Settings{MaxPixels: 602_112, MultipleOf: 28, Fit: convert.Stretch}, hd, "1008x560 (0,0)-(1008,560)"},
		{Settings{MaxPixels: 2_100_000, MultipleOf: 28, Fit: convert.Stretch}, hd, "1932x1064 (0,0)-(1932,1064)"},
		{Settings{MultipleOf: 28, Fit: convert.Stretch}, small, "308x252 (0,0)-(308,252)"},
		{Settings{MultipleOf: 28, Fit: convert.Stretch, NoUpscale: true}, small, "308x224 (0,0)-(308,224)"},
		{Settings{Height: 720, MultipleOf: 16}, anamorphic, "1280x720 (0,0)-(1280,720)"},
		{Settings{LongSide: 1280, MultipleOf: 32, Fit: convert.Stretch}, hd, "1280x704 (0,0)-(1280,704)"},
		{Settings{LongSide: 640, MultipleOf: 32, Fit: convert.Pad}, hd, "640x384 (0,12)-(640,372)"},
		{Settings{LongSide: 100, MultipleOf: 32, Fit: convert.Pad}, hd, "128x64 (14,4)-(114,60)"},
		{Settings{MultipleOf: 100, Fit: convert.Pad}, small, "400x300 (40,30)-(360,270)"},
		{Settings{LongSide: 640, MultipleOf: 32}, hd, "640x352 (0,-4)-(640,356)"},
		{Settings{MultipleOf: 100, Fit: convert.Pad, NoUpscale: true}, small, "400x300 (40,30)-(360,270)"},
		{Settings{Width: 640, Height: 640, Fit: convert.Pad, NoUpscale: true}, small, "640x640 (160,200)-(480,440)"},
		{Settings{Width: 640, Height: 640, Fit: convert.Pad, NoUpscale: true}, hd, "640x640 (0,140)-(640,500)"},
		{Settings{Width: 300, Height: 300, NoUpscale: true}, small, "300x300 (-10,30)-(310,270)"},
		{Settings{Width: 300, Height: 300, Fit: convert.Stretch, NoUpscale: true}, small, "300x300 (0,30)-(300,270)"},
		{Settings{Crop: image.Rect(20, 40, 120, 90), LongSide: 200}, small, "200x100 (-40,-80)-(600,400)"},
	} {
		plan := must((&Planner{Settings: c.Settings}).Plan(c.in))
		m := frame.MappingOf(c.in).Then(plan.Affine())
		a := m.ToFrame
		got := fmt.Sprintf("%dx%d (%.4g,%.4g)-(%.4g,%.4g)", plan.Out.Width, plan.Out.Height,
			a.X, a.Y, a.X+a.XX*float64(m.SourceWidth), a.Y+a.YY*float64(m.SourceHeight))
		expect(t, fmt.Sprintf("%s with %+v", c.in.Shape, c.size()), got, c.want)
		plan.Close()
	}
}

func TestSizesThatAreRefused(t *testing.T) {
	for want, settings := range map[string]Settings{
		"long-side cannot be set together":  {LongSide: 9, Height: 9},
		"less than short-side's 10":         {LongSide: 9, ShortSide: 10},
		"max-pixels cannot be set together": {MaxPixels: 99, Width: 9, Height: 9},
		"must be multiples of that":         {MultipleOf: 2, Width: 9},
		"multiple-of allows is 28x28":       {MultipleOf: 28, MaxPixels: 783},
	} {
		if err := settings.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTurningUprightUndoesTheStoredOrientation(t *testing.T) {
	in := video(frame.I420, 64, 36)
	for in.Orientation = range 8 {
		plan := must((&Planner{}).Plan(in))
		want := frame.Geometry{SourceSize: [2]int{plan.Out.Width, plan.Out.Height}}
		expect(t, fmt.Sprint("orientation ", in.Orientation), frame.MappingOf(in).Then(plan.Affine()).Geometry(), want)
		plan.Close()
	}
}
