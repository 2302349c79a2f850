package camera

import (
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// pace says what sets the speed of a live input.
type pace int

const (
	pacedByCamera pace = iota
	pacedByClock
	pacedByReader
)

// session is one connection to a camera, or one lap of a file. It is counted, since its
// packets outlive it.
type session struct {
	stream *libav.Stream
	pace   pace
	// timeBase is the seconds that its units' stamps count.
	timeBase frame.Ratio
	// follows is set for a lap that comes straight after another.
	follows bool
	// pause is the time between a lap that follows and the one before, and refetched is set
	// where the two need not be the same file.
	pause     time.Duration
	refetched bool
	// lag is how long its packets may wait.
	lag time.Duration
	// segmented is set for a live playlist. playedOut is when the packets that have come
	// of one would have played.
	segmented bool
	playedOut atomic.Pointer[time.Time]
	// stampsInStoredOrder is set once the stamps are seen to count the packets off as they are stored.
	stampsInStoredOrder atomic.Bool
	extraRefs           atomic.Int32
}

func (s *session) retain() *session {
	s.extraRefs.Add(1)
	return s
}

func (s *session) release() {
	if s.extraRefs.Add(-1) < 0 {
		s.stream.Close()
	}
}

// unit is a packet of a live input, or without one the end of its session.
type unit struct {
	session *session
	packet  *libav.Packet
	picture bitstream.Picture
	turn    bitstream.Turn
	// entry is set where decoding can begin, with carried in front of the packet.
	entry   bool
	carried []byte
	stamp   libav.Timestamp
	arrival time.Time
	damage  error
	// dropped counts the frames that were dropped just before it, and gap is set if anything was.
	dropped int64
	gap     bool

	// done is set once its frame has been accounted for, and passed if that frame was not
	// wanted when it came.
	done, passed bool
}

// frames is how many frames the unit is expected to give.
func (u *unit) frames() int64 {
	if u.packet == nil || u.packet.Hidden || u.packet.OnlyHeaders || u.picture.Unseen {
		return 0
	}
	return 1
}

// standsAlone reports whether the unit is one whole frame, before which nothing later looks.
func (u *unit) standsAlone() bool {
	return u.entry && u.picture.Entry == bitstream.Closed && !u.picture.Irregular
}

// recovers reports whether a decoder that starts at the unit has to recover first.
func (u *unit) recovers() bool {
	return bitstream.Recovers(u.session.stream.Codec, u.session.stream.Headers, u.packet.Data())
}

func (u *unit) cost() int {
	if u.packet == nil {
		return 512
	}
	return codec.PacketCost(u.packet)
}

func (u *unit) free() {
	if u.packet != nil {
		u.packet.Free()
	}
	u.session.release()
}

// unitMaker makes units of a session's packets.
type unitMaker struct {
	session   *session
	inspector *codec.Inspector

	// byArrival is set for a camera that sends no times.
	byArrival bool
	began     time.Time
	count     int
	// order and stamp are the last packet's.
	order int64
	stamp libav.Timestamp
	// stampsFell is set once the stamps have shown that they are in the order of display.
	stampsFell bool
	entered    bool
}

func newUnitMaker(demuxer *libav.Demuxer, p pace) (*unitMaker, error) {
	stream, err := demuxer.Describe()
	if err != nil {
		return nil, err
	}
	s := &session{stream: stream, pace: p, timeBase: stream.TimeBase, lag: budget.lag}
	m := &unitMaker{session: s, byArrival: p == pacedByCamera && demuxer.InventsTimes(), began: time.Now(), stamp: libav.NoTimestamp}
	if p == pacedByCamera && demuxer.IsPlaylist() {
		s.lag, s.segmented = budget.playlistLag, true
	}
	if m.byArrival {
		s.timeBase = frame.Ratio{Num: 1, Den: 1000}
	}
	// With so little probing, the rate can be the time base or FFmpeg's default.
	if rate := &stream.Video.Rate; p == pacedByCamera && (m.byArrival || rate.Known() && rate.Float() >= 1000) {
		*rate = frame.Ratio{}
	}
	m.inspector = codec.NewInspector(stream)
	return m, nil
}

// wrap takes over a packet.
func (m *unitMaker) wrap(packet *libav.Packet, damage error) *unit {
	s, stream := m.session, m.session.stream
	u := &unit{session: s.retain(), packet: packet, arrival: time.Now(), damage: damage, stamp: packet.Shown}
	// A packet at a seam only seems corrupt, so the decoder is left to judge.
	seams := codec.HasSeams(stream)
	if packet.Corrupt && damage == nil && (s.pace == pacedByCamera || !seams) {
		u.damage = codec.ErrIncompletePacket
	}
	packet.Corrupt = packet.Corrupt && !seams
	packet.OnlyHeaders = bitstream.OnlyHeaders(stream.Codec, stream.Headers, packet.Data())
	u.turn = bitstream.ReadTurn(stream.Codec, stream.Headers, packet.Data())
	m.inspect(u)
	u.entry = u.entry || m.count == 0 && s.pace != pacedByCamera

	if m.byArrival {
		u.stamp = max(m.stamp+1, libav.Timestamp(u.arrival.Sub(m.began).Milliseconds()))
	} else if codec.HasOnlyDTS(stream) {
		u.stamp = packet.Decoded
	}
	// Before the first entry the order means nothing.
	if m.entered && m.stamp != libav.NoTimestamp && codec.ReordersFreely(stream) {
		m.stampsFell = m.stampsFell || u.stamp <= m.stamp
		if !m.stampsFell && !u.entry && !u.picture.Irregular && u.picture.Order < m.order {
			s.stampsInStoredOrder.Store(true)
		}
	}
	m.entered = m.entered || u.entry
	m.count, m.order, m.stamp = m.count+1, u.picture.Order, u.stamp
	return u
}

func (m *unitMaker) inspect(u *unit) {
	stream, packet := m.session.stream, u.packet
	if m.inspector == nil {
		u.picture.Irregular, u.entry = true, packet.Key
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
	u.entry = u.picture.Key || stream.Codec == "h264" && packet.Key && m.session.pace == pacedByCamera
	if packet.Key = u.picture.Key; u.entry {
		u.carried = carried
	}
}

func (m *unitMaker) close() {
	m.inspector.Close()
	m.session.release()
}
