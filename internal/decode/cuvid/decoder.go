//go:build cuda

package cuvid

// #include "cuvid.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"image"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/frame"
)

// MaxSurfaces is the most that a decoder can have.
const MaxSurfaces = 32

// Format returns the layout of the profile's surfaces.
func (p Profile) Format() *frame.Format {
	format, _ := p.surface()
	return format
}

func (p Profile) surface() (*frame.Format, C.cudaVideoSurfaceFormat) {
	switch {
	case p.Chroma == Chroma444 && p.Depth > 8:
		return frame.Y444P16, C.cudaVideoSurfaceFormat_YUV444_16Bit
	case p.Chroma == Chroma444:
		return frame.Y444, C.cudaVideoSurfaceFormat_YUV444
	case p.Depth > 10:
		return frame.P016, C.cudaVideoSurfaceFormat_P016
	case p.Depth > 8:
		return frame.P010, C.cudaVideoSurfaceFormat_P016
	default:
		return frame.NV12, C.cudaVideoSurfaceFormat_NV12
	}
}

// Limits are the coded sizes at which a GPU decodes a profile, if it does.
type Limits struct {
	Supported      bool
	Min, Max       image.Point
	MaxMacroblocks int
	// Engines is zero on drivers that do not say.
	Engines int
}

// QueryLimits asks the driver, which can take tens of milliseconds.
func QueryLimits(p Profile) (Limits, error) {
	caps := C.CUVIDDECODECAPS{
		eCodecType: C.cudaVideoCodec(p.Codec), eChromaFormat: C.cudaVideoChromaFormat(p.Chroma), nBitDepthMinus8: C.uint(p.Depth - 8),
	}
	if err := cuda.Check("asking what NVDEC decodes", int(C.fp_cuvid_caps(&caps))); err != nil {
		return Limits{}, err
	}
	_, output := p.surface()
	return Limits{
		Supported:      caps.bIsSupported != 0 && caps.nOutputFormatMask&(1<<output) != 0 && (p.Chroma == Chroma420 || p.Chroma == Chroma444),
		Min:            image.Pt(int(caps.nMinWidth), int(caps.nMinHeight)),
		Max:            image.Pt(int(caps.nMaxWidth), int(caps.nMaxHeight)),
		MaxMacroblocks: int(caps.nMaxMBCount),
		Engines:        int(caps.nNumNVDECs),
	}, nil
}

// Config holds everything that a decoder's output depends on, so that decoders with
// equal configs can stand in for each other. Surfaces are never cropped or
// scaled by the decoder, which would resample without a word.
type Config struct {
	Profile
	// Coded must be even.
	Coded    image.Point
	Surfaces int
}

// Check says why a decoder with that config cannot be had, if it cannot.
func (l Limits) Check(c Config) error {
	switch size := c.Coded; {
	case !l.Supported:
		return fmt.Errorf("this GPU does not decode %s", c.Profile)
	case size.X < l.Min.X || size.Y < l.Min.Y:
		return fmt.Errorf("this GPU does not decode %s below %dx%d", c.Codec, l.Min.X, l.Min.Y)
	case size.X > l.Max.X || size.Y > l.Max.Y || size.X*size.Y/256 > l.MaxMacroblocks:
		return fmt.Errorf("this GPU does not decode %s above %dx%d", c.Codec, l.Max.X, l.Max.Y)
	}
	return nil
}

// Decoder is a set of surfaces on one of the GPU's decode engines.
type Decoder struct {
	Config
	// Largest is the most that Coded can become.
	Largest image.Point
	decoder C.CUvideodecoder
}

