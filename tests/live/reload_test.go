package live

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const (
	looped   = "nvdecsrc: {realtime: true, loop: true}"
	testCard = "videotestsrc: {is-live: true}"
)

func clip(t testing.TB) string { return camera.Stream{Frames: 25}.File(t, "clip.mp4") }

func TestEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	file, folder := clip(t), t.TempDir()
	config := func(quality int) []byte {
		return []byte(stages(file, looped, fmt.Sprintf("nvjpegenc: {quality: %d}", quality), writes("out")))
	}
	// As Kubernetes mounts a ConfigMap.
	fixtures.Write(t, config(10), folder, "..1", "config.yaml")
	fixtures.Check(t, os.Symlink("..1", folder+"/..data"))
	fixtures.Check(t, os.Symlink("..data/config.yaml", folder+"/config.yaml"))
	r := startIn(t, folder, "config.yaml")
	r.awaitFrames("out", 1)

	expect(t, r.after(func() {
		fixtures.Write(t, config(11), folder, "..2", "config.yaml")
		fixtures.Check(t, os.Symlink("..2", r.File("..next")))
		fixtures.Check(t, os.Rename(r.File("..next"), r.File("..data")))
	}), applied, "p/nvjpegenc: quality 10 -> 11")
	expect(t, r.after(func() {
		fixtures.Check(t, os.Rename(fixtures.Write(t, config(12), folder, "swap"), r.File("config.yaml")))
	}), "11 -> 12")
	expect(t, r.after(func() { fixtures.Check(t, os.Remove(r.File("config.yaml"))) }), refused, "no such file")
	r.save(string(config(13)), "12 -> 13")
	r.save("", refused, "the config is empty")
	r.save("# as it was\r\n"+string(config(13)), applied, "nothing changed")
	expect(t, r.after(func() { fixtures.Check(t, r.Process.Signal(syscall.SIGHUP)) }), applied, "nothing changed")
	for quality := 14; quality <= 40; quality++ {
		fixtures.Write(t, config(quality), folder, "config.yaml")
	}
	r.AwaitLog("-> 40\n")
	r.awaitFrames("out", 2)
	r.stop("1 live input stopped", fmt.Sprintf("nvjpegenc %s 1 input", fixtures.Backend))
	r.expectOnceEach("out")
}

func TestAnEditOfTheSamplerKeepsTheConnection(t *testing.T) {
	t.Parallel()
	file := clip(t)
	r := start(t, stages(file, looped, "caps: video/x-raw,format=NV12,framerate=25/1", "nvjpegenc", writes("a")))
	r.awaitFrames("a", 3)
	r.save(stages(file, "nvdecsrc: {realtime: true, loop: true, every: 5}", "nvjpegenc", writes("b")), applied, "every 0 -> 5")
	r.Await("the frames that were queued at the edit have passed", func() bool {
		frames := r.frames("b")
		return len(frames) > 1 && frames[len(frames)-1] > frames[len(frames)-2]+1
	})
	r.awaitFrames("b", 3)
	r.stop("in 1 connection")
	frames := r.frames("b")
	if last := frames[len(frames)-1]; last%5 != 0 || frames[len(frames)-2] != last-5 || frames[0] < r.expectOnceEach("a") {
		t.Errorf("after the edit came %v", frames)
	}
}

func TestAStockSourceKeepsItsNumbering(t *testing.T) {
	t.Parallel()
	const small = "caps: video/x-raw,width=160,height=120"
	r := start(t, stages("", testCard, small, "nvjpegenc", writes("a")))
	r.awaitFrames("a", 2)
	r.save(stages("", testCard, small, "colorconv: {width: 80}", "nvjpegenc", writes("b")), applied)
	r.awaitFrames("b", 2)
	r.save(stages("", testCard, small, "colorconv: {crop: [0, 0, 200, 9]}", "nvjpegenc", writes("x")), refused, "config.yaml:6:9: the crop")
	r.save(stages("", testCard, "caps: video/x-raw,width=64,height=48", "nvjpegenc", writes("c")), applied)
	r.awaitFrames("c", 2)
	// The source has settled on another format, and has to start anew to give this one.
	r.save(stages("", testCard, "caps: video/x-raw,width=64,height=48", "identity", "caps: video/x-raw,format=GRAY8", "jpegenc", writes("d")), applied)
	r.awaitFrames("d", 2)
	r.stop("in 3 connections")
	r.expectOnceEach("a", "b", "c", "d")
	for folder, width := range map[string]int{"a": 160, "b": 80, "c": 64, "d": 64} {
		for _, frame := range r.frames(folder) {
			if got := r.picture(folder, fmt.Sprint(frame, ".jpg")).Bounds().Dx(); got != width {
				t.Errorf("%s/%d is %d wide", folder, frame, got)
			}
		}
	}
}

