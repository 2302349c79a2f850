package live

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/jpeg"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const namesFile = ".framepipe-names.json"

// webCamera sends Motion JPEG at any path. Its pictures are 32 pixels wide, or 48 for a shed.
type webCamera struct {
	*httptest.Server
	// wider is added to the width of a new connection, and while down is set there is none.
	wider atomic.Int64
	down  atomic.Bool
}

func newWebCamera(t *testing.T) *webCamera {
	c := &webCamera{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		width := 32 + int(c.wider.Load())
		if strings.Contains(request.RequestURI, "shed") {
			width += 16
		}
		if c.down.Load() || strings.Contains(request.RequestURI, "mistyped") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var picture bytes.Buffer
		_ = jpeg.Encode(&picture, image.NewRGBA(image.Rect(0, 0, width, 32)), nil)
		parts := multipart.NewWriter(w)
		w.Header().Set("Content-Type", "multipart/x-mixed-replace;boundary="+parts.Boundary())
		for ; request.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if part, err := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"image/jpeg"}, "Content-Length": {fmt.Sprint(picture.Len())}}); err == nil {
				_, _ = part.Write(picture.Bytes())
			}
			w.(http.Flusher).Flush()
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// record runs until each folder has more frames.
func record(t *testing.T, folder string, arguments []string, folders ...string) *running {
	t.Helper()
	r := startIn(t, folder, "config.yaml", arguments...)
	for _, folder := range folders {
		r.awaitFrames(folder, 2)
	}
	r.stop()
	return r
}

// expectCameras fails unless a folder holds just these, each with the frames of that width alone.
func (r *running) expectCameras(folder string, widths map[string]int) {
	r.T.Helper()
	entries, err := os.ReadDir(r.File(folder))
	fixtures.Check(r.T, err)
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() })
	if len(entries) != len(widths) {
		r.T.Fatalf("%s holds %v, want %v", folder, entries, widths)
	}
	for name, width := range widths {
		for frame := range r.expectOnceEach(folder + "/" + name) {
			if got := r.picture(folder, name, fmt.Sprint(frame, ".jpg")).Bounds().Dx(); got != width {
				r.T.Fatalf("%s/%d.jpg is another camera's", name, frame)
			}
		}
	}
}

// inOut is a config whose ${output} is out.
func inOut(inputs string, list ...string) string {
	return "vars: {output: out}\n" + stages(inputs, list...)
}

var (
	byName      = []string{"nvdecsrc", "nvjpegenc", writes("${output}/{name}")}
	doorAndShed = map[string]int{"door-stream": 32, "shed-stream": 48}
)

func TestCamerasInTwoPipelinesGetFoldersOfTheirOwn(t *testing.T) {
	t.Parallel()
	url := newWebCamera(t).URL
	again := pipeline("r", url+"/door/stream", "nvdecsrc", "nvjpegenc", writes("${output}/{name}/again"))
	folder := folderWith(t, inOut(url+"/door/stream", byName...)+pipeline("q", url+"/shed/stream", byName...)+again)
	record(t, folder, nil, "out/door-stream", "out/shed-stream", "out/door-stream/again").expectCameras("out", doorAndShed)
}

func TestCamerasInRunsAtOnceGetFoldersOfTheirOwn(t *testing.T) {
	t.Parallel()
	// Without ${output}, and with nothing but the port or the query to tell some apart.
	first, second := newWebCamera(t), newWebCamera(t)
	folder := folderWith(t, stages("", "nvdecsrc", "nvjpegenc", writes("cameras/{name}")))
	var runs []*running
	for _, url := range []string{first.URL + "/door/stream", first.URL + "/shed/stream", first.URL + "/cam", second.URL + "/cam", second.URL + "/cam?shed=1"} {
		runs = append(runs, startIn(t, folder, "config.yaml", url))
	}
	widths := map[string]int{}
	for _, r := range runs {
		r.AwaitLog("running; ")
	}
	runs[0].Await("five cameras to write", func() bool {
		entries, _ := os.ReadDir(runs[0].File("cameras"))
		return len(slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() })) == len(runs)
	})
	for i, r := range runs {
		r.stop()
		name, _, _ := strings.Cut(strings.TrimPrefix(r.lineOf("p/"), "p/"), " ")
		widths[name] = []int{32, 48, 32, 32, 48}[i]
	}
	runs[0].expectCameras("cameras", widths)
	if widths["door-stream"] != 32 || widths["shed-stream"] != 48 {
		t.Errorf("the names are %v", widths)
	}
}

