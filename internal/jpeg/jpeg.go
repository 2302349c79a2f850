// Package jpeg encodes pictures as baseline JPEG, with nvJPEG or libjpeg-turbo, and decodes them with nvJPEG.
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
	return encode(stage, p, quality, use)
}

func encode(stage *backend.Stage, p *frame.Picture, quality int, use func([]byte)) error {
	onCPU := func() error { return encodeOnCPU(p, quality, use) }
	if stage.Choice == backend.Auto && p.Width*p.Height < backend.Tuned.CPUJPEGBelow {
		stage.Used(backend.CPU)
		return onCPU()
	}
	return run(stage, func() error { return encodeOnGPU(stage.Device, p, quality, use) }, onCPU)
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

// The memory of libjpeg-turbo's encoders is not counted, so each takes one unit of the budget.
var cpuEncoders = newCoderPool(backend.Cores, backend.Cores, turbo.New)

func encodeOnCPU(p *frame.Picture, quality int, use func([]byte)) error {
	host, err := p.Host()
	if err != nil {
		return err
	}
	defer host.Release()
	return cpuEncoders.do(1, func(e *turbo.Encoder) error { return encodeWith(e, host, quality, use) })
}

// encoder's bytes last until its next call.
type encoder interface {
	Encode(p *frame.Picture, quality int) ([]byte, error)
}

func encodeWith(e encoder, p *frame.Picture, quality int, use func([]byte)) error {
	file, err := e.Encode(p, quality)
	if err == nil {
		use(file)
	}
	return err
}