func TestPipelinesAndInputsComeAndGo(t *testing.T) {
	t.Parallel()
	first, second := clip(t), clip(t)
	list := []string{looped, "nvjpegenc", writes("{name}")}
	r := start(t, stages(first, list...))
	r.awaitFrames("clip", 1)
	r.save(stages(first+", "+second, list...)+pipeline("q", "", testCard, "nvjpegenc", writes("{name}")), applied)
	r.awaitFrames("clip.mp4", 1)
	r.awaitFrames("q", 1)
	r.save(stages(second, list...), applied)
	// Each of these would leave nothing running.
	r.save(stages("absent.mp4", list...), refused, "config.yaml:2:3: absent.mp4: no such file")
	r.save(stages("rtps://127.0.0.1:1/door", "nvdecsrc", list[1], list[2]), refused, "rtps")
	r.save(stages("", "filesrc: {location: absent.mp4}", "decodebin", "fakesink"), refused, "config.yaml:4:9: filesrc: ")
	r.save(stages(second, "nvdecsrc", list[1], list[2]), refused, "would no longer be live")
	r.save(stages(second, "nvdecsrc", "nvjpegenc", "framesink: {max-age: 1d}"), refused, "are for live inputs")
	r.save("pipelines:\n"+pipeline("renamed", second+", "+first, list...), applied)
	r.awaitFrames("clip.mp4", 2)
	r.stop("2 live inputs stopped: ")
	expect(t, r.Log(), fmt.Sprintf("renamed/clip.mp4 gave %d frames in 1 connection", r.expectOnceEach("clip.mp4")))
	r.expectOnceEach("clip")
	r.expectOnceEach("q")
}

// The fault comes after another edit of the same pipeline, and one of another.
func TestAnEditThatFailsAtWorkIsTakenBack(t *testing.T) {
	t.Parallel()
	file, other := clip(t), pipeline("q", "", testCard, "nvjpegenc", writes("q"))
	const faulty = "identity: {error-after: 50}"
	r := start(t, stages(file, looped, "nvjpegenc", writes("out")))
	r.awaitFrames("out", 1)
	r.save(stages(file, looped, faulty, "nvjpegenc", writes("bad")), applied)
	r.save(stages(file, looped, faulty, "nvjpegenc", writes("worse")), applied)
	r.save(stages(file, looped, faulty, "nvjpegenc", writes("worse"))+other, applied)
	r.AwaitLog(refused + ", and the old config runs on:\n  config.yaml:6:9: identity: ")
	r.awaitFrames("out", 3)
	r.awaitFrames("q", 3)

	// A new pipeline that fails gives way to the one that it displaced.
	r.save("pipelines:\n"+pipeline("new", "", testCard, "identity: {error-after: 3}", "fakesink"), applied)
	r.AwaitLog("config.yaml:5:9: identity: ")
	r.awaitFrames("out", 3)
	r.awaitFrames("q", 3)
	r.stop("2 live inputs stopped")
	r.expectOnceEach("q")
}

func TestAnEditThatIsTakenBackDeletesNothing(t *testing.T) {
	t.Parallel()
	file := clip(t)
	keeps := func(limit string) string { return "framesink: {location: 'out/{frame}.jpg', max-bytes: " + limit + "}" }
	r := start(t, stages(file, looped, "nvjpegenc", keeps("1GB")))
	r.awaitFrames("out", 10)
	r.save(stages(file, looped, "nvjpegenc", "identity: {error-after: 20}", keeps("5kB")), applied)
	r.AwaitLog(refused)
	r.awaitFrames("out", 3)
	if first := r.frames("out")[0]; first != 0 {
		t.Fatalf("the frames before %d were deleted", first)
	}
	r.save(stages(file, looped, "nvjpegenc", keeps("5kB")), applied)
	r.Await("the limit to hold", func() bool { return len(r.frames("out")) < 10 })
	r.stop()
}

