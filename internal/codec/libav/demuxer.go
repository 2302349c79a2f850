package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/wait"
)

// Demuxer reads the packets of one video stream of a file or a camera.
type Demuxer struct {
	// Activity, if set, counts the packets.
	Activity *atomic.Int64
	// AfterClose, if set, frees what the demuxer read from.
	AfterClose func()
	// Duration, if set, stands in for the header's claim.
	Duration time.Duration
	// CheckEnd, if set, hears at the end how long the video was, and may fail it.
	CheckEnd func(length time.Duration) error

	format    *C.AVFormatContext
	stream    *C.AVStream
	number    int
	moves     moves
	container container
	log       *C.Log
	// early is damage met while probing, which may have read to the file's end.
	early string
	// position is that of the last packet that had one.
	position int64
	// played is the sum of the durations so far, and reached how far the times have come from began.
	played, began, reached C.int64_t
	// ahead is what has been read and not yet given.
	ahead []result
	// remote is set where FFmpeg makes the connections, and live for a camera.
	remote, live bool
	// fetchFailure is set for a playlist.
	fetchFailure func() error
	// source is set where Go reads the file.
	source *openSource
	// pinner holds the Interrupt, which libavformat points to.
	pinner runtime.Pinner
}

// result is what Next returns.
type result struct {
	packet       *Packet
	damaged, err error
}

