package index

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/playlist"
)

// readDamage judges what the demuxer reports.
type readDamage struct {
	first error

	// hasSeams is set where a packet that is marked corrupt may only lie before a join.
	hasSeams bool
	// segments is nil unless the file is an HLS playlist.
	segments *segments
	// suspect, if not nil, is damage unless a key frame comes by packet keyDueBy.
	suspect  error
	keyDueBy int
}

// check takes a packet, or nil at the end, and the damage that came with it. It
// reports whether there is any doubt of the packet.
func (d *readDamage) check(number int, packet *libav.Packet, damage error) (doubtful bool) {
	const seamPackets = 3
	doubtful = damage != nil || packet != nil && packet.Corrupt
	switch {
	case !doubtful:
	case damage != nil || !d.hasSeams:
		d.first = cmp.Or(d.first, codec.AtFrame(cmp.Or(damage, codec.ErrIncompletePacket), int64(number)))
	case d.suspect == nil:
		d.suspect, d.keyDueBy = codec.AtFrame(codec.ErrIncompletePacket, int64(number)), number+seamPackets
		fallthrough
	default:
		packet.Corrupt = false
	}
	if packet == nil && d.segments != nil && !d.segments.uneven {
		d.suspect = cmp.Or(d.suspect, d.segments.cut)
	}
	followsGap := packet != nil && d.segments != nil && d.segments.add(number, packet.Label)
	if packet == nil || number > d.keyDueBy || followsGap {
		d.first = cmp.Or(d.first, d.suspect)
	} else if packet.Key && !doubtful {
		d.suspect = nil
	}
	return doubtful
}

var errShortSegment = fmt.Errorf("%w (a segment lacks its last frames)", libav.ErrDamaged)

// segments follows a playlist's times of decoding, which run on across the joins that are not tagged. A transport
// stream may end anywhere, so a gap in them may be the only sign of a segment that was stored cut short.
type segments struct {
	joins []playlist.Join
	// tick is the seconds that a timestamp counts.
	tick     float64
	previous libav.Label
	// elapsed is the last packet's place in the playlist, and usual the step from the first to the second, in seconds.
	elapsed, usual float64
	// cut is for the first gap before a join. It counts only if the video is not uneven by its end.
	// Any other change of step makes it so, and at a variable rate a frame may simply last long.
	cut    error
	uneven bool
}

func newSegments(joins *[]playlist.Join, stream *libav.Stream) *segments {
	if joins == nil {
		return nil
	}
	return &segments{joins: *joins, tick: stream.TimeBase.Float(), previous: libav.Label{Decoded: libav.NoTimestamp}}
}

// add takes the next packet, and reports whether there is a gap before it that no tag explains.
func (s *segments) add(number int, packet libav.Label) (followsGap bool) {
	previous := s.previous
	s.previous = packet
	if previous.Decoded == libav.NoTimestamp || packet.Decoded == libav.NoTimestamp {
		s.elapsed += float64(previous.Duration) * s.tick
		return false
	}
	step := float64(packet.Decoded-previous.Decoded) * s.tick
	s.usual = cmp.Or(s.usual, step)
	irregular := math.Abs(step-s.usual) > s.usual/2
	if irregular && packet.Key {
		if at, tagged := s.joinNear(s.elapsed+s.usual, true); tagged {
			s.elapsed = at
			return false
		}
	}
	s.elapsed += step
	if irregular && !s.uneven {
		_, atJoin := s.joinNear(s.elapsed, false)
		// Sound that outlasts the video leaves a gap too, but hardly ever one of whole frames.
		frames := math.Round(step / s.usual)
		s.uneven = !atJoin || !packet.Key || frames < 2 || math.Abs(step-frames*s.usual) > frames*s.tick
		s.cut = cmp.Or(s.cut, codec.AtFrame(errShortSegment, int64(number)))
	}
	return step > 1.5*float64(previous.Duration)*s.tick
}

// joinNear allows for lengths that are rounded, or are those of the sound.
func (s *segments) joinNear(seconds float64, tagged bool) (at float64, found bool) {
	slack := 0.25 + seconds/1000
	next, _ := slices.BinarySearchFunc(s.joins, seconds-slack, func(j playlist.Join, at float64) int { return cmp.Compare(j.Seconds, at) })
	for ; next < len(s.joins) && s.joins[next].Seconds <= seconds+slack; next++ {
		if s.joins[next].Tagged == tagged {
			return s.joins[next].Seconds, true
		}
	}
	return 0, false
}
