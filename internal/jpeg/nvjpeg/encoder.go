//go:build cuda

package nvjpeg

// #include "binding.h"
import "C"

import (
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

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

// NewEncoder creates an encoder.
func (l *Library) NewEncoder() (e *Encoder, err error) {
	err = l.device.Do(func() error {
		stream, err := l.device.TakeStream()
		if err != nil {
			return err
		}
		e = &Encoder{state: &C.State{api: l.api, handle: l.handle, stream: C.cudaStream_t(stream.Handle())}, device: l.device, stream: stream, length: new(C.size_t)}
		err = stream.Finish(func(*cuda.Stream) error {
			return check("creating an nvJPEG encoder", C.fp_nvjpeg_create_state(e.state))
		})
		if err != nil {
			e.Destroy()
		}
		return err
	})
	return e, err
}

// Encode encodes a picture in GPU memory, in planar 8-bit YUV or gray. The bytes
// are valid until the next call.
func (e *Encoder) Encode(p *frame.Picture, quality int) ([]byte, error) {
	err := e.device.Do(func() error {
		return e.stream.Finish(func(*cuda.Stream) error {
			if err := e.queue(p, quality); err != nil {
				return err
			}
			return e.fetch()
		}, cuda.BufferOf(p))
	})
	if err != nil {
		return nil, err
	}
	return e.output.Data[:*e.length], nil
}

func (e *Encoder) queue(p *frame.Picture, quality int) error {
	picture := pictureOf(p)
	if quality != e.quality || p.Format != e.format {
		e.quality, e.format = quality, p.Format
		if err := check("configuring nvJPEG", C.fp_nvjpeg_configure(e.state, C.int(quality), picture.subsampling)); err != nil {
			return err
		}
	}
	return check("encoding with nvJPEG", C.fp_nvjpeg_encode(e.state, picture))
}

// fetch queues a copy of the file to the output. Asking for its length waits for the encode.
func (e *Encoder) fetch() error {
	if err := check("sizing nvJPEG's output", C.fp_nvjpeg_retrieve(e.state, nil, e.length)); err != nil {
		return err
	}
	if needed := int(*e.length); e.output == nil || needed > len(e.output.Data) {
		grown, err := e.device.AllocPinned(needed)
		if err != nil {
			return err
		}
		e.freeOutput()
		e.output = grown
	}
	*e.length = C.size_t(len(e.output.Data))
	return check("fetching nvJPEG's output", C.fp_nvjpeg_retrieve(e.state, (*C.uchar)(&e.output.Data[0]), e.length))
}

// Destroy frees the encoder. One that has failed must not be used again.
func (e *Encoder) Destroy() {
	e.device.Cleanup(func() { C.fp_nvjpeg_destroy_state(e.state) })
	e.freeOutput()
	e.stream.Release()
}

func (e *Encoder) freeOutput() {
	if e.output != nil {
		e.output.Free()
	}
}