func TestEndlessStockSourcesRunSideBySideAndTakeEdits(t *testing.T) {
	t.Parallel()
	endless := func(name string) string {
		return pipeline(name, "", "filesrc: {location: /dev/zero, blocksize: 16}", "identity: {sleep-time: 10000}", "framesink: {location: '"+name+"/{frame}.raw'}")
	}
	pattern := func(folder string) string {
		return stages("", "videotestsrc", "identity: {sleep-time: 10000}", "nvjpegenc", writes(folder))
	}
	r := start(t, pattern("a")+endless("x")+endless("y"), "-j", "1")
	for _, folder := range []string{"a", "x", "y"} {
		r.awaitFrames(folder, 2)
	}
	r.save(pattern("b"), applied)
	r.awaitFrames("b", 2)
	r.expectOnceEach("a")
	// The run can end only if the pipelines that were removed have stopped.
	r.save(stages("", "videotestsrc: {num-buffers: 2}", "fakesink"), applied)
	r.End().Expect(t, 0, "1 input done")
}

func TestARecordingIsFinishedAtTheStop(t *testing.T) {
	t.Parallel()
	r := start(t, stages(clip(t), looped, "nvjpegenc", "tee: [[{"+writes("out")+"}], [qtmux, {filesink: {location: a.mov}}]]"))
	r.awaitFrames("out", 5)
	r.stop()
	fixtures.Pipeline(t, nil, "probe", "--json", r.File("a.mov")).Expect(t, 0, fmt.Sprintf(`"frames":%d,`, r.expectOnceEach("out")))
}

func TestStagesThatCannotWorkEndTheRun(t *testing.T) {
	t.Parallel()
	start(t, stages(clip(t), looped, "colorconv: {crop: [0, 0, 4000, 9]}", "nvjpegenc", writes("out"))).End().
		Expect(t, 1, "clip.mp4: the crop of 4000x9", "1 failed")
	start(t, stages(clip(t), "nvdecsrc: {realtime: true, end: 0.2}", "nvjpegenc", writes("out"))).End().Expect(t, 0, "1 input done: 5 frames")
}

// A pipe that nobody opens blocks filesink's start, and one that nobody reads its writes.
func TestStuckStagesHoldNothingUp(t *testing.T) {
	t.Parallel()
	file, pipes := clip(t), t.TempDir()
	good := func(folder string) string { return stages(file, looped, "nvjpegenc", writes(folder)) }
	toPipe := func(name string) string {
		fixtures.Check(t, syscall.Mkfifo(pipes+name, 0o600))
		return stages(file, looped, "colorconv: {format: RGB, width: 640}", "filesink: {location: "+pipes+name+"}")
	}
	r := start(t, good("a"), "--listen", "0")
	r.awaitFrames("a", 1)
	r.save(toPipe("/unopened"), refused, "config.yaml:2:3: the stages did not start within")
	r.awaitFrames("a", 1)
	r.expectOnceEach("a")

	config := toPipe("/unread")
	reader, err := os.OpenFile(pipes+"/unread", os.O_RDWR, 0)
	fixtures.Check(t, err)
	defer func() { _ = reader.Close() }()
	r.save(config, applied)
	expect(t, r.awaitHealth(http.StatusServiceUnavailable), "stopped taking frames")
	r.save(good("b"), applied)
	r.awaitFrames("b", 1)
	r.awaitHealth(http.StatusOK)
	r.AwaitLog("the replaced stages did not finish within 5s")
	r.stop("in 1 connection")
}

