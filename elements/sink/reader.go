package sink

import (
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/npy"
	"github.com/framepipe/framepipe/internal/transform"
)

// reader turns buffers into frames in the form in which they are stored.
type reader struct {
	// like is what the caps say of every frame.
	like output.Frame
	// raw is set for uncompressed video, which is written without row padding.
	raw    *media.VideoCaps
	packed []byte
	// fit, if set, scales and pads raw frames to the shape of like.
	fit *transform.Plan
}

func (r *reader) setCaps(caps media.Caps) (err error) {
	r.like, r.raw, r.fit = output.Frame{Format: caps.MediaType()}, nil, nil
	r.like.Extension, r.like.PixelAspect = extensionOf(caps.MediaType()), caps.PixelAspect()
	r.like.Width, r.like.Height = caps.Size()
	switch caps.MediaType() {
	case media.RawVideo:
		if r.raw, err = caps.Video(); err != nil {
			return err
		}
		v := r.raw.Video
		r.like.Format = v.Format.Name
		if slices.Contains(frame.Uint8.Formats(), v.Format) {
			r.like.Array = frame.Tensor{Shape: v.Shape}
		} else if (v.Format == frame.Gray16 || v.Format == frame.Gray16BE) && !v.Widened() {
			r.like.Array = frame.Tensor{Shape: frame.Shape{Format: frame.Gray16, Width: v.Width, Height: v.Height}, DType: frame.Uint16}
		}
	case media.Tensor:
		r.like.Array, err = caps.Tensor()
	}
	if r.like.Array.Format != nil {
		r.like.Format = r.like.Array.Format.Name
	}
	return err
}

// describeRaw names the raw format. It points out a decoder's gray whose values were scaled to 16 bits,
// which has the same format name as the gray that colorconv gives.
func (r *reader) describeRaw() string {
	if v := r.raw.Video; v.Widened() {
		return fmt.Sprintf("%d bits, widened to %s", v.Bits(), v.Format)
	}
	return r.raw.Video.Format.Name
}

// shape returns nil for encoded frames, which carry their own size.
func (r *reader) shape() *output.Shape {
	switch {
	case r.raw != nil:
		return &output.Shape{Like: r.like, Video: r.raw.Video}
	case r.like.Array.Format != nil:
		return &output.Shape{Like: r.like}
	}
	return nil
}

// mapping says where the source lies in the frame that read gives.
func (r *reader) mapping(buffer media.Buffer) frame.Mapping {
	if r.fit != nil {
		return buffer.Mapping().Then(r.fit.Affine())
	}
	return buffer.Mapping()
}

// read lends a frame, without its identity, to use.
func (r *reader) read(buffer media.Buffer, use func(output.Frame) error) error {
	f := r.like
	if r.raw == nil {
		return buffer.Read(func(data []byte) error {
			f.Data = data
			if f.Array.Format != nil && f.Array.Size() != len(data) {
				return fmt.Errorf("a tensor of shape %s has %d bytes, not %d", npy.Shape(f.Array), len(data), f.Array.Size())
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
		if picture, err = r.fit.Run(nil, picture); err != nil {
			return err
		}
		defer picture.Release()
	}
	// Big-endian gray comes only where another branch of a tee asks for it.
	swapped := picture.Format == frame.Gray16BE
	f.Data = picture.Packed()
	if f.Data == nil || swapped {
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
