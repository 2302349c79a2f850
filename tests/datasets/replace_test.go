package datasets

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
	"github.com/framepipe/framepipe/tests/s3"
)

func (j *job) checkRecords(usersOwn ...string) {
	j.t.Helper()
	checkRecords(j.t, j.read(), usersOwn...)
}

// checkRecords requires that the records, the manifest and the files tell of the same frames, each once.
func checkRecords(t *testing.T, out outcome.Folder, usersOwn ...string) {
	t.Helper()
	out.Indexed(t)
	recorded, inManifest, stored := out.Recorded(t), map[string]bool{}, map[string]bool{}
	for file := range out {
		switch {
		case isRecords(file) || out.IsIndex(file) || slices.Contains(usersOwn, file):
		case path.Ext(file) == ".tar":
			for member := range out.Members(t, file) {
				if path.Ext(member) == ".jpg" {
					stored[file+" "+member] = true
				}
			}
		default:
			stored[file+" "] = true
		}
	}
	for _, f := range out.Manifest(t) {
		if place := f.Path + " " + f.Member; !slices.Contains(recorded[f.Path], f.Pipeline+"/"+f.Name) || inManifest[place] && f.Row == nil {
			t.Errorf("%+v is in the manifest twice, or is recorded for %v", f, recorded[f.Path])
		} else {
			inManifest[place] = true
		}
	}
	for file, owners := range recorded {
		if out[file] == nil || len(owners) > 1 && path.Ext(file) != ".tar" {
			t.Errorf("%s is recorded for %v, and has %d bytes", file, owners, len(out[file]))
		}
	}
	if len(stored)+len(inManifest) > 0 {
		outcome.Same(t, slices.Sorted(maps.Keys(stored)), slices.Sorted(maps.Keys(inManifest)))
	}
}

func TestPreviewsTouchNothingAndRunSideBySide(t *testing.T) {
	j := newJob(t, 2, toFiles)
	j.run().Expect(t, 0)
	before, preview := j.stamps(), []string{"--set", "framesink.location=-", "--set", "colorconv.width=1280"}
	// The first is held by its reader.
	first := j.command(preview...)
	frames, err := first.StdoutPipe()
	fixtures.Check(t, err)
	fixtures.Check(t, first.Start())
	_, err = io.CopyN(io.Discard, frames, 1)
	fixtures.Check(t, err)
	if len(j.stdout(0, preview...)) == 0 {
		t.Error("the second gave no frames")
	}
	_, _ = io.Copy(io.Discard, frames)
	fixtures.Check(t, first.Wait())
	outcome.Same(t, j.stamps(), before)
}

func TestEachLocationKeepsItsOutputAndItsRecords(t *testing.T) {
	j := newJob(t, 2, in("setA"))
	j.run().Expect(t, 0)
	setB := []string{"--set", "framesink.location=${output}/setB/{name}/{frame:06}.jpg", "--set", "nvdecsrc.every=9"}
	elsewhere := []string{"--set", "framesink.location=setA/{name}/{frame:06}.jpg"}
	for _, arguments := range [][]string{setB, elsewhere} {
		before := j.frames()
		j.run(arguments...).Expect(t, 0, "2 inputs done")
		keeps(t, j.frames(), before)
	}
	for _, arguments := range [][]string{nil, setB, elsewhere} {
		j.run(arguments...).Expect(t, 0, "2 already complete")
	}
}

func TestABranchThatIsAddedOrLeftOutCostsNoOtherItsFiles(t *testing.T) {
	j := newJob(t, 2, toFiles)
	j.run().Expect(t, 0)
	j.edit(toFiles, toAll)
	j.run().Expect(t, 0, "2 inputs done")
	j.expectAsIfClean()

	others := slices.DeleteFunc(j.frames(), func(stamp string) bool { return strings.Contains(stamp, ".jpg") })
	j.configure("nvdecsrc: {every: 9}, colorconv: {width: 64}, " + toFiles)
	j.run().Expect(t, 0, "2 inputs done", "Replaced 17 files of earlier output: 3 written over, 14 removed")
	keeps(t, j.frames(), others)
	j.checkRecords()

	j.configure("nvdecsrc: {every: 4}, colorconv: {width: 64}, " + toAll)
	j.run().Expect(t, 0, "2 inputs done")
	j.expectAsIfClean()
}

func TestARedoThatFailsKeepsAllEarlierOutput(t *testing.T) {
	j := newJob(t, 3, toAll)
	j.run().Expect(t, 0)
	before := j.stamps()
	j.edit("width: 64", "crop: [0, 0, 999, 999]")
	j.run().Expect(t, 1, "the crop", "its earlier output is kept", "3 failed")
	j.edit("crop: [0, 0, 999, 999]", "width: 64")
	j.run("--set", "nvdecsrc.start=100", "--force").Expect(t, 1, "gives no frames", "3 failed")
	j.env = []string{"CUDA_VISIBLE_DEVICES=", "LD_LIBRARY_PATH="}
	j.run("--backend", "gpu", "--force").Expect(t, 1, "3 failed")
	j.env = nil
	j.run().Expect(t, 0, "3 already complete")
	j.write("videos/v00.mp4", "")
	j.run("videos/v00.mp4").Expect(t, 1, "its earlier output is kept")
	// This one fails after it has given frames.
	j.add("v00.mp4", "truncated.mp4")
	j.run("videos/v00.mp4", "--force", "--set", "nvdecsrc.on-error=fail", "--backend", "cpu").Expect(t, 1, "its earlier output is kept")
	outcome.Same(t, j.stamps(), before)
}

