package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/frame"
)

// Stream describes a video stream by its headers and first frames. It outlives
// its demuxer, and any goroutine may make decoders from it.
type Stream struct {
	// Container, Codec and Pixels are FFmpeg's names, such as "avi", "h264" and "yuv420p".
	Container, Codec, Pixels string
	// Video has a nil Format where the layout is unknown or needs rewriting.
	Video frame.Video
	// Tags is the colour before Resolve fills it in for Video's size.
	Tags frame.Color
	// Number is its place among the file's video streams.
	Number int
	// Margins are what the container crops from each picture. Video's size includes them.
	Margins bitstream.Margins
	// Refusal, if set, is why no decoder may be given the stream.
	Refusal error
	// TimeBase is the seconds that a Timestamp counts.
	TimeBase frame.Ratio
	// Duration is what the header claims, or zero.
	Duration time.Duration
	// Headers are the codec's out-of-band headers.
	Headers []byte
	// Delay is how many frames libavcodec holds back to put them in order.
	Delay int
	// StartsWithKey is set if the container's own index calls the first packet a key frame.
	StartsWithKey bool

	// containerAspect and firstAspect are the pixel aspects that the container and the first frames state.
	containerAspect, firstAspect frame.Ratio

	container  container
	parameters *C.AVCodecParameters
}

// Describe returns the demuxer's stream, for the caller to close.
func (d *Demuxer) Describe() (*Stream, error) {
	s := &Stream{
		Container: d.Container(), TimeBase: ratio(d.stream.time_base), StartsWithKey: C.fp_av_starts_with_key(d.stream) != 0,
		Number: d.number, Margins: marginsOf(d.stream), Refusal: checkDolbyVision(d.stream),
		containerAspect: ratio(d.stream.sample_aspect_ratio), container: d.container, parameters: C.avcodec_parameters_alloc(),
	}
	if d.Duration > 0 {
		s.Duration = d.Duration
	} else if d.stream.duration > 0 {
		s.Duration = d.timeOf(d.stream.duration)
	} else if d.format.duration > 0 {
		s.Duration = time.Duration(d.format.duration) * time.Microsecond
	}
	if err := check(C.avcodec_parameters_copy(s.parameters, d.stream.codecpar)); err != nil {
		s.Close()
		return nil, err
	}
	s.readParameters()
	s.Video.Rate = ratio(C.av_guess_frame_rate(d.format, d.stream, nil))
	s.Video.Orientation = orientation((*C.int32_t)(sideData(d.stream, C.AV_PKT_DATA_DISPLAYMATRIX)))
	return s, nil
}

// readParameters fills in what probing has found.
func (s *Stream) readParameters() {
	p := s.parameters
	shape := frame.Shape{Format: formatOf(p.format), Width: int(p.width), Height: int(p.height)}
	s.Codec, s.Pixels = codecName(p), C.GoString(C.av_get_pix_fmt_name(C.enum_AVPixelFormat(p.format)))
	s.Tags, s.firstAspect = s.container.fill(streamTags(p)).color(shape), ratio(p.sample_aspect_ratio)
	s.Headers, s.Delay = headersOf(p), int(p.video_delay)
	s.Video = frame.Video{Shape: shape, PixelAspect: s.PixelAspect(s.firstAspect), Scan: scan(p), HiddenGray: bitstream.HidesGray(s.Codec, s.Headers)}
	if shape.Format != nil {
		s.Video.Color = s.Tags.Resolve(shape)
	}
	s.container.inform(p)
}

func sideData(s *C.AVStream, kind C.enum_AVPacketSideDataType) unsafe.Pointer {
	return C.fp_av_side_data(s, kind)
}

// PixelAspect returns that of a frame for which the bitstream states one, or the zero value. The container
// speaks once, of the first frames, so it does not overrule a bitstream that has changed since.
func (s *Stream) PixelAspect(stated frame.Ratio) frame.Ratio {
	if stated == s.firstAspect || !s.firstAspect.Known() && s.containerAspect != frame.Square {
		return cmp.Or(s.containerAspect, stated, frame.Square)
	}
	return cmp.Or(stated, frame.Square)
}

func marginsOf(s *C.AVStream) bitstream.Margins {
	words := (*[16]byte)(C.fp_av_cropping(s))
	if words == nil {
		return bitstream.Margins{}
	}
	word := func(i int) int { return int(binary.LittleEndian.Uint32(words[4*i:])) }
	return bitstream.Margins{Top: word(0), Bottom: word(1), Left: word(2), Right: word(3)}
}

// Close frees the description, once its decoders are closed.
func (s *Stream) Close() {
	parameters := s.parameters
	C.avcodec_parameters_free(&parameters)
}

// orientation rounds a display matrix, which may be nil, to quarter turns. The
// matrix takes x, y to ax + cy, bx + dy.
func orientation(matrix *C.int32_t) (o frame.Orientation) {
	if matrix == nil {
		return frame.Upright
	}
	m := unsafe.Slice(matrix, 5)
	a, b, c, d := float64(m[0]), float64(m[1]), float64(m[3]), float64(m[4])
	if math.Abs(b)+math.Abs(c) > math.Abs(a)+math.Abs(d) {
		o, a, d = frame.Transpose, c, b
	}
	if a < 0 {
		o |= frame.MirrorX
	}
	if d < 0 {
		o |= frame.MirrorY
	}
	return o
}

func scan(p *C.AVCodecParameters) frame.Scan {
	switch {
	case p.codec_id == C.AV_CODEC_ID_HEVC: // its fields are decoded as frames of their own
	case p.field_order == C.AV_FIELD_TT || p.field_order == C.AV_FIELD_TB:
		return frame.TopFieldFirst
	case p.field_order == C.AV_FIELD_BB || p.field_order == C.AV_FIELD_BT:
		return frame.BottomFieldFirst
	}
	return frame.Progressive
}

// Track is any stream of a file.
type Track struct {
	// Kind is "video", "cover art", "audio", "subtitle", "data" or "attachment".
	Kind, Codec string
}

// VideoTrack is the Kind of the tracks that Open counts.
const VideoTrack = "video"

// Tracks lists the file's streams.
func (d *Demuxer) Tracks() (tracks []Track) {
	for _, s := range d.streams() {
		tracks = append(tracks, Track{kindOf(s), codecName(s.codecpar)})
	}
	return tracks
}

func kindOf(s *C.AVStream) string {
	switch id := s.codecpar.codec_id; {
	case s.disposition&C.AV_DISPOSITION_ATTACHED_PIC != 0:
		return "cover art"
	case id == C.AV_CODEC_ID_ANSI || id == C.AV_CODEC_ID_BINTEXT: // FFmpeg would play any text file, as ANSI art
		return "data"
	case isUnknownVVC(s.codecpar):
		return VideoTrack
	default:
		return cmp.Or(C.GoString(C.av_get_media_type_string(s.codecpar.codec_type)), "data")
	}
}

// Container is FFmpeg's name for the file's format.
func (d *Demuxer) Container() string { return C.GoString(d.format.iformat.name) }

// ColorNames are FFmpeg's names for the H.273 codes of a colour. It must have been loaded.
func ColorNames(c frame.Color) (matrix, primaries, transfer string) {
	return C.GoString(C.av_color_space_name(C.enum_AVColorSpace(c.Matrix))),
		C.GoString(C.av_color_primaries_name(C.enum_AVColorPrimaries(c.Primaries))),
		C.GoString(C.av_color_transfer_name(C.enum_AVColorTransferCharacteristic(c.Transfer)))
}
