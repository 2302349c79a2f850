//go:build cuda

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/stages"
)

// speed times each engine alone, and then the whole job against them.
func (p *part) speed() {
	defer p.monitor()()
	var decoding, encoding float64
	if p.needs("decoding alone", stages.NVDEC) {
		decoding = p.decodingAlone()
	}
	if p.needs("encoding alone", stages.JPEGEncoder) {
		p.measure("encoding alone, "+sizeName(small), false, p.alone("encode", p.picture(small), workers, backend.Tuned))
		encoding = p.measure("encoding alone, "+sizeName(fullSize), false, p.alone("encode", p.picture(fullSize), workers, backend.Tuned))
	}
	if p.needs("JPEG decoding alone", stages.JPEGDecoder) {
		p.measure("JPEG decoding alone", false, p.alone("decode", p.motionJPEG, workers, backend.Tuned))
	}
	if p.needs("the kernel", stages.Kernels) {
		p.kernel()
	}
	if p.needs("the whole job", stages.NVDEC, stages.Kernels, stages.JPEGEncoder) {
		long := sync.OnceValues(func() (string, error) { return p.longClip(decoding) })
		p.wholeJob(small, long, "decoding alone", decoding)
		p.wholeJob(fullSize, long, "the slower engine", min(decoding, encoding))
	}
}

// monitor logs the card's use each second. Its times match those in the part's log.
func (p *part) monitor() (stop func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	dmon := exec.CommandContext(ctx, "nvidia-smi", "dmon", "-s", "pucm", "-o", "T", "-f", filepath.Join(p.logs, "dmon.log"))
	if err := dmon.Start(); err != nil {
		p.log.Print("the card's use is not logged: ", err)
	} else {
		go func() { _ = dmon.Wait() }()
	}
	return cancel
}

// decodingAlone tries several processes too. A lock within one could leave engines idle, and make the goals too easy.
func (p *part) decodingAlone() (best float64) {
	complete := true
	for _, processes := range []int{1, 2, 4} {
		rate := p.measure(fmt.Sprintf("decoding alone, %d x %d threads", processes, workers/processes), false,
			inParallel(processes, p.alone("decode", p.oneClip, workers/processes, backend.Tuned)))
		best, complete = max(best, rate), complete && rate > 0
	}
	if !complete {
		return 0
	}
	return best
}

func (p *part) wholeJob(shortSide int, long func() (string, error), base string, against float64) {
	judge := func(form string, input func() (string, error)) {
		name := sizeName(shortSide) + ", " + form
		if against == 0 {
			p.measure(name, false, p.job(input, shortSide, backend.Tuned))
		} else if rate, err := p.rate(name, false, p.job(input, shortSide, backend.Tuned)); err != nil {
			p.recordError(name, err)
		} else {
			p.judge(name+" / "+base, rate, against, 0.9)
		}
	}
	judge("many files", p.manyClips)
	judge("one file", long)
}

// longClip returns a file in which the clip repeats for longer than a window at that rate.
func (p *part) longClip(rate float64) (string, error) {
	frames := 0
	if err := decodeFile(p.clip, backend.CPU, func(*frame.Picture) error { frames++; return nil }); err != nil {
		return "", err
	}
	copies := max(200, int(1.5*rate*(p.warmUp+p.window).Seconds())/frames)
	path := filepath.Join(p.scratch, "long.mkv")
	_, err := p.within(time.Minute, program("ffmpeg", "-v", "error", "-y", "-stream_loop", strconv.Itoa(copies-1), "-i", p.clip, "-map", "0:v:0", "-c", "copy", path))
	return path, err
}

var kernelLine = regexp.MustCompile(`(?m)^BenchmarkKernel/.*\s([\d.]+) MB/s`)

// kernel is judged at 8K, since a smaller picture is done in little more than the time of a launch. Only
// package convert can queue its kernels back to back, so its benchmark does the timing.
func (p *part) kernel() {
	size, long, brief := "7680x4320", p.window.String(), "2000x"
	if p.rehearse {
		size, long = "1920x1080", "1x"
	}
	benchmark := func(pattern, length string) (string, error) {
		return p.within(90*time.Second, program("convert.test", "-test.run=^$", "-test.bench="+pattern, "-test.benchtime="+length))
	}
	name := "the kernel, " + size + " to I420 / a copy, in GB/s"
	output, err := benchmark(fmt.Sprintf("Kernel/%s/^(copy|%[1]s_I420)$", size), long)
	lines := kernelLine.FindAllStringSubmatch(output, -1)
	if err == nil && len(lines) != 2 {
		err = fmt.Errorf("the benchmark gave %d figures", len(lines))
	}
	if err != nil {
		p.recordError(name, err)
		return
	}
	copying, _ := strconv.ParseFloat(lines[0][1], 64)
	converting, _ := strconv.ParseFloat(lines[1][1], 64)
	p.judge(name, converting/1000, copying/1000, 0.7)
	if p.rehearse {
		return
	}
	if _, err := benchmark("Kernel", brief); err != nil { // for the log
		p.recordError("the other kernels", err)
	}
}
