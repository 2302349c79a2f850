package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A trial is one run of a plan. Python peers print one, timed from after their imports.
type trial struct {
	Seconds, CPUSeconds float64
	Frames              int
	BytesRead           int64
	bytes               int64
	// pictures are the first video's frames, by index, that are to be checked.
	pictures map[int]string
}

// samples are the few of a tool's frames that are checked. Of three places, they are the start of each and the end of the last.
func samples(frames []int) []int {
	return slices.Compact([]int{frames[0], frames[len(frames)/3], frames[2*len(frames)/3], frames[len(frames)-1]})
}

// try runs the plan in out, which it empties first, and fails unless every frame was given.
func (p *plan) try(ctx context.Context, j job, out string) (t trial, err error) {
	if err := p.prepare(j, out); err != nil {
		return t, err
	}
	gives := p.gives
	if gives == nil {
		gives = j.wanted
	}
	first := gives(j.videos[0])
	if t, err = p.run(ctx, j.videos[0], first, out); err != nil {
		return t, err
	}
	var jpegs []string
	if p.delivery == asFiles {
		if jpegs, t.bytes, err = jpegsIn(out); err != nil {
			return t, err
		}
		t.Frames = len(jpegs)
	}
	expected := 0
	for _, v := range j.videos {
		expected += len(gives(v))
	}
	if t.Frames != expected || expected == 0 {
		return t, fmt.Errorf("it gave %d frames of %d", t.Frames, expected)
	}
	if p.pictureless {
		return t, nil
	}
	t.pictures = map[int]string{}
	for _, frame := range samples(first) {
		if j.rgb {
			t.pictures[frame] = rgbPath(out, frame)
		} else {
			t.pictures[frame] = jpegs[slices.Index(first, frame)]
		}
	}
	return t, nil
}

func (p *plan) prepare(j job, out string) error {
	err := os.RemoveAll(out)
	for _, v := range j.videos {
		err = errors.Join(err, os.MkdirAll(filepath.Join(out, v.name()), 0o777))
		if j.cold {
			err = errors.Join(err, evict(v.path))
		}
	}
	for path, text := range p.files {
		err = errors.Join(err, os.WriteFile(path, []byte(text), 0o666))
	}
	return err
}

// run counts the bytes that a tool reads, unless it has counted them itself. A pipe gives these frames of the video.
func (p *plan) run(ctx context.Context, v *video, frames []int, out string) (t trial, err error) {
	before, piped := bytesRead(), int64(0)
	if p.delivery == onPipe {
		t, err = readPipes(ctx, p.commands, v, frames, out)
		piped = int64(t.Frames) * int64(3*v.Width*v.Height)
	} else {
		t, err = p.runAll(ctx)
	}
	if !p.timesItself {
		t.BytesRead = max(bytesRead()-before-piped, 0)
	}
	return t, err
}

func (p *plan) runAll(ctx context.Context) (t trial, err error) {
	commands := p.commands
	printed, processes := make([]strings.Builder, len(commands)), make([]*process, len(commands))
	began := time.Now()
	if err := onAllCores(len(commands), func(i int) (err error) {
		if processes[i], err = start(ctx, commands[i], &printed[i]); err != nil {
			return err
		}
		return processes[i].wait()
	}); err != nil {
		return t, err
	}
	t.Seconds = time.Since(began).Seconds()
	for _, ended := range processes {
		t.CPUSeconds += ended.cpuSeconds()
	}
	switch report := []byte(printed[0].String()); {
	case p.delivery == asReport || p.timesItself:
		err = json.Unmarshal(report, &t)
	case p.delivery == asBenchReport:
		var counts struct {
			Written int `json:"frames_written"`
		}
		err = json.Unmarshal(report, &counts)
		t.Frames = counts.Written
	}
	return t, err
}

func rgbPath(out string, frame int) string { return filepath.Join(out, fmt.Sprintf("%d.rgb", frame)) }

func jpegsIn(folder string) (paths []string, bytes int64, err error) {
	paths, err = filesIn(folder, ".jpg")
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		}
		bytes += info.Size()
	}
	return paths, bytes, err
}
