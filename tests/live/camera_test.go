package live

import (
	"bytes"
	"fmt"
	"image"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestTheShippedConfigRunsAsItIs(t *testing.T) {
	t.Parallel()
	r := startIn(t, t.TempDir(), fixtures.Root("configs", "camera.yaml"))
	r.Await("the sample to loop", func() bool {
		archived, _ := filepath.Glob(r.File("out", "sample", "20*", "*.jpg"))
		return len(archived) >= 3
	})
	r.stop("camera/sample gave")
	if size := r.picture("out", "sample", "latest.jpg").Bounds().Size(); size != image.Pt(320, 180) {
		t.Errorf("the latest picture is %v", size)
	}
}

func TestACameraThatComesAndGoes(t *testing.T) {
	t.Parallel()
	const password = "s3cret"
	server := camera.NewServer(t, password)
	config := func(url, folder string) string { return stages(url, "nvdecsrc", "nvjpegenc", writes(folder)) }
	r := start(t, config(server.URL("door"), "a"), "--listen", "0")
	shown := r.awaitHealth(http.StatusServiceUnavailable)

	server.Start()
	server.Publish("door", camera.Stream{})
	r.awaitFrames("a", 5)
	r.awaitHealth(http.StatusOK)
	probed := fixtures.Pipeline(t, nil, "probe", server.URL("door"), server.URL("absent"))
	probed.Expect(t, 1, "/door: rtsp", "/absent: ")
	shown += probed.Output
	server.Kill()
	shown += r.awaitHealth(http.StatusServiceUnavailable)
	r.save(strings.Replace(config(server.URL("door"), "x"), "nvjpegenc", "colorconv: {crop: [0, 0, 4000, 9]}\n      - nvjpegenc", 1), refused, "reaches outside")
	r.save(config(server.URL("door"), "b"), applied)

	server.Start()
	server.Publish("door", camera.Stream{Width: 320})
	r.awaitFrames("b", 5)
	r.save(config(server.URLWith("wrong-"+password, "door"), "c"), applied)
	r.AwaitLog("401")
	for _, route := range []string{"status", "metrics", "healthz"} {
		_, body := r.Get(route)
		shown += body
	}
	r.save(config(server.URL("door"), "c"), applied)
	r.awaitFrames("c", 5)
	r.stop("p/door gave", "in 3 connections", "/door: connected after")
	r.expectOnceEach("a", "b", "c")
	shown += r.Log() + fmt.Sprint(fixtures.Files(t, r.Dir))
	if strings.Contains(shown, password) {
		t.Errorf("the password is in:\n%s", shown)
	}
}

// The run is killed between its two branches' writes, as far as the files tell.
func TestARestartGoesOnInEveryBranch(t *testing.T) {
	t.Parallel()
	first := start(t, stages(clip(t), looped, "nvjpegenc", "tee: [[{"+writes("a")+"}], [{"+writes("b")+"}]]"))
	first.awaitFrames("b", 8)
	fixtures.Check(t, first.Process.Kill())
	first.End()
	for _, frame := range first.frames("b")[5:] {
		fixtures.Check(t, os.Remove(first.File("b", fmt.Sprint(frame, ".jpg"))))
	}
	earlier := first.frames("a")
	for _, frame := range earlier {
		fixtures.Write(t, []byte("earlier"), first.File("a", fmt.Sprint(frame, ".jpg")))
	}

	r := startIn(t, first.Dir, "config.yaml")
	r.awaitFrames("b", 5)
	r.stop()
	r.expectOnceEach("a")
	for _, frame := range r.frames("a") {
		name, want := fmt.Sprint(frame, ".jpg"), []byte("earlier")
		if frame >= len(earlier) {
			want = fixtures.Read(t, r.File("b", name))
		}
		if !bytes.Equal(fixtures.Read(t, r.File("a", name)), want) {
			t.Errorf("a/%s was overwritten, or is not the frame of that number in b", name)
		}
	}
}

func TestCamerasKeepTheirNamesThroughARestart(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "front/main", camera.Stream{})
	server.Publish("back/main", camera.Stream{Width: 320})
	config := stages("", "nvdecsrc", "nvjpegenc", writes("${output}/{name}"))
	first := start(t, config, "-o", "out", server.URL("front/main"), server.URL("back/main"))
	first.awaitFrames("out/back-main", 1)
	first.awaitFrames("out/front-main", 1)
	first.stop()
	front := first.expectOnceEach("out/front-main")

	r := startIn(t, first.Dir, "config.yaml", "-o", "out", server.URL("back/main"))
	r.awaitFrames("out/back-main", 3)
	r.stop()
	if r.expectOnceEach("out/front-main") != front {
		t.Error("one camera wrote among the other's frames")
	}
}

