// Package stills tests giant stills, and what stills of any size keep. nvjpegenc runs on
// FRAMEPIPE_TEST_BACKEND, which is cpu (the default) or gpu for the doubles.
package stills

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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
	return runMeasured(t, command), output
}

func jpegsIn(t *testing.T, folder string) []string {
	return slices.DeleteFunc(fixtures.Files(t, folder), func(file string) bool { return filepath.Ext(file) != ".jpg" })
}

// runMeasured adds up the peaks of a process and of its descendants, in millions of bytes.
func runMeasured(t *testing.T, command *exec.Cmd) fixtures.Result {
	t.Helper()
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	var peak int64
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, familyPeak(command.Process.Pid))
		case <-ended:
			return fixtures.Result{Status: command.ProcessState.ExitCode(), Output: output.String(), PeakMB: peak / 1e6}
		}
	}
}

func familyPeak(root int) int64 {
	children, peaks := map[int64][]int64{}, map[int64]int64{}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/status")) {
		status, _ := os.ReadFile(path)
		field := func(name string) (value int64) {
			_, rest, _ := strings.Cut(string(status), "\n"+name+":")
			_, _ = fmt.Sscan(rest, &value)
			return value
		}
		if pid, parent := field("Pid"), field("PPid"); pid > 0 {
			children[parent], peaks[pid] = append(children[parent], pid), field("VmHWM")<<10
		}
	}
	var sum int64
	for family := []int64{int64(root)}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		sum += peaks[family[0]]
	}
	return sum
}

// pillow runs a script in a folder, and fails the test if it does.
func pillow(t *testing.T, folder, script string, arguments ...string) {
	t.Helper()
	const imports = "import io, struct, sys\nfrom PIL import Image, ImageChops\nImage.MAX_IMAGE_PIXELS = None\n"
	command := fixtures.Command(t, nil, "/usr/bin/python3", append([]string{"-c", imports + script}, arguments...)...)
	command.Dir = folder
	fixtures.Run(t, command).Expect(t, 0)
}
