package decode

import (
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// pace says what sets the speed of a live input.
type pace int

const (
	byCamera pace = iota
	byClock
	byReader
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
	// misstamped is set once the stamps are seen to count the packets off as they are stored.
	misstamped atomic.Bool
	extraRefs  atomic.Int32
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
	return costOf(u.packet)
}

func (u *unit) free() {
	if u.packet != nil {
		u.packet.Free()
	}
	u.session.release()
}

// labeller makes units of a session's packets.
type labeller struct {
	session   *session
	inspector bitstream.Inspector
	parser    *libav.Parser
	inspected *libav.Packet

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

func newLabeller(demuxer *libav.Demuxer, p pace) (*labeller, error) {
	stream, err := demuxer.Describe()
	if err != nil {
		return nil, err
	}
	s := &session{stream: stream, pace: p, timeBase: stream.TimeBase, lag: liveBudget.lag}
	l := &labeller{session: s, byArrival: p == byCamera && demuxer.InventsTimes(), began: time.Now(), stamp: libav.NoTimestamp}
	if p == byCamera && demuxer.IsPlaylist() {
		s.lag, s.segmented = liveBudget.playlistLag, true
	}
	if l.byArrival {
		s.timeBase = frame.Ratio{Num: 1, Den: 1000}
	}
	// With so little probing, the rate can be the time base or FFmpeg's default.
	if rate := &stream.Video.Rate; p == byCamera && (l.byArrival || rate.Known() && rate.Float() >= 1000) {
		*rate = frame.Ratio{}
	}
	l.inspector = bitstream.NewInspector(stream.Codec, stream.Headers, l.readOrder)
	return l, nil
}

func (l *labeller) readOrder() (int64, bool) {
	if l.parser == nil {
		if l.parser = l.session.stream.NewParser(); l.parser == nil {
			return 0, false
		}
	}
	return l.parser.Order(l.inspected)
}

// label takes over a packet.
func (l *labeller) label(packet *libav.Packet, damage error) *unit {
	s, stream := l.session, l.session.stream
	u := &unit{session: s.retain(), packet: packet, arrival: time.Now(), damage: damage, stamp: packet.Shown}
	// Where transport streams were joined a sound packet is marked corrupt, so the decoder is left to judge.
	seams := stream.Container == "mpegts" || stream.Container == "hls"
	if packet.Corrupt && damage == nil && (s.pace == byCamera || !seams) {
		u.damage = errIncomplete
	}
	packet.Corrupt = packet.Corrupt && !seams
	packet.OnlyHeaders = bitstream.OnlyHeaders(stream.Codec, stream.Headers, packet.Data())
	u.turn = bitstream.ReadTurn(stream.Codec, stream.Headers, packet.Data())
	l.inspect(u)
	u.entry = u.entry || l.count == 0 && s.pace != byCamera

	if l.byArrival {
		u.stamp = max(l.stamp+1, libav.Timestamp(u.arrival.Sub(l.began).Milliseconds()))
	} else if stream.Container == "avi" && mayMisstamp(stream) {
		u.stamp = packet.Decoded
	}
	// Before the first entry the order means nothing.
	if l.entered && l.stamp != libav.NoTimestamp && mayMisstamp(stream) {
		l.stampsFell = l.stampsFell || u.stamp <= l.stamp
		if !l.stampsFell && !u.entry && !u.picture.Irregular && u.picture.Order < l.order {
			s.misstamped.Store(true)
		}
	}
	l.entered = l.entered || u.entry
	l.count, l.order, l.stamp = l.count+1, u.picture.Order, u.stamp
	return u
}

func (l *labeller) inspect(u *unit) {
	stream, packet := l.session.stream, u.packet
	if l.inspector == nil {
		u.picture.Irregular, u.entry = true, packet.Key
		return
	}
	carried := l.inspector.Carried()
	l.inspected = packet
	var problem error
	if u.picture, problem = l.inspector.Inspect(packet.Data()); problem != nil {
		// The format may have changed, and a new inspector takes the new one as it is.
		l.inspector, carried = bitstream.NewInspector(stream.Codec, stream.Headers, l.readOrder), nil
		u.picture, _ = l.inspector.Inspect(packet.Data())
	}
	u.picture.Irregular = u.picture.Irregular || problem != nil || u.damage != nil || packet.NewHeaders
	// From any recovery point of H.264, libavcodec shows nothing until the picture is whole.
	u.entry = u.picture.Key || stream.Codec == "h264" && packet.Key && l.session.pace == byCamera
	if packet.Key = u.picture.Key; u.entry {
		u.carried = carried
	}
}

func (l *labeller) close() {
	if l.parser != nil {
		l.parser.Close()
	}
	l.session.release()
}
