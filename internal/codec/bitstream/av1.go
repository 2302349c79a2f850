package bitstream

import (
	"encoding/binary"
	"errors"
)

// The types of AV1's OBUs.
const (
	av1SequenceHeader = 1
	av1FrameHeader    = 3
	av1Frame          = 6
)

var errSpatialLayers = errors.New("the video has spatial layers")

type av1 struct {
	selfContained
	counter
	sequence steady[string]
	// still is set where frame headers are reduced, and every frame is a key frame.
	still bool
}

type obu struct {
	kind, spatialLayer byte
	payload            []byte
}

func nextOBU(data []byte) (o obu, rest []byte, ok bool) {
	header, rest := data[0], data[1:]
	o.kind = header >> 3 & 15
	if header&4 != 0 && len(rest) > 0 {
		o.spatialLayer, rest = rest[0]>>3&3, rest[1:]
	}
	size := uint64(len(rest))
	if header&2 != 0 {
		var width int
		size, width = binary.Uvarint(rest)
		if width <= 0 || size > uint64(len(rest)-width) {
			return o, nil, false
		}
		rest = rest[width:]
	}
	o.payload = rest[:size]
	return o, rest[size:], header&0x80 == 0 && o.kind != 0
}

func (a *av1) Inspect(packet []byte) (p Picture, err error) {
	p.Order = a.next()
	var frames, shown int
	for hasSequence := false; len(packet) > 0 && err == nil; {
		o, rest, ok := nextOBU(packet)
		switch header := (&bits{data: o.payload}); {
		case !ok:
			return Picture{Irregular: true}, nil
		case o.spatialLayer > 0:
			err = errSpatialLayers
		case o.kind == av1SequenceHeader:
			hasSequence, a.still, err = true, header.read(5)&1 != 0, a.sequence.check(string(o.payload))
		case o.kind == av1FrameHeader || o.kind == av1Frame:
			key, shows := a.still, a.still || header.flag() // show_existing_frame
			if !shows {
				key, shows = header.read(2) == 0, header.flag()
			}
			if shows {
				shown, p.Key = shown+1, key
			}
			frames++
			if frames == 1 && key && shows && hasSequence {
				p.Entry = Closed
			}
			p.Irregular = p.Irregular || header.short() || key && !shows
		}
		packet = rest
	}
	p.Irregular = p.Irregular || shown != 1
	return p, err
}
