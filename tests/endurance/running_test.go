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
	t       testing.TB
	folder  string
	command *exec.Cmd
	exited  chan struct{}
}

func start(t testing.TB, folder string, env []string, arguments ...string) *running {
	r := &running{t: t, folder: folder, exited: make(chan struct{})}
	log, err := os.Create(r.path("log"))
	check(t, err)
	choice := map[string]string{"cpu": "cpu", "gpu": "auto"}[backend]
	r.command = exec.Command(fixtures.Root("bin", "pipeline"), append([]string{"run", "config.yaml", "-o", "out", "--backend", choice}, arguments...)...)
	r.command.Env = append(append(os.Environ(), "G_DEBUG=fatal-warnings"), env...)
	r.command.Dir, r.command.Stdout, r.command.Stderr = folder, log, log
	r.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, r.command.Start())
	check(t, log.Close())
	go func() {
		_ = r.command.Wait()
		close(r.exited)
	}()
	t.Cleanup(func() {
		if r.kill(); t.Failed() {
			log := r.log()
			t.Logf("its log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return r
}

func (r *running) path(parts ...string) string {
	return filepath.Join(append([]string{r.folder}, parts...)...)
}

func (r *running) pid() int { return r.command.Process.Pid }

func (r *running) log() string { return string(fixtures.Read(r.t, r.path("log"))) }

func (r *running) hasExited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

func (r *running) kill() {
	_ = r.command.Process.Kill()
	<-r.exited
}

func (r *running) wait() fixtures.Result {
	<-r.exited
	return fixtures.Result{Status: r.command.ProcessState.ExitCode(), Output: r.log()}
}