// The stages after the cut get compressed video, which they can begin only at a key frame.
func TestAStockCameraIsHandedOverAtAKeyFrameAndReconnects(t *testing.T) {
	t.Parallel()
	server := camera.NewServer(t, "")
	publish := func() {
		server.Start()
		server.Publish("door", camera.Stream{GOP: 12})
	}
	config := func(folder string) string {
		return stages("", "rtspsrc: {location: '"+server.URL("door")+"', protocols: tcp, latency: 0}", "rtph264depay",
			"tee: [[{caps: 'video/x-h264,alignment=au'}, {framesink: {location: '"+folder+"/{frame}.h264'}}], [fakesink]]")
	}
	publish()
	r := start(t, config("0"))
	r.awaitFrames("0", 15)
	for _, folder := range []string{"1", "2", "3"} {
		r.save(config(folder), applied)
		r.awaitFrames(folder, 2)
	}
	first := r.frames("1")[0]
	if (r.frames("2")[0]-first)%12 != 0 || (r.frames("3")[0]-first)%12 != 0 {
		t.Errorf("the stages began at %d, %d and %d, with a key frame every 12", first, r.frames("2")[0], r.frames("3")[0])
	}
	r.expectOnceEach("0", "1", "2")
	server.Kill()
	r.AwaitLog("trying again")
	publish()
	r.awaitFrames("3", 15)
	r.stop("in 2 connections")
}

func TestALiveStockSourceInGstLaunchGoesOnToo(t *testing.T) {
	t.Parallel()
	var r running
	folder := t.TempDir()
	for range 2 {
		r.Running = fixtures.Start(t, fixtures.In(folder, fixtures.GstLaunch(t, nil,
			"videotestsrc", "is-live=true", "num-buffers=3", "!", "fpnvjpegenc", "!", "framesink", "location="+folder+"/{frame}.jpg")))
		r.End().Expect(t, 0)
	}
	if frames := r.expectOnceEach("."); frames != 6 {
		t.Errorf("two runs of 3 frames left %d", frames)
	}
}

func TestAFileOnAWebServerIsAFile(t *testing.T) {
	t.Parallel()
	server := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/absent") {
			http.NotFound(w, request)
		} else {
			http.ServeFile(w, request, fixtures.Path("h264-530.mp4"))
		}
	})
	r := start(t, stages("", "nvdecsrc", "nvjpegenc", writes("{name}")), server+"/a.mp4?signature=s3cret", server+"/download", server+"/absent")
	r.End().Expect(t, 1, "2 inputs done, 1 failed: 10 frames", "/absent: ", "404")
	if r.expectOnceEach("a") != 5 || r.expectOnceEach("download") != 5 {
		t.Errorf("wrote %v", fixtures.Files(t, r.Dir))
	}
}

func TestAStreamThatHasBecomeAFileKeepsItsLiveOutput(t *testing.T) {
	t.Parallel()
	event := fixtures.Read(t, camera.Stream{Frames: 100}.File(t, "event.ts"))
	var ended atomic.Bool
	server := fixtures.Serve(t, func(w http.ResponseWriter, request *http.Request) {
		if ended.Load() {
			http.ServeFile(w, request, fixtures.Path("h264-530.mp4"))
			return
		}
		_, _ = w.Write(event)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	})
	config := func(token string) string {
		return stages(`"`+server+"/event?token="+token+`"`, "nvdecsrc", "nvjpegenc", writes("${output}/{name}"))
	}
	first := start(t, config("old"), "-o", "out")
	first.awaitFrames("out/event", 1)
	first.stop()
	// Having been live does not tie the name to one URL.
	fixtures.Write(t, []byte(config("new")), first.File("config.yaml"))
	earlier := len(first.frames("out/event"))
	second := startIn(t, first.Dir, "config.yaml", "-o", "out")
	second.Await("a frame", func() bool {
		renamed, _ := filepath.Glob(second.File("out", "event-*"))
		return renamed != nil || len(second.frames("out/event")) > earlier
	})
	second.stop("p/event gave")
	live := fixtures.Read(t, first.File("out", "event", "0.jpg"))

	ended.Store(true)
	startIn(t, first.Dir, "config.yaml", "-o", "out").End().Expect(t, 1, "is now a file", "another output folder")
	if !bytes.Equal(fixtures.Read(t, first.File("out", "event", "0.jpg")), live) {
		t.Error("a live frame was replaced")
	}
	startIn(t, first.Dir, "config.yaml", "-o", "other").End().Expect(t, 0, "1 input done: 5 frames")
}
