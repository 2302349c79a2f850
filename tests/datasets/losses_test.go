package datasets

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

func TestAnInputIsNeverReplacedByOutput(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.run().Expect(t, 0)
	pictures := j.read()
	j.write("photos/a.jpg", string(pictures["v00/000000.jpg"]))
	j.write("photos/b.jpeg", string(pictures["v00/000004.jpg"]))
	j.write("photos/b.jpg", string(pictures["v00/000008.jpg"]))
	fixtures.Check(t, os.Symlink("photos", j.path("link")))
	j.configure(`nvdecsrc, nvjpegenc: {quality: 5}, framesink: {location: "${output}/{name}.jpg"}`)
	for _, c := range [][]string{
		{"photos", "photos"}, {"photos", "link"}, {"link", "photos", "--force"}, {"link", "photos", "--set", "framesink.update=true"},
	} {
		arguments := []string{c[0] + "/a.jpg", c[0] + "/b.jpeg", c[0] + "/b.jpg", "--backend", "cpu", "-o"}
		j.run(append(arguments, c[1:]...)...).Expect(t, 1, "2 failed", "a.jpg is an input", "b.jpg is an input")
	}
	if got := outcome.Read(t, j.path("photos")); string(got["a.jpg"]) != string(pictures["v00/000000.jpg"]) || string(got["b.jpg"]) != string(pictures["v00/000008.jpg"]) {
		t.Error("a photo has changed")
	}
}

func TestAServerThatIsDownCostsNoOutput(t *testing.T) {
	j := newJob(t, 1, toAll)
	var down atomic.Bool
	server := fixtures.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusForbidden)
		} else {
			http.ServeFile(w, r, j.path("videos/v00.mp4"))
		}
	})
	j.run(server+"/a.mp4").Expect(t, 0)
	before := j.stamps()
	down.Store(true)
	j.run(server+"/a.mp4").Expect(t, 1, "its earlier output is kept")
	outcome.Same(t, j.stamps(), before)
}

func TestATaskKeepsWhatNoOtherWillRedo(t *testing.T) {
	j := newJob(t, 9, strings.Replace(toShards, "120kB", "1GB", 1))
	j.run().Expect(t, 0)
	want := j.read().Samples(t)
	j.run("--force", "--shard", "0/3").Expect(t, 0)
	outcome.Same(t, j.read().Samples(t), want)

	j.write("list.txt", "videos/"+strings.Join(fixtures.Files(t, j.path("videos")), "\nvideos/"))
	for _, gone := range []string{"v01", "v02", "v03"} {
		fixtures.Check(t, os.Remove(j.path("videos", gone+".mp4")))
	}
	j.edit("every: 4", "every: 5")
	for _, arguments := range split(3, "@list.txt") {
		j.run(arguments...)
	}
	out := j.read()
	out.Samples(t)
	for _, in := range out.Inputs(t) {
		if in.Status != "done" {
			t.Errorf("%+v", in)
		}
	}
}

func TestAFileThatWasNotYetReplacedStays(t *testing.T) {
	j := newJob(t, 1, toArrays)
	j.add("bad.mp4", "truncated.mp4")
	j.write("out/bad.npy", "the user's own")
	j.write("out/v00.npy", "the user's own")
	for range 2 {
		j.run("videos/bad.mp4", "--set", "nvdecsrc.on-error=fail", "--backend", "cpu", "--force").Expect(t, 1)
	}
	// The pipe is opened and never read, so the input stops in the middle.
	fixtures.Check(t, syscall.Mkfifo(j.path("pipe"), 0o600))
	pipe, err := os.OpenFile(j.path("pipe"), os.O_RDWR, 0)
	fixtures.Check(t, err)
	j.configure("nvdecsrc, tee: [[colorconv, " + toArrays + "], [filesink: {location: pipe}]]")
	r := j.start("videos/v00.mp4", "--force")
	r.Await("the array is begun", func() bool { return strings.Contains(strings.Join(fixtures.Files(t, j.path("out")), ""), ".tmp") })
	r.Stop(syscall.SIGKILL)
	fixtures.Check(t, pipe.Close())
	j.configure("nvdecsrc, colorconv, " + toArrays)
	j.run(fixtures.Path("h264-530.mp4")).Expect(t, 0)
	if out := j.read(); string(out["bad.npy"]) != "the user's own" || string(out["v00.npy"]) != "the user's own" {
		t.Error("a file is gone")
	}
}

func (j *job) configureTwo(first, firstStages, second, secondStages string) {
	pipeline := func(name, stages string) string {
		return "  " + name + ":\n    inputs: [videos]\n    stages: [nvdecsrc: {every: 9}, colorconv: {width: 64}, " + stages + "]\n"
	}
	j.write("config.yaml", "vars: {output: out}\npipelines:\n"+pipeline(first, firstStages)+pipeline(second, secondStages))
}

