//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

var errHung = errors.New("it hung")

// command is a program and its arguments, with additions to its environment.
type command struct{ env, words []string }

func program(words ...string) command { return command{words: words} }

func (c command) with(env ...string) command { return command{append(env, c.env...), c.words} }

// within is execute with a time limit.
func (p *part) within(limit time.Duration, c command) (output string, err error) {
	ctx, cancel := context.WithTimeoutCause(p.ctx, limit, fmt.Errorf("%w for %v", errHung, limit))
	defer cancel()
	return p.execute(ctx, c)
}

// execute runs a command, and logs what it printed. If the context ends first, it kills the
// command with all its children, and returns the context's cause.
func (p *part) execute(ctx context.Context, c command) (output string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	// A pipe would keep us waiting for any child that outlives the command.
	file, err := os.CreateTemp(p.scratch, "output")
	if err != nil {
		return "", err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	process := exec.Command(c.words[0], c.words[1:]...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), c.env...), file, file
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err = process.Start(); err == nil {
		err = await(ctx, process)
	}
	printed, _ := os.ReadFile(file.Name())
	output = string(printed)
	if output != "" || err != nil && !errors.Is(err, errWindowOver) {
		p.log.Printf("$ %s\n%s(%v)", strings.Join(append(c.env, c.words...), " "), output, ending(err))
	}
	if err != nil && ctx.Err() == nil && output != "" {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(output))
	}
	return output, err
}

func ending(err error) string {
	if err == nil {
		return "done"
	}
	return err.Error()
}

func await(ctx context.Context, process *exec.Cmd) error {
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	// A process that is stuck in the driver may not even die, so no wait is for good.
	end := func(signal syscall.Signal) (gone bool) {
		_ = syscall.Kill(-process.Process.Pid, signal)
		select {
		case <-ended:
			return true
		case <-time.After(3 * time.Second):
			return false
		}
	}
	// On SIGQUIT a Go program prints where it hangs.
	if errors.Is(context.Cause(ctx), errHung) && end(syscall.SIGQUIT) {
		_ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL)
	} else {
		end(syscall.SIGKILL)
	}
	return context.Cause(ctx)
}
