//go:build cuda

package main

import (
	"errors"
	"fmt"
	"image/jpeg"
	"os"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// margin is how much faster another setting must be, so that noise changes no default.
const margin = 1.03

// tune sweeps one setting at a time, each from the best so far.
func (p *part) tune() {
	best := backend.Tuned
	if p.needs("nvJPEG's settings", stages.JPEGEncoder) {
		sweep(p, "spin", &best, &best.Spin, p.toJPEG(small), false, true)
		sweep(p, "jpeg-states", &best, &best.JPEGStates, p.toJPEG(small), 2, 4, 8, 16)
		p.sweepSizes(&best)
	}
	if p.needs("reconfigure", stages.NVDEC) {
		sweep(p, "reconfigure", &best, &best.Reconfigure, func(t backend.Tuning) workload { return p.job(p.unlikeClips, small, t) }, false, true)
	}
	if len(p.usable) > 0 {
		p.record("the best", ok, fmt.Sprintf("%s='%s'", backend.TuningVariable, best))
	}
}

// toJPEG is the whole job, or nvJPEG alone where a stage on the CPU would set the pace.
func (p *part) toJPEG(shortSide int) func(backend.Tuning) workload {
	return func(t backend.Tuning) workload {
		if p.has(stages.NVDEC, stages.Kernels) {
			return p.job(p.manyClips, shortSide, t)
		}
		return p.alone("encode", p.picture(shortSide), workers, t)
	}
}

// unlikeClips is a folder of short clips of many sizes.
func (p *part) unlikeClips() (string, error) {
	clips, _ := filepath.Glob(fixtures.Root("build", "sizes", "*.mp4"))
	if clips == nil {
		return "", errors.New("the bundle has no clips of many sizes")
	}
	return p.linked("sizes", clips...)
}

// sweep times each value of a setting, which is a field of the tuning, and leaves it at the best.
func sweep[T comparable](p *part, name string, tuning *backend.Tuning, setting *T, work func(backend.Tuning) workload, values ...T) {
	before, rates := *setting, map[T]float64{}
	var figures []string
	for _, value := range append([]T{before}, values...) {
		if _, tried := rates[value]; tried {
			continue
		}
		*setting = value
		rate, err := p.rate(fmt.Sprint(name, "=", value), false, work(*tuning))
		rates[value] = rate
		if err != nil {
			p.recordError(fmt.Sprint(name, "=", value), err)
		} else {
			figures = append(figures, fmt.Sprintf("%v: %.0f", value, rate))
		}
	}
	*setting = fastest(before, values, rates)
	if figures != nil {
		p.record(name, ok, strings.Join(figures, ", ")+" frames/s")
	}
}

func fastest[T comparable](before T, values []T, rates map[T]float64) T {
	best, toBeat := before, margin*rates[before]
	for _, value := range values {
		if rates[value] > toBeat {
			best, toBeat = value, rates[value]
		}
	}
	return best
}

// sweepSizes raises the size that goes to the CPU for as long as that is faster.
func (p *part) sweepSizes(tuning *backend.Tuning) {
	tuning.CPUJPEGBelow = 0
	for _, shortSide := range []int{64, 128, 256, 512} {
		name := "cpu-jpeg-below, at " + sizeName(shortSide)
		pixels, err := pixelsOf(p.picture(shortSide))
		if err != nil {
			p.recordError(name, err)
			return
		}
		sweep(p, name, tuning, &tuning.CPUJPEGBelow, p.toJPEG(shortSide), pixels+1)
		if tuning.CPUJPEGBelow <= pixels {
			return
		}
	}
}

func pixelsOf(picture func() (string, error)) (int, error) {
	path, err := picture()
	if err != nil {
		return 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	size, err := jpeg.DecodeConfig(file)
	return size.Width * size.Height, err
}