// Open opens a local file's n-th video stream. The path is only ever a path, never
// a URL or pattern.
func Open(path string, n int, interrupt *wait.Interrupt) (*Demuxer, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	url, hint := C.CString("file:"+path), C.CString("input"+strings.ReplaceAll(filepath.Ext(path), "%", ""))
	defer C.free(unsafe.Pointer(url))
	defer C.free(unsafe.Pointer(hint))
	var format *C.AVFormatContext
	d, log := &Demuxer{log: new(C.Log)}, new(C.Log)
	d.pinner.Pin(interrupt)
	if err := check(C.fp_av_open(&format, url, hint, (*C.int32_t)(interrupt.Flag()), log)); err != nil {
		d.pinner.Unpin()
		return nil, unreadable(err, log)
	}
	d.format = format
	d.noteVVC(log)
	if err := d.findVideo(n); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func unreadable(err error, log *C.Log) error {
	return cmp.Or(refusedSize(log), fmt.Errorf("not a readable video file (%s)", cmp.Or(line(&log.last), err.Error())))
}

// line ends where a URL begins. One that was cut short could not be redacted.
func line(text *[C.LOG_LINE_SIZE]C.char) string {
	before, _, hasURL := strings.Cut(C.GoString(&text[0]), "://")
	if hasURL {
		before += "://..."
	}
	return strings.TrimSpace(before)
}

func refusedSize(log *C.Log) error {
	if max(log.width, log.height) <= frame.MaxSide {
		return nil
	}
	return frame.CheckSize(int(log.width), int(log.height))
}

func (d *Demuxer) streams() []*C.AVStream { return unsafe.Slice(d.format.streams, d.format.nb_streams) }

func (d *Demuxer) videos() (videos []*C.AVStream) {
	for _, s := range d.streams() {
		if kindOf(s) == VideoTrack {
			videos = append(videos, s)
		}
	}
	return videos
}

func checkSize(s *C.AVStream) error {
	if s.codecpar.width == 0 || s.codecpar.height == 0 {
		return nil
	}
	return frame.CheckSize(int(s.codecpar.width), int(s.codecpar.height))
}

// maxProbedPixels is a little over 8K. Probing decodes frames before their size
// can be checked, so larger ones are known by their headers alone.
const maxProbedPixels = 8192 * 4400

// NoStream is the error for a video stream that is not among a file's.
type NoStream struct{ Wanted, Count int }

func (e NoStream) Error() string {
	if e.Count == 0 {
		return "the file has no video stream"
	}
	return fmt.Sprintf("there is no video stream %d: the file has %d, counted from 0", e.Wanted, e.Count)
}

func (d *Demuxer) findVideo(n int) error {
	listed, programs, containers := d.videos(), int(d.format.nb_programs), map[*C.AVStream]container{}
	if likely := choose(listed, n); likely != nil {
		if err := checkSize(likely); err != nil {
			return err
		}
	}
	for _, s := range listed {
		containers[s] = takeContainer(s.codecpar)
	}
	unshield := d.shieldPNGs()
	err := check(C.fp_av_probe(d.format, maxProbedPixels, d.log))
	unshield()
	if err != nil {
		return fmt.Errorf("not a readable video file (%w)", err)
	}
	d.early, d.log.demuxer[0] = line(&d.log.demuxer), 0
	chosen := d.chooseProbed(listed, programs, n)
	if chosen == nil {
		return NoStream{n, len(d.videos())}
	}
	d.keepOnly(chosen)
	d.container = cmp.Or(containers[chosen], container{tags: untagged})
	d.began = C.int64_t(NoTimestamp)
	d.probePNG()
	if d.stream.codecpar.width == 0 {
		return refusedSize(d.log)
	}
	return checkSize(d.stream)
}

// maxFailures bounds the errors in a row, so that a demuxer that never recovers
// cannot hang a run.
const maxFailures = 1000

// Next returns the next packet, for the caller to free, or io.EOF. With either it
// returns any damage that it has passed over on the way.
func (d *Demuxer) Next() (packet *Packet, damaged, err error) {
	if len(d.ahead) == 0 {
		packet, damaged, err = d.read()
	}
	if packet == nil && err == nil {
		next := d.ahead[0]
		packet, damaged, err, d.ahead = next.packet, cmp.Or(damaged, next.damaged), next.err, d.ahead[1:]
	}
	return packet, damaged, err
}

// read is Next, except that it may put the packet ahead.
func (d *Demuxer) read() (packet *Packet, damaged, err error) {
	av := C.av_packet_alloc()
	for failures := 0; packet == nil && err == nil && len(d.ahead) == 0; {
		switch status := C.fp_av_read(d.format, av, d.log); {
		case d.live && status < 0 && status != C.AV_INVALID && status != C.AV_AGAIN, d.live && failures > maxFailures:
			err = d.hangUp(status)
		case !d.live && d.brokenOff() != nil:
			err = d.brokenOff()
		case !d.remote && status < 0 && d.format.pb.error < 0 && d.format.pb.error != C.AV_END:
			err = fmt.Errorf("reading the file failed: %w", check(d.format.pb.error))
		case status == C.AV_END && d.move():
		case status == C.AV_END || failures > maxFailures:
			err, damaged = cmp.Or(d.endsEarly(), io.EOF), cmp.Or(damaged, d.cutShort())
		case status == C.AV_AGAIN:
			failures++
		case status < 0:
			failures, damaged = failures+1, cmp.Or(damaged, damage(status))
		case av.size > 0 && d.follow(av):
			d.play(av)
			packet = wrapPacket(av)
			d.position = max(d.position, packet.Position)
			count(d.Activity, 1)
		default:
			C.av_packet_unref(av)
		}
	}
	if packet == nil {
		unused := av
		C.av_packet_free(&unused)
	}
	if d.log.demuxer[0] != 0 {
		damaged = fmt.Errorf("%w (%s)", ErrDamaged, line(&d.log.demuxer))
		d.log.demuxer[0] = 0
	}
	if d.log.missed != 0 {
		damaged, d.log.missed = fmt.Errorf("%w (packets were lost on the way)", ErrDamaged), 0
	}
	damaged, d.moves.loss = cmp.Or(d.moves.loss, damaged), nil
	return packet, damaged, err
}

func count(activity *atomic.Int64, n int64) {
	if activity != nil {
		activity.Add(n)
	}
}

// play goes by the packets' durations or by their times, as either may be lacking.
func (d *Demuxer) play(av *C.AVPacket) {
	d.played += av.duration
	if Timestamp(av.pts) == NoTimestamp {
		return
	} else if Timestamp(d.began) == NoTimestamp {
		d.began = av.pts
	}
	d.reached = max(d.reached, av.pts+av.duration-d.began)
}

func (d *Demuxer) endsEarly() error {
	if d.CheckEnd == nil {
		return nil
	}
	return d.CheckEnd(d.timeOf(max(d.played, d.reached)))
}

func (d *Demuxer) timeOf(ticks C.int64_t) time.Duration {
	return time.Duration(C.av_rescale_q(ticks, d.stream.time_base, C.AVRational{1, C.int(time.Second)}))
}

// cutShort finds the damage that shows only at the end of the file.
func (d *Demuxer) cutShort() error {
	last := C.avformat_index_get_entry(d.stream, C.avformat_index_get_entries_count(d.stream)-1)
	size := int64(C.avio_size(d.format.pb))
	fillsFile := func(packetSize int64) bool { return size%packetSize == 0 || (size-d.position)%packetSize == 0 }
	switch {
	case size <= 0 || d.IsPlaylist():
		return nil
	case d.Container() == "mpegts" && !slices.ContainsFunc([]int64{188, 192, 204}, fillsFile):
		return fmt.Errorf("%w (the file ends within a transport packet)", ErrDamaged)
	case last != nil && int64(last.pos) >= size:
		return fmt.Errorf("%w (the file ends before its index does)", ErrDamaged)
	case d.early != "":
		return fmt.Errorf("%w (%s)", ErrDamaged, d.early)
	}
	return nil
}

// Seek tries to go back or on to a key packet, or to one before it. Only the
// packets that follow can tell whether it did.
func (d *Demuxer) Seek(to Label) bool {
	if d.source != nil && d.source.isSequence() {
		return false
	}
	d.dropAhead()
	d.moves.from = 0
	// These formats have no index, but can be picked up at any packet.
	if flags := d.format.iformat.flags; flags&(C.AVFMT_TS_DISCONT|C.AVFMT_NOTIMESTAMPS|C.AVFMT_GENERIC_INDEX) != 0 {
		return C.av_seek_frame(d.format, d.stream.index, C.int64_t(to.Position), C.AVSEEK_FLAG_BYTE) >= 0
	}
	when := to.Shown
	if when == NoTimestamp {
		when = to.Decoded
	}
	return when != NoTimestamp && C.av_seek_frame(d.format, d.stream.index, C.int64_t(when), C.AVSEEK_FLAG_BACKWARD) >= 0
}

func (d *Demuxer) dropAhead() {
	for _, r := range d.ahead {
		if r.packet != nil {
			r.packet.Free()
		}
	}
	d.ahead = nil
	d.moves.forgetRuns()
}

// Close closes the file.
func (d *Demuxer) Close() {
	d.dropAhead()
	if d.source != nil {
		C.fp_av_close_source(d.format)
		d.source.handle.Delete()
	} else {
		C.fp_av_close(d.format)
		d.pinner.Unpin()
	}
	if d.AfterClose != nil {
		d.AfterClose()
	}
}

// ListedKeys counts the key packets in the container's own index.
func (d *Demuxer) ListedKeys() int { return int(C.fp_av_count_keys(d.stream)) }

// FileSize is the file's length in bytes, or negative if that is unknown.
func (d *Demuxer) FileSize() int64 { return int64(C.avio_size(d.format.pb)) }
