package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
)

// measureEngines times NVDEC and nvJPEG alone, once their decoders and states have been made.
func measureEngines(clip string, frames int) (decodeOnly, encodeOnly float64) {
	warm := func(name string, times, framesEach int, work func(int) error) float64 {
		_ = inParallel(min(times, workers), work) // a failure will recur
		return measure(name, times*framesEach, func() error { return inParallel(times, work) }, nil).rate()
	}
	decodeClip := func(int) error {
		_, err := decodeAll(clip)
		return err
	}
	warm("decode only, 1 decoder", 1, frames, decodeClip)
	decodeOnly = warm(fmt.Sprintf("decode only, %d decoders", min(*copies, workers)), *copies, frames, decodeClip)
	picture := firstJPEGPicture(clip)
	defer picture.Release()
	encodeOnly = warm("encode only, full size", frames**copies/4, 1, func(int) error { return jpeg.Encode(onGPU(), picture, 90, func([]byte) {}) })
	return decodeOnly, encodeOnly
}

func onGPU() *backend.Stage { return backend.NewStage(backend.Request{Choice: backend.GPU}, nil) }

func decodeAll(clip string) (frames int, err error) {
	reader, err := decode.Open(clip, onGPU(), decode.Options{})
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for ; ; frames++ {
		f, err := reader.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return frames, err
		}
		f.Picture.Release()
	}
}

func firstJPEGPicture(clip string) *frame.Picture {
	reader := must(decode.Open(clip, onGPU(), decode.Options{}))
	defer reader.Close()
	f := must(reader.Next(context.Background()))
	defer f.Picture.Release()
	out := f.Video
	out.Format, out.Color = frame.I420, out.Color.ForJPEG()
	return must(convert.New(convert.Spec{In: f.Video, Out: out}).Convert(onGPU(), f.Picture))
}

// kernelCase is a conversion from NV12 of one size, or with "copy" for to, a plain copy.
type kernelCase struct{ from, to string }

var kernelLine = regexp.MustCompile(`(?m)^BenchmarkKernel/(\w+)_NV12/(\w+).*\s([\d.]+) MB/s`)

// measureKernels returns the GB/s that are read and written. Only package convert can queue
// its kernels back to back, so its benchmark does the timing.
func measureKernels() map[kernelCase]float64 {
	pattern, times := "Kernel", "2000x"
	if *rehearse {
		pattern, times = "Kernel/1920", "1x"
	}
	output, err := execute("convert.test", "-test.run=^$", "-test.bench="+pattern, "-test.benchtime="+times)
	lines := kernelLine.FindAllStringSubmatch(string(output), -1)
	if err != nil || len(lines) == 0 {
		failed("kernels", cmp.Or(err, fmt.Errorf("convert.test gave no figures:\n%s", output)))
	}
	fmt.Println("\nGB/s, read and written")
	rates := map[kernelCase]float64{}
	for _, line := range lines {
		c := kernelCase{line[1], line[2]}
		rates[c] = must(strconv.ParseFloat(line[3], 64)) / 1000
		fmt.Printf("%-60s %6.0f\n", c.from+" NV12: "+c.to, rates[c])
	}
	return rates
}
