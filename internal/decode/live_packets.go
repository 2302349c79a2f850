package decode

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// readCamera queues a connection's packets from its first entry on, until it fails.
func (f *feed) readCamera(ctx context.Context, demuxer *libav.Demuxer) error {
	l, err := newLabeller(demuxer, byCamera)
	if err != nil {
		return err
	}
	defer f.endSession(l)
	pacer := newPacer(l.session)
	var playedOut time.Time
	var repeated, keyed bool
	for ctx.Err() == nil {
		packet, damage, err := demuxer.Next()
		if err != nil {
			return err
		}
		u, length := l.label(packet, damage), pacer.step(packet)
		if !demuxer.IsPlaylist() {
			f.watchdog.feed(u.arrival)
		} else {
			// The next segment is not due until this one has played.
			playedOut = u.arrival.Add(min(max(0, playedOut.Sub(u.arrival))+length, l.session.lag))
			l.session.playedOut.Store(new(playedOut))
			if f.watchdog.feed(playedOut); u.entry {
				repeated = f.replays.repeats(u) && !f.up
			}
		}
		if keyed = keyed || u.entry; keyed {
			f.keyWait.end(f.shared)
		} else {
			f.keyWait.passOver(f.shared, u.arrival)
		}
		if u.entry && !repeated {
			f.comeUp(l.session.stream)
		}
		if f.up {
			f.queue.put(u)
		} else {
			u.free()
		}
	}
	return ctx.Err()
}

func (f *feed) endSession(l *labeller) {
	if f.up {
		f.queue.put(&unit{session: l.session.retain(), arrival: time.Now()})
	}
	l.close()
}

// replays knows the latest entries of a playlist, which a new connection gives again.
type replays []fingerprint

type fingerprint struct {
	stamp    libav.Timestamp
	checksum uint32
}

func (r *replays) repeats(entry *unit) bool {
	const remembered = 1024
	mark := fingerprint{entry.stamp, crc32.Checksum(entry.packet.Data(), checksums)}
	if slices.Contains(*r, mark) {
		return true
	}
	*r = append((*r)[max(0, len(*r)-remembered):], mark)
	return false
}

// pacer times packets as they are stored.
type pacer struct {
	clock   clock
	reached time.Duration
	// rest is how long the last packet lasts.
	rest time.Duration
}

func newPacer(s *session) *pacer {
	return &pacer{clock: newClock(s.stream.TimeBase, s.stream.Video.Rate)}
}

// step returns the time from the last packet to this one.
func (p *pacer) step(packet *libav.Packet) time.Duration {
	if packet.Hidden {
		return 0
	}
	before := p.reached
	length, _ := p.clock.ticks(packet.Duration)
	p.reached, p.rest = p.clock.duration(p.clock.next(packet.Decoded)), p.clock.duration(cmp.Or(length, p.clock.perFrame))
	return p.reached - before
}
