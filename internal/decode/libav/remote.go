package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"
)

// Remote is how to reach an RTSP or HTTP URL. No error holds any part of the URL.
type Remote struct {
	// URL has its scheme in lower case.
	URL string
	// Extension, such as ".mp4", helps to tell the format.
	Extension string
	// UDP is for RTSP.
	UDP bool
	// Timeout, if not zero, bounds each wait for the network.
	Timeout time.Duration
}

// Refusal is a status from 400 to 499, or a certificate that is not trusted.
type Refusal struct{ error }

// HasTLS reports whether these libraries can open rtsps and https.
func HasTLS() bool {
	url := C.CString("tls://")
	defer C.free(unsafe.Pointer(url))
	return C.avio_find_protocol_name(url) != nil
}

const (
	// Nothing that a server says can open a local file, as these lists have no way to one.
	httpProtocols = "protocol_whitelist=http,https,httpproxy,tcp,tls,crypto"
	rtspProtocols = "protocol_whitelist=tcp,tls,rtp,udp"
	// briefProbe ends probing once the picture's format is known.
	briefProbe = " fpsprobesize=0 max_ts_probe=1"
)

func (r Remote) timeouts() string {
	if r.Timeout == 0 {
		return ""
	}
	return fmt.Sprintf(" timeout=%d rw_timeout=%[1]d", min(r.Timeout, 30*time.Minute).Microseconds())
}

func newRemoteDemuxer(interrupt *Interrupt) *Demuxer {
	listen()
	d := &Demuxer{log: new(C.Log), remote: true}
	d.pinner.Pin(interrupt)
	return d
}

// networkError leaves out FFmpeg's log, whose lines can hold pieces of a password.
func networkError(status C.int, log *C.Log) error {
	switch {
	case log.unresolved != 0:
		return errors.New("the host's name was not found")
	case log.untrusted != 0:
		return Refusal{errors.New("the server's certificate is not trusted, or is not for that host; add it to the system's certificates")}
	case C.fp_av_is_refusal(status) != 0:
		return Refusal{check(status)}
	case status == C.AV_END:
		return errHungUp
	}
	return check(status)
}

var errHungUp = errors.New("the server ended the stream")

// OpenRTSP opens a camera's n-th video stream.
func OpenRTSP(r Remote, n int, interrupt *Interrupt) (*Demuxer, error) {
	transport := " rtsp_transport=tcp"
	if r.UDP {
		// A large key frame comes in one burst.
		transport = " rtsp_transport=udp buffer_size=4194304"
	}
	d := newRemoteDemuxer(interrupt)
	d.live = true
	if err := d.openRemote(nil, nil, r.URL, rtspProtocols+transport+briefProbe+" allowed_media_types=video", interrupt); err != nil {
		d.pinner.Unpin()
		return nil, err
	}
	return d.withVideo(n)
}

func (d *Demuxer) openRemote(body *C.AVIOContext, kind *C.AVInputFormat, location, settings string, interrupt *Interrupt) error {
	url, options := C.CString(location), C.CString(settings)
	defer C.free(unsafe.Pointer(url))
	defer C.free(unsafe.Pointer(options))
	var format *C.AVFormatContext
	status := C.fp_av_open_remote(&format, body, kind, url, options, (*C.int32_t)(&interrupt.set), d.log)
	if d.format = format; status == C.AV_INVALID {
		return fmt.Errorf("not a readable video (%w)", check(status))
	} else if status < 0 {
		return networkError(status, d.log)
	}
	d.log.demuxer[0] = 0
	return nil
}

func (d *Demuxer) withVideo(n int) (*Demuxer, error) {
	switch {
	case d.live && d.Container() == "flv":
		// FLV never says that it has shown all its streams, so probing takes all the time it has.
		d.format.max_analyze_duration = C.AV_TIME_BASE / 4
	case d.live:
		// The format may be known only at a key frame.
		d.format.max_analyze_duration, d.format.probesize = 20*C.AV_TIME_BASE, 32<<20
	}
	if err := d.findVideo(n); err != nil {
		if !d.live {
			err = cmp.Or(d.brokenOff(), err)
		}
		d.Close()
		return nil, err
	}
	return d, nil
}

// Response is the answer to an HTTP request.
type Response struct {
	// Length is negative if the server did not state it.
	Length int64
	// Seekable is set if the server gives ranges.
	Seekable bool
	// Container is FFmpeg's name for the format, or empty if there is none.
	Container string
	// Activity, if set, counts the bytes of Read.
	Activity *atomic.Int64

	remote    Remote
	interrupt *Interrupt
	body      *C.AVIOContext
	kind      *C.AVInputFormat
	demuxer   *Demuxer
}

