//go:build cuda

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A tally is a file with a line for each few frames: the time in Unix nanoseconds, and their number.
const tallyExtension = ".tally"

var errWindowOver = errors.New("it has been timed")

// workload makes frames until its context ends, and leaves a JPEG file for each in a folder, or a tally.
// Every figure thus takes a fixed time, however fast or slow the host turns out to be.
type workload func(ctx context.Context, folder string) error

// inParallel is several of one workload at once.
func inParallel(times int, work workload) workload {
	return func(ctx context.Context, folder string) error {
		all, ctx := errgroup.WithContext(ctx)
		for range times {
			all.Go(func() error { return work(ctx, folder) })
		}
		return all.Wait()
	}
}

// measure records a rate, and returns it or else zero.
func (p *part) measure(name string, fromLaunch bool, work workload) float64 {
	rate, err := p.rate(name, fromLaunch, work)
	if err != nil {
		p.recordError(name, err)
	} else {
		p.record(name, ok, fmt.Sprintf("%.0f frames/s", rate))
	}
	return rate
}

// rate returns a workload's frames per second: once it has warmed up, or else with its start-up.
func (p *part) rate(name string, fromLaunch bool, work workload) (float64, error) {
	p.log.Print("timing ", name)
	folder, err := os.MkdirTemp(p.scratch, "frames")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	ctx, stop := context.WithCancelCause(p.ctx)
	ended, launched := make(chan error), time.Now()
	hang := time.AfterFunc(time.Minute, func() { stop(fmt.Errorf("%w, and made no frame", errHung)) })
	defer hang.Stop()
	go func() {
		err := work(ctx, folder)
		if err == nil {
			err = errors.New("it ran out of input")
		}
		stop(err)
		ended <- err
	}()

	made := &counter{folder: folder}
	from, least := launched, p.warmUp+p.window
	if !fromLaunch {
		made.since(ctx, launched, 50*time.Millisecond)
		from, least = time.Now().Add(p.warmUp), p.window
	}
	frames, until := made.since(ctx, from, least)
	stop(errWindowOver)
	if err := <-ended; !errors.Is(err, errWindowOver) {
		return 0, err
	}
	rate := float64(frames) / until.Sub(from).Seconds()
	p.log.Printf("%s: %d frames in %.1f s, %.0f frames/s", name, frames, until.Sub(from).Seconds(), rate)
	return rate, nil
}

// counter counts the frames in a folder. It removes the JPEG files as it goes, so that the
// figure needs little room, and is not that of the disk.
type counter struct {
	folder  string
	written []time.Time
}

// since counts the frames of one period, or of as many as it takes for there to be any.
func (c *counter) since(ctx context.Context, from time.Time, period time.Duration) (frames int, until time.Time) {
	for until = from.Add(period); ctx.Err() == nil; {
		time.Sleep(min(time.Until(until), 500*time.Millisecond))
		over := time.Now().After(until)
		frames = c.between(from, until)
		if over && frames > 0 {
			break
		} else if over {
			until = until.Add(period)
		}
	}
	return frames, until
}

func (c *counter) between(from, until time.Time) (frames int) {
	count := func(at time.Time, more int) {
		if at.After(from) && !at.After(until) {
			frames += more
		}
	}
	_ = filepath.WalkDir(c.folder, func(path string, _ fs.DirEntry, _ error) error {
		switch filepath.Ext(path) {
		case ".jpg":
			if info, err := os.Stat(path); err == nil && os.Remove(path) == nil {
				c.written = append(c.written, info.ModTime())
			}
		case tallyExtension:
			tally, _ := os.ReadFile(path)
			for line := range strings.Lines(string(tally)) {
				var at int64
				var more int
				_, _ = fmt.Sscan(line, &at, &more)
				count(time.Unix(0, at), more)
			}
		}
		return nil
	})
	for _, at := range c.written {
		count(at, 1)
	}
	return frames
}
