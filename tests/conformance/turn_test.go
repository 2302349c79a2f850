package conformance

import (
	"image"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestOrientationIsAppliedOnceAsVideoflipDoes(t *testing.T) {
	const flip = " ! videoflip video-direction=auto"
	for _, tag := range strings.Fields("rotate-0 rotate-90 rotate-180 rotate-270 flip-rotate-0 flip-rotate-90 flip-rotate-180 flip-rotate-270") {
		source := "nvdecsrc @vp9-odd.webm ! taginject tags=image-orientation=" + tag
		want := firstRGB(t, source+" ! colorconv autorotate=false format=RGB"+flip)
		if turned := strings.HasSuffix(tag, "90") || strings.HasSuffix(tag, "270"); turned != (want.Bounds().Dx() == 241) {
			t.Errorf("%s did not pass through: videoflip made %v", tag, want.Bounds())
		}
		for _, chain := range []string{"colorconv", "colorconv format=RGB ! colorconv", "colorconv format=RGB" + flip} {
			if apart := decibelsApart(firstRGB(t, source+" ! "+chain), want); !math.IsInf(apart, 1) {
				t.Errorf("%s ! %s is %.1f dB from videoflip", tag, chain, apart)
			}
		}
	}
}

func TestTurningSwapsTheSizeAndThePixelAspect(t *testing.T) {
	for conversion, want := range map[string]string{
		"":                          "width=(int)240, height=(int)320, pixel-aspect-ratio=(fraction)3/4",
		"width=240":                 "width=(int)240, height=(int)427, pixel-aspect-ratio=(fraction)1/1",
		"! video/x-raw,width=120":   "width=(int)120, height=(int)213, pixel-aspect-ratio=(fraction)1/1",
		"crop=0,220,90,100 width=9": "width=(int)9, height=(int)13,",
	} {
		line := "nvdecsrc @h264-wide-pixels.mp4 ! taginject tags=image-orientation=rotate-270 ! colorconv " + conversion
		if caps := parse(t, line+" ! "+keeping).samples()[0].GetCaps().String(); !strings.Contains(caps, want) {
			t.Errorf("with %q the caps are %s", conversion, caps)
		}
	}
}

// turnScript sends colorconv the steps, and returns the size of each caps that it
// sent on and the frames that it made. Its input is 8x4, and light at the top left.
func turnScript(t *testing.T, steps string) (sizes []image.Point, frames []*gst.Sample) {
	p := parse(t, "colorconv name=turner format=RGB fit=stretch ! "+keeping+" sync=false async=false")
	p.Element("out").GetStaticPad("sink").AddProbe(gst.PadProbeTypeEventDownstream, func(_ *gst.Pad, info *gst.PadProbeInfo) gst.PadProbeReturn {
		if event := info.GetEvent(); event.Type() == gst.EventTypeCaps {
			sizes = append(sizes, sizeOfCaps(event.ParseCaps()))
		}
		return gst.PadProbeOK
	})
	p.set(gst.StatePlaying)
	pad := p.Element("turner").GetStaticPad("sink")
	for step := range strings.FieldsSeq(steps + " end") {
		switch scope, degrees, _ := strings.Cut(step, ":"); step {
		case "start":
			pad.SendEvent(gst.NewStreamStartEvent("stream"))
		case "caps":
			pad.SendEvent(gst.NewCapsEvent(gst.NewCapsFromString("video/x-raw,format=GRAY8,width=8,height=4,framerate=1/1")))
		case "segment":
			pad.SendEvent(gst.NewSegmentEvent(gst.NewFormattedSegment(gst.FormatTime)))
		case "flush":
			pad.SendEvent(gst.NewFlushStartEvent())
			pad.SendEvent(gst.NewFlushStopEvent(true))
		case "title":
			pad.SendEvent(gst.NewTagEvent(gst.NewTagListFromString("taglist,title=other")))
		case "frame":
			pad.Chain(gst.NewBufferFromBytes(append([]byte{255, 255}, make([]byte, 30)...)))
		case "end":
			pad.SendEvent(gst.NewEOSEvent())
		default:
			tags := gst.NewTagListFromString("taglist,image-orientation=rotate-" + degrees)
			tags.SetScope(map[string]gst.TagScope{"stream": gst.TagScopeStream, "global": gst.TagScopeGlobal}[scope])
			pad.SendEvent(gst.NewTagEvent(tags))
		}
	}
	frames = p.samples()
	return sizes, frames
}

func TestOrientationTagsInAnyOrderAndScope(t *testing.T) {
	wide, tall := image.Pt(8, 4), image.Pt(4, 8)
	for _, c := range []struct {
		steps string
		sizes []image.Point
		// light is where the last frame's light corner is.
		light image.Point
	}{
		{"start caps segment frame", []image.Point{wide}, image.Pt(0, 0)},
		{"start caps segment stream:90 frame", []image.Point{tall}, image.Pt(3, 0)},
		{"start global:90 caps segment frame", []image.Point{tall}, image.Pt(3, 0)},
		{"start caps segment stream:270 global:90 title frame title frame", []image.Point{tall}, image.Pt(0, 7)},
		{"start caps segment stream:90 flush segment frame", []image.Point{tall}, image.Pt(3, 0)},
		{"start caps segment frame stream:90 frame", []image.Point{wide, tall}, image.Pt(3, 0)},
		{"start caps segment stream:90 frame start caps segment frame", []image.Point{tall, wide}, image.Pt(0, 0)},
	} {
		sizes, frames := turnScript(t, c.steps)
		if !slices.Equal(slices.Compact(sizes), c.sizes) || len(frames) != strings.Count(c.steps, "frame") {
			t.Errorf("%s: %d frames, and caps of %v", c.steps, len(frames), sizes)
		} else if red, _, _, _ := rgbOfSample(frames[len(frames)-1]).At(c.light.X, c.light.Y).RGBA(); red < 0x8000 {
			t.Errorf("%s: the last frame is dark at %v", c.steps, c.light)
		}
	}
	if sizes, _ := turnScript(t, "start caps segment stream:90"); !slices.Equal(sizes, []image.Point{tall}) {
		t.Errorf("a stream without frames gives caps of %v", sizes)
	}
}

func TestFilesComeOutAsPillowAndFFmpegTurnThem(t *testing.T) {
	uprights := fixtures.Must(filepath.Glob(fixtures.Path("*.upright.png")))
	if len(uprights) != 6*8 {
		t.Fatalf("there are %d pictures", len(uprights))
	}
	for _, upright := range uprights {
		file, want := strings.TrimSuffix(filepath.Base(upright), ".upright.png"), fixtures.Picture(t, upright)
		got := firstRGB(t, "nvdecsrc backend=auto @"+file+" ! colorconv")
		if got.Bounds() != want.Bounds() || decibelsApart(got, want) < 42 {
			t.Errorf("%s is %v, and not as shown in %v", file, got.Bounds(), want.Bounds())
		}
	}
}

func TestOrientationOutlastsASeek(t *testing.T) {
	p := parse(t, "nvdecsrc backend=auto @matrix-5.mp4 ! colorconv ! nvjpegenc"+toJPEGs)
	p.set(gst.StatePaused)
	seek(t, p, 0)
	if size := p.pictures()[0].Bounds().Size(); size != image.Pt(144, 192) {
		t.Errorf("the picture is %v", size)
	}
}
