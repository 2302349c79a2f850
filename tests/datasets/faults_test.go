package datasets

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// withBadVideo has a video among the others on which the decoder does what a variable says.
func withBadVideo(t *testing.T, end, variable string) *job {
	j := newJob(t, 8, end)
	j.add("v03-bad.mp4", "h264-tiny.mp4")
	j.env = []string{"LD_PRELOAD=" + fixtures.Root("build", "faulty-decoder.so"), variable + "=32"}
	return j
}

// checkOnlyItFailed compares the output with that of a job without the bad video.
func (j *job) checkOnlyItFailed(cause string, arguments ...string) {
	j.t.Helper()
	got := j.read()
	if bad := got.Inputs(j.t)["v03-bad"]; bad.Status != "failed" || !strings.Contains(bad.Error, cause) || bad.Frames != 0 {
		j.t.Errorf("%+v", bad)
	}
	var others []byte
	for line := range bytes.Lines(got["inputs.jsonl"]) {
		if !bytes.Contains(line, []byte("v03-bad")) {
			others = append(others, line...)
		}
	}
	got["inputs.jsonl"], j.env = others, nil
	outcome.Same(j.t, got.Exactly(), j.clean(0, append(arguments, "videos/v??.mp4")...).Exactly())
}

func TestACrashCostsOneInput(t *testing.T) {
	j := withBadVideo(t, toAll, "FAULTY_CRASH_WIDTH")
	j.run("-j", "4", "--backend", "cpu").Expect(t, 1, "v03-bad.mp4: the worker process crashed (", "8 inputs done, 1 failed")
	j.checkOnlyItFailed("the worker process crashed", "--backend", "cpu")
	j.run("--backend", "cpu").Expect(t, 0, "1 input done, 8 already complete")
	outcome.Same(t, j.read().Samples(t), j.clean(0, "--backend", "cpu").Samples(t))
}

func TestAHangCostsOneInput(t *testing.T) {
	j := withBadVideo(t, toAll, "FAULTY_HANG_WIDTH")
	j.run("-j", "3", "--backend", "cpu", "--stall-timeout", "4s").Expect(t, 1, "v03-bad.mp4: it hung", "8 inputs done, 1 failed")
	j.checkOnlyItFailed("nothing was read or written for 4s", "--backend", "cpu")
}

func TestATimeoutCostsOneInput(t *testing.T) {
	j := withBadVideo(t, toFiles, "FAULTY_HANG_WIDTH")
	j.run("videos/v03-bad.mp4", "--backend", "cpu", "--timeout", "0.5").Expect(t, 1, "not done within the timeout of 500ms")
}

func TestAHungWorkerDoesNotOutliveTheRun(t *testing.T) {
	j := withBadVideo(t, toFiles, "FAULTY_HANG_WIDTH")
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		fixtures.Check(t, os.RemoveAll(j.path("out")))
		r := j.start("-j", "2", "--backend", "cpu")
		r.Await("the others are done", j.hasDone(8))
		r.Stop(signal).Expect(t, status)
	}
}

func TestAWorkerThatIsKilledCostsNothing(t *testing.T) {
	j := newJob(t, 40, toAll)
	r := j.start("-j", "3")
	r.Await("the first frame", j.has("v00/000000.jpg"))
	for _, worker := range fixtures.Children(r.Process.Pid) {
		fixtures.Check(t, syscall.Kill(worker, syscall.SIGKILL))
	}
	r.End().Expect(t, 0, "40 inputs done")
	j.expectAsIfClean()
}

// inSmallDisk has a script run the job into a small file system, which is there only for the script.
func (j *job) inSmallDisk(size, script string, arguments ...string) fixtures.Result {
	fixtures.Check(j.t, os.Mkdir(j.path("small"), 0o755))
	run := j.command(append(arguments, "-o", "small")...)
	script = "mount -t tmpfs -o size=" + size + " tmpfs small || exit; touch mounted; " + script
	run.Args = append([]string{"unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"}, run.Args...)
	run.Path, _ = exec.LookPath("unshare")
	result := fixtures.Run(j.t, run)
	if !j.has("../mounted")() {
		fixtures.Unavailable(j.t, "no file system can be mounted: "+result.Output)
	}
	return result
}

func TestAFullDiskStopsTheBatch(t *testing.T) {
	j := newJob(t, 40, toAll)
	result := j.inSmallDisk("2m", `"$@"; status=$?; cp -a small out; exit $status`)
	result.Expect(t, 1, "no space left on device; the batch has stopped", "left unfinished")
	if strings.Count(result.Output, "error: ") != 1 {
		t.Errorf("more than one error:\n%s", result.Output)
	}
	got, want := j.read(), j.clean(0)
	for _, f := range got.Manifest(t) {
		if !bytes.Equal(got[f.Path], want[f.Path]) {
			t.Errorf("%s is recorded, and not whole", f.Path)
		}
	}
	j.run().Expect(t, 0, "already complete")
	outcome.Same(t, j.read().Exactly(), want.Exactly())
}

const toStdout = `colorconv: {format: RGB, width: 200, height: 150}, framesink: {location: "-"}`

func (j *job) stdout(status int, arguments ...string) []byte {
	j.t.Helper()
	command := j.command(arguments...)
	frames, _ := command.Output()
	if command.ProcessState.ExitCode() != status {
		j.t.Fatal(command.ProcessState)
	}
	return frames
}

func TestStandardOutputIsInOrderAndEndsQuietly(t *testing.T) {
	j := newJob(t, 4, toStdout)
	var want []byte
	for _, video := range []string{"v00", "v01", "v02", "v03"} {
		want = append(want, j.stdout(0, "videos/"+video+".mp4")...)
	}
	if got := j.stdout(0, "-j", "4"); !bytes.Equal(got, want) || len(got) < 15*200*150*3 {
		t.Errorf("%d bytes are not those of the inputs one after another, which are %d", len(got), len(want))
	}

	// A camera's other branch would go on for ever.
	for _, source := range []string{"nvdecsrc", "nvdecsrc: {loop: true}"} {
		j.configure(source + ", tee: [[" + toStdout + "], [fakesink]]")
		var log strings.Builder
		command := j.command()
		command.Stderr = &log
		frames, err := command.StdoutPipe()
		fixtures.Check(t, err)
		fixtures.Check(t, command.Start())
		_, err = io.CopyN(io.Discard, frames, 10)
		fixtures.Check(t, err)
		fixtures.Check(t, frames.Close())
		if err := command.Wait(); err != nil || strings.Contains(log.String(), "error") || strings.Contains(log.String(), "input") {
			t.Errorf("%s: %v: %s", source, err, &log)
		}
	}
}

func TestACrashLeavesOnlyWholeFramesOnStandardOutput(t *testing.T) {
	j := withBadVideo(t, toStdout, "FAULTY_CRASH_WIDTH")
	want := j.stdout(0, "--backend", "cpu", "videos/v00.mp4")
	got := j.stdout(1, "--backend", "cpu", "videos/v03-bad.mp4", "videos/v00.mp4")
	if before, found := bytes.CutSuffix(got, want); !found || len(before)%(200*150*3) != 0 {
		t.Errorf("%d bytes, of which the good video's are %d", len(got), len(want))
	}
}
