//go:build cuda

package nvjpeg

// #include "binding.h"
import "C"

import (
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

var subsamplings = map[*frame.Format]C.nvjpegChromaSubsampling_t{
	frame.I420: C.NVJPEG_CSS_420, frame.Y42B: C.NVJPEG_CSS_422, frame.Y444: C.NVJPEG_CSS_444, frame.Gray8: C.NVJPEG_CSS_GRAY,
}

// Encoder is an encoder state with its own stream. It encodes one picture at a time.
type Encoder struct {
	state  *C.State
	device *cuda.Device
	stream *cuda.Stream
	// output is pinned, because nvJPEG fills it after the call has returned.
	output *cuda.Pinned
	length *C.size_t

	quality int
	format  *frame.Format
}

// NewEncoder creates an encoder on the library's device.
func (l *Library) NewEncoder(device *cuda.Device) (*Encoder, error) {
	stream, err := device.TakeStream()
	if err != nil {
		return nil, err
	}
	e := &Encoder{state: &C.State{api: l.api, handle: l.handle, stream: C.cudaStream_t(stream.Handle())}, device: device, stream: stream, length: new(C.size_t)}
	err = stream.Finish(func(*cuda.Stream) error {
		return check("creating an nvJPEG encoder", C.fp_nvjpeg_create_state(e.state))
	})
	if err != nil {
		e.Destroy()
		return nil, err
	}
	return e, nil
}

// Encode encodes a picture in GPU memory, in planar 8-bit YUV or gray. The bytes
// are valid until the next call.
func (e *Encoder) Encode(p *frame.Picture, quality int) ([]byte, error) {
	if err := e.stream.Finish(func(*cuda.Stream) error { return e.queue(p, quality) }); err != nil {
		return nil, err
	}
	if err := check("sizing nvJPEG's output", C.fp_nvjpeg_retrieve(e.state, nil, e.length)); err != nil {
		return nil, err
	}
	if needed := int(*e.length); e.output == nil || needed > len(e.output.Data) {
		grown, err := e.device.AllocPinned(needed)
		if err != nil {
			return nil, err
		}
		e.freeOutput()
		e.output = grown
	}
	*e.length = C.size_t(len(e.output.Data))
	err := e.stream.Finish(func(*cuda.Stream) error {
		return check("fetching nvJPEG's output", C.fp_nvjpeg_retrieve(e.state, (*C.uchar)(&e.output.Data[0]), e.length))
	})
	if err != nil {
		return nil, err
	}
	return e.output.Data[:*e.length], nil
}

func (e *Encoder) queue(p *frame.Picture, quality int) error {
	picture := C.Picture{width: C.int(p.Width), height: C.int(p.Height), subsampling: subsamplings[p.Format]}
	if quality != e.quality || p.Format != e.format {
		e.quality, e.format = quality, p.Format
		if err := check("configuring nvJPEG", C.fp_nvjpeg_configure(e.state, C.int(quality), picture.subsampling)); err != nil {
			return err
		}
	}
	for i, plane := range cuda.PlanesOf(p) {
		picture.planes[i], picture.pitches[i] = C.ulonglong(plane.Pointer), C.size_t(plane.Pitch)
	}
	return check("encoding with nvJPEG", C.fp_nvjpeg_encode(e.state, picture))
}

// Destroy frees the encoder. One that has failed must not be used again.
func (e *Encoder) Destroy() {
	C.fp_nvjpeg_destroy_state(e.state)
	e.freeOutput()
	e.stream.Release()
}

func (e *Encoder) freeOutput() {
	if e.output != nil {
		e.output.Free()
	}
}
