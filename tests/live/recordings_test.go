package live

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func (r *running) glob(pattern string) []string {
	paths, err := filepath.Glob(r.File(pattern))
	fixtures.Check(r.T, err)
	return paths
}

// framesIn counts the samples in the tables of some MP4 files, which only a finished one has.
func framesIn(t *testing.T, videos ...string) (frames int) {
	t.Helper()
	for _, video := range videos {
		data := fixtures.Read(t, video)
		sizes := bytes.LastIndex(data, []byte("stsz"))
		if sizes < 0 {
			t.Fatalf("%s was not finished", video)
		}
		frames += int(binary.BigEndian.Uint32(data[sizes+12:]))
	}
	return frames
}

func tee(branches ...string) string { return "tee: [[" + strings.Join(branches, "], [") + "]]" }

const splitsMOV = "splitmuxsink: {async-finalize: true, muxer-factory: qtmux, max-size-time: 100000000, "

func TestARecordingGoesOnInANewFile(t *testing.T) {
	t.Parallel()
	server := newWebCamera(t)
	config := func(quality int) string {
		return stages(server.URL+"/a%25d", "nvdecsrc", fmt.Sprintf("nvjpegenc: {quality: %d}", quality), tee(writes("frames"),
			"qtmux, filesink: {location: 'one/{name}.mov'}",
			"qtmux, filesink: {location: 'dated/{utc:%Y}/{name}/{utc}.mov'}",
			"multifilesink: {location: 'each/{name}/%d.jpg'}",
			"multifilesink: {location: 'yearly/{utc:%Y}.jpg'}",
			splitsMOV+"location: 'split/{name}/%03d.mov'}",
			splitsMOV+"location: 'split/{utc}.mov'}"))
	}
	r := start(t, config(80))
	r.awaitFrames("frames", 10)
	r.save(config(70), applied)
	r.awaitFrames("frames", 3)
	// The second connection brings another size, which a muxer would refuse.
	for connection, wider := range []int64{0, 16} {
		server.wider.Store(wider)
		server.CloseClientConnections()
		r.Await("a new file", func() bool { return len(r.glob("one/*.mov")) == 3+connection })
		r.awaitFrames("frames", 3)
	}
	r.stop("in 3 connections")
	record(t, r.Dir, nil, "frames")

	frames := r.expectOnceEach("frames")
	for _, videos := range []string{"one/a%25d*.mov", "dated/*/a%25d/*.mov", "split/a%25d/*.mov", "split/2*.mov"} {
		if got := framesIn(t, r.glob(videos)...); got != frames {
			t.Errorf("%s hold %d frames of %d", videos, got, frames)
		}
	}
	if got, want := fixtures.AllFiles(t, r.File("one")), "[.framepipe-names.json a%25d.2.mov a%25d.3.mov a%25d.4.mov a%25d.5.mov a%25d.mov]"; fmt.Sprint(got) != want {
		t.Errorf("wrote %v", got)
	}
	if r.expectOnceEach("each/a%25d") != frames || len(r.glob("yearly/*")) != frames {
		t.Errorf("multifilesink has not %d frames", frames)
	}
}

func TestARecordingIsDatedByItsFirstFrame(t *testing.T) {
	t.Parallel()
	server := newWebCamera(t)
	server.down.Store(true)
	r := start(t, stages(server.URL, "nvdecsrc", "nvjpegenc", tee(writes("frames"), "qtmux, filesink: {location: 'videos/{utc:%s%N}.mov'}")))
	r.AwaitLog("cannot connect")
	r.stop()
	if files := r.glob("videos/*.mov"); files != nil {
		t.Errorf("a camera that was down left %v", files)
	}
	r = startIn(t, r.Dir, "config.yaml")
	r.Await("the sink to start", func() bool { return r.glob("videos/*.mov") != nil })
	up := r.File("videos", fmt.Sprint(time.Now().UnixNano()))
	server.down.Store(false)
	r.awaitFrames("frames", 2)
	r.stop()
	if files := r.glob("videos/*.mov"); len(files) != 1 || files[0] < up || framesIn(t, files...) != len(r.frames("frames")) {
		t.Errorf("a camera that came up at %s gave %v", up, files)
	}
}

func TestAStockCameraThatRecordsIsRestartedAfterAnOutage(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "door", camera.Stream{})
	r := start(t, stages("", "rtspsrc: {location: '"+server.URL("door")+"', protocols: tcp, latency: 0}", "rtph264depay",
		tee("framesink: {location: 'frames/{frame}.h264'}", "mp4mux, filesink: {location: 'one/{name}.mp4'}", "splitmuxsink: {location: 'split/%d.mp4'}")))
	r.awaitFrames("frames", 10)
	server.Kill()
	r.AwaitLog("Could not open resource") // an attempt in vain
	server.Start()
	server.Publish("door", camera.Stream{})
	r.awaitFrames("frames", 10)
	r.stop("in 2 connections")
	for _, folder := range []string{"one", "split"} {
		if videos := r.glob(folder + "/*.mp4"); len(videos) != 2 || framesIn(t, videos...) < 20 {
			t.Errorf("wrote %v", videos)
		}
	}
}

func TestARingOfFilesGoesOnWithItsOldest(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, stages("", "videotestsrc: {is-live: true, num-buffers: 2}", "nvjpegenc", splitsMOV+"max-files: 3, location: '%d.mov'}"))
	for age, name := range []string{"0.mov", "2.mov", "1.mov"} {
		written := time.Now().Add(-time.Duration(1+age) * time.Hour)
		fixtures.Check(t, os.Chtimes(fixtures.Write(t, []byte("earlier"), folder, name), written, written))
	}
	startIn(t, folder, "config.yaml").End().Expect(t, 0)
	if framesIn(t, folder+"/1.mov") != 2 || string(fixtures.Read(t, folder, "0.mov"))+string(fixtures.Read(t, folder, "2.mov")) != "earlierearlier" {
		t.Error("another file than the oldest was replaced")
	}
}

