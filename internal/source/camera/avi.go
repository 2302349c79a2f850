package camera

import (
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// aviReader gives the frames of H.264 or HEVC in AVI their presentation times. AVI stores only decoding times, which run
// ahead by the decoder's delay, so it reads that many packets ahead. For other files it reads none ahead.
type aviReader struct {
	demuxer *libav.Demuxer
	delay   int
	reads   []packetRead
}

// packetRead is what one call of the demuxer's Next returned.
type packetRead struct {
	packet      *libav.Packet
	damage, err error
}

func newAVIReader(demuxer *libav.Demuxer, stream *libav.Stream) *aviReader {
	r := &aviReader{demuxer: demuxer}
	if codec.HasOnlyDTS(stream) {
		r.delay = stream.Delay
	}
	return r
}

// next is the demuxer's Next, and is not to be called after an error.
func (r *aviReader) next() (packet *libav.Packet, damage, err error) {
	for len(r.reads) == 0 || len(r.reads) <= r.delay && r.reads[len(r.reads)-1].err == nil {
		packet, damage, err := r.demuxer.Next()
		r.reads = append(r.reads, packetRead{packet, damage, err})
	}
	first := r.reads[0]
	r.reads = r.reads[1:]
	return first.packet, first.damage, first.err
}

// delayTimestamp gives the packet that next has just returned the decoding time of the packet that is delay places later.
func (r *aviReader) delayTimestamp(packet *libav.Packet) {
	if r.delay == 0 {
		return
	}
	packet.Decoded = libav.NoTimestamp
	if len(r.reads) == r.delay && r.reads[r.delay-1].err == nil {
		packet.Decoded = r.reads[r.delay-1].packet.Decoded
	}
}

func (r *aviReader) close() {
	for _, read := range r.reads {
		if read.packet != nil {
			read.packet.Free()
		}
	}
}
