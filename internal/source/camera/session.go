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

// session is one connection to a camera, or one playing of a file. Its references are counted, since its packets outlive
// it.
type session struct {
	stream *libav.Stream
	pace   pace
	// timeBase is the seconds that its units' timestamps count.
	timeBase frame.Ratio
	// follows is set when a looped file starts again without a break.
	follows bool
	// pause is the wait before such a restart. refetched is set where the file was downloaded again, and so may be another.
	pause     time.Duration
	refetched bool
	// lag is how long its packets may wait.
	lag time.Duration
	// segmented is set for a live playlist. playedOut is when the packets that have arrived so far will have finished playing.
	segmented bool
	playedOut atomic.Pointer[time.Time]
	// stampsInStoredOrder is set once the timestamps are seen to rise in decoding order, although the frames are shown in
	// another.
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

// unit is an access unit: a packet and what is known of it. One without a packet marks the end of its session.
type unit struct {
	session     *session
	packet      *libav.Packet
	picture     bitstream.Picture
	orientation bitstream.OrientationTag
	// entry is set where decoding can begin. carried is the headers that a decoder then needs in front of the packet.
	entry   bool
	carried []byte
	stamp   libav.Timestamp
	arrival time.Time
	damage  error
	// dropped counts the frames that were dropped just before it, and gap is set if anything was.
	dropped int64
	gap     bool

	// done is set once its frame has been given or counted as lost. unwanted is set if only key frames were wanted when it
	// arrived.
	done, unwanted bool
}

// frames is how many frames the unit is expected to give.
func (u *unit) frames() int64 {
	if u.packet == nil || u.packet.Hidden || u.packet.OnlyHeaders || u.picture.Unseen {
		return 0
	}
	return 1
}

// isClosedKey reports whether the unit is a whole key frame that closes the GOP before it.
func (u *unit) isClosedKey() bool {
	return u.entry && u.picture.Entry == bitstream.Closed && !u.picture.Irregular
}

// isRecoveryPoint reports whether the unit is a recovery point, from which a decoder needs some frames before the picture is
// whole.
func (u *unit) isRecoveryPoint() bool {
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
	// stampsFell is set once a timestamp has gone back, which shows that they are in display order.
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

// wrap takes ownership of a packet.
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
	u.orientation = bitstream.ReadOrientation(stream.Codec, stream.Headers, packet.Data())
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
	packet.Key = u.picture.Key
	if u.entry {
		u.carried = carried
	}
}

func (m *unitMaker) close() {
	m.inspector.Close()
	m.session.release()
}
