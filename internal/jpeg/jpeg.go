// Package jpeg encodes pictures as baseline JPEG, with nvJPEG or libjpeg-turbo.
package jpeg

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg/turbo"
)

// Formats are the layouts that the encoders read. Their samples must be in the
// colour that frame.Color.ForJPEG gives: no encoder looks at tags.
var Formats = []*frame.Format{frame.I420, frame.Y42B, frame.Y444, frame.Gray8}

// Encode encodes a picture on the stage's back end, at a quality on libjpeg's
// scale, and lends the file's bytes to use. Many calls may be at work at once.
func Encode(stage *backend.Stage, p *frame.Picture, quality int, use func(file []byte)) error {
	if err := checkFormat(p); err != nil {
		return err
	}
	if p.Still != nil {
		return encodeStill(stage, p, quality, use)
	}
	return run(stage,
		func() error { return encodeOnGPU(stage.Device, p, quality, use) },
		func() error { return encodeOnCPU(p, quality, use) })
}

func checkFormat(p *frame.Picture) error {
	if !slices.Contains(Formats, p.Format) {
		return fmt.Errorf("%s cannot be encoded as JPEG without conversion", p.Format)
	}
	return nil
}

func run(stage *backend.Stage, gpu, cpu func() error) error {
	_, err := backend.Run(stage,
		func() (struct{}, error) { return struct{}{}, gpu() },
		func() (struct{}, error) { return struct{}{}, cpu() })
	return err
}

// gpuStates is how many nvJPEG states work at once on a device. Much of an
// encode blocks its thread, so one alone leaves the GPU idle.
const gpuStates = 8

var cpuEncoders = newCrew(backend.Cores, func() (encoder, error) { return turbo.New() })

func encodeOnCPU(p *frame.Picture, quality int, use func([]byte)) error {
	host, err := p.Host()
	if err != nil {
		return err
	}
	defer host.Release()
	return cpuEncoders.encode(host, quality, use)
}
