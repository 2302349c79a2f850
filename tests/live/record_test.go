package live

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// expectRecordedAndDecoded checks that the numbered frames in a folder are the camera's, in order and with none missing, and
// that a recording from the same connection has the first of them.
func expectRecordedAndDecoded(t *testing.T, r *running, server *camera.Server, folder, recordings string) {
	t.Helper()
	shown := func(parts ...string) int { return fixtures.Must(camera.Number(fixtures.Picture(t, parts...))) }
	indices := r.frames(folder)
	first := shown(r.File(folder, fmt.Sprint(indices[0], ".jpg")))
	// The stream is cut off among reordered frames.
	for i, index := range indices[:len(indices)-3] {
		if number := shown(r.File(folder, fmt.Sprint(index, ".jpg"))); number != first+i || index != indices[0]+i {
			t.Fatalf("the frames begin with picture %d, and of %v, frame %d shows %d", first, indices, index, number)
		}
	}
	videos := fixtures.Must(filepath.Glob(r.File(recordings)))
	if len(videos) != 1 || server.Sessions() != 1 {
		t.Fatalf("%d connections made the recordings %v", server.Sessions(), videos)
	}
	fixtures.FFmpeg(t, r.Dir, "-i", videos[0], "-frames:v", "1", "recorded.png")
	if recorded := shown(r.File("recorded.png")); recorded != first {
		t.Errorf("the recording begins with picture %d, and the frames with %d", recorded, first)
	}
}

func TestOneConnectionRecordsAndGivesFramesInGstLaunch(t *testing.T) {
	t.Parallel()
	env, server := fixtures.ParsersEnv(t), camera.Start(t, "door", camera.Stream{BFrames: 2})
	line := strings.Fields("-e rtspsrc protocols=tcp latency=0 location=" + server.URL("door") + " ! rtph264depay ! h264parse ! tee name=t " +
		"t. ! queue ! splitmuxsink location=%d.mp4 t. ! queue ! fpnvdec backend=" + fixtures.Backend + " ! colorconv ! fpnvjpegenc ! framesink location={name}/{frame}.jpg")
	r := &running{fixtures.Start(t, fixtures.In(t.TempDir(), fixtures.GstLaunch(t, env, line...)))}
	r.awaitFrames("door", 15)
	r.Stop(syscall.SIGINT).Expect(t, 0)
	expectRecordedAndDecoded(t, r, server, "door", "*.mp4")
}

func TestTheShippedConfigRecordsAndGivesFrames(t *testing.T) {
	t.Parallel()
	fixtures.ParsersEnv(t)
	server := camera.Start(t, "door", camera.Stream{BFrames: 2})
	arguments := slices.Concat([]string{server.URL("door")}, fixtures.Sets("videorate", "max-rate=1000"), fixtures.Sets("framesink", "location=out/{name}/frames/{frame}.jpg"))
	r := startIn(t, t.TempDir(), fixtures.Root("configs", "record.yaml"), arguments...)
	r.awaitFrames("out/door/frames", 15)
	r.Stop(syscall.SIGINT).Expect(t, 130, "nvdec-b2 "+fixtures.Backend)
	expectRecordedAndDecoded(t, r, server, "out/door/frames", "out/door/video/*/*.mp4")
}

func TestDecodebinAndPlaybinPlugNvdecOnlyAtARaisedRank(t *testing.T) {
	t.Parallel()
	decodebin := func(file string) []string {
		return []string{"filesrc", "location=" + fixtures.Path(file), "!", "decodebin", "!", "fakesink"}
	}
	playbin := []string{"playbin", "uri=file://" + fixtures.Path("cut.mp4"), "video-sink=fakesink"}
	for _, c := range []struct {
		rank    string
		line    []string
		plugged bool
	}{
		{"", decodebin("vp9-odd.webm"), false}, {"nvdec:MAX", decodebin("vp9-odd.webm"), true}, {"fpnvdec:MAX", playbin, true},
		{"nvdec:MAX", decodebin("mjpeg.avi"), true}, {"nvdec:MAX", decodebin("jpeg-420.jpg"), false},
	} {
		result := fixtures.Run(t, fixtures.GstLaunch(t, fixtures.ParsersEnv(t, "GST_PLUGIN_FEATURE_RANK="+c.rank), append([]string{"-v"}, c.line...)...))
		result.Expect(t, 0, "video/x-raw")
		if strings.Contains(result.Output, "FramepipeNvdec") != c.plugged {
			t.Errorf("at the rank %q, plugged should be %t:\n%s", c.rank, c.plugged, result.Output)
		}
	}
}

func TestNvdecFeedsAStockEncoderAndTakesItsVideo(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	line := "filesrc location=" + camera.Stream{Frames: 12, BFrames: 2}.File(t, "door.mp4") +
		" ! qtdemux ! nvdec backend=" + fixtures.Backend + " ! x264enc ! nvdec ! nvjpegenc ! framesink location={name}/{frame}.jpg"
	fixtures.Run(t, fixtures.In(folder, fixtures.GstLaunch(t, fixtures.ParsersEnv(t), strings.Fields(line)...))).Expect(t, 0)
	for index := range 12 {
		if number := fixtures.Must(camera.Number(fixtures.Picture(t, folder, "door", fmt.Sprint(index, ".jpg")))); number != index {
			t.Errorf("frame %d shows picture %d", index, number)
		}
	}
}

func TestNvdecStandsBehindADemuxerInAConfig(t *testing.T) {
	t.Parallel()
	fixtures.ParsersEnv(t)
	video := camera.Stream{Frames: 12, BFrames: 2}.File(t, "door.mp4")
	r := start(t, stages("", "filesrc: {location: '"+video+"'}", "qtdemux", "h264parse", "nvdec", "nvjpegenc", "framesink: {location: '{name}/{frame}.jpg'}"))
	r.End().Expect(t, 0, "12 frames", "nvdec "+fixtures.Backend)
	if number := fixtures.Must(camera.Number(fixtures.Picture(t, r.File("door", "11.jpg")))); number != 11 {
		t.Errorf("frame 11 shows picture %d", number)
	}
	config := fixtures.Config(t, "videotestsrc, colorconv, nvdec, fakesink")
	fixtures.Pipeline(t, nil, "validate", config).Expect(t, 2, "the frames are decoded already")
}

func TestAStockSourceWaitsForItsCameraButNotWithAWrongPassword(t *testing.T) {
	t.Parallel()
	server := camera.NewServer(t, "right")
	server.Start()
	config := stages("", `rtspsrc: {location: "${row.path}", protocols: tcp, latency: 0}`, "rtph264depay", `multifilesink: {location: "{name}/%d.h264"}`)
	r := start(t, config, server.URL("late"))
	r.AwaitLog("trying again until it works")
	server.Publish("late", camera.Stream{})
	r.Await("a recording", func() bool { return len(r.glob("late/*.h264")) > 0 })
	r.stop()
	start(t, config, server.URLWith("wrong", "late")).End().Expect(t, 1, "Unauthorized")
}
