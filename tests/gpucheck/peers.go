//go:build cuda

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// peers times other tools beside framepipe.
func (p *part) peers() {
	if p.needs("ffmpeg -hwaccel cuda", stages.NVDEC) {
		// ffmpeg starts once for each file, so start-up counts for both.
		for _, shortSide := range []int{small, fullSize} {
			size := sizeName(shortSide)
			theirs := p.measure("ffmpeg -hwaccel cuda, "+size, true, inParallel(workers, p.ffmpeg(shortSide)))
			if p.needs("framepipe, "+size, stages.Kernels, stages.JPEGEncoder) {
				ours := p.measure("framepipe, "+size, true, p.job(p.manyClips, shortSide, backend.Tuned))
				p.judge("framepipe / ffmpeg, "+size, ours, theirs, 3)
			}
		}
	}
	p.measure("framepipe on the CPU, "+sizeName(small), true, p.runner(p.manyClips, small, backend.Tuned, "--backend", "cpu"))
	p.torchvision()
}

// ffmpeg decodes and scales on the GPU. It has no JPEG encoder there. hwdownload fails on a
// frame in host memory, so a quiet fallback to the CPU cannot pass for NVDEC.
func (p *part) ffmpeg(shortSide int) workload {
	decoder, scaler, download := []string{"-hwaccel", "cuda", "-hwaccel_output_format", "cuda"}, "scale_cuda=interp_algo=bilinear", "hwdownload,format=nv12"
	if p.rehearse { // the doubles know only the calls that framepipe makes
		decoder, scaler, download = nil, "scale=flags=bilinear", "format=nv12"
	}
	filters := download
	if shortSide != fullSize {
		filters = fmt.Sprintf("%s:w='if(gt(iw,ih),-2,%[2]d)':h='if(gt(iw,ih),%[2]d,-2)',%s", scaler, shortSide, download)
	}
	return func(ctx context.Context, folder string) error {
		for {
			output, err := os.MkdirTemp(folder, "")
			if err != nil {
				return err
			}
			// More decoding threads only take more surfaces, of which NVDEC allows 32.
			words := slices.Concat([]string{"ffmpeg", "-nostdin", "-v", "error", "-threads", "1"}, decoder,
				[]string{"-i", p.clip, "-map", "0:v:0", "-vf", filters, "-fps_mode", "passthrough", "-q:v", "2", filepath.Join(output, "%06d.jpg")})
			if _, err := p.execute(ctx, program(words...)); err != nil {
				return err
			}
		}
	}
}

// torchvision is timed if the host's Python has it.
func (p *part) torchvision() {
	device := "cuda"
	if p.rehearse {
		device = "cpu"
	}
	if _, err := p.within(time.Minute, program("python3", "-c", fmt.Sprintf("import torch, torchvision; torch.zeros(1, device=%q)", device))); p.cutShort(err) {
		p.recordError("torchvision", err)
		return
	} else if err != nil {
		p.record("torchvision", absent, "python3 has none that works on the GPU")
		return
	}
	for _, c := range []struct {
		kind      string
		shortSide int
		stage     stages.Stage
		ours      func() (string, error)
	}{
		{"encode", small, stages.JPEGEncoder, p.picture(small)},
		{"encode", fullSize, stages.JPEGEncoder, p.picture(fullSize)},
		{"decode", fullSize, stages.JPEGDecoder, p.motionJPEG},
	} {
		name := fmt.Sprintf(", %s JPEG, %s", c.kind, sizeName(c.shortSide))
		p.measure("torchvision"+name, false, func(ctx context.Context, folder string) error {
			picture, err := p.picture(c.shortSide)()
			if err == nil {
				_, err = p.execute(ctx, program("python3", fixtures.Root("torchvision_jpeg.py"), c.kind, picture, device, filepath.Join(folder, "frames"+tallyExtension)))
			}
			return err
		})
		if p.needs("framepipe"+name, c.stage) {
			p.measure("framepipe"+name, false, p.alone(c.kind, c.ours, workers, backend.Tuned))
		}
	}
}
