package libav

// #include "libav.h"
import "C"

import (
	"bytes"
	"fmt"
	"math"
	"time"
	"unsafe"
)

// Timestamp is a presentation time on the container's clock, if it has one.
type Timestamp struct {
	Time  time.Duration
	Known bool
}

func timestamp(ticks C.int64_t, timeBase C.AVRational) Timestamp {
	if ticks == math.MinInt64 { // AV_NOPTS_VALUE
		return Timestamp{}
	}
	return Timestamp{time.Duration(C.av_rescale_q(ticks, timeBase, C.AVRational{1, C.int(time.Second)})), true}
}

// Packet is one unit of compressed video.
type Packet struct {
	av       *C.AVPacket
	timeBase C.AVRational
}

// Data is the packet's payload, in C memory.
func (p *Packet) Data() []byte { return unsafe.Slice((*byte)(p.av.data), p.av.size) }

// Timestamp is when the packet's frame is shown.
func (p *Packet) Timestamp() Timestamp { return timestamp(p.av.pts, p.timeBase) }

// Key reports whether the container marks the packet as a key frame.
func (p *Packet) Key() bool { return p.av.flags&C.AV_PKT_FLAG_KEY != 0 }

// Hidden reports whether an edit list hides the frame. It must still be decoded.
func (p *Packet) Hidden() bool { return p.av.flags&C.AV_PKT_FLAG_DISCARD != 0 }

// Corrupt reports whether the demuxer found the packet damaged or cut short.
func (p *Packet) Corrupt() bool { return p.av.flags&C.AV_PKT_FLAG_CORRUPT != 0 }

// NewHeaders reports whether the container replaces the codec's headers here.
func (p *Packet) NewHeaders() bool {
	return C.av_packet_get_side_data(p.av, C.AV_PKT_DATA_NEW_EXTRADATA, nil) != nil
}

// Rewriter passes a stream's packets through one of FFmpeg's bitstream filters
// that gives a packet for each packet.
type Rewriter struct {
	// Headers are the stream's out-of-band headers, rewritten.
	Headers []byte

	filter *C.AVBSFContext
}

// NewRewriter returns the named filter, set up for the demuxer's stream.
func (d *Demuxer) NewRewriter(name string) (*Rewriter, error) {
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var filter *C.AVBSFContext
	err := check(C.av_bsf_list_parse_str(cName, &filter))
	if err == nil {
		filter.time_base_in = d.stream.time_base
		err = check(C.avcodec_parameters_copy(filter.par_in, d.stream.codecpar))
	}
	if err == nil {
		err = check(C.av_bsf_init(filter))
	}
	if err != nil {
		C.av_bsf_free(&filter)
		return nil, fmt.Errorf("the stream's headers are unreadable (%s: %w)", name, err)
	}
	return &Rewriter{bytes.Clone(unsafe.Slice((*byte)(filter.par_out.extradata), filter.par_out.extradata_size)), filter}, nil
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
