package decode

import "github.com/framepipe/framepipe/internal/codec/libav"

// restamper reads a file that is played, far enough ahead to stamp its frames as a tape
// does with stampsDelayed.
type restamper struct {
	demuxer *libav.Demuxer
	delay   int
	reads   []packetRead
}

// packetRead is an answer of the demuxer's.
type packetRead struct {
	packet      *libav.Packet
	damage, err error
}

func newRestamper(demuxer *libav.Demuxer, stream *libav.Stream) *restamper {
	r := &restamper{demuxer: demuxer}
	if stream.Container == "avi" && mayMisstamp(stream) {
		r.delay = stream.Delay
	}
	return r
}

// next is the demuxer's Next, and is not to be called after an error.
func (r *restamper) next() (packet *libav.Packet, damage, err error) {
	for len(r.reads) == 0 || len(r.reads) <= r.delay && r.reads[len(r.reads)-1].err == nil {
		packet, damage, err := r.demuxer.Next()
		r.reads = append(r.reads, packetRead{packet, damage, err})
	}
	first := r.reads[0]
	r.reads = r.reads[1:]
	return first.packet, first.damage, first.err
}

// restamp gives the latest packet the time of decoding of the one that is a delay later.
func (r *restamper) restamp(packet *libav.Packet) {
	if r.delay == 0 {
		return
	}
	if packet.Decoded = libav.NoTimestamp; len(r.reads) == r.delay && r.reads[r.delay-1].err == nil {
		packet.Decoded = r.reads[r.delay-1].packet.Decoded
	}
}

func (r *restamper) close() {
	for _, read := range r.reads {
		if read.packet != nil {
			read.packet.Free()
		}
	}
}
