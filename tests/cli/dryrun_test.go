package cli

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// dryRun fails the test if a dry run changes any file, or needs a temporary one.
func (d desk) dryRun(line string) fixtures.Result {
	d.Helper()
	before := fixtures.Stamps(d.T, d.folder)
	result := fixtures.Run(d.T, fixtures.In(d.folder, fixtures.PipelineCommand(d.T, []string{"TMPDIR=" + d.path("absent")}, strings.Fields(line+" --dry-run")...)))
	outcome.Same(d.T, fixtures.Stamps(d.T, d.folder), before)
	return result
}

func TestADryRunForetellsFramesAndBytes(t *testing.T) {
	d := newDesk(t)
	for _, format := range []string{"jpg", "npy", "wds"} {
		line := fmt.Sprintf("clip.mp4 videos --fps 15 --size 48 --format %s -o %[1]s", format)
		foretold := d.dryRun(line)
		if _, err := os.Stat(d.path(format)); err == nil {
			t.Error("the dry run made the output folder")
		}
		done := d.run(line)
		foretold.Expect(t, 0, "Would do 3 inputs: "+regexp.MustCompile(`\d+ frames`).FindString(done.Output), "clip.mp4: 30 frames")
		var written float64
		for _, file := range fixtures.Files(t, d.path(format)) {
			written += float64(len(fixtures.Read(t, d.folder, format, file)))
		}
		about := regexp.MustCompile(`about ([\d.]+) kB`).FindStringSubmatch(foretold.Output)
		if about == nil || math.Abs(1000*fixtures.Must(strconv.ParseFloat(about[1], 64))/written-1) > 0.15 {
			t.Errorf("%s: %.0f bytes were written after:\n%s", format, written, foretold.Output)
		}
	}
}

func TestADryRunForetellsWhatIsSkippedReplacedAndPruned(t *testing.T) {
	d := newDesk(t)
	d.run("videos").Expect(t, 0)
	d.dryRun("videos clip.mp4").Expect(t, 0, "Would do 1 input: 60 frames", "Would skip 2 inputs")
	d.dryRun("videos --force").Expect(t, 0, "Would do 2 inputs", "Would replace or remove 10 files of earlier output, such as out/cats/a/000000.jpg")
	d.dryRun("clip.mp4").Expect(t, 0, "Would keep the output of 2 recorded inputs")
	d.dryRun("clip.mp4 absent.mp4 --prune").Expect(t, 1, "Would fail 1 input absent.mp4: no such file", "nothing is pruned while an input fails")

	fixtures.Check(t, os.Remove(d.path("videos/dogs/b.mp4")))
	d.dryRun("videos --count 1 --prune").Expect(t, 0, "replace or remove 5 files", "Would prune 1 recorded input no longer listed, and remove 5 files dogs/b")
	d.run("videos --count 1 --prune").Expect(t, 0, "Replaced 5 files", "Pruned 1 recorded input no longer listed: 5 files removed")
}

func TestADryRunOfATaskHasThatTasksInputs(t *testing.T) {
	d := newDesk(t)
	for _, task := range []string{"0/2", "1/2"} {
		line := "videos clip.mp4 --count 1 --format wds --shard " + task
		foretold := d.dryRun(line)
		foretold.Expect(t, 0, "Would do "+regexp.MustCompile(`\d+ inputs?`).FindString(d.run(line).Output)+":")
	}
	d.dryRun("videos clip.mp4 --count 1 --format wds").Expect(t, 0, "Would do 0 inputs", "Would skip 3 inputs")
	d.dryRun("videos clip.mp4 --count 2 --format wds").Expect(t, 0, "replace or remove 2 files of earlier output, such as out/shard-000000.tar")
}

func TestADryRunSeesBadInputsAndFilesInTheWay(t *testing.T) {
	d := newDesk(t)
	fixtures.Write(t, []byte("mine"), d.folder, "out/cats__a_000001.jpg")
	fixtures.Write(t, []byte("mine"), d.folder, "out/cats__a_notes.jpg")
	d.dryRun("videos --flat").Expect(t, 0, "Would fail 1 input on reaching", "out/cats__a_000001.jpg exists, and is in no record")
	d.dryRun("videos --flat --force").Expect(t, 0, "Would write over up to 1 other file in the way, such as out/cats__a_000001.jpg")
	d.dryRun("videos --shots --set framesink.location=${output}/{name:flat}_{shot:06}.jpg").Expect(t, 0, "out/cats__a_000001.jpg exists, and is in no record")
	fixtures.Write(t, nil, d.folder, "videos/empty.mp4")
	d.dryRun("videos").Expect(t, 1, "Would do 2 inputs: 10 frames", "videos/empty.mp4: the file is empty")
	d.dryRun("clip.mp4 -o clip.mp4/out").Expect(t, 1, "not a directory")
}

func TestADryRunWorksBesideARunAndAfterAKill(t *testing.T) {
	d := newDesk(t)
	watching := fixtures.Start(t, fixtures.In(d.folder, fixtures.PipelineCommand(t, nil, "clip.mp4", "--watch", "--set", "nvdecsrc.end=0.01", "-o", "watched")))
	watching.AwaitLog("watching for new files; press Ctrl-C")
	d.run("videos -o watched --dry-run").Expect(t, 0, "Would do 2 inputs")
	watching.Stop(syscall.SIGINT)

	fixtures.Write(t, []byte("pipelines: {slow: {stages: [nvdecsrc, {identity: {sleep-time: 100000}}, nvjpegenc, {framesink: {location: '${output}/{name}/{frame}.jpg'}}]}}"), d.folder, "slow.yaml")
	killed := fixtures.Start(t, fixtures.In(d.folder, fixtures.PipelineCommand(t, nil, "run", "slow.yaml", "clip.mp4", "-o", "out")))
	killed.Await("a frame", func() bool {
		_, err := os.Stat(d.path("out/clip/0.jpg"))
		return err == nil
	})
	killed.Stop(syscall.SIGKILL)
	result := d.run("run slow.yaml clip.mp4 -o out --set identity.sleep-time=0 --dry-run")
	if result.Expect(t, 0, "of a run that has not finished, such as out/clip/0.jpg"); strings.Contains(result.Output, "fail") {
		t.Errorf("the killed run's files are said to be in the way:\n%s", result.Output)
	}
}

func TestADryRunOfCamerasAndStockStages(t *testing.T) {
	d := newDesk(t)
	d.dryRun(fmt.Sprintf("rtsp://user:secret@127.0.0.1:%d/door", fixtures.FreePort(t))).Expect(t, 0, "Would play 1 live input", "user:***@")
	fixtures.Write(t, []byte("pipelines: {lapse: {launch: nvdecsrc every=10 ! colorconv ! nvjpegenc ! avimux ! filesink location=lapse.avi}}"), d.folder, "lapse.yaml")
	d.dryRun("run lapse.yaml clip.mp4").Expect(t, 0, "Would do 1 input: 6 frames", "what filesink writes is not measured")
}
