package feed

import (
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
)

// Session is a run of packets with one description, such as a connection to a camera. It owns its stream, and its
// references are counted, since its packets outlive it.
type Session struct {
	Stream *libav.Stream
	// Camera is set where the stream is joined at any point, and some damage is to be expected.
	Camera bool
	// Paced is set where a frame's delay matters more than the number in a second.
	Paced bool

	// stampsInStoredOrder is set once the timestamps are seen to rise in decoding order, although the frames are shown in
	// another.
	stampsInStoredOrder atomic.Bool
	extraRefs           atomic.Int32
}

func (s *Session) retain() *Session {
	s.extraRefs.Add(1)
	return s
}

func (s *Session) release() {
	if s.extraRefs.Add(-1) < 0 {
		s.Stream.Close()
	}
}

// Unit is an access unit: a packet and what is known of it. One without a packet marks the end of its session.
type Unit[T any] struct {
	// Note is the host's own.
	Note   T
	Packet *libav.Packet
	// Entry is set where decoding can begin.
	Entry bool
	// Stamp is when its frame is shown. The decoder mends those that are in the wrong order.
	Stamp libav.Timestamp
	// Gap is for the host to set if it has dropped the units just before.
	Gap bool

	session     *Session
	picture     bitstream.Picture
	orientation bitstream.OrientationTag
	// carried is the headers that a decoder needs in front of an entry.
	carried []byte
	damage  error
	// done is set once its frame has been given or counted as lost. unwanted is set if only key frames were wanted when it
	// arrived.
	done, unwanted bool
}

// Frames is how many frames the unit is expected to give.
func (u *Unit[T]) Frames() int64 {
	if u.Packet == nil || u.Packet.Hidden || u.Packet.OnlyHeaders || u.picture.Unseen {
		return 0
	}
	return 1
}

// Done reports whether the unit's frame has been given, or never will be.
func (u *Unit[T]) Done() bool { return u.done }

// isClosedKey reports whether the unit is a whole key frame that closes the GOP before it.
func (u *Unit[T]) isClosedKey() bool {
	return u.Entry && u.picture.Entry == bitstream.Closed && !u.picture.Irregular
}

// isRecoveryPoint reports whether the unit is a recovery point, from which a decoder needs some frames before the picture is
// whole.
func (u *Unit[T]) isRecoveryPoint() bool {
	return bitstream.Recovers(u.session.Stream.Codec, u.session.Stream.Headers, u.Packet.Data())
}

// Cost is the memory that the unit takes.
func (u *Unit[T]) Cost() int {
	if u.Packet == nil {
		return 512
	}
	return codec.PacketCost(u.Packet)
}

// Free frees the packet.
func (u *Unit[T]) Free() {
	if u.Packet != nil {
		u.Packet.Free()
	}
	u.done = true
	u.session.release()
}

// Maker makes units of a session's packets, which must come in order.
type Maker[T any] struct {
	session   *Session
	inspector *codec.Inspector

	// opens is set while the next packet is the first of a file, where decoding begins whatever it holds.
	opens bool
	// order and stamp are the last packet's.
	order int64
	stamp libav.Timestamp
	// stampsFell is set once a timestamp has gone back, which shows that they are in display order.
	stampsFell bool
	entered    bool
}

// NewMaker takes ownership of a new session.
func NewMaker[T any](s *Session) *Maker[T] {
	return &Maker[T]{session: s, inspector: codec.NewInspector(s.Stream), stamp: libav.NoTimestamp, opens: !s.Camera}
}

// Wrap takes ownership of a packet, which came with that damage or with none.
func (m *Maker[T]) Wrap(packet *libav.Packet, stamp libav.Timestamp, damage error) Unit[T] {
	s, stream := m.session, m.session.Stream
	u := Unit[T]{session: s.retain(), Packet: packet, damage: damage, Stamp: stamp}
	// A packet at a seam only seems corrupt, so the decoder is left to judge.
	seams := codec.HasSeams(stream)
	if packet.Corrupt && damage == nil && (s.Camera || !seams) {
		u.damage = codec.ErrIncompletePacket
	}
	packet.Corrupt = packet.Corrupt && !seams
	packet.OnlyHeaders = bitstream.OnlyHeaders(stream.Codec, stream.Headers, packet.Data())
	u.orientation = bitstream.ReadOrientation(stream.Codec, stream.Headers, packet.Data())
	m.inspect(&u)
	u.Entry = u.Entry || m.opens

	// Before the first entry the order means nothing.
	if m.entered && m.stamp != libav.NoTimestamp && codec.ReordersFreely(stream) {
		m.stampsFell = m.stampsFell || u.Stamp <= m.stamp
		if !m.stampsFell && !u.Entry && !u.picture.Irregular && u.picture.Order < m.order {
			s.stampsInStoredOrder.Store(true)
		}
	}
	m.entered = m.entered || u.Entry
	m.opens, m.order, m.stamp = false, u.picture.Order, u.Stamp
	return u
}

func (m *Maker[T]) inspect(u *Unit[T]) {
	stream, packet := m.session.Stream, u.Packet
	if m.inspector == nil {
		u.picture.Irregular, u.Entry = true, packet.Key
		return
	}
	picture, carried, problem := m.inspector.Read(packet)
	if problem != nil {
		// The format may have changed.
		m.inspector.Reset()
		picture, _, _ = m.inspector.Read(packet)
		carried = nil
	}
	u.picture = picture
	u.picture.Irregular = u.picture.Irregular || problem != nil || u.damage != nil || packet.NewHeaders
	// From any recovery point of H.264, libavcodec shows nothing until the picture is whole.
	u.Entry = u.picture.Key || stream.Codec == "h264" && packet.Key && (m.session.Camera || !m.entered)
	packet.Key = u.picture.Key
	if u.Entry {
		u.carried = carried
	}
}

// rejoin says that the next packet may be from anywhere in the stream.
func (m *Maker[T]) rejoin() { m.opens, m.entered = false, false }

// End returns the unit that marks the end of the session.
func (m *Maker[T]) End() Unit[T] { return Unit[T]{session: m.session.retain()} }

// Close gives up the session. Its units stay valid.
func (m *Maker[T]) Close() {
	m.inspector.Close()
	m.session.release()
}
