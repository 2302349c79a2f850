package sink

import (
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
)

// Receiver takes the frames for standard output, in the sink's own process.
type Receiver interface {
	// Receive may be called from several goroutines at once. The sink waits for it.
	Receive(Delivery)
}

// Delivery is a frame, with what standard output could not say of it.
type Delivery struct {
	frame.Identity
	Pipeline, Sink string
	Width, Height  int
	// Format is the pixel format, or else the media type. DType is set where Data is an array's elements.
	Format, DType string
	// Data is only lent.
	Data []byte
}

// handover gives each frame to a receiver, ahead of a stream that discards it.
type handover struct {
	output.FrameWriter
	sink     *sink
	pipeline string
	receiver Receiver
}

func (h handover) Write(f shard.Frame) (output.Place, error) {
	h.receiver.Receive(Delivery{
		Identity: f.Identity, Pipeline: h.pipeline, Sink: h.sink.name, Width: f.Width, Height: f.Height,
		Format: h.sink.reader.format, DType: h.sink.reader.dtype, Data: f.Data,
	})
	return h.FrameWriter.Write(f)
}
