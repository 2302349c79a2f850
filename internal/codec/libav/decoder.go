package libav

// #include "libav.h"
import "C"

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/frame"
)

// Frame is a decoded picture.
type Frame struct {
	Picture *frame.Picture
	Video   frame.Video
	// Packet is the Number of the packet that the frame came with.
	Packet int
	Key    bool
	// Concealed reports that the decoder papered over damage, and MissingReference that it
	// lacked a reference frame. With threads, either may be of a frame a little later.
	Concealed, MissingReference bool
}

// Release releases the picture, if there is one.
func (f Frame) Release() {
	if f.Picture != nil {
		f.Picture.Release()
	}
}

// ErrDamaged marks an error after which decoding can go on.
var ErrDamaged = errors.New("damaged video data")

// Decoder is libavcodec's decoder for one stream.
type Decoder struct {
	stream  *Stream
	context *C.AVCodecContext
	scaler  *C.struct_SwsContext
	spare   *C.AVFrame
	// excused counts the errors to come from sound packets that hold no picture.
	excused int
	faults  *C.Faults
	// recovering is set from a packet that is Midway until the first frame.
	recovering bool
	alpha      alphaLayer
	// pgmBits is the depth of the last PGM picture, which libavcodec does not pass on.
	pgmBits int
}

// ReportsGaps holds where the decoder reports damage whenever it leaves a part of a picture unwritten.
// H.264's does not look for such parts in fields.
func (s *Stream) ReportsGaps() bool {
	return s.parameters.codec_id == C.AV_CODEC_ID_H264 && s.parameters.field_order == C.AV_FIELD_PROGRESSIVE
}

// NewDecoder returns a decoder for the stream. Unless it clears each picture first, what
// it cannot decode may show whatever that memory held before.
func (s *Stream) NewDecoder(threads int, clears bool) (*Decoder, error) {
	_ = Load() // The stream shows that it can be.
	codec := C.avcodec_find_decoder(s.parameters.codec_id)
	if codec == nil {
		return nil, noDecoder(s.Codec)
	}
	decoder := &Decoder{stream: s, context: C.avcodec_alloc_context3(codec), spare: C.av_frame_alloc()}
	decoder.faults = (*C.Faults)(C.calloc(1, C.sizeof_Faults))
	C.fp_av_watch(decoder.context, decoder.faults)
	if clears {
		C.fp_av_clear_pictures(decoder.context)
	}
	err := check(C.avcodec_parameters_to_context(decoder.context, s.parameters))
	if err == nil {
		decoder.context.thread_count, decoder.context.max_pixels = C.int(threads), frame.MaxSide*frame.MaxSide
		// Without this, a crop on the left is rounded to an aligned address.
		decoder.context.flags |= C.AV_CODEC_FLAG_UNALIGNED
		err = check(C.avcodec_open2(decoder.context, codec, nil))
	}
	if err != nil {
		decoder.Close()
		return nil, fmt.Errorf("the %s decoder cannot start: %w", s.Codec, err)
	}
	return decoder, nil
}

func damage(status C.int) error {
	if status == -C.ENOMEM {
		return check(status)
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, check(status))
}

// Send feeds a packet, or with nil ends the stream. Receive must have run dry.
func (d *Decoder) Send(p *Packet) error {
	var packet *C.AVPacket
	if p != nil {
		packet, d.recovering = p.av, d.recovering || p.Midway
		if p.OnlyHeaders && d.context.codec_id == C.AV_CODEC_ID_H264 {
			d.excused++
		}
		if d.context.codec_id == C.AV_CODEC_ID_PGM {
			d.pgmBits = imagefile.PGMBits(p.Data())
		}
		if p.Exact { // H.264's decoder would withhold the frames that it doubts, which may be all when it is drained early
			d.context.flags2 |= C.AV_CODEC_FLAG2_SHOW_ALL
		} else if p.Midway { // the references that it lacks go unreported
			C.fp_av_clear_pictures(d.context)
		}
		if err := d.alpha.send(d.stream, p); err != nil {
			return err
		}
	}
	if status := sendPacket(d.context, packet); status < 0 && !d.excuse(status) {
		return damage(status)
	}
	return nil
}

// excuse goes by count, as with threads an error comes several packets late.
func (d *Decoder) excuse(status C.int) bool {
	if status != C.AV_INVALID || d.excused == 0 {
		return false
	}
	d.excused--
	return true
}

// Receive returns the next frame, if one is ready.
func (d *Decoder) Receive() (f Frame, ready bool, err error) {
	switch status := C.avcodec_receive_frame(d.context, d.spare); {
	case status == C.AV_AGAIN || status == C.AV_END:
		return f, false, nil
	case d.excuse(status):
		return d.Receive()
	case status < 0:
		return f, false, damage(status)
	}
	storage := &frameStorage{av: d.spare}
	d.spare = C.av_frame_alloc()
	if f, err = d.wrap(storage); err != nil {
		storage.Free()
	}
	faults := C.fp_av_take_faults(d.faults)
	f.Concealed, f.MissingReference, d.recovering = f.Concealed || faults.concealed != 0, faults.missing != 0 && !d.recovering, false
	return f, err == nil, err
}

