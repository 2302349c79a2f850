package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Description is what another program's demuxer says of a stream. It counts for as much as a container's word.
type Description struct {
	// Codec is FFmpeg's name, and Headers are the bytes of the out-of-band headers.
	Codec, Headers string
	// These are zero or untagged where it does not say.
	Width, Height int
	Color         frame.Color
	PixelAspect   frame.Ratio
}

// NewStream returns a stream for the caller to close. It must be probed before it is decoded.
func NewStream(d Description) (*Stream, error) {
	if err := cmp.Or(Load(), frame.CheckSize(max(1, d.Width), max(1, d.Height))); err != nil {
		return nil, err
	}
	name := C.CString(d.Codec)
	defer C.free(unsafe.Pointer(name))
	p := C.avcodec_parameters_alloc()
	p.codec_type, p.codec_id = C.AVMEDIA_TYPE_VIDEO, C.avcodec_descriptor_get_by_name(name).id
	p.width, p.height = C.int(d.Width), C.int(d.Height)
	if size := len(d.Headers); size > 0 {
		p.extradata, p.extradata_size = (*C.uint8_t)(C.av_calloc(1, C.size_t(size+C.AV_INPUT_BUFFER_PADDING_SIZE))), C.int(size)
		copy(unsafe.Slice((*byte)(p.extradata), size), d.Headers)
	}
	return &Stream{Codec: d.Codec, Headers: headersOf(p), containerAspect: d.PixelAspect, container: container{tagsOf(d.Color), p.codec_id}, parameters: p}, nil
}

// Probe completes the stream by decoding a key frame, as libavformat does for a file. One packet need not show
// how far frames are reordered, so delay is the least that is known. The stream may follow an earlier one, which may be closed.
func (s *Stream) Probe(key *Packet, delay int, earlier *Stream) error {
	decoder, err := s.NewDecoder(1, false)
	if err != nil {
		return err
	}
	defer decoder.Close()
	sent := decoder.Send(key)
	f, _, err := decoder.Receive()
	f.Release()
	found, p := decoder.context, s.parameters
	if found.pix_fmt == C.AV_PIX_FMT_NONE || found.width == 0 || err != nil && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("a key frame cannot be decoded as %s: %w", s.Codec, cmp.Or(sent, err, ErrDamaged))
	}
	if parser := s.NewParser(); parser != nil {
		parser.Order(key)
		found.field_order = cmp.Or(found.field_order, parser.context.field_order)
		parser.Close()
	}
	if err := check(C.avcodec_parameters_from_context(p, found)); err != nil {
		return err
	}
	p.video_delay = max(p.video_delay, C.int(delay))
	s.readParameters()
	// Demuxers go on stating the pixel aspect of the first frames.
	if stated := s.firstAspect; earlier != nil && earlier.containerAspect == s.containerAspect {
		s.firstAspect = earlier.firstAspect
		s.Video.PixelAspect = s.PixelAspect(stated)
	}
	s.Video.Rate = ratio(found.framerate)
	return nil
}
