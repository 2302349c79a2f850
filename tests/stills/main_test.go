// Package stills tests giant stills, and what stills of any size keep. nvjpegenc runs on
// FRAMEPIPE_TEST_BACKEND, which is cpu (the default) or gpu for the doubles.
package stills

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var tested = backend.Choice(slices.Index(backend.Names, cmp.Or(os.Getenv("FRAMEPIPE_TEST_BACKEND"), "cpu")))

// wide makes a giant of a picture with few rows.
const wide = 16401

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cpuOnly(t *testing.T) {
	if tested != backend.CPU {
		t.Skip("no GPU stage takes part")
	}
}

// compressing returns a run of configs/compress.yaml into a new folder, on a card of 2 GB.
func compressing(t *testing.T, env []string, arguments ...string) (*exec.Cmd, string) {
	output := t.TempDir()
	fixed := []string{"run", fixtures.Root("configs", "compress.yaml"), "-o", output, "--set", "nvjpegenc.backend=" + tested.String()}
	return fixtures.Command(t, append([]string{"DOUBLE_CARD_MB=2000"}, env...), fixtures.Root("bin", "pipeline"), append(fixed, arguments...)...), output
}

func compress(t *testing.T, env []string, arguments ...string) (fixtures.Result, string) {
	t.Helper()
	command, output := compressing(t, env, arguments...)
	return fixtures.RunMeasured(t, command, func(pid int) int64 { return int64(fixtures.TreePeakMB(pid)) }), output
}

func jpegsIn(t *testing.T, folder string) []string {
	return slices.DeleteFunc(fixtures.Files(t, folder), func(file string) bool { return filepath.Ext(file) != ".jpg" })
}

// pillow runs a script in a folder, and fails the test if it does.
func pillow(t *testing.T, folder, script string, arguments ...string) {
	t.Helper()
	const imports = "import io, struct, sys\nfrom PIL import Image, ImageChops\nImage.MAX_IMAGE_PIXELS = None\n"
	command := fixtures.Command(t, nil, "/usr/bin/python3", append([]string{"-c", imports + script}, arguments...)...)
	command.Dir = folder
	fixtures.Run(t, command).Expect(t, 0)
}
