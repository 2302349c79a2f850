//go:build cuda

package nvjpeg

// #include "binding.h"
import "C"

import (
	"runtime"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// Coder is an encoder or a decoder state, with its own stream. It works on one picture at a time.
type Coder struct {
	state  *C.State
	device *cuda.Device
	stream *cuda.Stream

	// An encoder's output is pinned, because nvJPEG fills it after the call has returned.
	output  *cuda.Pinned
	length  *C.size_t
	quality int
	format  *frame.Format
}

// NewEncoder creates a coder for Encode.
func (l *Library) NewEncoder() (*Coder, error) {
	return l.newCoder(func(s *C.State) error { return check("creating an nvJPEG encoder", C.fp_nvjpeg_create_encoder(s)) })
}

// NewDecoder creates a coder for Decode.
func (l *Library) NewDecoder() (*Coder, error) {
	return l.newCoder(func(s *C.State) error { return check("creating an nvJPEG decoder", C.fp_nvjpeg_create_decoder(s)) })
}

func (l *Library) newCoder(create func(*C.State) error) (*Coder, error) {
	c := &Coder{state: &C.State{api: *l.api}, device: l.device, length: new(C.size_t)}
	return c, l.device.Do(func() (err error) {
		if c.stream, err = l.device.TakeStream(); err != nil {
			return err
		}
		c.state.stream = C.cudaStream_t(c.stream.Handle())
		if err = c.stream.Finish(func(*cuda.Stream) error { return create(c.state) }); err != nil {
			c.Destroy()
		}
		return err
	})
}

// run queues work on a picture in GPU memory. It waits for the GPU, because the state's buffers are in use until then.
func (c *Coder) run(p *frame.Picture, queue func(*cuda.Stream) error) error {
	return c.device.Do(func() error { return c.stream.Finish(queue, cuda.BufferOf(p)) })
}

// Decode fills a picture in GPU memory that has the file's shape.
func (c *Coder) Decode(file []byte, to *frame.Picture) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&file[0])
	return c.run(to, func(*cuda.Stream) error {
		return check("decoding with nvJPEG", C.fp_nvjpeg_decode(c.state, (*C.uchar)(&file[0]), C.size_t(len(file)), pictureOf(to)))
	})
}

// Encode encodes a picture in GPU memory, in planar 8-bit YUV or gray, and lends the file's bytes to use.
func (c *Coder) Encode(p *frame.Picture, quality int, use func(file []byte)) error {
	err := c.run(p, func(*cuda.Stream) error { return c.queueEncode(p, quality) })
	if err == nil {
		use(c.output.Data[:*c.length])
	}
	return err
}

func (c *Coder) queueEncode(p *frame.Picture, quality int) error {
	picture := pictureOf(p)
	if quality != c.quality || p.Format != c.format {
		c.quality, c.format = quality, p.Format
		if err := check("configuring nvJPEG", C.fp_nvjpeg_configure(c.state, C.int(quality), picture.subsampling)); err != nil {
			return err
		}
	}
	if err := check("encoding with nvJPEG", C.fp_nvjpeg_encode(c.state, picture)); err != nil {
		return err
	}
	return c.fetch()
}

// fetch queues a copy of the file to the output. Asking for its length waits for the encode.
func (c *Coder) fetch() error {
	if err := check("sizing nvJPEG's output", C.fp_nvjpeg_retrieve(c.state, nil, c.length)); err != nil {
		return err
	}
	if needed := int(*c.length); c.output == nil || needed > len(c.output.Data) {
		grown, err := c.device.AllocPinned(needed)
		if err != nil {
			return err
		}
		c.freeOutput()
		c.output = grown
	}
	*c.length = C.size_t(len(c.output.Data))
	return check("fetching nvJPEG's output", C.fp_nvjpeg_retrieve(c.state, (*C.uchar)(&c.output.Data[0]), c.length))
}

// Destroy frees the coder. One that has failed must not be used again.
func (c *Coder) Destroy() {
	c.device.Cleanup(func() { C.fp_nvjpeg_destroy(c.state) })
	c.freeOutput()
	c.stream.Release()
}

func (c *Coder) freeOutput() {
	if c.output != nil {
		c.output.Free()
	}
}
