// Package pictures checks that bin/pipeline gives the right pictures of videos that change, are
// turned or have odd pixels. It runs on FRAMEPIPE_TEST_BACKEND: cpu (the default), or gpu for the doubles.
package pictures

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// enter makes a new folder the working directory.
func enter(t *testing.T) { t.Chdir(t.TempDir()) }

// ffmpeg takes arguments without spaces in them.
func ffmpeg(t *testing.T, format string, values ...any) {
	t.Helper()
	fixtures.FFmpeg(t, "", strings.Fields(fmt.Sprintf(format, values...))...)
}

// join lays files end to end.
func join(t *testing.T, whole string, parts ...string) {
	t.Helper()
	var data []byte
	for _, part := range parts {
		data = append(data, fixtures.Read(t, part)...)
	}
	fixtures.Write(t, data, whole)
}

// run plays a config whose stages are given as a YAML list, without its brackets. It returns
// standard output apart from the result.
func run(t *testing.T, stages string, arguments ...string) (fixtures.Result, []byte) {
	t.Helper()
	command := fixtures.PipelineCommand(t, nil, append([]string{"run", fixtures.Config(t, stages), "--backend", fixtures.BackendOrCPU}, arguments...)...)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		t.Fatal(err)
	}
	return fixtures.Result{Status: command.ProcessState.ExitCode(), Output: fixtures.WithoutTimes(stderr.String())}, stdout.Bytes()
}

// succeed is run for a config that must work, and print each of the phrases.
func succeed(t *testing.T, stages, arguments string, phrases ...string) {
	t.Helper()
	result, _ := run(t, stages, strings.Fields(arguments)...)
	result.Expect(t, 0, phrases...)
}

const prelude = `
import glob, json
import numpy as np
from PIL import Image
def equal(got, want):
    assert got == want, (got, want)
def near(got, want, levels):
    equal(np.shape(got), np.shape(want))
    error = np.abs(np.asarray(got, float) - np.asarray(want, float)).mean()
    assert error <= levels, error
def manifest(folder):
    return [json.loads(line) for line in open(folder + "/manifest.jsonl")]
`

// python runs a script in the working directory, and fails the test if it does.
func python(t *testing.T, script string) {
	t.Helper()
	fixtures.Python(t, "", prelude+script)
}

const (
	toJPEG  = `nvjpegenc, framesink: {location: "${output}/{name}/{frame}.jpg"}`
	toPNG   = `pngenc, framesink: {location: "${output}/{name}/{frame}.png"}`
	toArray = `framesink: {location: "${output}/{name}.npy"}`
	toPipe  = `framesink: {location: "-"}`
)
