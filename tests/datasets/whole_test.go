package datasets

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// traced runs the job under strace, and returns the calls that write, rename and sync, with their paths.
func (j *job) traced(arguments ...string) []string {
	command := j.command(arguments...)
	command.Args = append([]string{"strace", "-f", "-y", "-o", j.path("trace"), "-e", "trace=write,rename,renameat,renameat2,syncfs,fsync"}, command.Args...)
	command.Path, _ = exec.LookPath("strace")
	result := fixtures.Run(j.t, command)
	if strings.Contains(result.Output, "strace: ") && result.Status != 0 {
		fixtures.Unavailable(j.t, result.Output)
	}
	result.Expect(j.t, 0)
	return strings.Split(string(fixtures.Read(j.t, j.path("trace"))), "\n")
}

// inOrder requires that the last call of one kind comes before a call of each of the others in turn.
func inOrder(t *testing.T, calls []string, last string, then ...string) {
	t.Helper()
	at := -1
	for i, call := range calls {
		if regexp.MustCompile(last).MatchString(call) {
			at = i
		}
	}
	for _, kind := range then {
		next := slices.IndexFunc(calls[at+1:], regexp.MustCompile(kind).MatchString)
		if at < 0 || next < 0 {
			t.Fatalf("no %s follows in its turn after %s:\n%s", kind, last, strings.Join(calls[at+1:], "\n"))
		}
		at += next + 1
	}
}

func TestRecordsReachTheDiskAfterTheirFiles(t *testing.T) {
	j := newJob(t, 1, toAll)
	inOrder(t, j.traced(), `rename.*\.(jpg|npy|tar)"`, `syncfs\(`, `fsync\(.*manifest\.jsonl`, `write\(.*inputs\.jsonl`, `fsync\(.*inputs\.jsonl`)
	inOrder(t, j.traced("--force"), `rename.*\.tmp", .*\.new"`, `syncfs\(`, `fsync\(`, `rename.*\.journal"`, `fsync\(`, `rename.*\.jpg"`, `rename.*inputs\.jsonl"`, `syncfs\(`)
}

func TestAShardOrAnArrayOfTheWrongSizeIsRedone(t *testing.T) {
	j := newJob(t, 4, toAll)
	j.run().Expect(t, 0)
	want := j.read().Exactly()
	for file, size := range map[string]int64{"shard-000.tar": 10240, "v03.npy": 0} {
		fixtures.Check(t, os.Truncate(j.path("out", file), size))
		j.run().Expect(t, 0)
		outcome.Same(t, j.read().Exactly(), want)
	}

	// The inputs that are not listed keep what is whole of their samples, and are no longer done.
	fixtures.Check(t, os.Truncate(j.path("out/shard-000.tar"), 30_000))
	j.run("videos/v01.mp4").Expect(t, 0, "1 input done")
	if out := j.read(); out.Inputs(t)["v00"].Status != "pending" || len(out.Members(t, "shard-000.tar")) < 2 {
		t.Errorf("%+v", out.Inputs(t)["v00"])
	}
	j.run().Expect(t, 0)
	outcome.Same(t, j.read().Samples(t), j.clean(0).Samples(t))
}

func TestAShardOfTheFirstReleaseThatIsCutIsRedone(t *testing.T) {
	j := releasedJob(t, "split")
	shard := j.read().Manifest(t)[0].Path
	fixtures.Check(t, os.Truncate(j.path("out", shard), 2048))
	if done, _ := j.runTasks(2); done == 0 {
		t.Error("nothing was redone")
	}
	j.checkRecords()
}

func TestATaskTakesAnEditOnlyBySIGHUP(t *testing.T) {
	j := newJob(t, 4, toFiles)
	r := j.start("--shard", "0/2", "--watch")
	r.AwaitLog("watching")
	j.edit("every: 4", "every: 3")
	r.AwaitLog("only on SIGHUP")
	if strings.Contains(r.Log(), "reloaded") {
		t.Error("the save was taken")
	}
	fixtures.Check(t, r.Process.Signal(syscall.SIGHUP))
	r.AwaitLog("every 4 -> 3")
	r.Stop(syscall.SIGTERM).Expect(t, 143, "reloaded")
}

func TestARunThatTookAnEditEndsAsOneUnderTheLastConfig(t *testing.T) {
	j := newJob(t, 3, toAll)
	last := string(fixtures.Read(t, j.folder, "config.yaml"))
	// The pipe takes the first two inputs' frames, and holds the third.
	j.add("v00.mp4", "h264-tiny.mp4")
	j.add("v01.mp4", "h264-tiny.mp4")
	pipe := j.holdAtAPipe(toAll)
	r := j.start("-j", "1")
	r.Await("the third input is begun", j.has("v02/000000.jpg"))
	j.write("config.yaml", last)
	r.AwaitLog("will be redone")
	go func() { _, _ = io.Copy(io.Discard, pipe) }()
	r.End().Expect(t, 0, "3 inputs done")
	outcome.Same(t, j.read().Samples(t), j.clean(0).Samples(t))
}