func TestANameStaysThroughNewLoginsAndTokensButNotWithAMistypedURL(t *testing.T) {
	t.Parallel()
	url := newWebCamera(t).URL
	config := func(url string) string { return inOut(`"`+url+`"`, byName...) }
	r := start(t, config(url+"/gate?mistyped=yes"))
	r.AwaitLog("running; ")
	r.save(config(url+"/gate?token=old"), applied)
	r.awaitFrames("out/gate", 1)
	r.stop()
	record(t, r.Dir, []string{strings.Replace(url, "//", "//user:s3cret@", 1) + "/gate?token=s3cret"}, "out/gate")
	record(t, r.Dir, []string{url + "/shed/gate"}, "out/shed-gate").expectCameras("out", map[string]int{"gate": 32, "shed-gate": 48})
	if names := string(fixtures.Read(t, r.File("out", namesFile))); strings.Contains(names, "s3cret") || strings.Contains(names, "mistyped") {
		t.Errorf("the names are:\n%s", names)
	}
}

// The file is as commit 2e38e7e wrote it, for a server on another port.
func TestTheNamesOfAnEarlierReleaseStay(t *testing.T) {
	t.Parallel()
	const server = "http://127.0.0.1:37355"
	url, names := newWebCamera(t).URL, string(fixtures.Read(t, "testdata", "names-2e38e7e.json"))
	key := func(url string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(url))) }
	for _, path := range []string{"/door/stream", "/shed/stream"} {
		names = strings.NewReplacer(key(server+path), key(url+path), server+path, url+path).Replace(names)
	}
	folder := folderWith(t, inOut("", byName...))
	fixtures.Write(t, []byte(names), folder, "out", namesFile)
	record(t, folder, []string{url + "/shed/stream", url + "/door/stream"}, "out/stream", "out/stream-567bc6065464")
	if string(fixtures.Read(t, folder, "out", namesFile)) != names {
		t.Error("the names were rewritten")
	}
	record(t, folder, []string{url + "/yard/stream"}, "out/yard-stream").
		expectCameras("out", map[string]int{"stream": 32, "stream-567bc6065464": 48, "yard-stream": 32})
}

// That release remembered no name for a camera that was alone.
func TestOutputThatNoNameAccountsForGoesToOneCameraOrToNone(t *testing.T) {
	t.Parallel()
	url := newWebCamera(t).URL
	door, shed := url+"/door/stream", url+"/shed/stream"
	earlier := func() string {
		folder := folderWith(t, inOut("", "nvdecsrc: {realtime: true}", byName[1], byName[2]))
		var picture bytes.Buffer
		fixtures.Check(t, jpeg.Encode(&picture, image.NewRGBA(image.Rect(0, 0, 32, 32)), nil))
		fixtures.Write(t, picture.Bytes(), folder, "out", "stream", "0.jpg")
		return folder
	}
	folder := earlier()
	record(t, folder, []string{door}, "out/stream")
	record(t, folder, []string{shed}, "out/shed-stream").expectCameras("out", map[string]int{"stream": 32, "shed-stream": 48})

	r := record(t, earlier(), []string{shed, door}, "out/door-stream", "out/shed-stream")
	if frames := r.expectOnceEach("out/stream"); frames != 1 {
		t.Errorf("out/stream has %d frames", frames)
	}
}

func TestACameraTakesNoRecordedFilesName(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, inOut("", byName...))
	fixtures.Copy(t, "h264-530.mp4", folder, "door.mp4")
	startIn(t, folder, "config.yaml", "door.mp4").End().Expect(t, 0)
	r := record(t, folder, []string{newWebCamera(t).URL + "/door"}, "out/127.0.0.1-door")
	if frames := r.expectOnceEach("out/door"); frames != 5 {
		t.Errorf("out/door has %d frames", frames)
	}
}