func in(folder string) string { return strings.Replace(toFiles, "{name}", folder+"/{name}", 1) }

func TestLocationsMayMoveBetweenPipelines(t *testing.T) {
	j := newJob(t, 9, "")
	j.configureTwo("one", in("a"), "two", in("b"))
	j.run().Expect(t, 0)
	j.configureTwo("one", in("b"), "two", in("c"))
	left := slices.DeleteFunc(j.frames(), func(stamp string) bool { return !strings.HasPrefix(stamp, "a/") })
	j.run().Expect(t, 0, "18 inputs done")
	j.checkRecords()
	keeps(t, j.frames(), left)
	if len(j.frames()) != 3*len(left) {
		t.Errorf("%d frames are not those of three locations with %d each", len(j.frames()), len(left))
	}
}

func TestOnlyOnePipelineTakesOverOldRecords(t *testing.T) {
	j := newJob(t, 2, toFiles)
	j.run().Expect(t, 0)
	j.configureTwo("one", toFiles, "two", toFiles)
	arguments := []string{"--set", "two/nvdecsrc.start=0.02"}
	j.run(arguments...).Expect(t, 0, "4 inputs done")
	j.run(arguments...).Expect(t, 0, "4 already complete")
}

func TestAnotherConfigTakesTheFilesAndTheFirstIsNoLongerComplete(t *testing.T) {
	j := newJob(t, 6, toFiles)
	j.run().Expect(t, 0)
	first := string(fixtures.Read(t, j.folder, "config.yaml"))
	j.write("config.yaml", strings.NewReplacer("  p:", "  q:", toFiles, toAll, "width: 64", "width: 32").Replace(first))
	j.run().Expect(t, 0, "6 inputs done")
	j.write("config.yaml", first)
	j.run().Expect(t, 0, "6 inputs done")
}

func TestAPipelineThatIsRemovedAndPutBackDoesEachInputOnce(t *testing.T) {
	j := newJob(t, 1, "")
	fixtures.Check(t, syscall.Mkfifo(j.path("pipe"), 0o600))
	held := "tee: [[" + toShards + "], [filesink: {location: pipe}]]"
	j.configureTwo("held", held, "other", "fakesink")
	both, r := string(fixtures.Read(t, j.folder, "config.yaml")), j.start("-j", "3")
	r.Await("there is a worker", func() bool { return fixtures.Children(r.Process.Pid) != nil && j.hasDone(1)() })
	for i, text := range []string{"vars: {output: out}\npipelines:\n" + both[strings.Index(both, "  other"):], both} {
		j.write("config.yaml", text)
		r.Await("the edit is taken", func() bool { return strings.Count(r.Log(), "reloaded") > i })
	}
	fixtures.Read(t, j.path("pipe"))
	r.End().Expect(t, 0)
	if len(j.read().Manifest(t)) != 7 {
		t.Errorf("%d frames, want 7", len(j.read().Manifest(t)))
	}
}

func TestOutputMayNameAFileAndDescriptorsReachTheWorker(t *testing.T) {
	j := newJob(t, 1, `colorconv: {format: I420}, filesink: {location: "${output}"}`)
	video, err := os.Open(j.path("videos/v00.mp4"))
	fixtures.Check(t, err)
	command := j.command("/dev/fd/3", "-o", "one.raw")
	command.ExtraFiles = []*os.File{video}
	fixtures.Run(t, command).Expect(t, 0)
	fixtures.Check(t, video.Close())
	if len(fixtures.Read(t, j.folder, "one.raw")) != 15*64*48*3/2 {
		t.Error("the file has not the frames")
	}
}

func TestFilesThatHaveChangedHandsSurviveAStop(t *testing.T) {
	j := newJob(t, 2, "")
	j.configureTwo("one", in("a"), "two", in("b"))
	j.run().Expect(t, 0)
	// The second pipeline is held at a pipe, and so stays pending.
	fixtures.Check(t, syscall.Mkfifo(j.path("pipe"), 0o600))
	j.configureTwo("one", in("b"), "two", "tee: [["+in("c")+"], [filesink: {location: pipe}]]")
	r := j.start("-j", "1")
	r.Await("the first pipeline is redone", func() bool {
		return j.hasDone(4)() && strings.Count(string(fixtures.Read(t, j.path("out/inputs.jsonl"))), `"one#2"`) == 2
	})
	r.Stop(syscall.SIGKILL)
	j.configureTwo("one", in("b"), "two", in("c"))
	j.run().Expect(t, 0, "2 inputs done, 2 already complete")
	j.checkRecords()
}
