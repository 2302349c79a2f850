package libav

// #include "libav.h"
import "C"

// NewStandIn returns a packet with a made-up payload, to take the place of the one with that number.
func NewStandIn(data []byte, number int, label Label) (*Packet, error) {
	p := &Packet{av: C.av_packet_alloc(), StandIn: true}
	if err := check(C.av_new_packet(p.av, C.int(len(data)))); err != nil {
		p.Free()
		return nil, err
	}
	copy(p.Data(), data)
	p.SetNumber(number, label)
	return p, nil
}
