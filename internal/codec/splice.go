package codec

import (
	"fmt"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

var errCutOff = fmt.Errorf("%w (a picture refers to video that was cut off)", libav.ErrDamaged)

// splicing tells an HEVC decoder where open GOPs were cut and joined. Left to itself, it would give the
// frames after the join in the wrong order, and make up the references of the leading pictures.
type splicing struct {
	Decoder
	inspector *Inspector
	// spliced is set if the last key frame was at a join.
	spliced bool
}

func (s *splicing) Send(packet *libav.Packet, wanted bool) error {
	if packet == nil {
		return s.Decoder.Send(nil, wanted)
	}
	picture, _, _ := s.inspector.Read(packet)
	if picture.Key {
		s.spliced = picture.Spliced
	}
	if picture.Spliced {
		if err := packet.MakeWritable(); err != nil {
			return err
		}
		bitstream.MarkSplice(s.inspector.stream.Headers, packet.Data())
	}
	err := s.Decoder.Send(packet, wanted)
	if err == nil && s.spliced && picture.Leading && !packet.Hidden {
		return errCutOff
	}
	return err
}

func (s *splicing) Close() {
	s.Decoder.Close()
	s.inspector.Close()
}
