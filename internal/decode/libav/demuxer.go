package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Stream describes a video stream by its headers and first frames.
type Stream struct {
	// Codec is FFmpeg's name for it, such as "h264".
	Codec string
	// Video has a nil Format where the layout is unknown or needs rewriting.
	Video frame.Video
	// Tags is the colour before Resolve fills it in for Video's size.
	Tags frame.Color
	// ContainerAspect, where known, overrides the bitstream's pixel aspect.
	ContainerAspect frame.Ratio
	// Duration is zero where unknown.
	Duration time.Duration
}

// Demuxer reads the packets of a file's first video stream.
type Demuxer struct {
	Stream Stream

	format    *C.AVFormatContext
	stream    *C.AVStream
	packet    Packet
	container container
}

// Open opens a local file. The path is only ever a path, never a URL or pattern.
func Open(path string) (*Demuxer, error) {
	return open("file:"+path, strings.ReplaceAll(filepath.Ext(path), "%", ""))
}

// OpenBytes opens a small file that is held in memory.
func OpenBytes(file []byte) (*Demuxer, error) {
	return open("data:video/unknown;base64,"+base64.StdEncoding.EncodeToString(file), "")
}

func open(location, extension string) (*Demuxer, error) {
	url, hint := C.CString(location), C.CString("input"+extension)
	defer C.free(unsafe.Pointer(url))
	defer C.free(unsafe.Pointer(hint))
	var format *C.AVFormatContext
	var problem [C.LOG_LINE_SIZE]C.char
	if err := check(C.fp_av_open(&format, url, hint, &problem[0])); err != nil {
		cause := cmp.Or(strings.TrimSpace(C.GoString(&problem[0])), err.Error())
		return nil, fmt.Errorf("not a readable video file (%s)", cause)
	}
	d := &Demuxer{format: format, packet: Packet{av: C.av_packet_alloc()}}
	if err := d.findVideo(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Demuxer) streams() []*C.AVStream { return unsafe.Slice(d.format.streams, d.format.nb_streams) }

func (d *Demuxer) firstVideo() *C.AVStream {
	for _, s := range d.streams() {
		// FFmpeg would play any text file, as ANSI art.
		isText := s.codecpar.codec_id == C.AV_CODEC_ID_ANSI || s.codecpar.codec_id == C.AV_CODEC_ID_BINTEXT
		if s.codecpar.codec_type == C.AVMEDIA_TYPE_VIDEO && s.disposition&C.AV_DISPOSITION_ATTACHED_PIC == 0 && !isText {
			return s
		}
	}
	return nil
}

func checkSize(s *C.AVStream) error {
	if s == nil || s.codecpar.width == 0 || s.codecpar.height == 0 {
		return nil
	}
	return frame.CheckSize(int(s.codecpar.width), int(s.codecpar.height))
}

func (d *Demuxer) findVideo() error {
	// Probing decodes frames, so a size that the header gives is checked first.
	listed := d.firstVideo()
	if err := checkSize(listed); err != nil {
		return err
	}
	d.container.tags = tags{matrix: C.AVCOL_SPC_UNSPECIFIED, primaries: C.AVCOL_PRI_UNSPECIFIED, transfer: C.AVCOL_TRC_UNSPECIFIED}
	if listed != nil {
		d.container = container{streamTags(listed.codecpar), listed.codecpar.codec_id == C.AV_CODEC_ID_VP8}
	}
	if err := check(C.avformat_find_stream_info(d.format, nil)); err != nil {
		return fmt.Errorf("not a readable video file (%w)", err)
	}
	if d.stream = d.firstVideo(); d.stream == nil {
		return errors.New("the file has no video stream")
	}
	for _, s := range d.streams() {
		if s != d.stream {
			s.discard = C.AVDISCARD_ALL
		}
	}
	if err := checkSize(d.stream); err != nil {
		return err
	}
	return d.describe()
}

func (d *Demuxer) describe() error {
	p := d.stream.codecpar
	shape := frame.Shape{Format: formatOf(p.format), Width: int(p.width), Height: int(p.height)}
	color, err := d.container.fill(streamTags(p)).color(shape)
	d.Stream = Stream{
		Codec:           C.GoString(C.avcodec_get_name(p.codec_id)),
		Tags:            color,
		ContainerAspect: ratio(d.stream.sample_aspect_ratio),
	}
	d.Stream.Video = frame.Video{
		Shape:       shape,
		PixelAspect: cmp.Or(d.Stream.ContainerAspect, ratio(p.sample_aspect_ratio), frame.Square),
		Rate:        ratio(C.av_guess_frame_rate(d.format, d.stream, nil)),
	}
	if shape.Format != nil {
		d.Stream.Video.Color = color.Resolve(shape)
	}
	if d.stream.duration > 0 {
		d.Stream.Duration = timestamp(d.stream.duration, d.stream.time_base).Time
	} else if d.format.duration > 0 {
		d.Stream.Duration = time.Duration(d.format.duration) * time.Microsecond
	}
	return err
}

// Next returns the next packet, which is valid until the next call, or io.EOF.
func (d *Demuxer) Next() (*Packet, error) {
	for {
		C.av_packet_unref(d.packet.av)
		switch status := C.av_read_frame(d.format, d.packet.av); {
		case status == C.AV_END && d.format.pb.error < 0 && d.format.pb.error != C.AV_END:
			return nil, fmt.Errorf("%w: %w", ErrRead, check(d.format.pb.error))
		case status == C.AV_END:
			return nil, io.EOF
		case status == C.AV_AGAIN:
		case status < 0:
			return nil, check(status)
		case d.packet.av.stream_index == d.stream.index && d.packet.av.size > 0:
			d.packet.timeBase = d.stream.time_base
			return &d.packet, nil
		}
	}
}

// ErrRead means that the storage failed, as opposed to the file being damaged.
var ErrRead = errors.New("reading the file failed")

// Close closes the file.
func (d *Demuxer) Close() {
	packet := d.packet.av
	C.av_packet_free(&packet)
	C.fp_av_close(d.format)
}
