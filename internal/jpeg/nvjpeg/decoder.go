//go:build cuda

package nvjpeg

// #include "binding.h"
import "C"

import (
	"errors"
	"runtime"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// ShapeOf reads a file's header.
func (l *Library) ShapeOf(file []byte) (shape frame.Shape, err error) {
	var info C.Info
	err = l.device.Do(func() error {
		return check("reading a header with nvJPEG", C.fp_nvjpeg_info(l.api, l.handle, (*C.uchar)(&file[0]), C.size_t(len(file)), &info))
	})
	if err != nil {
		return shape, err
	}
	for format, subsampling := range subsamplings {
		if subsampling == info.subsampling && len(format.Components) == int(info.components) {
			return frame.Shape{Format: format, Width: int(info.widths[0]), Height: int(info.heights[0])}, nil
		}
	}
	return shape, errors.New("JPEG with these components is not decoded on nvJPEG")
}

// Decoder is a decoder state with its own stream. It decodes one picture at a time.
type Decoder struct {
	library *Library
	state   C.nvjpegJpegState_t
	stream  *cuda.Stream
}

// NewDecoder creates a decoder.
func (l *Library) NewDecoder() (d *Decoder, err error) {
	err = l.device.Do(func() error {
		stream, err := l.device.TakeStream()
		if err != nil {
			return err
		}
		var state C.nvjpegJpegState_t
		if err := check("creating an nvJPEG decoder", C.fp_nvjpeg_create_decoder(l.api, l.handle, &state)); err != nil {
			stream.Release()
			return err
		}
		d = &Decoder{l, state, stream}
		return nil
	})
	return d, err
}

// Decode fills a picture in GPU memory that has the file's shape. It waits for the
// GPU, because the state's buffers are in use until then.
func (d *Decoder) Decode(file []byte, to *frame.Picture) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&file[0])
	l := d.library
	return l.device.Do(func() error {
		return d.stream.Finish(func(s *cuda.Stream) error {
			return check("decoding with nvJPEG",
				C.fp_nvjpeg_decode(l.api, l.handle, d.state, (*C.uchar)(&file[0]), C.size_t(len(file)), pictureOf(to), C.cudaStream_t(s.Handle())))
		}, cuda.BufferOf(to))
	})
}

// Destroy frees the decoder. One that has failed must not be used again.
func (d *Decoder) Destroy() {
	d.library.device.Cleanup(func() { C.fp_nvjpeg_destroy_decoder(d.library.api, d.state) })
	d.stream.Release()
}
