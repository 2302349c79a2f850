package conformance

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"image"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

func TestSizeProperties(t *testing.T) {
	for _, c := range []struct {
		file, conversion string
		want             image.Point
	}{
		{"h264-1080p.mp4", "", image.Pt(1920, 1080)},
		{"h264-1080p.mp4", "short-side=256", image.Pt(455, 256)},
		{"h264-530.mp4", "short-side=100", image.Pt(100, 166)},
		{"h264-wide-pixels.mp4", "width=999 upscale=false", image.Pt(427, 240)},
		{"h264-1080p.mp4", "width=101", image.Pt(101, 57)},
		{"h264-1080p.mp4", "width=224 height=224 fit=pad", image.Pt(224, 224)},
		{"h264-1080p.mp4", "! video/x-raw,height=90", image.Pt(160, 90)},
		{"h264-1080p.mp4", "! video/x-raw,width=[1,640]", image.Pt(640, 360)},
		{"h264-1080p.mp4", "! video/x-raw,width=[1,640],height=[1,90]", image.Pt(160, 90)},
		{"h264-wide-pixels.mp4", "! video/x-raw,pixel-aspect-ratio=1/1", image.Pt(427, 240)},
		{"h264-wide-pixels.mp4", "", image.Pt(320, 240)},
		{"h264-wide-pixels.mp4", "height=240", image.Pt(427, 240)},
		{"h264-size-change.h264", "width=320", image.Pt(320, 240)},
	} {
		for _, picture := range parse(t, "nvdecsrc @"+c.file+" ! colorconv "+c.conversion+" ! nvjpegenc"+toJPEGs).pictures() {
			if got := picture.Bounds().Size(); got != c.want {
				t.Fatalf("%s with %q is %v, want %v", c.file, c.conversion, got, c.want)
			}
		}
	}
}

func TestOutputCapsAreTagged(t *testing.T) {
	for conversion, want := range map[string]string{
		"":                                "format=(string)RGB,|colorimetry=(string)1:1:",
		"format=NV12":                     "format=(string)NV12,|colorimetry=(string)2:3:|chroma-site=(string)mpeg2",
		"! video/x-raw,format=BGR":        "format=(string)BGR,|framerate=(fraction)25/1",
		"! video/x-raw,format={Y444,RGB}": "format=(string)Y444,",
		"format=I420 ! video/x-raw,colorimetry=bt601": "colorimetry=(string)bt601",
	} {
		caps := parse(t, "nvdecsrc @bars-bt709-limited-8.mp4 ! colorconv "+conversion+" ! "+keeping).samples()[0].GetCaps().String()
		for field := range strings.SplitSeq(want, "|") {
			if !strings.Contains(caps, field) {
				t.Errorf("with %q the caps lack %s: %s", conversion, field, caps)
			}
		}
	}
}

func sum(data []byte) string { return fmt.Sprintf("%x", md5.Sum(data)) }

func TestStockElementsReadTheDecodedPlanes(t *testing.T) {
	want := videoNamed(t, "h264.mp4").Frames
	for _, chain := range []string{"video/x-raw,format=I420", "video/x-raw,format=NV12 ! videoconvert ! video/x-raw,format=I420", "colorconv format=I420"} {
		var got []string
		for _, sample := range parse(t, "nvdecsrc @h264.mp4 ! "+chain+" ! "+keeping).samples() {
			got = append(got, sum(sample.GetBuffer().Bytes()))
		}
		if !slices.Equal(got, want) {
			t.Errorf("through %s the %d frames are not FFmpeg's %d", chain, len(got), len(want))
		}
	}
}

func TestRawFilesHaveNoPadding(t *testing.T) {
	p := parse(t, "nvdecsrc @vp9-odd.webm ! colorconv format=I420 ! framesink location=OUT/{frame:02}.yuv")
	var got []string
	for _, file := range p.files() {
		got = append(got, sum(p.read(file)))
	}
	if want := videoNamed(t, "vp9-odd.webm").Frames; !slices.Equal(got, want) {
		t.Errorf("the %d files are not FFmpeg's %d frames", len(got), len(want))
	}
}

