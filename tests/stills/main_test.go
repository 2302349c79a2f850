// Package stills tests giant stills, and what stills of any size keep. nvjpegenc runs on
// FRAMEPIPE_TEST_BACKEND, which is cpu (the default) or gpu for the doubles.
package stills

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// wide makes a giant of a picture with few rows.
const wide = 16401

func cpuOnly(t *testing.T) {
	if fixtures.Backend != "cpu" {
		t.Skip("no GPU stage takes part")
	}
}

// compress runs configs/compress.yaml into a new folder, on a card of 2 GB.
func compress(t *testing.T, env []string, arguments ...string) (fixtures.Measured, string) {
	t.Helper()
	output := t.TempDir()
	fixed := []string{"run", fixtures.Root("configs", "compress.yaml"), "-o", output, "--set", "nvjpegenc.backend=" + fixtures.Backend}
	return fixtures.Measure(t, fixtures.PipelineCommand(t, append([]string{"DOUBLE_CARD_MB=2000"}, env...), append(fixed, arguments...)...)), output
}

func jpegsIn(t *testing.T, folder string) []string {
	return slices.DeleteFunc(fixtures.Files(t, folder), func(file string) bool { return filepath.Ext(file) != ".jpg" })
}

// pillow runs a script in a folder, and fails the test if it does.
func pillow(t *testing.T, folder, script string, arguments ...string) {
	t.Helper()
	const imports = "import io, struct, sys\nfrom PIL import Image, ImageChops\nImage.MAX_IMAGE_PIXELS = None\n"
	fixtures.Python(t, folder, imports+script, arguments...)
}
