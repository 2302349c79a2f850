// Package output reads what framesink writes with the readers that people use: NumPy and webdataset.
package output

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/launch"
)

// The video is lossless RGB noise, ten frames a second, whose rows GStreamer pads.
const width, height, frames = 33, 17, 12

var (
	// pixels are the video's frames, and are also in the file beside it that ends in .rgb.
	pixels = make([]byte, frames*height*width*3)
	video  string
)

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "output")
	if err == nil {
		registry.Init()
		err = errors.Join(elements.Register(nil), makeVideo(folder))
	}
	status := 1
	if err != nil {
		fmt.Println(err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

func makeVideo(folder string) error {
	video = filepath.Join(folder, "noise.mov")
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	return errors.Join(os.WriteFile(video+".rgb", pixels, 0o644), exec.Command("ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", "rgb24",
		"-s", fmt.Sprintf("%dx%d", width, height), "-r", "10", "-i", video+".rgb", "-c:v", "png", video).Run())
}

// parse takes a launch line, in which NOISE reads the video. The element called sink gets the job, if there is one.
func parse(t *testing.T, line string, job ...output.Job) launch.Line {
	t.Helper()
	pipeline := launch.Parse(t, strings.ReplaceAll(line, "NOISE", "nvdecsrc location="+video))
	if job != nil {
		element.Give(pipeline.Element("sink"), element.Host{Job: job[0]})
	}
	return pipeline
}

func start(t *testing.T, line string, job ...output.Job) launch.Line {
	t.Helper()
	pipeline := parse(t, line, job...)
	pipeline.Start()
	return pipeline
}

// play returns the first error of a launch line, once it has stopped.
func play(t *testing.T, line string, job ...output.Job) (problem string) {
	t.Helper()
	pipeline := parse(t, line, job...)
	defer pipeline.Stop()
	if err := pipeline.Play(); err != nil {
		return err.Error()
	}
	return ""
}

func succeed(t *testing.T, line string, job ...output.Job) {
	t.Helper()
	if problem := play(t, line, job...); problem != "" {
		t.Fatalf("%s: %s", line, problem)
	}
}

func dryRun(job output.Job) output.Job {
	job.DryRun = true
	return job
}

// enter makes a new folder the working directory.
func enter(t *testing.T) { t.Chdir(t.TempDir()) }

// written lists the files below the working directory, hidden ones too.
func written(t *testing.T) []string {
	t.Helper()
	return fixtures.Files(t, ".")
}

func expectFiles(t *testing.T, want ...string) {
	t.Helper()
	if got := written(t); !slices.Equal(got, want) {
		t.Fatalf("found %q, want %q", got, want)
	}
}

var prelude = fmt.Sprintf(`
import glob, io, json, sys
import numpy as np
src = np.fromfile(sys.argv[1], np.uint8).reshape(%d, %d, %d, 3)
def same(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype), (got.shape, got.dtype, want.shape, want.dtype)
    np.testing.assert_array_equal(got, want)
def equal(got, want):
    assert got == want, (got, want)
`, frames, height, width)

// withNumPy runs a script in which src is the video's frames.
func withNumPy(t *testing.T, script string) {
	t.Helper()
	fixtures.Python(t, "", prelude+script, video+".rgb")
}

// withWebDataset also gives the script read(pattern): the samples of some shards, with
// all but pictures decoded.
func withWebDataset(t *testing.T, script string) {
	t.Helper()
	script = prelude + `
import webdataset
def read(pattern):
    return list(webdataset.WebDataset(sorted(glob.glob(pattern)), shardshuffle=False).decode())
def members(sample):
    return sorted(name for name in sample if not name.startswith("__"))
` + script
	fixtures.Run(t, fixtures.Command(t, nil, fixtures.Tool(t, "webdataset-python"), "-c", script, video+".rgb")).Expect(t, 0)
}
