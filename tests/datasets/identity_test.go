package datasets

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

func (j *job) copy(from, to string) {
	fixtures.Check(j.t, os.CopyFS(j.path(to), os.DirFS(j.path(from))))
}

func TestAnInputIsTheSameWhereverItLies(t *testing.T) {
	j := newJob(t, 2, toAll)
	j.add("cats/v00.mp4", "h264-532.mp4")
	j.run().Expect(t, 0, "3 inputs done")
	before := j.stamps()
	fixtures.Check(t, os.Chtimes(j.path("videos/v00.mp4"), time.Time{}, time.Unix(1e9, 5)))
	fixtures.Check(t, os.Symlink("videos", j.path("link")))
	j.copy("videos", "scratch/7")
	for _, folder := range []string{"videos", "link", "scratch/7"} {
		j.run(folder).Expect(t, 0, "0 inputs done, 3 already complete")
	}
	fixtures.Check(t, os.Rename(j.path("videos"), j.path("moved")))
	j.run("moved").Expect(t, 0, "0 inputs done, 3 already complete")
	outcome.Same(t, j.stamps(), before)

	// Copies side by side, under other names, and in another class's folder are inputs of their own.
	j.write("moved/other.mp4", string(fixtures.Read(t, j.path("moved/v01.mp4"))))
	fixtures.Check(t, os.Rename(j.path("moved/cats"), j.path("moved/dogs")))
	j.run("moved", "scratch/7/v00.mp4").Expect(t, 0, "3 inputs done, 2 already complete", "1 recorded input no longer listed")
	j.run("moved", "scratch/7/v00.mp4").Expect(t, 0, "0 inputs done, 5 already complete")
	j.checkRecords()
}

func TestTasksThatEachStageATableAgree(t *testing.T) {
	j := newJob(t, 2, toShards)
	j.write("videos/t.csv", "path,label\n"+strings.Repeat("v01.mp4,a\nv01.mp4,b\n", 4)+"v00.mp4,c\n")
	for task, arguments := range split(3) {
		folder := fmt.Sprint("scratch/", task)
		j.copy("videos", folder)
		j.run(append(arguments, "@"+folder+"/t.csv")...).Expect(t, 0)
	}
	j.run("@videos/t.csv").Expect(t, 0, "0 inputs done, 9 already complete")
	if inputs := j.read().Inputs(t); len(inputs) != 9 {
		t.Errorf("%d inputs are recorded", len(inputs))
	}
}

func TestAnotherVideoAtARecordedPathOrNameIsRefused(t *testing.T) {
	j := newJob(t, 1, toAll)
	j.write("first.csv", "path,name\nvideos/v00.mp4,v00\n")
	j.run("@first.csv").Expect(t, 0)
	before := j.stamps()
	j.copy("videos", "archive")
	j.add("next.mp4", "h264-530.mp4")
	j.write("second.csv", "path,name\nvideos/next.mp4,v00\n")
	j.run("@second.csv").Expect(t, 1, "second.csv:2", "made from another video", "--force")
	for _, other := range []string{"h264-530.mp4", "720p-900.mp4"} {
		j.add("v00.mp4", other)
		j.run("videos/v00.mp4").Expect(t, 1, "made from another video", "--force")
	}
	outcome.Same(t, j.stamps(), before)

	// Once the first video is listed where it is now, the second is a newcomer.
	j.add("v00.mp4", "h264-530.mp4")
	j.run("archive", "videos/v00.mp4").Expect(t, 0, "1 input done, 1 already complete")
	j.run("videos/v00.mp4").Expect(t, 0, "0 inputs done, 1 already complete")
	j.run("@second.csv", "--force", "--prune").Expect(t, 0, "1 input done")
	outcome.Same(t, j.read().Samples(t), j.clean(0, "@second.csv").Samples(t))
}

func TestAnotherFileOfTheSameSizeIsANewcomerBesideTheFirst(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.run().Expect(t, 0)
	before, other := j.frames(), fixtures.Read(t, j.path("videos/v00.mp4"))
	j.copy("videos", "kept")
	j.write("videos/v00.mp4", strings.Replace(string(other), "x264", "y264", 1))
	j.run().Expect(t, 1, "made from another video")
	j.run("videos", "kept").Expect(t, 0, "1 input done, 1 already complete")
	keeps(t, j.frames(), before)
}

func TestAFileThatHasGrownIsRedoneAlsoAfterAMove(t *testing.T) {
	j := newJob(t, 0, toFiles)
	whole := fixtures.Read(t, fixtures.Path("gops.ts"))
	j.write("videos/a.ts", string(whole[:len(whole)/2]))
	j.run().Expect(t, 0)
	j.write("moved/a.ts", string(whole))
	j.run("moved").Expect(t, 0, "1 input done")
	j.expectAsIfClean("moved")
}

