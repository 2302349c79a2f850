package camera

import (
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/feed"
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

// session is one connection to a camera, or one playing of a file.
type session struct {
	// stream may have been closed, so only its fields may be used.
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
}

// unit is a feed.Unit, and how it came.
type unit struct {
	feed.Unit[*unit]
	session *session
	arrival time.Time
	// dropped counts the frames that were dropped just before it.
	dropped int64
}

// unitMaker makes units of a session's packets.
type unitMaker struct {
	session *session
	maker   *feed.Maker[*unit]

	// byArrival is set for a camera that sends no times.
	byArrival bool
	began     time.Time
	count     int
	// stamp is the last packet's.
	stamp libav.Timestamp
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
	m.maker = feed.NewMaker[*unit](&feed.Session{Stream: stream, Camera: p == pacedByCamera, Paced: p != pacedByReader})
	return m, nil
}

// wrap takes ownership of a packet.
func (m *unitMaker) wrap(packet *libav.Packet, damage error) *unit {
	arrival := time.Now()
	switch {
	case m.byArrival:
		m.stamp = max(m.stamp+1, libav.Timestamp(arrival.Sub(m.began).Milliseconds()))
	case codec.HasOnlyDTS(m.session.stream):
		m.stamp = packet.Decoded
	default:
		m.stamp = packet.Shown
	}
	m.count++
	return &unit{Unit: m.maker.Wrap(packet, m.stamp, damage), session: m.session, arrival: arrival}
}

// end returns the unit that marks the end of the session.
func (m *unitMaker) end() *unit {
	return &unit{Unit: m.maker.End(), session: m.session, arrival: time.Now()}
}

func (m *unitMaker) close() { m.maker.Close() }