func TestTwoCamerasOfOneNameAreRefused(t *testing.T) {
	t.Parallel()
	url := newWebCamera(t).URL
	folder := folderWith(t, inOut("'@a.csv'", byName...)+pipeline("q", "'@b.csv'", byName...))
	fixtures.Write(t, []byte("path,name\n"+url+"/door/stream,cam\n"), folder, "a.csv")
	fixtures.Write(t, []byte("path,name\n"+url+"/shed/stream,cam\n"), folder, "b.csv")
	r := startIn(t, folder, "config.yaml")
	r.Await("the refusal", r.HasExited)
	r.End().Expect(t, 2, `are both named "cam"`)
	if len(fixtures.AllFiles(t, folder)) != 3 {
		t.Errorf("wrote %v", fixtures.AllFiles(t, folder))
	}
}

func TestAnHLSEventThatHasEndedKeepsItsLiveFrames(t *testing.T) {
	t.Parallel()
	whole := camera.Stream{Frames: 50}.File(t, "whole.m3u8", "-hls_time", "0.4", "-hls_list_size", "0", "-hls_playlist_type", "event")
	playlist := fixtures.Read(t, whole)
	var ended atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if text, _, _ := bytes.Cut(playlist, []byte("#EXT-X-ENDLIST")); request.URL.Path != "/event.m3u8" {
			http.ServeFile(w, request, strings.TrimSuffix(whole, "/whole.m3u8")+request.URL.Path)
		} else if ended.Load() {
			_, _ = w.Write(playlist)
		} else {
			_, _ = w.Write(text)
		}
	}))
	t.Cleanup(server.Close)
	event, folder := server.URL+"/event.m3u8", folderWith(t, stages("", "nvdecsrc", "nvjpegenc", writes("killed")))
	launch := func() *running {
		return &running{fixtures.Start(t, fixtures.In(folder, fixtures.GstLaunch(t, nil,
			"nvdecsrc", "location="+event, "!", "fpnvjpegenc", "!", "framesink", "location="+folder+"/launched/{name}/{frame}.jpg")))}
	}
	recorded := startIn(t, folderWith(t, stages("", "nvdecsrc", "nvjpegenc", "multifilesink: {location: '%d.jpg'}")), "config.yaml", event)
	recorded.awaitFrames(".", 1)
	recorded.stop()
	firstFrames := map[string][]byte{}
	for frames, r := range map[string]*running{"killed": startIn(t, folder, "config.yaml", event), "launched/event": launch()} {
		r.Await("a frame", func() bool { return r.frames(frames) != nil })
		fixtures.Check(t, r.Process.Kill())
		r.End()
		firstFrames[frames] = fixtures.Read(t, folder, frames, "0.jpg")
	}

	ended.Store(true)
	launch().End().Expect(t, 1, "is now a file")
	startIn(t, folder, "config.yaml", event).End().Expect(t, 1, "is now a file")
	startIn(t, recorded.Dir, "config.yaml", event).End().Expect(t, 1, "is now a file")
	elsewhere := start(t, stages(event, "nvdecsrc", "nvjpegenc", "qtmux", "filesink: {location: '{name}.mov'}"))
	elsewhere.End().Expect(t, 0)
	if framesIn(t, elsewhere.glob("*.mov")...) != 50 {
		t.Errorf("in a new folder it gave %v", elsewhere.glob("*.mov"))
	}
	// So many URLs are taken for files without asking.
	many := []string{event}
	for i := range 16 {
		many = append(many, fmt.Sprint(server.URL, "/absent", i))
	}
	startIn(t, folder, "config.yaml", many...).End().Expect(t, 1, "is now a file")
	for frames, first := range firstFrames {
		if !bytes.Equal(fixtures.Read(t, folder, frames, "0.jpg"), first) {
			t.Errorf("a live frame in %s was replaced", frames)
		}
	}
}
