package libav

// #include "libav.h"
import "C"

import (
	"bytes"
	"fmt"
	"math"
	"unsafe"
)

// Timestamp is a time in the stream's TimeBase, or NoTimestamp.
type Timestamp int64

// NoTimestamp stands for a time that the container does not give.
const NoTimestamp Timestamp = math.MinInt64

// Label is what the container says of a packet.
type Label struct {
	// Shown is when the packet's frame is shown, and Decoded when it is due at the decoder.
	Shown, Decoded Timestamp
	// Duration is zero if unknown.
	Duration int64
	// Position is the place in the file, in bytes, or negative if unknown.
	Position int64
	Key      bool
	// Hidden is set where an edit list hides the frame. It must still be decoded.
	Hidden bool
	// Corrupt is set where the packet is damaged or cut short.
	Corrupt bool
	// NewHeaders is set where the container replaces the codec's headers.
	NewHeaders bool
	// OnlyHeaders marks a packet without a picture. The demuxer does not know that.
	OnlyHeaders bool
}

// Packet is a counted reference to one unit of compressed video.
type Packet struct {
	Label
	// Number comes back with the packet's frame. SetNumber sets it.
	Number int
	// Midway marks a first packet that is not expected to have its references. Exact is set too where
	// it is known that no picture that follows needs them.
	Midway, Exact bool
	// StandIn marks a packet that is not the file's, and takes next to no decoding.
	StandIn bool

	av *C.AVPacket
}

func wrapPacket(av *C.AVPacket) *Packet {
	return &Packet{av: av, Label: Label{
		Shown: Timestamp(av.pts), Decoded: Timestamp(av.dts), Duration: int64(av.duration), Position: int64(av.pos),
		Key: av.flags&C.AV_PKT_FLAG_KEY != 0, Hidden: av.flags&C.AV_PKT_FLAG_DISCARD != 0, Corrupt: av.flags&C.AV_PKT_FLAG_CORRUPT != 0,
		NewHeaders: C.av_packet_get_side_data(av, C.AV_PKT_DATA_NEW_EXTRADATA, nil) != nil,
	}}
}

// NewPacket returns a packet with a copy of the payload.
func NewPacket(data []byte) (*Packet, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	p := &Packet{av: C.av_packet_alloc()}
	if err := check(C.av_new_packet(p.av, C.int(len(data)))); err != nil {
		p.Free()
		return nil, err
	}
	copy(p.Data(), data)
	return p, nil
}

// Data is the packet's payload, in C memory.
func (p *Packet) Data() []byte { return unsafe.Slice((*byte)(p.av.data), p.av.size) }

// SetNumber gives the packet its number and label. The number takes the place of
// the timestamp, which decoders carry over to the frame whatever the container.
func (p *Packet) SetNumber(number int, label Label) {
	p.Number, p.Label, p.av.pts = number, label, C.int64_t(number)
	p.av.flags &^= C.AV_PKT_FLAG_DISCARD
	if label.Hidden {
		p.av.flags |= C.AV_PKT_FLAG_DISCARD
	}
}

// Clone returns another reference to the payload.
func (p *Packet) Clone() *Packet {
	return &Packet{Label: p.Label, Number: p.Number, av: C.av_packet_clone(p.av)}
}

// Prepend puts headers in front of the payload. Other references are not changed.
func (p *Packet) Prepend(headers []byte) error {
	if len(headers) == 0 {
		return nil
	}
	if err := check(C.av_grow_packet(p.av, C.int(len(headers)))); err != nil {
		return err
	}
	copy(p.Data()[len(headers):], p.Data())
	copy(p.Data(), headers)
	return nil
}

// MakeWritable lets Data be changed without a change to other references.
func (p *Packet) MakeWritable() error { return check(C.av_packet_make_writable(p.av)) }

// DropFirst takes some bytes off the front of the payload. Other references are not changed.
func (p *Packet) DropFirst(count int) {
	p.av.data, p.av.size = (*C.uint8_t)(unsafe.Add(unsafe.Pointer(p.av.data), count)), p.av.size-C.int(count)
}

// Free drops the reference.
func (p *Packet) Free() {
	av := p.av
	C.av_packet_free(&av)
}

// Rewriter passes a stream's packets through one of FFmpeg's bitstream filters
// that gives a packet for each packet.
type Rewriter struct {
	// Headers are the stream's out-of-band headers, rewritten.
	Headers []byte

	filter *C.AVBSFContext
}

// NewRewriter returns the named filter, set up for the stream.
func (s *Stream) NewRewriter(name string) (*Rewriter, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var filter *C.AVBSFContext
	err := check(C.av_bsf_list_parse_str(cName, &filter))
	if err == nil {
		err = check(C.avcodec_parameters_copy(filter.par_in, s.parameters))
	}
	if err == nil {
		err = check(C.av_bsf_init(filter))
	}
	if err != nil {
		C.av_bsf_free(&filter)
		return nil, fmt.Errorf("the stream's headers are unreadable (%s: %w)", name, err)
	}
	return &Rewriter{headersOf(filter.par_out), filter}, nil
}

func headersOf(p *C.AVCodecParameters) []byte {
	return bytes.Clone(unsafe.Slice((*byte)(p.extradata), p.extradata_size))
}

// Rewrite rewrites a packet in place.
func (r *Rewriter) Rewrite(p *Packet) error {
	if err := check(C.av_bsf_send_packet(r.filter, p.av)); err != nil {
		return err
	}
	return check(C.av_bsf_receive_packet(r.filter, p.av))
}

// Close frees the filter.
func (r *Rewriter) Close() {
	filter := r.filter
	C.av_bsf_free(&filter)
}
