//go:build cuda

package cuvid

// #include "cuvid.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"time"

	"golang.org/x/sys/unix"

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
	if err := cuda.Check("asking what NVDEC decodes", int(C.fp_cuvid_caps(&api, &caps))); err != nil {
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
	// unfinished is the surface of the last picture queued, or noSurface once it is known to be
	// done. An engine decodes in order, so all others are done by then.
	unfinished C.int
	// read has a bit for each surface that a map on the stream may have yet to read.
	read uint32
}

const noSurface = -1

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
	if err := cuda.Check("creating an NVDEC decoder", int(C.fp_cuvid_create_decoder(&api, &decoder, &info))); err != nil {
		return nil, err
	}
	return &Decoder{Config: c, Largest: largest, decoder: decoder, unfinished: noSurface}, nil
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
	return cuda.Check("reconfiguring an NVDEC decoder", int(C.fp_cuvid_reconfigure(&api, d.decoder, &info)))
}

// Decode queues a picture on the engine. All calls up to Finish must be given the same stream.
func (d *Decoder) Decode(picture Coded, stream *cuda.Stream) error {
	// Nothing says that the engine waits for the stream before it writes over a surface.
	if d.read&(1<<picture.Surface|1<<uint(picture.Reference)) != 0 {
		if err := stream.Wait(); err != nil {
			return err
		}
		d.read = 0
	}
	d.unfinished = C.int(picture.Surface)
	return cuda.Check("decoding on NVDEC", int(C.fp_cuvid_decode(&api, d.decoder, picture.params)))
}

func (d *Decoder) noteDone(surface C.int) {
	if d.unfinished == surface {
		d.unfinished = noSurface
	}
}

// ErrDamaged means that the engine found errors in a picture.
var ErrDamaged = errors.New("NVDEC found damaged video data")

// Check waits for the engine's verdict on a picture. There is none for VP8, VP9 and AV1, or on old GPUs.
func (d *Decoder) Check(shown Shown, stream *cuda.Stream) error {
	const notSupported, pause, mapAfter, patience = 801, 100 * time.Microsecond, 5 * time.Millisecond, 10 * time.Second
	if d.Codec != H264 && d.Codec != HEVC {
		return nil
	}
	// Pauses are counted, and not the clock, which also runs while the process is suspended.
	for waited := time.Duration(0); waited < patience; waited += pause {
		switch answer := C.fp_cuvid_status(&api, d.decoder, shown.info.picture_index); {
		case answer.result == notSupported:
			return nil
		case answer.result != 0:
			return cuda.Check("asking NVDEC for a picture's status", int(answer.result))
		case answer.status == C.cuvidDecodeStatus_Error || answer.status == C.cuvidDecodeStatus_Error_Concealed:
			return ErrDamaged
		case answer.status == C.cuvidDecodeStatus_Success:
			d.noteDone(shown.info.picture_index)
			return nil
		case answer.status != C.cuvidDecodeStatus_InProgress:
			return nil
		}
		// A driver need not update the status before the picture is mapped.
		if waited == mapAfter {
			if err := d.await(shown, stream); err != nil {
				return err
			}
		}
		// time.Sleep would take a millisecond or more.
		_ = unix.Nanosleep(&unix.Timespec{Nsec: pause.Nanoseconds()}, nil)
	}
	return fmt.Errorf("NVDEC did not finish a picture in %v", patience)
}

// CopyOut waits for a picture, and queues a copy of the part from origin on into another picture
// of the profile's Format in GPU memory.
func (d *Decoder) CopyOut(shown Shown, origin image.Point, to *frame.Picture, stream *cuda.Stream) error {
	return d.mapped(shown, stream, func(surface cuda.Plane) error {
		var from cuda.Planes
		for _, c := range to.Format.Components {
			offset := (c.Plane*d.Coded.Y+origin.Y>>c.ShiftY)*surface.Pitch + origin.X>>c.ShiftX*c.Step*to.Format.SampleSize()
			from[c.Plane] = cuda.Plane{Pointer: surface.Pointer + cuda.Pointer(offset), Pitch: surface.Pitch}
		}
		return stream.Queue(func(s *cuda.Stream) error { return s.CopyPlanes(to.Shape, cuda.PlanesOf(to), from) }, cuda.BufferOf(to))
	})
}

// mapped waits for a picture, and lets read queue work on it. The next map overwrites the same memory,
// but it does so on the same stream, so there is no need to wait for that work.
func (d *Decoder) mapped(shown Shown, stream *cuda.Stream, read func(cuda.Plane) error) error {
	mapping := C.fp_cuvid_map(&api, d.decoder, shown.info, stream.Handle())
	if err := cuda.Check("mapping an NVDEC surface", int(mapping.result)); err != nil {
		return err
	}
	d.noteDone(shown.info.picture_index)
	d.read |= 1 << shown.Surface()
	err := read(cuda.Plane{Pointer: cuda.Pointer(mapping.pointer), Pitch: int(mapping.pitch)})
	return cmp.Or(err, cuda.Check("unmapping an NVDEC surface", int(C.fp_cuvid_unmap(&api, d.decoder, mapping.pointer))))
}

// await maps a picture, which is the only way to wait for it in every codec.
func (d *Decoder) await(shown Shown, stream *cuda.Stream) error {
	return d.mapped(shown, stream, func(cuda.Plane) error { return nil })
}

// Finish waits until the decoder has no work in flight, so that another video may have it.
func (d *Decoder) Finish(stream *cuda.Stream) (err error) {
	if d.unfinished != noSurface {
		err = d.await(Shown{C.CUVIDPARSERDISPINFO{picture_index: d.unfinished, progressive_frame: 1}}, stream)
	}
	d.read = 0
	return cmp.Or(err, stream.Wait())
}

// Destroy frees the decoder. The stream of its copies must have been waited for.
func (d *Decoder) Destroy() { C.fp_cuvid_destroy_decoder(&api, d.decoder) }