// holdAtAPipe adds a branch that stops taking frames, until the pipe that it returns is closed.
func (j *job) holdAtAPipe(end string) *os.File {
	fixtures.Check(j.t, syscall.Mkfifo(j.path("pipe"), 0o600))
	pipe, err := os.OpenFile(j.path("pipe"), os.O_RDWR, 0)
	fixtures.Check(j.t, err)
	j.t.Cleanup(func() { _ = pipe.Close() })
	j.configure("nvdecsrc: {every: 3}, tee: [[colorconv: {width: 32}, " + end + "], [filesink: {location: pipe}]]")
	return pipe
}

func TestARedoThatIsStoppedKeepsAllEarlierOutput(t *testing.T) {
	j := newJob(t, 1, toFiles)
	j.run().Expect(t, 0)
	before, first := j.stamps(), string(fixtures.Read(t, j.folder, "config.yaml"))
	j.holdAtAPipe(toFiles)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		r := j.start()
		r.Await("a frame is staged", func() bool { return strings.Contains(strings.Join(fixtures.Files(t, j.path("out/v00")), " "), ".new") })
		r.Stop(signal)
		keeps(t, j.stamps(), before)
	}
	j.write("config.yaml", first)
	j.run().Expect(t, 0, "1 already complete")
	outcome.Same(t, j.stamps(), before)
}

func TestAWatchedRedoThatFailsKeepsAllEarlierOutput(t *testing.T) {
	j := newJob(t, 2, toAll)
	j.run().Expect(t, 0)
	before, r := j.stamps(), j.start("--watch")
	r.AwaitLog("watching")
	j.edit("every: 4", "start: 100")
	r.Await("both have failed", func() bool { return strings.Count(r.Log(), "its earlier output is kept") == 2 })
	r.Stop(syscall.SIGTERM).Expect(t, 143)
	outcome.Same(t, j.stamps(), before)
}

func TestARedoNeedsNoRoomForTheWholeJobTwice(t *testing.T) {
	for name, end := range map[string]string{"files": toFiles, "shards": toShards} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 0, end)
			for i := range 40 {
				j.add(fmt.Sprintf("v%02d.mp4", i), "h264.mp4")
			}
			// The first run's output is measured, and the file system then gets half as much again.
			script := `"$@" || exit; mount -o remount,size=$(($(du -sk small | cut -f1) * 3 / 2))k small || exit 99; "$@" --force`
			j.inSmallDisk("64m", script, "-j", "1").Expect(t, 0, "Replaced")
		})
	}
}

func TestAFileThatIsInNoRecordIsTheUsers(t *testing.T) {
	j := newJob(t, 2, toAll)
	mine := []string{"v00/000008.jpg", "shard-000.tar"}
	for _, file := range mine {
		j.write("out/"+file, "the user's own")
	}
	before := j.frames()
	for range 2 {
		j.run().Expect(t, 1, "000008.jpg exists, and is in no record", "--force", "1 failed")
		keeps(t, j.frames(), before)
	}
	j.run("--force").Expect(t, 0, "2 inputs done", "shard-000.tar is in no record")
	j.checkRecords("shard-000.tar")
	if out := j.read(); string(out["shard-000.tar"]) != "the user's own" || string(out["v00/000008.jpg"]) == "the user's own" {
		t.Error("--force must replace the frame, and pass over the shard's number")
	}

	j.write("out/latest.jpg", "the user's own")
	j.configure(`nvdecsrc, colorconv, nvjpegenc, framesink: {location: "${output}/latest.jpg", update: true}`)
	j.run("videos/v01.mp4").Expect(t, 0)
	if string(j.read()["latest.jpg"]) == "the user's own" {
		t.Error("update has not replaced the file")
	}
}

func TestARedoWithUpdateKeepsItsFrames(t *testing.T) {
	j := newJob(t, 1, toFiles)
	update := []string{"--set", "framesink.update=true"}
	for _, arguments := range [][]string{nil, update, append(update, "--set", "nvdecsrc.every=9"), nil} {
		j.run(arguments...).Expect(t, 0, "1 input done")
		j.expectAsIfClean(arguments...)
	}
	j.edit("{name}/", "")
	for _, arguments := range [][]string{nil, update} {
		j.run(arguments...).Expect(t, 0, "1 input done")
		if len(j.frames()) != 30 {
			t.Errorf("%v leaves %d frames", arguments, len(j.frames()))
		}
	}
}

