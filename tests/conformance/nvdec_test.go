package conformance

import (
	"crypto/md5"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"
	"github.com/go-gst/go-gst/gst/app"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
	"github.com/framepipe/framepipe/tests/stages"
)

var demuxers = map[string]string{
	".mp4": "qtdemux ! ", ".mkv": "matroskademux ! ", ".webm": "matroskademux ! ", ".avi": "avidemux ! ", ".ts": "tsdemux ! ",
}

// demuxed is the start of a launch line, which gives a fixture's packets through those stages.
func demuxed(t *testing.T, file, parser string) string {
	t.Helper()
	launch.NeedParsers(t)
	return "filesrc @" + file + " ! " + demuxers[filepath.Ext(file)] + parser + " ! "
}

// received is all that a sample says of its frame.
type received struct {
	frame.Identity
	video    frame.Video
	onDevice bool
	sum      [md5.Size]byte
}

func receivedOf(t *testing.T, sample *gst.Sample) (d received) {
	t.Helper()
	buffer, caps := media.BufferAt(unsafe.Pointer(sample.GetBuffer().Instance())), fixtures.Must(media.CapsAt(unsafe.Pointer(sample.GetCaps().Instance())).Video())
	picture := fixtures.Must(caps.Picture(buffer))
	defer picture.Release()
	d.Identity, _ = buffer.Identity()
	d.video, d.onDevice, d.sum = caps.Video, picture.OnDevice(), md5.Sum(fixtures.Must(picture.AppendPacked(nil)))
	return d
}

func (p pipeline) received(t *testing.T) (frames []received) {
	t.Helper()
	app.SinkFromElement(p.Element("out")).SetSync(false)
	fixtures.Check(t, p.Play())
	for _, sample := range p.taken() {
		frames = append(frames, receivedOf(t, sample))
	}
	return frames
}

// expectReceived leaves out the frame rate, which each demuxer guesses in its own way, and allows for the rounding of times.
func expectReceived(t *testing.T, got, want []received) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		g, w := got[i], want[i]
		if (g.Time - w.Time).Abs() <= frame.TimeTolerance {
			g.Time = w.Time
		}
		if g.video.Rate = w.video.Rate; g != w {
			t.Fatalf("frame %d is\n%+v, want\n%+v", i, g, w)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%d frames, want %d", len(got), len(want))
	}
}

// backendFor insists on the tested back end for the videos that every card decodes, and lets the others fall back.
func backendFor(t *testing.T, file string) string {
	onEveryCard := slices.ContainsFunc(fixtures.Videos(t), func(v fixtures.Video) bool { return v.File == file && v.Decoder == fixtures.NVDEC })
	switch {
	case strings.Contains(file, "jpeg"):
		return " backend=" + on(stages.JPEGDecoder).String()
	case decoding == backend.GPU && !onEveryCard:
		return " backend=auto"
	}
	return " backend=" + decoding.String()
}

// fromSource returns the frames that nvdecsrc gives of a fixture.
func fromSource(t *testing.T, file string) []received {
	t.Helper()
	return parse(t, "nvdecsrc @"+file+backendFor(t, file)+" ! "+keeping).received(t)
}

func TestNvdecGivesTheFramesOfNvdecsrc(t *testing.T) {
	const annexB = " ! video/x-h264,stream-format=byte-stream"
	for _, c := range [][2]string{
		{"h264.mp4", "h264parse"}, {"cut.mp4", "h264parse" + annexB}, {"cut.mp4", "identity"}, {"h264-open-gop.ts", "h264parse"},
		{"cut-inside-a-frame.mp4", "h264parse"},
		{"h264-size-change.h264", "h264parse"}, {"headers-once.h264", "h264parse"}, {"h264-no-timestamps.avi", "h264parse"},
		{"random-27-h264-g14-b2-open1.avi", "h264parse"}, {"h264-variable-rate.mkv", "h264parse"}, {"h264-interlaced.mp4", "h264parse"},
		{"h264-crop-every-side.mp4", "h264parse"}, {"h264-10bit.mp4", "h264parse"}, {"aspects-h264.mkv", "h264parse"},
		{"hevc-open-gop.mp4", "h265parse"}, {"hevc-open-gop-cut.ts", "h265parse"}, {"hevc-10bit.mkv", "h265parse"}, {"hevc-gray.mp4", "h265parse"},
		{"vp8-hidden.webm", "identity"}, {"vp9-hidden.webm", "vp9parse"}, {"vp9-hidden.webm", "vp9parse ! video/x-vp9,alignment=frame"},
		{"vp9-odd.webm", "identity"}, {"vp9-10bit.webm", "vp9parse"}, {"av1.mkv", "av1parse"}, {"mjpeg.avi", "jpegparse"}, {"mjpeg.avi", "identity"},
	} {
		file, parser := c[0], c[1]
		t.Run(file+" "+parser, func(t *testing.T) {
			expectReceived(t, parse(t, demuxed(t, file, parser)+"nvdec"+backendFor(t, file)+" ! "+keeping).received(t), fromSource(t, file))
		})
	}
}

