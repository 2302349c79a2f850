// Package datasets tests whole jobs of bin/pipeline: records, running again, kills, splits and S3.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu.
package datasets

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
	"github.com/framepipe/framepipe/tests/s3"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // several tests mostly wait
	os.Exit(s3.Main(m))
}

// The ends of a pipeline.
const (
	toFiles  = `nvjpegenc, framesink: {location: "${output}/{name}/{frame:06}.jpg"}`
	toArrays = `framesink: {location: "${output}/{name}.npy"}`
	toShards = `nvjpegenc, framesink: {location: "${output}/shard-{shard:03}.tar", shard-size: 120kB}`
	toAll    = "tee: [[" + toFiles + "], [colorconv: {format: RGB}, " + toArrays + "], [" + toShards + "]]"
)

// job is a folder with config.yaml and videos/, in which the runner runs.
type job struct {
	t      *testing.T
	folder string
	env    []string
}

// These have 60, 5, 39 and 5 frames, so that inputs end out of order.
var videos = []string{"h264.mp4", "h264-530.mp4", "h264-edit-list.mp4", "h264-532.mp4"}

// newJob has videos called v00 and up, of which it takes every fourth frame.
func newJob(t *testing.T, count int, end string) *job {
	t.Parallel()
	j := &job{t: t, folder: t.TempDir()}
	for i := range count {
		j.add(fmt.Sprintf("v%02d.mp4", i), videos[i%len(videos)])
	}
	j.configure("nvdecsrc: {every: 4}, colorconv: {width: 64}, " + end)
	return j
}

func (j *job) path(parts ...string) string { return filepath.Join(j.folder, filepath.Join(parts...)) }

func (j *job) write(file, text string) { fixtures.Write(j.t, []byte(text), j.folder, file) }

func (j *job) add(name, fixture string) { fixtures.Copy(j.t, fixture, j.folder, "videos", name) }

// grow makes a video longer by an empty box, as MP4 allows.
func (j *job) grow(name string) {
	j.write("videos/"+name, string(fixtures.Read(j.t, j.path("videos", name)))+"\x00\x00\x00\x08free")
}

func (j *job) configure(stages string) {
	j.write("config.yaml", "vars: {output: out}\npipelines:\n  p:\n    inputs: [videos]\n    stages: ["+stages+"]\n")
}

func (j *job) edit(old, now string) {
	j.write("config.yaml", strings.Replace(string(fixtures.Read(j.t, j.folder, "config.yaml")), old, now, 1))
}

func (j *job) command(arguments ...string) *exec.Cmd {
	return fixtures.In(j.folder, fixtures.PipelineCommand(j.t, j.env, append([]string{"run", "config.yaml", "--backend", fixtures.Backend}, arguments...)...))
}

func (j *job) run(arguments ...string) fixtures.Result {
	j.t.Helper()
	return fixtures.Run(j.t, j.command(arguments...))
}

func (j *job) read() outcome.Folder { return outcome.Read(j.t, j.path("out")) }

// clean returns what one undisturbed run gives in a new folder.
func (j *job) clean(status int, arguments ...string) outcome.Folder {
	j.t.Helper()
	output := j.t.TempDir()
	j.run(append(arguments, "-o", output)...).Expect(j.t, status)
	return outcome.Read(j.t, output)
}

// expectAsIfClean requires the output to be, byte for byte, that of one undisturbed run with the arguments.
func (j *job) expectAsIfClean(arguments ...string) {
	j.t.Helper()
	outcome.Same(j.t, j.read().Exactly(), j.clean(0, arguments...).Exactly())
}

func (j *job) stamps() []string { return fixtures.Stamps(j.t, j.path("out")) }

// frames is stamps without the records.
func (j *job) frames() []string {
	return slices.DeleteFunc(j.stamps(), func(stamp string) bool { return isRecords(strings.Fields(stamp)[0]) })
}

func (j *job) start(arguments ...string) *fixtures.Running {
	return fixtures.Start(j.t, j.command(arguments...))
}

func (j *job) has(file string) func() bool {
	return func() bool {
		_, err := os.Stat(j.path("out", file))
		return err == nil
	}
}

// hasDone tells when so many lines of inputs.jsonl say done.
func (j *job) hasDone(count int) func() bool {
	return func() bool {
		text, _ := os.ReadFile(j.path("out", "inputs.jsonl"))
		return strings.Count(string(text), `"status":"done"`) == count
	}
}
