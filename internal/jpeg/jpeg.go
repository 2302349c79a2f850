// Package jpeg encodes pictures as baseline JPEG, with nvJPEG or libjpeg-turbo, and decodes them with nvJPEG.
package jpeg

import (
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg/turbo"
)

// Formats are the layouts that the encoders read. Their samples must be in the
// colour that frame.Color.ForJPEG gives: no encoder looks at tags.
var Formats = []*frame.Format{frame.I420, frame.Y42B, frame.Y444, frame.Gray8}

// Encode encodes a picture in one of Formats on the stage's back end, at a quality on libjpeg's
// scale, and lends the file's bytes to use. Many calls may be at work at once.
func Encode(stage *backend.Stage, p *frame.Picture, quality int, use func(file []byte)) error {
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

func run(stage *backend.Stage, gpu, cpu func() error) error {
	_, err := backend.Run(stage,
		func() (struct{}, error) { return struct{}{}, gpu() },
		func() (struct{}, error) { return struct{}{}, cpu() })
	return err
}

var (
	// cpuSlots lets as many encodes run at once as there are cores.
	cpuSlots = make(chan struct{}, backend.Cores)
	// idleOutputs are the buffers of earlier encodes. They cost 0, so none is discarded.
	idleOutputs frame.Pool[struct{}, []byte]
)

func encodeOnCPU(p *frame.Picture, quality int, use func([]byte)) error {
	host, err := p.Host()
	if err != nil {
		return err
	}
	defer host.Release()
	cpuSlots <- struct{}{}
	defer func() { <-cpuSlots }()
	file, _ := idleOutputs.Take(struct{}{})
	if file, err = turbo.Encode(file, host, quality); err == nil {
		use(file)
		idleOutputs.Put(struct{}{}, file, 0)
	}
	return err
}
