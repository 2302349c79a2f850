package bitstream

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	mathbits "math/bits"
	"regexp"
	"slices"
)

// The start codes of MPEG-4 part 2, which calls a picture a VOP, and its sequence header a VOL.
const (
	mpeg4FirstVOL = 0x20
	mpeg4LastVOL  = 0x2f
	mpeg4UserData = 0xb2
	mpeg4Group    = 0xb3
	mpeg4VOP      = 0xb6
)

// The kinds of picture.
const mpeg4Intra, mpeg4Predicted, mpeg4Bidirectional = 0, 1, 2

// packedMark is the user data by which DivX and Xvid say that a stream is packed.
var packedMark = regexp.MustCompile(`^DivX\d+(Build|b)\d+p`)

var errMPEG4Tools = errors.New("the MPEG-4 video is interlaced or not rectangular, or its headers cannot be read")

// mpeg4 orders pictures as mpeg2 does. It also follows their times, since libavcodec drops
// a B picture that does not lie between its two references.
type mpeg4 struct {
	counter
	// known are the VOLs and user data that came up to the first picture. By the user data, libavcodec
	// recognises old encoders and works around their faults. carried is those of them that were in packets.
	known   [][]byte
	carried []byte
	settled bool
	// waiting is the start of the B picture that the decoder of a packed stream keeps for the next packet.
	packed  bool
	waiting []byte

	// perSecond is the ticks in a second, or zero without a usable VOL.
	perSecond int64
	// The last two I or P pictures have these times, and B pictures count their seconds from earlierSecond.
	earlier, later, earlierSecond, second int64
	anchors                               int64
	afterEntry                            bool
}

func newMPEG4(box []byte) *mpeg4 {
	m := &mpeg4{}
	for _, unit := range delimited(box) {
		_ = m.header(unit)
	}
	m.carried = nil
	return m
}

// DiffersByThreads reports whether libavcodec's frames of a stream may depend on its number of threads, as those of interlaced MPEG-4 do.
func DiffersByThreads(codec string, box []byte) bool {
	return codec == "mpeg4" && newMPEG4(box).perSecond == 0
}

func (m *mpeg4) Carried() []byte { return m.carried }

// header takes any unit but a picture.
func (m *mpeg4) header(unit []byte) error {
	if len(unit) < 2 {
		return nil
	}
	b, isVOL := bits{data: unit[1:]}, unit[0] >= mpeg4FirstVOL && unit[0] <= mpeg4LastVOL
	switch {
	case unit[0] == mpeg4Group:
		hours, minutes, _, seconds := b.read(5), b.read(6), b.read(1), b.read(6)
		m.second = int64(3600*hours + 60*minutes + seconds)
	case !isVOL && unit[0] != mpeg4UserData, slices.ContainsFunc(m.known, func(known []byte) bool { return bytes.Equal(known, unit) }):
	case m.settled || len(m.known) == maxSequences:
		return errFormatChanges
	default:
		m.known, m.carried = append(m.known, bytes.Clone(unit)), slices.Concat(m.carried, startCode, unit)
		if isVOL {
			m.perSecond = readVOL(b)
		}
		m.packed = m.packed || !isVOL && packedMark.Match(unit[1:])
	}
	return nil
}

// readVOL returns the ticks in a second, or zero for video whose pictures cannot be told from their headers.
func readVOL(b bits) int64 {
	const firstStudioType, lastStudioType, extendedAspect, bufferBits = 14, 15, 15, 79
	b.skip(1)
	if kind := b.read(8); kind == firstStudioType || kind == lastStudioType {
		return 0
	}
	if b.flag() {
		b.skip(7) // the version and the priority
	}
	if b.read(4) == extendedAspect {
		b.skip(16)
	}
	if b.flag() && b.read(4)&1 != 0 { // the chroma format, low delay, and whether buffer parameters follow
		b.skip(bufferBits)
	}
	rectangular, _, perSecond, _ := b.read(2) == 0, b.flag(), int64(b.read(16)), b.flag()
	if b.flag() {
		b.skip(tickBits(perSecond)) // the fixed rate
	}
	b.skip(29) // the size
	// With interlacing, libavcodec scales motion by the first B picture that it happens to decode.
	if interlaced := b.flag(); interlaced || !rectangular || b.short() {
		return 0
	}
	return perSecond
}