func TestALocationIsTheSameHoweverItIsSpelt(t *testing.T) {
	j := newJob(t, 2, toShards)
	for _, folders := range [][]string{{"${output}", "./out", j.path("out"), "${output}/a/.."}, {"set", "./set", j.path("set")}} {
		for _, folder := range folders {
			j.run("--set", "framesink.location="+folder+"/{shard}.tar").Expect(t, 0)
		}
	}
	if shards := append(j.frames(), fixtures.Files(t, j.path("set"))...); len(shards) != 4 { // A shard and its index in each folder.
		t.Error(shards)
	}
}

func TestShardsWithoutRecordsAreNotDoubled(t *testing.T) {
	j := newJob(t, 2, strings.Replace(toShards, "${output}", "out", 1))
	j.run().Expect(t, 0)
	want := j.read().Exactly()
	j.run().Expect(t, 1, "shard-000.tar exists, and is in no record")
	j.run("--force").Expect(t, 0)
	outcome.Same(t, j.read().Exactly(), want)
}

func TestTheFilesOfStockSinksAreKeptAsFramesAre(t *testing.T) {
	j := newJob(t, 1, `nvjpegenc, tee: [[qtmux, filesink: {location: "${output}/{name}.mov"}], [multifilesink: {location: "${output}/{name}/%d.jpg"}],
      [splitmuxsink: {muxer-factory: qtmux, async-finalize: true, max-size-time: 900000000, location: "${output}/{name}-%d.mov"}]]`)
	j.write("out/v00.mov", "the user's own")
	before := j.frames()
	j.run().Expect(t, 1, "v00.mov exists, and is in no record")
	outcome.Same(t, j.frames(), before)
	j.run("--force").Expect(t, 0)
	before = j.stamps()
	j.run("--set", "colorconv.crop=0,0,999,999").Expect(t, 1, "its earlier output is kept")
	j.run("--set", "nvdecsrc.start=100").Expect(t, 1, "its earlier output is kept")
	outcome.Same(t, j.stamps(), before)
	j.run("--set", "nvdecsrc.every=30").Expect(t, 0, "Replaced 19 files")
	out := j.read()
	outcome.Same(t, slices.Sorted(maps.Keys(out)), slices.Sorted(maps.Keys(j.clean(0, "--set", "nvdecsrc.every=30"))))
	j.run(".", "-o", "again").Expect(t, 0, "1 input done")
	if len(out.Recorded(t)) != len(out)-1 {
		t.Errorf("%v are recorded, of %d files", out.Recorded(t), len(out))
	}
}

func TestObjectsInNoRecordAreTheUsersAndAKilledRunLeavesNone(t *testing.T) {
	j := newJob(t, 1, toAll)
	bucket := j.inBucket()
	mine := []string{"v00/000001.jpg", "shard-000.tar"}
	for _, key := range append(mine, "v00.npy") {
		bucket.Put("out/"+key, []byte("the user's own"))
	}
	j.run().Expect(t, 1, "v00.npy exists, and is in no record")
	j.run("--force").Expect(t, 0)
	checkRecords(t, bucket.Folder("out/"), mine...)

	// Frames of a redo are in the bucket when it is killed, over the old ones and beside them.
	first := string(fixtures.Read(t, j.folder, "config.yaml"))
	j.edit("every: 4}, colorconv: {width: 64", "every: 3}, colorconv: {width: 32")
	var held atomic.Bool
	bucket.Inject(func(request *http.Request) s3.Fault {
		if request.Method == http.MethodPut && strings.HasSuffix(request.URL.Path, "000057.jpg") {
			held.Store(true)
			return s3.Stall
		}
		return s3.None
	})
	r := j.start()
	r.Await("the last frame", held.Load)
	r.Stop(syscall.SIGKILL)
	bucket.Inject(nil)
	j.write("config.yaml", first)
	j.run().Expect(t, 0, "1 input done")
	got := bucket.Folder("out/")
	checkRecords(t, got, mine...)
	for _, key := range mine {
		if string(got[key]) != "the user's own" {
			t.Errorf("%s has changed", key)
		}
		delete(got, key)
	}
	outcome.Same(t, got.Samples(t), j.clean(0).Samples(t))
}

func TestAKilledRunLeavesNoObjectOfAnInputThatIsThenNotListed(t *testing.T) {
	j := newJob(t, 2, toFiles)
	bucket := j.inBucket()
	j.holdAtAPipe(toFiles)
	j.edit("output: out", "output: "+bucket.URL("out"))
	r := j.start("videos/v00.mp4")
	r.Await("the first frame", func() bool { return slices.Contains(bucket.Keys(), "out/v00/000000.jpg") })
	r.Stop(syscall.SIGKILL)
	bucket.Put("out/v00/000000.txt", []byte("the user's own"))
	j.configure("nvdecsrc, colorconv, " + toFiles)
	j.run("videos/v01.mp4", "-o", bucket.URL("out")).Expect(t, 0)
	checkRecords(t, bucket.Folder("out/"), "v00/000000.txt")
	bucket.Get("out/v00/000000.txt")
}