// NewDecoder creates a decoder, which takes tens of milliseconds.
func NewDecoder(c Config, largest image.Point) (*Decoder, error) {
	_, output := c.surface()
	width, height := C.tcu_ulong(c.Coded.X), C.tcu_ulong(c.Coded.Y)
	info := C.CUVIDDECODECREATEINFO{
		CodecType: C.cudaVideoCodec(c.Codec), ChromaFormat: C.cudaVideoChromaFormat(c.Chroma), bitDepthMinus8: C.tcu_ulong(c.Depth - 8),
		ulWidth: width, ulHeight: height, ulTargetWidth: width, ulTargetHeight: height,
		ulMaxWidth: C.tcu_ulong(largest.X), ulMaxHeight: C.tcu_ulong(largest.Y),
		ulNumDecodeSurfaces: C.tcu_ulong(c.Surfaces), ulNumOutputSurfaces: 1,
		ulCreationFlags: C.cudaVideoCreate_PreferCUVID,
		OutputFormat:    output, DeinterlaceMode: C.cudaVideoDeinterlaceMode_Weave,
	}
	var decoder C.CUvideodecoder
	if err := cuda.Check("creating an NVDEC decoder", int(C.fp_cuvid_create_decoder(&decoder, &info))); err != nil {
		return nil, err
	}
	return &Decoder{c, largest, decoder}, nil
}

// CanBecome reports whether Reconfigure may be given that config.
func (d *Decoder) CanBecome(c Config) bool {
	return c.Profile == d.Profile && c.Coded.X <= d.Largest.X && c.Coded.Y <= d.Largest.Y
}

// Reconfigure takes a tenth of the time of NewDecoder, and is only for a Handler's Sequence.
// After a failure the decoder must be destroyed.
func (d *Decoder) Reconfigure(c Config) error {
	width, height := C.uint(c.Coded.X), C.uint(c.Coded.Y)
	info := C.CUVIDRECONFIGUREDECODERINFO{
		ulWidth: width, ulHeight: height, ulTargetWidth: width, ulTargetHeight: height, ulNumDecodeSurfaces: C.uint(c.Surfaces),
	}
	d.Config = c
	return cuda.Check("reconfiguring an NVDEC decoder", int(C.fp_cuvid_reconfigure(d.decoder, &info)))
}

// Decode queues a picture on the engine.
func (d *Decoder) Decode(picture Coded) error {
	return cuda.Check("decoding on NVDEC", int(C.fp_cuvid_decode(d.decoder, picture.params)))
}

// ErrDamaged means that the engine found errors in a picture.
var ErrDamaged = errors.New("NVDEC found damaged video data")

// Check reports the damage found so far in a picture that will not be copied out.
func (d *Decoder) Check(shown Shown) error {
	if C.fp_cuvid_damaged(d.decoder, shown.info.picture_index) != 0 {
		return ErrDamaged
	}
	return nil
}

// CopyOut waits for a picture, and copies the part from origin on into another
// picture of the profile's Format in GPU memory.
func (d *Decoder) CopyOut(shown Shown, origin image.Point, to *frame.Picture, stream *cuda.Stream) error {
	mapping := C.fp_cuvid_map(d.decoder, shown.info, stream.Handle())
	if err := cuda.Check("mapping an NVDEC surface", int(mapping.result)); err != nil {
		return err
	}
	var from cuda.Planes
	pitch, planeRows := int(mapping.pitch), d.Coded.Y
	for _, c := range to.Format.Components {
		offset := (c.Plane*planeRows+origin.Y>>c.ShiftY)*pitch + origin.X>>c.ShiftX*c.Step*to.Format.SampleSize()
		from[c.Plane] = cuda.Plane{Pointer: cuda.Pointer(mapping.pointer) + cuda.Pointer(offset), Pitch: pitch}
	}
	// Unmapping does not wait for the copy, so Finish comes first.
	err := stream.Finish(func(s *cuda.Stream) error { return s.CopyPlanes(to.Shape, cuda.PlanesOf(to), from) })
	unmapErr := cuda.Check("unmapping an NVDEC surface", int(C.fp_cuvid_unmap(d.decoder, mapping.pointer)))
	if err = cmp.Or(err, unmapErr); err == nil && mapping.damaged != 0 {
		return ErrDamaged
	}
	return err
}

// Destroy frees the decoder.
func (d *Decoder) Destroy() { C.fp_cuvid_destroy_decoder(d.decoder) }