func tickBits(perSecond int64) int { return max(1, mathbits.Len16(uint16(perSecond-1))) }

func (m *mpeg4) Inspect(packet []byte) (p Picture, err error) {
	var vops [][]byte
	hasHeaders := false
	for _, unit := range delimited(packet) {
		if len(unit) > 1 && unit[0] == mpeg4VOP {
			vops = append(vops, unit[1:])
		} else {
			hasHeaders, err = true, cmp.Or(err, m.header(unit))
		}
	}
	m.settled = m.settled || vops != nil
	if m.settled && m.perSecond == 0 {
		err = errMPEG4Tools
	}
	if m.packed && vops != nil {
		p = m.unpack(vops)
	} else if vops != nil {
		p = m.picture(vops[0])
	}
	p.Irregular = p.Irregular || vops == nil || len(vops) > 1 && !m.packed || hasHeaders && !p.Key
	return p, err
}

// unpack describes the picture that is decoded when a packet of a packed stream arrives. There, the first B picture shares the packet of
// the picture before it. The decoder keeps each B picture for the next packet, and a placeholder that is not coded ends the row.
func (m *mpeg4) unpack(vops [][]byte) Picture {
	const shortestKept = 4
	wasWaiting := m.waiting != nil
	if wasWaiting {
		vops = slices.Insert(vops, 0, m.waiting)
	}
	p := m.picture(vops[0])
	// No packet can be left out, and so no decoder can start where a B picture would lack a reference.
	p.Disposable, m.waiting = false, nil
	if len(vops) == 1 {
		p.Irregular = p.Irregular || p.Leading
		return p
	}
	p.Entry, m.afterEntry = NoEntry, false
	next := m.readVOP(vops[1])
	if next.kind == mpeg4Bidirectional && len(vops[1]) >= shortestKept {
		m.waiting = bytes.Clone(vops[1][:min(len(vops[1]), maxHeader)])
	}
	isPlaceholder := wasWaiting && next.kind == mpeg4Predicted && !next.coded
	p.Irregular = p.Irregular || len(vops) > 2 || m.waiting == nil && !isPlaceholder
	return p
}

// vop is the start of a picture's header. Its time is some seconds after that of an earlier picture, and some ticks.
type vop struct {
	kind           uint32
	seconds, ticks int64
	sound, coded   bool
}

func (m *mpeg4) readVOP(header []byte) (v vop) {
	b := bits{data: header}
	for v.kind = b.read(2); b.flag(); {
		v.seconds++
	}
	marked := b.flag()
	v.ticks, v.sound, v.coded = int64(b.read(tickBits(m.perSecond))), b.flag(), b.flag()
	v.sound = v.sound && marked && !b.short()
	return v
}

func (m *mpeg4) picture(header []byte) (p Picture) {
	v := m.readVOP(header)
	p.Key, p.Irregular = v.kind == mpeg4Intra, !v.sound || !v.coded
	if v.kind == mpeg4Bidirectional {
		at := (m.earlierSecond+v.seconds)*m.perSecond + v.ticks
		p.Order, p.Leading, p.Disposable = m.anchors<<32+m.next(), m.afterEntry, true
		// libavcodec keeps the distance between the references in 16 bits.
		p.Irregular = p.Irregular || at <= m.earlier || at >= m.later || m.later-m.earlier > math.MaxUint16
		return p
	}
	m.earlierSecond, m.second = m.second, m.second+v.seconds
	m.earlier, m.later = m.later, m.second*m.perSecond+v.ticks
	m.anchors, m.afterEntry = m.anchors+1, p.Key
	p.Order = (m.anchors+1)<<32 - 1
	if p.Key {
		p.Entry = Open
	}
	return p
}
