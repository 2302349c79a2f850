package file

import (
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/source/index"
)

const (
	// A run goes on into the next GOP while it is shorter than minRunPackets, and
	// never once it is longer than maxRunPackets.
	minRunPackets, maxRunPackets = 8, 1024
	maxRunPicks                  = 1 << 18
)

// plan is the work of one decoder, from one key frame on.
type plan struct {
	// picks are the frames to give out, in that order and without their pictures.
	picks []pick
	// wanted are their indices, sorted and each once.
	wanted []int64
	// origin and last are the first and the last packet.
	origin, last int
	// decodedRange is zero if the frames were predicted.
	decodedRange index.Range
	// held is the most frames that must be kept at once, because a later pick needs them or they are decoded before their
	// turn.
	held int
}

func newPlan(info index.Frame) *plan {
	return &plan{origin: info.Origin, last: info.Last, decodedRange: info.Range}
}

// since counts the wanted frames from an index on.
func (p *plan) since(frame int64) int {
	at, _ := slices.BinarySearch(p.wanted, frame)
	return len(p.wanted) - at
}

// admits reports whether a frame is better added to the plan than given a new one.
// inClip is set for all but a clip's first frame, and serial where no other decoder
// could work meanwhile.
func (p *plan) admits(frame int64, info index.Frame, inClip, serial bool, frameBytes int) bool {
	behind, length, gap := p.since(frame), p.last-p.origin+1, info.Origin-p.last-1
	switch {
	case info.Range != p.decodedRange || info.Origin < p.origin || len(p.picks) >= maxRunPicks || behind > 1 && behind*frameBytes > budget.heldFrames:
		return false
	case info.Origin == p.origin:
		return true
	case inClip:
		return gap <= index.MaxClipGap
	default:
		return gap <= 0 && length < maxRunPackets && (serial || behind > 0 || length < minRunPackets)
	}
}

func (p *plan) add(pick pick, info index.Frame) {
	if at, found := slices.BinarySearch(p.wanted, pick.Index); !found {
		p.wanted = slices.Insert(p.wanted, at, pick.Index)
	}
	p.picks, p.last, p.held = append(p.picks, pick), max(p.last, info.Last), max(p.held, p.since(pick.Index))
}

// step is a packet to feed, or the packet of a frame to expect.
type step struct {
	packet int
	wanted bool
	// standIn is set where the decoder is given a stand-in for the packet. See index.LoadStandIn.
	standIn bool
	// frame is the index of the packet's frame, or NoFrame.
	frame int64
}

// missing returns the packets whose frames the index has given up on.
func (p *plan) missing(x *index.Index) (packets []int) {
	for number := p.origin; number <= p.last && p.decodedRange.Decoded; number++ {
		if frame := x.FrameOf(number); frame != index.NoFrame && x.Frame(frame).Missing {
			packets = append(packets, number)
		}
	}
	return packets
}

// steps returns the packets that must be decoded, and the frames that they give.
func (p *plan) steps(x *index.Index) (feed, expect []step) {
	stepOf := func(packet int, frame int64) step {
		_, wanted := slices.BinarySearch(p.wanted, frame)
		return step{packet: packet, wanted: wanted, frame: frame}
	}
	// Going backwards shows which pictures, leading or not, a wanted one can refer to.
	var leadingNeeded, unreferenced bool
	unused := bitstream.AllEarlier
	for number := p.last; number >= p.origin; number-- {
		r := x.Packet(number)
		s := stepOf(number, x.FrameOf(number))
		unreferenced, unused = unused.Back()
		// A picture that needs what lies before a recovery point is used by none that can start there.
		unreferenced = unreferenced || int(r.Picture.Span) > number+1-p.origin
		switch {
		case s.wanted || p.decodedRange.Decoded:
			feed, unused = append(feed, s), unused&r.Picture.Unused
		case r.Picture.Disposable, r.Picture.Leading && !leadingNeeded, unreferenced && r.Picture.Optional: // no wanted frame needs it
		case unreferenced && r.Picture.StandIn != 0 && x.Decoders.Backend == backend.CPU: // they have not been tried on NVDEC
			s.standIn = true
			feed = append(feed, s)
		default:
			feed, unused = append(feed, s), unused&r.Picture.Unused
		}
		leadingNeeded = r.Picture.Entry == bitstream.NoEntry && (leadingNeeded || s.wanted && r.Picture.Leading)
	}
	slices.Reverse(feed)

	if p.decodedRange.Decoded {
		for frame := p.decodedRange.FirstFrame; frame <= p.wanted[len(p.wanted)-1]; frame++ {
			if f := x.Frame(frame); !f.Missing {
				expect = append(expect, stepOf(f.Packet, frame))
			}
		}
		return feed, expect
	}
	expect = slices.DeleteFunc(slices.Clone(feed), func(s step) bool { return s.frame == index.NoFrame })
	slices.SortFunc(expect, func(a, b step) int { return int(a.frame - b.frame) })
	return feed, expect
}