func TestOverloadDropsAndCountsFrames(t *testing.T) {
	t.Parallel()
	const fast = "caps: video/x-raw,format=GRAY8,width=16,height=16,framerate=500/1"
	r := start(t, stages("", testCard, fast, "nvjpegenc", "identity: {sleep-time: 50000}", writes("out")))
	r.AwaitLog("cannot keep up")
	r.save(stages("", testCard, fast, "nvjpegenc", writes("out")), applied)
	r.awaitFrames("out", 300)
	r.stop()
	var given, dropped int
	_, err := fmt.Sscanf(r.lineOf("p/p gave"), "p/p gave %d frames in 1 connection; dropped: %d", &given, &dropped)
	if written := len(r.frames("out")); err != nil || dropped == 0 || written+dropped != given {
		t.Errorf("of %d frames, %d were written and %d dropped: %v", given, written, dropped, err)
	}
}

// The first file is held at a pipe until the edits are in.
func TestFilesEndUnderTheLastConfig(t *testing.T) {
	t.Parallel()
	videos, pipe := t.TempDir(), t.TempDir()+"/pipe"
	for _, name := range []string{"a.mp4", "b.mp4", "c.mp4"} {
		fixtures.Copy(t, "h264-530.mp4", videos, name)
	}
	fixtures.Check(t, syscall.Mkfifo(pipe, 0o600))
	r := start(t, stages(videos, "nvdecsrc", "colorconv: {width: 32}", "nvjpegenc", "tee: [[{"+writes("{name}")+"}], [{filesink: {location: "+pipe+"}}]]"),
		"-j", "1", "--listen", "0")
	r.Await("the first file", func() bool { _, status := r.Get("metrics"); return hasLine(status, `state="active"} 1`) })
	r.save(stages(videos, "nvdecsrc", "colorconv: {crop: [0, 0, 4000, 9]}", "nvjpegenc", writes("{name}")), refused, "config.yaml:6:9: the crop")
	r.save(stages(videos, "nvdecsrc", "nvjpegenc", writes("config.yaml/{name}")), refused, "not a directory")
	r.save(stages(videos, "nvdecsrc", "nvjpegenc", "framesink: {location: '{name}.jpg'}"), refused, "b.jpg would be written twice")
	r.save(stages(videos, "nvdecsrc: {frames: 77}", "nvjpegenc", writes("{name}")), refused, "there is no frame 77")
	r.save(stages(videos, "nvdecsrc", "colorconv: {width: 64}", "nvjpegenc", writes("{name}")), applied, "what was done before the edit will be redone")
	fixtures.Read(t, pipe)
	r.End().Expect(t, 0, "3 inputs done: 20 frames")
	for name, width := range map[string]int{"a": 64, "b": 64, "c": 64} {
		for frame := range 5 {
			if got := r.picture(name, fmt.Sprint(frame, ".jpg")).Bounds().Dx(); got != width {
				t.Errorf("%s/%d is %d wide", name, frame, got)
			}
		}
	}
}

// By then each pipeline's bus has sockets open, which the worker must not take for the user's descriptors.
func TestAWorkerThatStartsLateInheritsOnlyTheUsersDescriptors(t *testing.T) {
	t.Parallel()
	pattern := stages("", "videotestsrc: {is-live: true}", "nvjpegenc", writes("pattern"))
	// Go would keep its cgroup's files open at the lowest numbers, where the sockets should go.
	command := fixtures.PipelineCommand(t, []string{"GODEBUG=containermaxprocs=0"}, "run", "config.yaml")
	command.ExtraFiles = make([]*os.File, 3) // closes any that the test has inherited
	r := &running{fixtures.Start(t, fixtures.In(folderWith(t, pattern), command))}
	r.awaitFrames("pattern", 1)
	r.save(pattern+pipeline("q", fixtures.Path("h264-530.mp4"), "nvdecsrc", "nvjpegenc", writes("{name}")), applied)
	r.Await("the file's frames", func() bool { return len(r.frames("h264-530")) > 0 })
	worker := fixtures.Children(r.Process.Pid)[0]
	if line := string(fixtures.Read(t, fmt.Sprintf("/proc/%d/cmdline", worker))); !strings.HasSuffix(line, "worker\x003\x00") {
		t.Errorf("the worker's own descriptors do not start at 3: %q", line)
	}
}
