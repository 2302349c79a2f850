package camera

import (
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// readCamera queues a connection's packets from its first key frame on, until the connection fails.
func (r *receiver) readCamera(ctx context.Context, demuxer *libav.Demuxer) error {
	units, err := newUnitMaker(demuxer, pacedByCamera)
	if err != nil {
		return err
	}
	defer r.endSession(units)
	pacer := demux.NewPacer(units.session.stream)
	var playedOut time.Time
	var repeated, keyed bool
	for ctx.Err() == nil {
		packet, damage, err := demuxer.Next()
		if err != nil {
			return err
		}
		u, length := units.wrap(packet, damage), pacer.Step(packet)
		if !demuxer.IsPlaylist() {
			r.watchdog.feed(u.arrival)
		} else {
			// The next segment is not due until this one has played.
			playedOut = u.arrival.Add(min(max(0, playedOut.Sub(u.arrival))+length, units.session.lag))
			units.session.playedOut.Store(new(playedOut))
			r.watchdog.feed(playedOut)
			if u.Entry {
				repeated = r.seenKeyFrames.repeats(u) && !r.up
			}
		}
		keyed = keyed || u.Entry
		if keyed {
			r.keyWait.end(r.shared)
		} else {
			r.keyWait.notePacket(r.shared, u.arrival)
		}
		if u.Entry && !repeated {
			r.reportUp(units.session.stream)
		}
		if r.up {
			r.queue.put(u)
		} else {
			u.Free()
		}
	}
	return ctx.Err()
}

func (r *receiver) endSession(units *unitMaker) {
	if r.up {
		r.queue.put(units.end())
	}
	units.close()
}

// seenKeyFrames remembers a playlist's latest key frames, so that those which a new connection gives again can be dropped.
type seenKeyFrames []fingerprint

type fingerprint struct {
	stamp    libav.Timestamp
	checksum uint32
}

func (s *seenKeyFrames) repeats(entry *unit) bool {
	const remembered = 1024
	mark := fingerprint{entry.Stamp, crc32.Checksum(entry.Packet.Data(), demux.Checksums)}
	if slices.Contains(*s, mark) {
		return true
	}
	*s = append((*s)[max(0, len(*s)-remembered):], mark)
	return false
}