// Each JPEG is compared with the frame that it must be, and with its neighbours.
func TestEveryFrameGetsItsOwnFileInOrder(t *testing.T) {
	gray := parse(t, "nvdecsrc @h264.mp4 ! colorconv format=GRAY8 ! "+keeping).samples()
	encoded := parse(t, "nvdecsrc @h264.mp4 ! colorconv ! nvjpegenc ! "+keeping).samples()
	p := parse(t, "nvdecsrc @h264.mp4 ! colorconv ! nvjpegenc"+toJPEGs)
	pictures := p.pictures()
	if len(pictures) != 60 || len(encoded) != 60 {
		t.Fatalf("%d files and %d buffers", len(pictures), len(encoded))
	}
	for i, picture := range pictures {
		errors := map[int]int{}
		for j := max(0, i-1); j < min(60, i+2); j++ {
			for at, want := range gray[j].GetBuffer().Bytes() {
				errors[j] += distance(sampleOf(picture, 0, at%320, at/320), int(want))
			}
		}
		for j, total := range errors {
			if j != i && total <= errors[i] {
				t.Errorf("file %d is nearer to frame %d", i, j)
			}
		}
		if !bytes.Equal(encoded[i].GetBuffer().Bytes(), p.read(fmt.Sprintf("%03d.jpg", i))) {
			t.Errorf("buffer %d is not file %d", i, i)
		}
	}
}

func TestIdentityAndItsStandIns(t *testing.T) {
	const location = " ! nvjpegenc ! framesink location=OUT/{name}-{frame:02}-{time}.jpg"
	for line, want := range map[string][2]string{
		"nvdecsrc @h264-edit-list.mp4 ! videoconvertscale ! video/x-raw,width=64,height=48": {"h264-edit-list-00-0.000.jpg", "h264-edit-list-38-1.267.jpg"},
		// The compositor makes new buffers, without the meta.
		"nvdecsrc input-name=a/b @h264-530.mp4 ! compositor":                 {"a/b-00-0.000.jpg", "a/b-04-0.133.jpg"},
		"videotestsrc num-buffers=3 ! colorconv ! video/x-raw,framerate=2/1": {"main-00-0.000.jpg", "main-02-1.000.jpg"},
	} {
		p := parse(t, line+location)
		fixtures.Check(t, p.SetProperty("name", "main"))
		if files := p.files(); files[0] != want[0] || files[len(files)-1] != want[1] {
			t.Errorf("%s wrote %v, want %s to %s", line, files, want[0], want[1])
		}
	}
}

// videobalance writes in place; the other branch must not see it.
func TestWritingDownstreamLeavesOtherBranchesAlone(t *testing.T) {
	p := parse(t, "nvdecsrc @bars-bt709-limited-8.mp4 ! colorconv format=I420 ! tee name=t"+
		" t. ! queue ! videobalance saturation=0 ! nvjpegenc ! framesink location=OUT/a-gray.jpg"+
		" t. ! queue ! nvjpegenc ! framesink location=OUT/b-color.jpg")
	pictures := p.pictures()
	if gray, color := barsError(pictures[0]), barsError(pictures[1]); gray < 100 || color > 3 {
		t.Errorf("the gray branch is %d levels from the bars, and the other %d", gray, color)
	}
}

func TestErrorsAreReadable(t *testing.T) {
	for line, want := range map[string]string{
		"videotestsrc num-buffers=1 ! colorconv ! nvjpegenc":                  "nothing is linked",
		"nvdecsrc ! fakesink":                                                 "location is not set",
		"nvdecsrc @missing.mp4 ! fakesink":                                    "missing.mp4: no such file or directory",
		"nvdecsrc @audio-only.mp4 ! fakesink":                                 "audio-only.mp4: the file has no video stream",
		"nvdecsrc @h264.mp4 ! video/x-raw,format=RGB ! fakesink":              "put colorconv before it",
		"videotestsrc ! colorconv short-side=9 width=9 ! fakesink":            "short-side cannot be set together with width or height",
		"videotestsrc ! colorconv height=9 ! video/x-raw,width=8 ! fakesink":  "the next element does not take",
		"videotestsrc ! colorconv height=16384 ! fakesink":                    "outside the limit of 1 to 16384",
		"videotestsrc ! framesink location=OUT/{frame}.jpg":                   "put nvjpegenc before framesink",
		"videotestsrc ! nvjpegenc ! framesink location=OUT/{frmae}.jpg":       "{frmae} is not a field",
		"videotestsrc ! nvjpegenc ! framesink location=OUT/same.jpg":          "would be written twice",
		"videotestsrc ! nvjpegenc ! framesink location=/dev/null/{frame}.jpg": "cannot write /dev/null/0.jpg",
	} {
		fixtures.ExpectError(t, line, parse(t, line).Play(), want)
	}
}

