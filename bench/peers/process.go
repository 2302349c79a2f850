package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A command is a program and its arguments. No shell reads it.
type command []string

func (c command) with(arguments ...string) command { return slices.Concat(c, arguments) }

type process struct {
	*exec.Cmd
	said strings.Builder
}

func start(ctx context.Context, c command, stdout io.Writer) (*process, error) {
	p := &process{Cmd: exec.CommandContext(ctx, c[0], c[1:]...)}
	p.Stdout, p.Stderr = stdout, &p.said
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	p.WaitDelay = 10 * time.Second
	return p, p.Start()
}

// wait's error has the last line that the process said.
func (p *process) wait() error {
	if err := p.Wait(); err != nil {
		said := strings.TrimSpace(p.said.String())
		return fmt.Errorf("%s: %w: %s", filepath.Base(p.Path), err, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return nil
}

func (p *process) cpuSeconds() float64 {
	return (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
}

func output(ctx context.Context, c command) (string, error) {
	var text strings.Builder
	p, err := start(ctx, c, &text)
	if err == nil {
		err = p.wait()
	}
	return text.String(), err
}

func onAllCores(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// filesIn lists the files with an extension, at any depth, in order.
func filesIn(folder, extension string) (paths []string, err error) {
	err = filepath.WalkDir(folder+"/", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}
