package endurance

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// running is a `pipeline run` of the config.yaml in a folder. Unlike a fixtures.Command, it may last for hours.
type running struct {
	t      testing.TB
	folder string
	*fixtures.Running
}

func start(t testing.TB, folder string, env []string, arguments ...string) *running {
	choice := map[string]string{"cpu": "cpu", "gpu": "auto"}[backend]
	command := exec.Command(fixtures.Root("bin", "pipeline"), append([]string{"run", "config.yaml", "-o", "out", "--backend", choice}, arguments...)...)
	command.Env = append(append(os.Environ(), "G_DEBUG=fatal-warnings"), env...)
	command.Dir, command.SysProcAttr = folder, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return &running{t, folder, fixtures.Start(t, command)}
}

func (r *running) path(parts ...string) string {
	return filepath.Join(append([]string{r.folder}, parts...)...)
}