func TestNvdecLeadsToTheSameJPEGFiles(t *testing.T) {
	const rest = " ! colorconv ! nvjpegenc ! framesink location=OUT/{name}-{frame}-{time}.jpg"
	for file, parser := range map[string]string{
		"bars-bt709-full-8.mp4": "h264parse", "bars-untagged-578.mp4": "h264parse", "bars-hevc-container-tags.mp4": "h265parse",
		"bars-wrong-container-tags.mp4": "h264parse", "bars-vp8-tagged.webm": "identity", "bars-vp9-container-tags.webm": "vp9parse",
		"h264-wide-pixels.mp4": "h264parse", "wide-pq.mp4": "h265parse", "matrix-1.mp4": "h264parse", "message-5.mp4": "h264parse",
		"exif-6.jpg": "jpegparse",
	} {
		t.Run(file, func(t *testing.T) {
			backend := backendFor(t, file)
			got, want := parse(t, demuxed(t, file, parser)+"nvdec"+backend+rest), parse(t, "nvdecsrc @"+file+backend+rest)
			files := want.files()
			if written := got.files(); !slices.Equal(written, files) || files == nil {
				t.Fatalf("wrote %v, want %v", written, files)
			}
			fixtures.ExpectSameFiles(t, got.out, want.out, files...)
		})
	}
}

func TestNvdecSeeksToTheRightFrames(t *testing.T) {
	for file, parser := range map[string]string{"h264.mp4": "h264parse", "hevc-open-gop.mp4": "h265parse"} {
		t.Run(file, func(t *testing.T) {
			want, p := fromSource(t, file), parse(t, demuxed(t, file, parser)+"nvdec ! "+keeping)
			p.set(gst.StatePaused)
			last := len(want) / 2
			for _, index := range []int{len(want) - 2, 1, last} {
				seek(t, p, want[index].Time+time.Microsecond)
				p.set(gst.StatePaused)
			}
			expectReceived(t, p.received(t), want[last:])
		})
	}
}

func TestNvdecPlaysBackwards(t *testing.T) {
	want, p := fromSource(t, "h264.mp4"), parse(t, demuxed(t, "h264.mp4", "h264parse")+"nvdec ! "+keeping)
	expectReceived(t, p.received(t), want)
	if !p.SendEvent(gst.NewSeekEvent(-1, gst.FormatTime, gst.SeekFlagFlush|gst.SeekFlagAccurate, gst.SeekTypeSet, 0, gst.SeekTypeSet, int64(2*time.Second))) {
		t.Fatal("the seek failed")
	}
	backwards := p.received(t)
	slices.Reverse(backwards)
	expectReceived(t, backwards, want)
}

func TestNvdecBeginsAnewAfterAStop(t *testing.T) {
	want, p := fromSource(t, "headers-once.h264"), parse(t, demuxed(t, "headers-once.h264", "h264parse")+"nvdec ! "+keeping)
	for range 2 {
		expectReceived(t, p.received(t), want)
		p.set(gst.StateReady)
	}
}

func TestNvdecSuitsStockElements(t *testing.T) {
	const file = "bars-bt601-limited-8.mp4"
	for _, stock := range []string{"videoconvert ! video/x-raw,format=RGB", "video/x-raw,format=I420", "video/x-raw,format=NV12"} {
		rest := " ! " + stock + " ! " + keeping
		expectReceived(t, parse(t, demuxed(t, file, "h264parse")+"nvdec"+rest).received(t), parse(t, "nvdecsrc @"+file+rest).received(t))
	}
	fixtures.ExpectError(t, "RGB", parse(t, demuxed(t, file, "h264parse")+"nvdec ! video/x-raw,format=RGB ! fakesink").Play(), "put colorconv before it")
}
