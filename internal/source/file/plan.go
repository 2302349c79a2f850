package file

import (
	"slices"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
)

const (
	// A run goes on into the next GOP while it is shorter than minRunPackets, and
	// never once it is longer than maxRunPackets.
	minRunPackets, maxRunPackets = 8, 1024
	// maxClipGap is how many needless packets are decoded to keep a clip in one run.
	maxClipGap  = 64
	maxRunPicks = 1 << 18
)

// plan is the work of one decoder, from one entry on.
type plan struct {
	// picks are the frames to give out, in that order and without their pictures.
	picks []pick
	// wanted are their indices, sorted and each once.
	wanted []int64
	// origin and last are the first and the last packet.
	origin, last int
	// decodedRange is nil if the frames were predicted.
	decodedRange *decodedRange
	// held is the most frames that wait for their turn, or for another.
	held int
}

func newPlan(m frameInfo) *plan {
	return &plan{origin: m.origin, last: m.last, decodedRange: m.decodedRange}
}

// since counts the wanted frames from an index on.
func (p *plan) since(index int64) int {
	at, _ := slices.BinarySearch(p.wanted, index)
	return len(p.wanted) - at
}

// admits reports whether a frame is better added to the plan than given a new one.
// inClip is set for all but a clip's first frame, and serial where no other decoder
// could work meanwhile.
func (p *plan) admits(index int64, m frameInfo, inClip, serial bool, frameBytes int) bool {
	behind, length, gap := p.since(index), p.last-p.origin+1, m.origin-p.last-1
	switch {
	case m.decodedRange != p.decodedRange || m.origin < p.origin || len(p.picks) >= maxRunPicks || behind > 1 && behind*frameBytes > budget.heldFrames:
		return false
	case m.origin == p.origin:
		return true
	case inClip:
		return gap <= maxClipGap
	default:
		return gap <= 0 && length < maxRunPackets && (serial || behind > 0 || length < minRunPackets)
	}
}

func (p *plan) add(pick pick, m frameInfo) {
	if at, found := slices.BinarySearch(p.wanted, pick.Index); !found {
		p.wanted = slices.Insert(p.wanted, at, pick.Index)
	}
	p.picks, p.last, p.held = append(p.picks, pick), max(p.last, m.last), max(p.held, p.since(pick.Index))
}

// step is a packet to feed, or the packet of a frame to expect.
type step struct {
	packet int
	wanted bool
	// standIn is set where the decoder is given the picture's header alone.
	standIn bool
	// frame is the index of the packet's frame, or noFrame.
	frame int64
}

// steps returns the packets that must be decoded, and the frames that they give.
func (p *plan) steps(x *index) (feed, expect []step) {
	stepOf := func(packet int, frame int64) step {
		_, wanted := slices.BinarySearch(p.wanted, frame)
		return step{packet: packet, wanted: wanted, frame: frame}
	}
	// Going backwards shows which pictures, leading or not, a wanted one can refer to.
	var leadingNeeded, spare bool
	unused := bitstream.AllEarlier
	for number := p.last; number >= p.origin; number-- {
		r := &x.packets.infos[number]
		s := stepOf(number, int64(r.frame))
		switch spare, unused = unused.Back(); {
		case s.wanted || p.decodedRange != nil:
			feed, unused = append(feed, s), unused&r.picture.Unused
		case r.picture.Disposable, r.picture.Leading && !leadingNeeded, spare && r.picture.Optional:
		case spare && r.picture.StandIn != 0 && x.decoders.Backend == backend.CPU: // they have not been tried on NVDEC
			s.standIn = true
			feed = append(feed, s)
		default:
			feed, unused = append(feed, s), unused&r.picture.Unused
		}
		leadingNeeded = r.picture.Entry == bitstream.NoEntry && (leadingNeeded || s.wanted && r.picture.Leading)
	}
	slices.Reverse(feed)

	if p.decodedRange != nil {
		for frame := p.decodedRange.firstFrame; frame <= p.wanted[len(p.wanted)-1]; frame++ {
			expect = append(expect, stepOf(x.frames[frame].packet, frame))
		}
		return feed, expect
	}
	expect = slices.DeleteFunc(slices.Clone(feed), func(s step) bool { return s.frame == noFrame })
	slices.SortFunc(expect, func(a, b step) int { return int(a.frame - b.frame) })
	return feed, expect
}