func TestTheSummaryCountsInputsWithWarnings(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.add("cut.mp4", "truncated.mp4")
	j.run().Expect(t, 0, "2 inputs done:", "1 input done with warnings")
	j.run().Expect(t, 0, "2 already complete", "1 input done with warnings")
}

func TestPruneRemovesOnlyWhatIsNoLongerListed(t *testing.T) {
	j := newJob(t, 3, toAll)
	j.run().Expect(t, 0)
	j.write("out/v01/notes.txt", "the user's own")
	before := j.stamps()
	fixtures.Check(t, os.Remove(j.path("videos/v01.mp4")))
	j.run().Expect(t, 0, "1 recorded input no longer listed; --prune removes it")
	j.run("vidoes", "--prune").Expect(t, 1, "nothing is pruned")
	j.run("--prune", "--set", "nvdecsrc.start=100").Expect(t, 1, "nothing is pruned")
	fixtures.Check(t, os.Mkdir(j.path("unmounted"), 0o755))
	r := j.start("videos", "unmounted", "--prune", "--watch")
	r.AwaitLog("nothing is pruned")
	r.Stop(syscall.SIGTERM)
	outcome.Same(t, j.stamps(), before)
	for _, arguments := range split(2, "--prune") {
		j.run(arguments...).Expect(t, 0, "0 inputs done")
	}
	fixtures.Check(t, os.Remove(j.path("out/v01/notes.txt")))
	outcome.Same(t, j.read().Samples(t), j.clean(0).Samples(t))
	j.run("videos/v02.mp4", "--prune").Expect(t, 0, "Pruned 1 recorded input no longer listed: 1")
	if j.has("v00")() {
		t.Error("a folder that was emptied is still there")
	}
}

func TestScansPassOverEarlierOutputAndNameVideosFirst(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.run("-o", "videos/first").Expect(t, 0, "1 input done")
	j.run("-o", "videos").Expect(t, 0, "1 input done")
	j.run("--set", "framesink.location=videos/beside/{name}/{frame}.jpg").Expect(t, 0, "1 input done")
	j.write("videos/v00.jpg", string(fixtures.Read(t, j.path("videos/first/v00/000000.jpg"))))
	j.edit(toFiles, toArrays)
	j.run("--backend", "cpu").Expect(t, 0, "2 inputs done")
	if out := j.read(); len(out["v00.npy"]) <= len(out["v00.jpg.npy"]) || out["v00.jpg.npy"] == nil {
		t.Error("v00.npy is not the video's")
	}
	// Output that is named as the input is meant.
	j.run("videos/first", "-o", "again", "--backend", "cpu").Expect(t, 0, "15 inputs done")
}

func TestARowWhoseStartIsPastTheEndFails(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.write("t.csv", "path,name,start\nvideos/v00.mp4,a,1\nvideos/v00.mp4,b,100\nvideos/absent.mp4,c,0\n")
	j.run("@t.csv").Expect(t, 1, "1 input done, 2 failed", "t.csv:3: the row's start is past the end", "t.csv:4: no such file")
}

func TestSamplesHoldNoAbsolutePath(t *testing.T) {
	j := newJob(t, 0, toShards)
	for _, name := range []string{"scanned/cats/a.mp4", "named/b.mp4", "listed/dogs/c.mp4"} {
		j.add(name, "h264-530.mp4")
	}
	j.write("videos/listed/l.txt", "dogs/c.mp4")
	j.run(j.path("videos/scanned"), j.path("videos/named/b.mp4"), "@"+j.path("videos/listed/l.txt")).Expect(t, 0)
	sources := map[string]bool{}
	for member, text := range j.read().Members(t, "shard-000.tar") {
		if path.Ext(member) == ".json" {
			var sample struct{ Source string }
			fixtures.Check(t, json.Unmarshal(text, &sample))
			sources[sample.Source] = true
		}
	}
	if len(sources) != 3 || !sources["cats/a.mp4"] || !sources["b.mp4"] || !sources["dogs/c.mp4"] {
		t.Error(sources)
	}
}

func TestTheFirstReleasesInputsMayMoveAndItsOutputBeRedone(t *testing.T) {
	for _, name := range []string{"files", "split"} {
		t.Run(name, func(t *testing.T) {
			j := releasedJob(t, name)
			before := j.stamps()
			j.copy("videos", "copied")
			j.run("copied").Expect(t, 0, "0 inputs done, 3 already complete")
			fixtures.Check(t, os.Rename(j.path("videos"), j.path("moved")))
			j.run("moved").Expect(t, 0, "0 inputs done, 3 already complete")
			outcome.Same(t, j.stampsButIndex(), before)
			j.run("moved", "--force").Expect(t, 0, "3 inputs done")
			j.expectAsIfClean("moved")
		})
	}
}
