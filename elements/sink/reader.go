package sink

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/store/npy"
	"github.com/framepipe/framepipe/internal/store/shard"
)

// reader gives the bytes of buffers as they are stored.
type reader struct {
	// like is what the caps say of every frame.
	like shard.Frame
	// format and dtype are those of a Delivery.
	format, dtype string
	// raw is set for uncompressed video, which is written without row padding.
	raw    *gstx.VideoCaps
	packed []byte
	// fit, if set, brings raw frames to the shape that like has.
	fit *convert.Converter
}

var elementTypes = map[frame.DType]npy.Type{frame.Uint8: npy.Uint8, frame.Float16: npy.Float16, frame.Float32: npy.Float32}

func layoutOf(t frame.Tensor) npy.Layout {
	shape := []int64{int64(t.Height), int64(t.Width), int64(t.Channels())}
	if t.Format.Planes() > 1 {
		shape = []int64{shape[2], shape[0], shape[1]}
	}
	return npy.Layout{Type: elementTypes[t.DType], Shape: shape}
}

func (r *reader) setCaps(caps gstx.Caps) (err error) {
	r.like, r.raw, r.fit = shard.Frame{Extension: extensionOf(caps.MediaType()), PixelAspect: caps.PixelAspect()}, nil, nil
	r.like.Width, r.like.Height = caps.Size()
	r.format, r.dtype = caps.MediaType(), ""
	switch caps.MediaType() {
	case gstx.RawVideo:
		if r.raw, err = caps.Video(); err != nil {
			return err
		} else if r.format = r.raw.Video.Format.Name; slices.Contains(frame.TensorFormats, r.raw.Video.Format) {
			r.setTensor(frame.Tensor{Shape: r.raw.Video.Shape})
		}
	case gstx.Tensor:
		var tensor frame.Tensor
		if tensor, err = caps.Tensor(); err == nil {
			r.setTensor(tensor)
		}
	}
	return err
}

func (r *reader) setTensor(t frame.Tensor) {
	r.like.Array, r.format, r.dtype = layoutOf(t), t.Format.Name, t.DType.String()
}

// isMember reports whether the frames are picture files or arrays.
func (r *reader) isMember() bool { return r.like.Extension != "" || r.like.Array.Shape != nil }

// read lends a frame, without its identity, to use.
func (r *reader) read(buffer gstx.Buffer, use func(shard.Frame) error) error {
	f := r.like
	if r.raw == nil {
		return buffer.Read(func(data []byte) error {
			if f.Data = data; f.Array.Shape != nil && f.Array.Size() != int64(len(data)) {
				return fmt.Errorf("a tensor of shape %s has %d bytes, not %d", f.Array, len(data), f.Array.Size())
			}
			return use(f)
		})
	}
	picture, err := r.raw.Picture(buffer)
	if err != nil {
		return err
	}
	defer picture.Release()
	if r.fit != nil {
		if picture, err = r.fit.OnCPU(picture); err != nil {
			return err
		}
		defer picture.Release()
	}
	if f.Data = picture.Packed(); f.Data == nil {
		if r.packed, err = picture.AppendPacked(r.packed[:0]); err != nil {
			return err
		}
		f.Data = r.packed
	}
	return use(f)
}
