package camera

import (
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// aviReader reads a file that is played, far enough ahead to stamp its frames as a tape
// does with stampsDelayed.
type aviReader struct {
	demuxer *libav.Demuxer
	delay   int
	reads   []packetRead
}

// packetRead is an answer of the demuxer's.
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

// delayTimestamp gives the latest packet the time of decoding of the one that is a delay later.
func (r *aviReader) delayTimestamp(packet *libav.Packet) {
	if r.delay == 0 {
		return
	}
	if packet.Decoded = libav.NoTimestamp; len(r.reads) == r.delay && r.reads[r.delay-1].err == nil {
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
