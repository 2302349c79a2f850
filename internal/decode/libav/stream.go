package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"math"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/decode/bitstream"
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
	// ContainerAspect, where known, overrides the bitstream's pixel aspect.
	ContainerAspect frame.Ratio
	// TimeBase is the seconds that a Timestamp counts.
	TimeBase frame.Ratio
	// Duration is what the header claims, or zero.
	Duration time.Duration
	// Headers are the codec's out-of-band headers.
	Headers []byte
	// Delay is how many frames libavcodec holds back to put them in order.
	Delay int

	container  container
	parameters *C.AVCodecParameters
}

// Describe returns the demuxer's stream, for the caller to close.
func (d *Demuxer) Describe() (*Stream, error) {
	p := d.stream.codecpar
	shape := frame.Shape{Format: formatOf(p.format), Width: int(p.width), Height: int(p.height)}
	color := d.container.fill(streamTags(p)).color(shape)
	s := &Stream{
		Codec: C.GoString(C.avcodec_get_name(p.codec_id)), Pixels: C.GoString(C.av_get_pix_fmt_name(C.enum_AVPixelFormat(p.format))),
		Container: d.Container(), Tags: color, ContainerAspect: ratio(d.stream.sample_aspect_ratio), TimeBase: ratio(d.stream.time_base),
		Headers: headersOf(p), Delay: int(p.video_delay), container: d.container, parameters: C.avcodec_parameters_alloc(),
	}
	s.Video = frame.Video{
		Shape:       shape,
		PixelAspect: cmp.Or(s.ContainerAspect, ratio(p.sample_aspect_ratio), frame.Square),
		Rate:        ratio(C.av_guess_frame_rate(d.format, d.stream, nil)),
		Orientation: orientation(C.fp_av_display_matrix(d.stream)),
		Scan:        scan(p),
		HiddenGray:  bitstream.HidesGray(s.Codec, s.Headers),
	}
	if shape.Format != nil {
		s.Video.Color = color.Resolve(shape)
	}
	if d.Duration > 0 {
		s.Duration = d.Duration
	} else if d.stream.duration > 0 {
		s.Duration = d.timeOf(d.stream.duration)
	} else if d.format.duration > 0 {
		s.Duration = time.Duration(d.format.duration) * time.Microsecond
	}
	if err := check(C.avcodec_parameters_copy(s.parameters, p)); err != nil {
		s.Close()
		return nil, err
	}
	d.container.inform(s.parameters)
	return s, nil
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
		tracks = append(tracks, Track{kindOf(s), C.GoString(C.avcodec_get_name(s.codecpar.codec_id))})
	}
	return tracks
}

func kindOf(s *C.AVStream) string {
	switch id := s.codecpar.codec_id; {
	case s.disposition&C.AV_DISPOSITION_ATTACHED_PIC != 0:
		return "cover art"
	case id == C.AV_CODEC_ID_ANSI || id == C.AV_CODEC_ID_BINTEXT: // FFmpeg would play any text file, as ANSI art
		return "data"
	default:
		return cmp.Or(C.GoString(C.av_get_media_type_string(s.codecpar.codec_type)), "data")
	}
}

// Container is FFmpeg's name for the file's format.
func (d *Demuxer) Container() string { return C.GoString(d.format.iformat.name) }

// ColorNames are FFmpeg's names for the H.273 codes of a colour.
func ColorNames(c frame.Color) (matrix, primaries, transfer string) {
	return C.GoString(C.av_color_space_name(C.enum_AVColorSpace(c.Matrix))),
		C.GoString(C.av_color_primaries_name(C.enum_AVColorPrimaries(c.Primaries))),
		C.GoString(C.av_color_transfer_name(C.enum_AVColorTransferCharacteristic(c.Transfer)))
}
