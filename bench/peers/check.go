package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// reach is how many frames on each side of the wanted one a picture is also compared with.
const reach = 2

// check fails unless the pictures of the job's first video show the frames that they are listed under. It gives their
// colour error, or nil for a video that the reference cannot convert.
func (s *session) check(ctx context.Context, j job, pictures map[int]string) (*colourError, error) {
	v := j.videos[0]
	if len(pictures) == 0 {
		return nil, nil
	}
	if !v.is8Bit420() || v.rotated() || v.matrix() != "bt709" && v.matrix() != "bt601" {
		log.Print("frames are only counted: the reference reads upright 8-bit 4:2:0, in BT.601 or BT.709")
		return nil, nil
	}
	short := min(v.Width, v.Height)
	if j.id == smallJob {
		short = shortSide
	}
	c := command{systemPython, "-B", scripts + "check.py", "--size", strconv.Itoa(v.Width), strconv.Itoa(v.Height),
		"--short-side", strconv.Itoa(short), "--matrix", v.matrix()}
	if v.Range == "pc" {
		c = c.with("--full-range")
	}
	for _, frame := range slices.Sorted(maps.Keys(pictures)) {
		first := max(frame-reach, 0)
		planes, err := s.planes(ctx, v, first, frame+reach)
		if err != nil {
			return nil, err
		}
		c = c.with("--picture", pictures[frame], planes, strconv.Itoa(frame-first))
	}
	text, err := output(ctx, c)
	if err != nil {
		return nil, err
	}
	var e *colourError
	err = json.Unmarshal([]byte(text), &e)
	return e, err
}

// planes is a file of frames as ffmpeg decodes them.
func (s *session) planes(ctx context.Context, v *video, first, last int) (string, error) {
	path := filepath.Join(s.scratch, fmt.Sprintf("%p-%d-%d.yuv", v, first, last))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	c := quietFFmpeg
	if first > 0 {
		// Halfway between two frames, no rounding decides which comes first.
		c = c.with("-ss", fmt.Sprint(v.start+(v.time(first-1)+v.time(first))/2))
	}
	_, err := output(ctx, c.with("-i", v.path, "-map", "0:v:0", "-frames:v", strconv.Itoa(last-first+1), "-fps_mode", "passthrough", "-f", "rawvideo", path))
	return path, err
}
