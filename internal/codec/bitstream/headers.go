package bitstream

import (
	"bytes"
	"errors"
	"maps"
	"slices"
)

// headers follows the NAL units of H.264 or HEVC that stay in force after their
// packet, so that a decoder that starts later can be given them.
type headers struct {
	framing
	// sequences are the sequence parameter sets. Those in the first picture's
	// packet replace the container's, and no other may follow.
	sequences       [][]byte
	inBand, settled bool
	others          map[slot][]byte
	// carried is nil while it is out of date.
	carried []byte
	// changes counts the units that were kept.
	changes int
}

// slot is what a later unit replaces. The kinds are numbered in the order in which
// decoders need them; sequence parameter sets come second.
type slot int

const (
	videoSlots   slot = 0
	pictureSlots slot = 1 << 8
	messageSlots slot = 2 << 8
)

// keep ignores a slot that belongs to no kind, as decoders do.
func (h *headers) keep(kind slot, id uint32, unit []byte) {
	if at := kind + slot(id); id < 1<<8 && !bytes.Equal(h.others[at], unit) {
		if h.others == nil {
			h.others = map[slot][]byte{}
		}
		h.others[at], h.carried = bytes.Clone(unit), nil
		h.changes++
	}
}

// maxSequences is how many sequence parameter sets H.264 can name.
const maxSequences = 32

func (h *headers) sequence(unit []byte, inBand bool) error {
	unit = bytes.TrimRight(unit, "\x00")
	if inBand && !h.inBand && !h.settled {
		h.sequences, h.inBand = nil, true
	}
	if slices.ContainsFunc(h.sequences, func(known []byte) bool { return bytes.Equal(known, unit) }) {
		return nil
	} else if h.settled || len(h.sequences) == maxSequences {
		return errFormatChanges
	}
	h.sequences, h.carried = append(h.sequences, bytes.Clone(unit)), nil
	return nil
}

var errFilmGrain = errors.New("the video has film grain that the decoder makes up")

// supplement reads an SEI unit, and reports whether it marks its picture as one
// from which decoding is whole at once.
func (h *headers) supplement(unit []byte, headerSize int) (recovers bool, err error) {
	for kind, content := range messages(unit[headerSize:]) {
		switch {
		case kind == seiRecoveryPoint:
			recovers = len(content) > 0 && content[0]&0x80 != 0
		case kind == seiFilmGrain:
			err = errFilmGrain
		// libavcodec works around the faults of old x264 versions once it has read this.
		case kind == seiUserData && bytes.Contains(content, []byte("x264 - core")), kind == seiAlternativeTransfer:
			h.keep(messageSlots, uint32(kind), unit)
		}
	}
	return recovers, err
}

func (h *headers) Carried() []byte {
	if h.carried == nil {
		slots := slices.Sorted(maps.Keys(h.others))
		videos, _ := slices.BinarySearch(slots, pictureSlots)
		var units [][]byte
		for _, at := range slots {
			units = append(units, h.others[at])
		}
		h.carried = []byte{}
		for _, unit := range slices.Insert(units, videos, h.sequences...) {
			h.carried = h.appendUnit(h.carried, unit)
		}
	}
	return h.carried
}

// sliceCount is what a packet's slices add up to.
type sliceCount struct {
	pictures int
	// broken is set by a slice that belongs to no picture of this packet.
	broken bool
}

func (c *sliceCount) add(opens bool) {
	if opens {
		c.pictures++
	}
	c.broken = c.broken || c.pictures == 0
}

func (c *sliceCount) onePicture() bool { return c.pictures == 1 && !c.broken }