func (d *Decoder) wrap(storage *frameStorage) (Frame, error) {
	av := storage.av
	if err := frame.CheckSize(int(av.width), int(av.height)); err != nil {
		return Frame{}, err
	}
	coded := descriptorOf(av.format)
	if err := d.makeReadable(av); err != nil {
		return Frame{}, err
	}
	shape := frame.Shape{Format: formatOf(av.format), Width: int(av.width), Height: int(av.height)}
	color := d.stream.container.fill(tags{av.colorspace, av.color_range, av.chroma_location, av.color_primaries, av.color_trc}).color(shape).Resolve(shape)
	if err := crop(av, d.stream.Margins.Within(shape)); err != nil {
		return Frame{}, err
	}
	shape.Width, shape.Height = int(av.width), int(av.height)
	picture := &frame.Picture{Shape: shape, Storage: storage}
	for i := range shape.Format.Planes() {
		rowBytes, rows := shape.PlaneSize(i)
		stride := int(av.linesize[i])
		picture.Planes[i] = frame.Plane{Data: unsafe.Slice((*byte)(av.data[i]), stride*(rows-1)+rowBytes), Stride: stride}
	}
	alphaDamaged := d.alpha.attach(picture, storage, coded)
	video := d.stream.Video
	video.Shape, video.Color, video.PixelAspect = shape, color, d.stream.PixelAspect(ratio(av.sample_aspect_ratio))
	doubted := av.flags&C.AV_FRAME_FLAG_CORRUPT != 0 && d.context.flags2&C.AV_CODEC_FLAG2_SHOW_ALL == 0
	return Frame{
		Picture: picture, Video: video.CodedAt(d.codedBits(coded, shape.Format)), Packet: int(av.pts), Key: C.fp_av_is_key(av) != 0,
		Concealed: alphaDamaged || av.decode_error_flags != 0 || doubted || d.context.codec_id == C.AV_CODEC_ID_HEVC && hasBlank(picture),
	}, nil
}

var blank = bytes.Repeat([]byte{C.HEVC_BLANK}, 8)

// hasBlank looks down a picture's right edge for a block that was never written: HEVC's decoder says nothing
// of a slice that is missing or ends early. Only in YUV is a blank a colour that sound video does not have.
func hasBlank(p *frame.Picture) bool {
	const smallestBlock = 16
	for y := p.Height - 1; y >= 0 && p.Format.Model == frame.ModelYUV; y -= smallestBlock {
		isWritten := func(c frame.Component) bool { return !bytes.HasSuffix(p.Row(c.Plane, y>>c.ShiftY), blank) }
		if !slices.ContainsFunc(p.Format.Components, isWritten) {
			return true
		}
	}
	return false
}

func crop(av *C.AVFrame, to image.Rectangle) error {
	if to.Size() == image.Pt(int(av.width), int(av.height)) {
		return nil
	}
	av.crop_left, av.crop_right = C.size_t(to.Min.X), C.size_t(int(av.width)-to.Max.X)
	av.crop_top, av.crop_bottom = C.size_t(to.Min.Y), C.size_t(int(av.height)-to.Max.Y)
	return check(C.av_frame_apply_cropping(av, C.AV_FRAME_CROP_UNALIGNED))
}

// makeReadable rewrites the rare frame that has a palette, an odd layout or its
// rows stored bottom up.
func (d *Decoder) makeReadable(av *C.AVFrame) error {
	target := C.enum_AVPixelFormat(av.format)
	if formatOf(av.format) == nil {
		target = substitute(av.format)
	} else if min(av.linesize[0], av.linesize[1], av.linesize[2], av.linesize[3]) >= 0 {
		return nil
	}
	if widens(av.format, target) {
		return widen(av)
	}
	scaler := d.scaler
	err := check(C.fp_av_convert(av, target, &scaler))
	d.scaler = scaler
	if err != nil {
		return fmt.Errorf("the pixel format %s cannot be read: %w", C.GoString(C.av_get_pix_fmt_name(C.enum_AVPixelFormat(av.format))), err)
	}
	return nil
}

// Reset readies the decoder for another part of its stream.
func (d *Decoder) Reset() {
	C.avcodec_flush_buffers(d.context)
	C.fp_av_take_faults(d.faults)
	d.excused, d.recovering, d.context.flags2 = 0, false, d.context.flags2&^C.AV_CODEC_FLAG2_SHOW_ALL
	d.alpha.close()
}

// Close frees the decoder. Its pictures stay valid.
func (d *Decoder) Close() {
	context, spare := d.context, d.spare
	C.avcodec_free_context(&context)
	C.av_frame_free(&spare)
	C.sws_freeContext(d.scaler)
	d.alpha.close()
	C.free(unsafe.Pointer(d.faults))
}

type frameStorage struct {
	av *C.AVFrame
	// alpha is set where another picture holds the opacity.
	alpha *frame.Picture
}

func (s *frameStorage) Free() {
	av := s.av
	C.av_frame_free(&av)
	if s.alpha != nil {
		s.alpha.Release()
	}
}
