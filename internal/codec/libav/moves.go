package libav

// #include "libav.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

// moves follows the video of a transport stream from one PID to another, which libavformat takes for
// another stream. A stream that the tables list together with the video is another video. They do not keep
// step with the packets, so the order of those decides when a move happens.
type moves struct {
	// given counts the video's packets, and from is the position of its last move.
	given int
	from  C.int64_t
	// runs are those of the other videos since its last packet, the earliest first.
	runs []*run
	// program is the one that the video began in, and crowded is set once another video has run beside it.
	program int
	crowded bool
	// loss is reported with the next packet, or at the end.
	loss error
}

// run is packets of another video stream, with none of the video's among them.
type run struct {
	stream *C.AVStream
	from   C.int64_t
	// packets are the first minRun.
	packets []*Packet
	// beside is set once the tables have listed both streams at once, and instead once they have listed only one.
	beside, instead bool
}

// Where the tables do not tell, a video that returns has been on another PID if it had given minRun
// packets, and that PID then gave as many.
const minRun = 10

// mayTakeTurns reports whether two streams may be one video at different times.
func (d *Demuxer) mayTakeTurns(a, b *C.AVStream) bool {
	sameSegments := d.Container() == "hls" && a.id == b.id
	return kindOf(b) == VideoTrack && (d.Container() == "mpegts" || sameSegments)
}

// programOf counts the programs as they were found. It is negative for a stream of none.
func (d *Demuxer) programOf(s *C.AVStream) int {
	return slices.IndexFunc(unsafe.Slice(d.format.programs, d.format.nb_programs), func(p *C.AVProgram) bool {
		return slices.Contains(unsafe.Slice(p.stream_index, p.nb_stream_indexes), C.uint(s.index))
	})
}

// keepOnly spares libavformat the work on the streams that cannot carry this one's video.
func (d *Demuxer) keepOnly(stream *C.AVStream) {
	d.stream, d.number, d.moves.program = stream, slices.Index(d.videos(), stream), d.programOf(stream)
	for _, s := range d.streams() {
		if s != stream && !d.mayTakeTurns(stream, s) {
			s.discard = C.AVDISCARD_ALL
		}
	}
}

// follow reports whether a packet is the video's next.
func (d *Demuxer) follow(av *C.AVPacket) bool {
	m, s := &d.moves, d.streams()[av.stream_index]
	switch {
	case av.pos >= 0 && av.pos < m.from: // libavformat has held it back since before the move
		return false
	case s != d.stream:
		d.noteOther(s, av)
		return false
	}
	for len(m.runs) > 0 && m.runs[0].from < av.pos {
		if r := m.runs[0]; r.beside || !r.instead && min(m.given, len(r.packets)) < minRun {
			// Two videos that run side by side take turns from the start.
			if !r.beside && max(m.given, len(r.packets)) >= minRun {
				m.loss = fmt.Errorf("%w (video on another PID is left out)", ErrDamaged)
			}
			d.dismissRun()
			m.crowded = true
		} else if d.move() {
			return false
		}
	}
	m.given++
	return true
}

func (d *Demuxer) noteOther(s *C.AVStream, av *C.AVPacket) {
	m := &d.moves
	at := slices.IndexFunc(m.runs, func(r *run) bool { return r.stream == s })
	if at < 0 {
		otherChannel := m.crowded && d.programOf(s) != m.program
		if m.given == 0 || av.pos < 0 || s.discard == C.AVDISCARD_ALL || !d.mayTakeTurns(d.stream, s) || otherChannel {
			return
		}
		at, m.runs = len(m.runs), append(m.runs, &run{stream: s, from: av.pos})
	}
	r := m.runs[at]
	if len(r.packets) < minRun {
		r.packets = append(r.packets, wrapPacket(C.av_packet_clone(av)))
	}
	if own, other := d.programOf(d.stream) >= 0, d.programOf(s) >= 0; d.Container() == "mpegts" {
		r.beside, r.instead = r.beside || own && other, r.instead || own != other
	}
	// What cannot be read again has to be judged now.
	if at == 0 && !r.beside && min(m.given, len(r.packets)) == minRun && !d.canGoBack() {
		d.move()
	}
}

func (d *Demuxer) canGoBack() bool { return !d.remote && d.format.pb.seekable != 0 }

// move goes over to the first run, and reports whether it has. libavformat holds back a PID's last two frames
// until that PID returns or the file ends. So a file is read on that far, and then again from the run's start.
func (d *Demuxer) move() bool {
	m := &d.moves
	for len(m.runs) > 0 && m.runs[0].beside {
		if r := m.runs[0]; len(r.packets) == minRun && d.programOf(r.stream) == d.programOf(d.stream) {
			m.loss = fmt.Errorf("%w (the video ends, and its program goes on in stream %d, which is left out)", ErrDamaged, slices.Index(d.videos(), r.stream))
		}
		d.dismissRun()
	}
	if len(m.runs) == 0 {
		return false
	}
	r := m.runs[0]
	switch {
	case r.stream.codecpar.codec_id != d.stream.codecpar.codec_id:
		m.loss = fmt.Errorf("%w (the video goes on as %s in stream %d, which is left out)", ErrDamaged, codecName(r.stream.codecpar), slices.Index(d.videos(), r.stream))
		d.dismissRun()
		return false
	case d.canGoBack() && C.av_seek_frame(d.format, r.stream.index, r.from, C.AVSEEK_FLAG_BYTE) < 0:
		m.loss = fmt.Errorf("%w (the video moves to another PID, where it cannot be followed)", ErrDamaged)
		d.dismissRun()
		return false
	case !d.canGoBack():
		m.loss = fmt.Errorf("%w (the video moves to another PID, and frames may be lost there)", ErrDamaged)
		for _, packet := range r.packets {
			d.ahead = append(d.ahead, result{packet: packet})
		}
		r.packets = nil
	}
	d.stream, m.from = r.stream, r.from
	m.forgetRuns()
	return true
}

// dismissRun takes the first run's stream for another video.
func (d *Demuxer) dismissRun() {
	r := d.moves.runs[0]
	r.free()
	r.stream.discard, d.moves.runs = C.AVDISCARD_ALL, d.moves.runs[1:]
}

func (m *moves) forgetRuns() {
	for _, r := range m.runs {
		r.free()
	}
	m.runs = nil
}

func (r *run) free() {
	for _, packet := range r.packets {
		packet.Free()
	}
}
