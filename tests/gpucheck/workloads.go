//go:build cuda

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// workers is how many threads or processes keep the engines busy.
const workers = 16

// The goals are set for two sizes of output, which go by their short side.
const small, fullSize = 256, 0

func sizeName(shortSide int) string {
	if shortSide == fullSize {
		return "full size"
	}
	return fmt.Sprint("short side ", shortSide)
}

func tuned(t backend.Tuning) string { return backend.TuningVariable + "=" + t.String() }

// decodeConfig is a run that writes a JPEG file for each frame.
func decodeConfig(input, output string, shortSide int, arguments ...string) command {
	return program(append([]string{
		"pipeline", "run", fixtures.Root("configs", "decode.yaml"), input, "-o", output, "--set", fmt.Sprint("colorconv.short-side=", shortSide),
	}, arguments...)...)
}

// job is the runner, with each stage on the GPU that can be.
func (p *part) job(input func() (string, error), shortSide int, t backend.Tuning) workload {
	var settings []string
	for element, stage := range map[string]stages.Stage{"nvdecsrc": stages.NVDEC, "colorconv": stages.Kernels, "nvjpegenc": stages.JPEGEncoder} {
		choice := backend.GPU
		if !p.has(stage) {
			choice = backend.CPU
		} else if stage == stages.JPEGEncoder {
			choice = encoderChoice(t)
		}
		settings = append(settings, "--set", element+".backend="+choice.String())
	}
	return p.runner(input, shortSide, t, settings...)
}

func (p *part) runner(input func() (string, error), shortSide int, t backend.Tuning, arguments ...string) workload {
	path, err := input()
	return func(ctx context.Context, folder string) error {
		if err != nil {
			return err
		}
		output, err := p.execute(ctx, decodeConfig(path, folder, shortSide, arguments...).with(tuned(t)))
		// It is killed before it can give an exit status.
		if _, failure, found := strings.Cut(output, "error: "); found {
			return fmt.Errorf("an input failed: %s", failure)
		}
		return err
	}
}

// alone is one engine with nothing else to do. The kind is decode or encode.
func (p *part) alone(kind string, input func() (string, error), threads int, t backend.Tuning) workload {
	path, err := input()
	return func(ctx context.Context, folder string) error {
		if err != nil {
			return err
		}
		_, err := p.execute(ctx, self(kind, path, strconv.Itoa(threads), folder).with(tuned(t)))
		return err
	}
}

func (p *part) oneClip() (string, error) { return p.clip, nil }

// manyClips is a folder with more copies of the clip than any card decodes in a window.
func (p *part) manyClips() (string, error) { return p.linked("clips", p.clip) }

// linked returns a folder of links to some files, which take turns.
func (p *part) linked(name string, files ...string) (string, error) {
	folder, links := filepath.Join(p.scratch, name), 10000
	if p.rehearse {
		links = 500
	}
	err := os.Mkdir(folder, 0o777)
	if os.IsExist(err) {
		return folder, nil
	}
	for i := 0; i < links && err == nil; i++ {
		file := files[i%len(files)]
		err = os.Symlink(file, filepath.Join(folder, fmt.Sprintf("%05d%s", i, filepath.Ext(file))))
	}
	return folder, err
}

// picture returns the clip's first frame as a JPEG file.
func (p *part) picture(shortSide int) func() (string, error) {
	return func() (string, error) {
		output := filepath.Join(p.scratch, fmt.Sprint("picture-", shortSide))
		path := filepath.Join(output, "first.jpg")
		_, err := p.within(time.Minute, decodeConfig(p.clip, output, shortSide, "--backend", "cpu", "--set", "nvdecsrc.frames=0", "--set", "framesink.location=${output}/first.jpg"))
		return path, err
	}
}

// motionJPEG returns a video in which the full-size picture repeats.
func (p *part) motionJPEG() (string, error) {
	still, err := p.picture(fullSize)()
	if err != nil {
		return "", err
	}
	picture, err := os.ReadFile(still)
	if err != nil {
		return "", err
	}
	path := filepath.Join(p.scratch, "pictures.mjpeg")
	return path, os.WriteFile(path, bytes.Repeat(picture, 300), 0o644)
}
