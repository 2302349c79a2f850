package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"
)

func TestSamplerProperties(t *testing.T) {
	for properties, want := range map[string]string{
		"@cut.mp4 every=10 start=0.1":       "03 13 23 33",
		"@cut.mp4 fps=2":                    "00 15 30",
		"@cut.mp4 fps=30000/10010 end=0:01": "00 10 20",
		"@cut.mp4 count=3":                  "06 19 32",
		"@cut.mp4 frames=0,10,20-22":        "00 10 20 21 22",
		"@cut.mp4 times=1,0.51":             "15 30",
		"@cut.mp4 keyframes=true":           "09 24",
		"@cut.mp4 start=9":                  "",
		"@cut.mp4 count=40 short=skip":      "",
		"@nopts.avi frames=59":              "59",
		"@two-streams.mkv stream=1 count=1": "19",
		"@two-streams.mkv stream=0 count=1": "15",
	} {
		p := parse(t, "nvdecsrc "+properties+" ! nvjpegenc ! framesink location=OUT/{frame:02}.jpg")
		if got := strings.ReplaceAll(strings.Join(p.files(), " "), ".jpg", ""); got != want {
			t.Errorf("%s: got %q, want %q", properties, got, want)
		}
	}
	if files := parse(t, "nvdecsrc @thirty.mkv fps=30 ! nvjpegenc"+toJPEGs).files(); len(files) != 60 {
		t.Errorf("fps=30 keeps %d of 60 frames", len(files))
	}
}

func TestClipsComeWholeWithARisingPTS(t *testing.T) {
	const source = "nvdecsrc @cut.mp4 frames=3,4,38 clip-length=3 clip-stride=2 ! "
	files := parse(t, source+"nvjpegenc ! framesink start-number=1 location=OUT/{clip}/{n}-{frame}.jpg").files()
	if want := "0/1-3.jpg 0/2-5.jpg 0/3-7.jpg 1/1-4.jpg 1/2-6.jpg 1/3-8.jpg 2/1-34.jpg 2/2-36.jpg 2/3-38.jpg"; strings.Join(files, " ") != want {
		t.Errorf("wrote %v", files)
	}
	p := parse(t, source+keeping)
	for i, sample := range p.samples() {
		if pts := time.Duration(sample.GetBuffer().PresentationTimestamp()); (pts - time.Duration(i)*time.Second/30).Abs() > 1 {
			t.Errorf("frame %d is at %v", i, pts)
		}
	}
	if _, duration := p.QueryDuration(gst.FormatTime); duration != int64(300*time.Millisecond) {
		t.Errorf("the duration is %d", duration)
	}
}

func TestSeeksKeepTheSelection(t *testing.T) {
	for _, file := range []string{"gops.mp4", "gops.ts", "gops-hevc.mp4"} {
		p := parse(t, "nvdecsrc @"+file+" every=47 ! nvjpegenc"+toJPEGs)
		p.set(gst.StatePaused)
		for _, to := range []time.Duration{9, 1, 20, 5} {
			seek(t, p, to*time.Second)
			p.set(gst.StatePaused)
		}
		if got := p.files(); !slices.Equal(got, []string{"188.jpg", "235.jpg", "282.jpg"}) {
			t.Errorf("%s, after seeking to 5 s: %v", file, got)
		}
	}
}

func TestDurationThatNoHeaderGives(t *testing.T) {
	for source, want := range map[string]time.Duration{"@gops.h264": 10 * time.Second, "@gops.mp4 count=5 clip-length=12": 2 * time.Second} {
		p := parse(t, "nvdecsrc "+source+" ! fakesink")
		p.set(gst.StatePaused)
		if _, duration := p.QueryDuration(gst.FormatTime); duration != int64(want) {
			t.Errorf("%s: the duration is %d", source, duration)
		}
	}
}

func TestPositionStartsAtStart(t *testing.T) {
	p := parse(t, "nvdecsrc @gops.mp4 start=8 ! fakesink sync=true")
	p.set(gst.StatePaused)
	if _, position := p.QueryPosition(gst.FormatTime); position != int64(8*time.Second) {
		t.Errorf("the position is %d", position)
	}
}

func TestCapsGiveTheSampledRateAndTheScan(t *testing.T) {
	for properties, want := range map[string]string{
		"@cut.mp4 every=4": "framerate=(fraction)15/2", "@cut.mp4 fps=0.5": "framerate=(fraction)1/2", "@cut.mp4 fps=99": "framerate=(fraction)30/1",
		"@cut.mp4 count=2": "framerate=(fraction)0/1", "@cut.mp4": "interlace-mode=(string)progressive", "@h264-interlaced.mp4": "interlace-mode=(string)interleaved",
	} {
		if caps := fmt.Sprint(parse(t, "nvdecsrc "+properties+" ! "+keeping).samples()[0].GetCaps()); !strings.Contains(caps, want) {
			t.Errorf("%s: the caps lack %s: %s", properties, want, caps)
		}
	}
}