func TestAFixedSideThatDoesNotFitIsRefusedAtLinking(t *testing.T) {
	for _, side := range []string{"width", "height"} {
		line := fmt.Sprintf("videotestsrc ! colorconv %[1]s=9 ! video/x-raw,%[1]s=8 ! fakesink", side)
		if _, err := gst.NewPipelineFromString(line); err == nil || !strings.Contains(err.Error(), "could not link") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func seek(t *testing.T, p pipeline, to time.Duration) {
	t.Helper()
	if !p.SeekTime(to, gst.SeekFlagFlush|gst.SeekFlagAccurate) {
		t.Fatalf("the seek to %v failed", to)
	}
}

func TestFlushingSeeksKeepIndicesAndPixels(t *testing.T) {
	const line = "nvdecsrc @h264.mp4 ! colorconv ! nvjpegenc" + toJPEGs
	whole, p := parse(t, line), parse(t, line)
	want := whole.files()
	p.set(gst.StatePaused)
	if _, duration := p.QueryDuration(gst.FormatTime); duration != int64(2*time.Second) {
		t.Errorf("the duration is %d", duration)
	}
	for _, to := range []time.Duration{1900, 100, 1200, 0, 1500} {
		seek(t, p, to*time.Millisecond)
	}
	if got := p.files(); !slices.Equal(got, want[45:]) {
		t.Fatalf("after seeking to 1.5 s: %v", got)
	}
	fixtures.ExpectSameFiles(t, p.out, whole.out, want[45:]...)
}

func TestFlushesWhileFramesAreInFlight(t *testing.T) {
	p := parse(t, "videotestsrc pattern=ball ! video/x-raw,framerate=10/1 ! colorconv width=99 ! nvjpegenc ! appsink name=out sync=false max-buffers=2")
	p.set(gst.StatePlaying)
	sink := app.SinkFromElement(p.Element("out"))
	for round := range 30 {
		start := time.Duration(round*7%11) * time.Second
		seek(t, p, start)
		for i := range 1 + round%4 {
			sample := sink.TryPullSample(launch.HangAfter)
			got, want := sample.GetBuffer().PresentationTimestamp(), start+time.Duration(i)*100*time.Millisecond
			// GStreamer 1.22's appsink cannot be flushed while a sample of its own is held.
			runtime.SetFinalizer(sample, nil)
			sample.Unref()
			if got != gst.ClockTime(want) {
				t.Fatalf("frame %d after a seek is at %v, want %v", i, got, want)
			}
		}
	}
}

func TestStateChangesAtAnyMoment(t *testing.T) {
	p := parse(t, "nvdecsrc @h264.mp4 ! colorconv ! nvjpegenc"+toJPEGs)
	states := []gst.State{gst.StatePlaying, gst.StatePaused, gst.StateReady, gst.StatePlaying, gst.StateNull, gst.StatePaused, gst.StateNull}
	for round := range 40 {
		fixtures.Check(t, p.SetState(states[round%len(states)]))
		time.Sleep(time.Duration(round%5) * time.Millisecond)
	}
	p.set(gst.StateNull)
	fresh := parse(t, "nvdecsrc @h264.mp4 ! colorconv ! nvjpegenc"+toJPEGs)
	if got, want := p.files(), fresh.files(); !slices.Equal(got, want) {
		t.Fatalf("wrote %v", got)
	}
	fixtures.ExpectSameFiles(t, p.out, fresh.out, fixtures.Files(t, p.out)...)
}

// A live source must not have to send another frame to get the last one out.
func TestFrameLeavesWithoutWaitingForTheNext(t *testing.T) {
	p := parse(t, "appsrc name=in format=time caps=video/x-raw,format=GRAY8,width=8,height=8,framerate=1/1 ! colorconv ! nvjpegenc ! "+keeping)
	fixtures.Check(t, p.SetState(gst.StatePlaying))
	app.SrcFromElement(p.Element("in")).PushBuffer(gst.NewBufferFromBytes(make([]byte, 64)))
	if app.SinkFromElement(p.Element("out")).TryPullSample(launch.HangAfter) == nil {
		t.Error("the frame never came out")
	}
}