// Get sends a request. The caller ends the response with either Demux or Close.
func Get(r Remote, interrupt *Interrupt) (*Response, error) {
	// A transfer that breaks off is resumed, once or twice, where the server gives ranges.
	url, hint, options := C.CString(r.URL), C.CString("input"+r.Extension), C.CString(httpProtocols+r.timeouts()+" icy=0 reconnect=1 reconnect_delay_max=1")
	defer C.free(unsafe.Pointer(url))
	defer C.free(unsafe.Pointer(hint))
	defer C.free(unsafe.Pointer(options))
	d := newRemoteDemuxer(interrupt)
	var body *C.AVIOContext
	var kind *C.AVInputFormat
	if status := C.fp_av_request(&body, &kind, url, hint, options, (*C.int32_t)(&interrupt.set), d.log); status < 0 {
		d.pinner.Unpin()
		return nil, networkError(status, d.log)
	}
	response := &Response{Length: int64(C.avio_size(body)), Seekable: body.seekable != 0, remote: r, interrupt: interrupt, body: body, kind: kind, demuxer: d}
	if kind != nil {
		response.Container = C.GoString(kind.name)
	}
	return response, nil
}

func isPlaylist(container string) bool { return container == "hls" || container == "dash" }

// IsPlaylist reports whether the response lists the parts of a video.
func (r *Response) IsPlaylist() bool { return isPlaylist(r.Container) }

// IsMultipart reports whether the response is a camera's series of JPEGs.
func (r *Response) IsMultipart() bool { return r.Container == "mpjpeg" }

var jpegPart = regexp.MustCompile(`(?i)content-type:\s*image/jpeg\s`)

// head is the start of the body, which was read to tell the format.
func (r *Response) head() []byte {
	return unsafe.Slice((*byte)(r.body.buf_ptr), uintptr(unsafe.Pointer(r.body.buf_end))-uintptr(unsafe.Pointer(r.body.buf_ptr)))
}

// Read implements io.Reader.
func (r *Response) Read(to []byte) (int, error) {
	switch status := C.avio_read(r.body, (*C.uchar)(unsafe.SliceData(to)), C.int(len(to))); {
	case status == C.AV_END:
		return 0, io.EOF
	case status < 0:
		return 0, transferError(status)
	default:
		count(r.Activity, int64(status))
		return int(status), nil
	}
}

// Close ends a response that was not demuxed.
func (r *Response) Close() {
	C.avio_close(r.body)
	r.demuxer.pinner.Unpin()
}

// Demux opens the n-th video stream, as a camera's if live is set. A playlist says for
// itself whether it is live.
func (r *Response) Demux(n int, live bool) (*Demuxer, error) {
	d, name, options := r.demuxer, "input"+r.remote.Extension, "protocol_whitelist=none"
	if r.IsPlaylist() {
		name, options = r.remote.URL, httpProtocols+" live_start_index=-1"
	}
	if r.IsMultipart() && !jpegPart.Match(r.head()) {
		// FFmpeg refuses such parts, but can find the pictures by their own markers.
		bare := C.CString("mjpeg")
		defer C.free(unsafe.Pointer(bare))
		r.kind = cmp.Or(C.av_find_input_format(bare), r.kind)
	}
	err := errors.New("not a readable video (the format is unknown)")
	if r.kind != nil {
		err = d.openRemote(r.body, r.kind, name, options, r.interrupt)
	}
	if err != nil {
		if failed(r.body) {
			err = transferError(r.body.error)
		}
		r.Close()
		return nil, err
	}
	if d.live = live; r.IsPlaylist() {
		d.live = d.format.duration <= 0
	}
	if d.live {
		d.format.fps_probe_size, d.format.max_ts_probe = 0, 1
	}
	return d.withVideo(n)
}

func failed(body *C.AVIOContext) bool { return body.error < 0 && body.error != C.AV_END }

// ErrBrokenOff marks a file that did not arrive whole.
var ErrBrokenOff = errors.New("the transfer broke off")

func transferError(status C.int) error { return fmt.Errorf("%w (%w)", ErrBrokenOff, check(status)) }

// brokenOff is asked after every read, as demuxers take a failed read for damage or the end.
func (d *Demuxer) brokenOff() error {
	switch {
	case failed(d.format.pb) && d.log.closed == 0:
		return transferError(d.format.pb.error)
	case d.log.broken != 0 && !d.IsPlaylist() && d.format.pb.seekable == 0:
		return fmt.Errorf("%w, or the file's index is at its end and the server gives neither ranges nor a length", ErrBrokenOff)
	case d.log.broken != 0:
		return ErrBrokenOff
	}
	return nil
}

// hangUp says why a camera gives no more.
func (d *Demuxer) hangUp(status C.int) error {
	if status >= 0 || d.log.closed != 0 {
		return errHungUp
	}
	return networkError(status, d.log)
}

// IsLive reports whether the stream has no end to count on.
func (d *Demuxer) IsLive() bool { return d.live }

// IsPlaylist reports whether the stream comes in segments.
func (d *Demuxer) IsPlaylist() bool { return isPlaylist(d.Container()) }

// InventsTimes reports whether the format has no timestamps, and FFmpeg makes some up.
func (d *Demuxer) InventsTimes() bool {
	name := d.Container()
	return d.format.iformat.flags&C.AVFMT_NOTIMESTAMPS != 0 || name == "mpjpeg" || name == "mjpeg" || strings.HasSuffix(name, "_pipe")
}

// Clear undoes Set, so that closing can tell an RTSP server to end its session.
func (i *Interrupt) Clear() { atomic.StoreInt32(&i.set, 0) }
