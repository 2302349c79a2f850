package sink

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output/npy"
	"github.com/framepipe/framepipe/internal/output/png16"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/property"
)

// reader gives the bytes of buffers as they are stored.
type reader struct {
	// like is what the caps say of every frame.
	like  shard.Frame
	media property.Media
	// tensor is set where the frames are arrays.
	tensor frame.Tensor
	// format and dtype are those of a Delivery.
	format, dtype string
	// raw is set for uncompressed video, which is written without row padding.
	raw    *gstx.VideoCaps
	packed []byte
	// fit, if set, brings raw frames to the shape that like has.
	fit *convert.Converter
	// toPNG says that arrays are to be stored as PNG files.
	toPNG bool
	png   png16.Encoder
}

var elementTypes = map[frame.DType]npy.Type{
	frame.Uint8: npy.Uint8, frame.Uint16: npy.Uint16, frame.Float16: npy.Float16, frame.Float32: npy.Float32,
}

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
	r.media, r.format, r.dtype = property.Media{Type: caps.MediaType()}, caps.MediaType(), ""
	switch caps.MediaType() {
	case gstx.RawVideo:
		if r.raw, err = caps.Video(); err != nil {
			return err
		}
		switch v := r.raw.Video; {
		case slices.Contains(frame.Uint8.Formats(), v.Format):
			r.setTensor(frame.Tensor{Shape: v.Shape})
		case (v.Format == frame.Gray16 || v.Format == frame.Gray16BE) && !v.Widened():
			r.setTensor(frame.Tensor{Shape: frame.Shape{Format: frame.Gray16, Width: v.Width, Height: v.Height}, DType: frame.Uint16})
		default:
			r.format = v.Format.Name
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
	r.tensor, r.media.Uint16 = t, t.DType == frame.Uint16
}

// describeRaw tells a decoder's gray, whose values have been scaled to fill their words, from colorconv's.
func (r *reader) describeRaw() string {
	if v := r.raw.Video; v.Widened() {
		return fmt.Sprintf("%d bits, widened to %s", v.Bits(), v.Format)
	}
	return r.raw.Video.Format.Name
}

// isMember reports whether the frames are picture files or arrays.
func (r *reader) isMember() bool { return r.like.Extension != "" || r.like.Array.Shape != nil }

// read lends a frame, without its identity, to use.
func (r *reader) read(buffer gstx.Buffer, use func(shard.Frame) error) error {
	if !r.toPNG || !r.media.Uint16 {
		return r.readAsItIs(buffer, use)
	}
	return r.readAsItIs(buffer, func(f shard.Frame) error {
		f.Data, f.Extension, f.Array = r.png.Encode(r.tensor.Shape, f.Data), pngExtension, npy.Layout{}
		return use(f)
	})
}

func (r *reader) readAsItIs(buffer gstx.Buffer, use func(shard.Frame) error) error {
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
	// That order comes only where another branch of a tee asks for it.
	swapped := picture.Format == frame.Gray16BE
	if f.Data = picture.Packed(); f.Data == nil || swapped {
		if r.packed, err = picture.AppendPacked(r.packed[:0]); err != nil {
			return err
		}
		f.Data = r.packed
	}
	for i := 0; swapped && i < len(f.Data); i += 2 {
		f.Data[i], f.Data[i+1] = f.Data[i+1], f.Data[i]
	}
	return use(f)
}