func TestAnEditDoesNotPutAFileOverItsRecording(t *testing.T) {
	t.Parallel()
	const sink = "multifilesink: {location: '%d.jpg'}"
	file := clip(t)
	r := start(t, stages(file, looped, "nvjpegenc", sink))
	r.awaitFrames(".", 1)
	r.save(stages(file, "nvdecsrc", "nvjpegenc", sink), refused, "would no longer be live")
	r.stop()
}

func TestStockSinksOfFilesTakeNamesAndTimes(t *testing.T) {
	t.Parallel()
	folder := folderWith(t, stages("videos", "nvdecsrc", "nvjpegenc", tee(
		"qtmux, filesink: {location: '${output}/{name}.mov'}",
		"multifilesink: {index: 1, location: '${output}/{name}/%%%02d.jpg'}",
		"multifilesink: {location: '${output}/dated/{name}/{utc}.jpg'}",
		"splitmuxsink: {async-finalize: true, muxer-factory: qtmux, location: '${output}/split/{name}-%d.mov'}"))+
		pipeline("card", "", "videotestsrc: {num-buffers: 2}", "nvjpegenc", "multifilesink: {location: '${output}/{name}/%d.jpg'}"))
	names := []string{"100%s", "cats/{a}"}
	for i, name := range names {
		fixtures.Write(t, fixtures.Read(t, camera.Stream{Frames: 2, First: i}.File(t, "a.mp4")), folder, "videos", name+".mp4")
	}
	want := []string{"card/0.jpg", "card/1.jpg"}
	for _, name := range names {
		want = append(want, name+".mov", name+"/%01.jpg", name+"/%02.jpg", "split/"+name+"-0.mov")
	}
	slices.Sort(want)
	for run := 1; run <= 2; run++ { // the second replaces all but what is dated
		startIn(t, folder, "config.yaml", "-o", "{out}").End().Expect(t, 0, "3 inputs done")
		files := fixtures.Files(t, folder+"/{out}")
		undated := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return strings.HasPrefix(file, "dated/") })
		slices.Sort(undated)
		if !slices.Equal(undated, want) || len(files)-len(undated) != 4*run {
			t.Fatalf("wrote %v", files)
		}
	}
}

func TestStockSinksThatWouldLoseFilesAreRefused(t *testing.T) {
	t.Parallel()
	folder, video := t.TempDir(), fixtures.Read(t, fixtures.Path("h264-530.mp4"))
	fixtures.Write(t, video, folder, "videos", "a.mp4")
	fixtures.Write(t, video, folder, "videos", "b.mp4")
	fixtures.Write(t, video, folder, "inbox", "a.mp4")
	fixtures.Check(t, os.Symlink("videos", folder+"/link"))
	to := func(inputs, sink string) string { return stages(inputs, "nvdecsrc", "nvjpegenc", sink) }
	card := func(name string) string { return pipeline(name, "", testCard, "filesink: {location: a.raw}") }
	for _, c := range []struct{ config, cause, option string }{
		{config: to("videos", "filesink: {location: all.raw}"), cause: "videos/a.mp4 and videos/b.mp4 would both be written to all.raw; put {name}"},
		{config: to("videos", "multifilesink"), cause: "would both be written to %05d"},
		{config: to("inbox", "filesink: {location: all.raw}"), cause: "and a file that is added would both be written", option: "--watch"},
		{config: "pipelines:\n" + card("p") + card("q"), cause: "p and q would both be written to a.raw"},
		{config: to("videos", "filesink: {location: 'link/{name}.mp4'}"), cause: "would write over the input videos/a.mp4"},
		{config: to("videos", "filesink: {location: '{frame}.jpg'}"), cause: "only framesink knows {frame}"},
		{config: to("videos", "multifilesink: {location: '{name}%s.jpg'}"), cause: "write %% for a percent sign"},
		{config: to("videos", "splitmuxsink: {location: '{name}/{utc}.mp4', max-files: 3}"), cause: "the location needs a number"},
	} {
		fixtures.Write(t, []byte(c.config), folder, "config.yaml")
		r := startIn(t, folder, "config.yaml", strings.Fields(c.option)...)
		r.Await("the refusal", r.HasExited)
		r.End().Expect(t, 2, c.cause)
	}
	if len(fixtures.AllFiles(t, folder)) != 5 || !bytes.Equal(fixtures.Read(t, folder, "videos", "a.mp4"), video) {
		t.Errorf("wrote %v", fixtures.AllFiles(t, folder))
	}
}

// timeout(1) sends the second. The stages are slow, so that it comes before they have finished.
func TestTwoSignalsAtOnceAreOne(t *testing.T) {
	t.Parallel()
	r := start(t, stages("", testCard, "caps: video/x-raw,framerate=2/1", "nvjpegenc", tee(writes("frames"), "identity: {sleep-time: 400000}, qtmux, filesink: {location: a.mov}")))
	r.awaitFrames("frames", 1)
	// There are many, as the kernel merges those that wait.
	for first := time.Now(); time.Since(first) < 200*time.Millisecond; time.Sleep(5 * time.Millisecond) {
		_ = r.Process.Signal(syscall.SIGTERM)
	}
	r.End().Expect(t, 143, "1 live input stopped")
	if got, want := framesIn(t, r.File("a.mov")), r.expectOnceEach("frames"); got != want {
		t.Errorf("the recording has %d frames of %d", got, want)
	}
}
