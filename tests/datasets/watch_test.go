package datasets

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

func TestASecondRunOfTheSameWorkIsRefused(t *testing.T) {
	j := newJob(t, 6, toFiles)
	first := j.start("--shard", "0/2", "--watch")
	first.AwaitLog("watching")
	j.run("--shard", "0/2").Expect(t, 2, "another run is doing shard 0/2 in out")
	j.run().Expect(t, 2, "another run is doing shard 0/2 in out, and shares inputs with the whole job")
	j.run("--shard", "1/2").Expect(t, 0)
	first.Stop(syscall.SIGKILL)
	j.run().Expect(t, 0)
	j.expectAsIfClean()
}

func TestWatchTakesNewFilesOnceTheyAreWholeAndEveryEdit(t *testing.T) {
	j := newJob(t, 0, toAll)
	fixtures.Check(t, os.Mkdir(j.path("videos"), 0o755))
	r := j.start("--watch")
	video := fixtures.Read(t, fixtures.Path("h264.mp4"))
	slow, err := os.Create(j.path("videos/a.mp4"))
	fixtures.Check(t, err)
	_, err = slow.Write(video[:len(video)/2])
	fixtures.Check(t, err)
	// By the time that a later file is done, the half has been still for long enough.
	j.add("b.mp4", "h264-530.mp4")
	r.Await("the whole file is done", j.hasDone(1))
	_, err = slow.Write(video[len(video)/2:])
	fixtures.Check(t, err)
	fixtures.Check(t, slow.Close())
	r.Await("the slow file is done", j.hasDone(2))

	j.edit("every: 4", "every: 3")
	r.Await("both are redone", func() bool { return j.has("a/000057.jpg")() && j.has("b/000003.jpg")() && j.hasDone(2)() })
	result := r.Stop(syscall.SIGTERM)
	result.Expect(t, 143)
	if strings.Contains(result.Output, "error") {
		t.Error("a file was taken before it was whole")
	}
	outcome.Same(t, j.read().Samples(t), j.clean(0).Samples(t))
}

func TestAnEditToAFolderThatIsBusyIsRefused(t *testing.T) {
	j := newJob(t, 1, toFiles)
	holder, r := j.start("--watch", "-o", "busy"), j.start("--watch")
	for _, run := range []*fixtures.Running{holder, r} {
		run.AwaitLog("watching")
	}
	j.edit("output: out", "output: busy")
	r.AwaitLog("another run is doing the whole job in busy")
	r.Await("the input is done", j.hasDone(1))
	r.Stop(syscall.SIGTERM).Expect(t, 143, "the old config runs on")
}
