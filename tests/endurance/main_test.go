// Package endurance runs bin/pipeline on corrupted videos, and for a long time. Each test
// has a quick form, and a long one that docs/dev/endurance.md describes.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu, which here allows fallbacks.
package endurance

import (
	"cmp"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func numberIn(t testing.TB, variable string, otherwise int) int {
	t.Helper()
	number, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(otherwise)))
	fixtures.Check(t, err)
	return number
}

// keep saves a file in the folder that REPORTS names, if it names one.
func keep(t testing.TB, name string, data []byte) {
	if folder := os.Getenv("REPORTS"); folder != "" {
		t.Log("wrote", fixtures.Write(t, data, folder, name))
	}
}

func keepTable(t testing.TB, name string, lines []string) {
	keep(t, name+"-"+fixtures.Backend+".tsv", []byte(strings.Join(lines, "\n")+"\n"))
}

// start runs the config.yaml in a folder. Unlike a fixtures.Command, the run may last for hours.
func start(t testing.TB, folder string, env []string, arguments ...string) *fixtures.Running {
	command := exec.Command(fixtures.Root("bin", "pipeline"), append([]string{"run", "config.yaml", "-o", "out", "--backend", fixtures.BackendOrCPU}, arguments...)...)
	command.Env = append(append(os.Environ(), "G_DEBUG=fatal-warnings"), env...)
	command.Dir, command.SysProcAttr = folder, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return fixtures.Start(t, command)
}
