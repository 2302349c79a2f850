package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func identities(p pipeline) (ids []frame.Identity) {
	for _, sample := range p.samples() {
		id, _ := media.BufferAt(unsafe.Pointer(sample.GetBuffer().Instance())).Identity()
		ids = append(ids, id)
	}
	return ids
}

func TestFrameselectChoosesAsTheCPUDoes(t *testing.T) {
	for _, file := range []string{"h264.mp4", "hevc-10bit.mkv"} {
		const rules = " per=0.2s pick=sharpest drop=duplicates ! " + keeping
		got := identities(parse(t, "nvdecsrc @"+file+" end=1 ! frameselect"+rules))
		want := identities(parse(t, "fpnvdecsrc backend=cpu @"+file+" end=1 ! fpframeselect backend=cpu"+rules))
		if !slices.Equal(got, want) || len(got) < 2 || !got[1].Measured || got[1].Index < 2 || got[1].Measures.Sharpness == 0 {
			t.Errorf("%s: got %+v, want %+v", file, got, want)
		}
	}
}

// The size changes while frames are held, and each must still come with its own caps.
func TestFrameselectIsInvisibleToItsNeighbours(t *testing.T) {
	describe := func(line string) (frames []string) {
		for _, sample := range parse(t, line).samples() {
			buffer := sample.GetBuffer()
			frames = append(frames, fmt.Sprint(sample.GetCaps(), buffer.PresentationTimestamp(), sum(buffer.Bytes())))
		}
		return frames
	}
	for _, line := range []string{
		"nvdecsrc @h264-size-change.h264 every=2 ! HERE colorconv ! ",
		"nvdecsrc @h264.mp4 count=2 ! colorconv width=64 ! HERE ",
		"nvdecsrc @h264.mp4 count=2 ! colorconv ! HERE video/x-raw,format=BGR,height=48 ! ",
		"nvdecsrc @bars-bt709-limited-8.mp4 count=1 ! colorconv ! HERE jpegenc ! ",
		"nvdecsrc @bars-bt709-limited-8.mp4 count=1 ! colorconv ! HERE nvjpegenc ! ",
	} {
		got, want := describe(strings.Replace(line, "HERE", "frameselect !", 1)+keeping), describe(strings.Replace(line, "HERE", "", 1)+keeping)
		if !slices.Equal(got, want) || got == nil {
			t.Errorf("%s:\ngot  %v\nwant %v", line, got, want)
		}
	}
}

func TestASeekDiscardsTheFramesThatFrameselectHolds(t *testing.T) {
	p := parse(t, "nvdecsrc @gops.mp4 every=10 ! frameselect per=4s pick=sharpest ! identity name=gate ! nvjpegenc"+toJPEGs)
	// The seek comes once the first pick has reached this probe, with later frames held behind it.
	reached := make(chan struct{})
	gate := p.Element("gate").GetStaticPad("sink")
	probe := gate.AddProbe(gst.PadProbeTypeBlock|gst.PadProbeTypeBuffer, func(*gst.Pad, *gst.PadProbeInfo) gst.PadProbeReturn {
		select {
		case <-reached:
			return gst.PadProbePass
		default:
			close(reached)
			return gst.PadProbeOK
		}
	})
	p.Start()
	<-reached
	seek(t, p, 8*time.Second)
	gate.RemoveProbe(probe)
	if got := p.files(); len(got) != 1 || got[0] < "240.jpg" || len(got[0]) != len("240.jpg") {
		t.Errorf("after seeking to 8 s: %v", got)
	}
}

// The other branch's queue is full long before frameselect gives its first frame.
func TestFrameselectBesideATeeKeepsAStockSourcesNumbers(t *testing.T) {
	p := parse(t, "videotestsrc num-buffers=40 ! video/x-raw,width=64,height=48,framerate=10/1 ! tee name=t  t. ! queue max-size-buffers=1 ! fakesink  "+
		"t. ! queue ! frameselect per=1s ! nvjpegenc ! framesink location=OUT/{shot}-{frame:02}-{time}.jpg")
	if got := strings.Join(p.files(), " "); got != "0-00-0.000.jpg 0-10-1.000.jpg 0-20-2.000.jpg 0-30-3.000.jpg" {
		t.Errorf("wrote %s", got)
	}
}

func TestFrameselectAddsItsDelayToTheLatency(t *testing.T) {
	latency := func(stages string) time.Duration {
		p := parse(t, "videotestsrc is-live=true num-buffers=2 ! video/x-raw,width=64,height=48,framerate=50/1 ! "+stages+" ! fakesink name=end async=false")
		p.Start()
		fixtures.Check(t, p.Await(gst.MessageEOS|gst.MessageError))
		query := gst.NewLatencyQuery()
		p.Element("end").GetStaticPad("sink").PeerQuery(query)
		_, least, _ := query.ParseLatency()
		return time.Duration(least)
	}
	if added := latency("frameselect motion=true before=2s") - latency("identity"); added != 2*time.Second+16*20*time.Millisecond {
		t.Errorf("it adds %v", added)
	}
}

func TestShotInALocationNeedsFrameselect(t *testing.T) {
	err := parse(t, "nvdecsrc @h264.mp4 count=1 ! nvjpegenc ! framesink location=OUT/{shot}.jpg").Play()
	if err == nil || !strings.Contains(err.Error(), "put frameselect before") {
		t.Error(err)
	}
}
