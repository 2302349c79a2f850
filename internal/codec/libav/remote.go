package libav

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/wait"
)

// No error of a camera or a playlist holds any part of its URL.
var (
	// ErrEnded is a live stream's clean end.
	ErrEnded = errors.New("the server ended the stream")
	// ErrIncomplete marks a playlist of which a part did not arrive.
	ErrIncomplete = errors.New("the playlist broke off")
	// ErrNoProtocol is for a URL of a kind that FFmpeg was built without.
	ErrNoProtocol = errors.New("these FFmpeg libraries lack this protocol; use a build of framepipe with the system's FFmpeg")
	// ErrUnauthorized and ErrForbidden are RTSP's statuses 401 and 403.
	ErrUnauthorized = errors.New("the server answered 401 Unauthorized")
	ErrForbidden    = errors.New("the server answered 403 Forbidden")
)

// Redirect is the error of an RTSP server that names another URL, to which nothing has been sent.
type Redirect string

func (Redirect) Error() string { return "the server redirects to another URL" }

// With this list, nothing that a playlist says can open a local file, a socket of another kind, or a connection whose
// certificate goes unchecked. The proxy is not a URL, which sets the environment's aside.
const playlistOptions = "protocol_whitelist=http,tcp,crypto http_proxy=none icy=0 http_persistent=0 live_start_index=-1"

// networkError leaves out FFmpeg's log, whose lines can hold pieces of a password.
func networkError(status C.int, log *C.Log) error {
	switch {
	case log.unresolved != 0:
		return errors.New("the host's name was not found")
	case status == C.AV_UNAUTHORIZED:
		return ErrUnauthorized
	case status == C.AV_FORBIDDEN:
		return ErrForbidden
	case status == C.AV_NO_PROTOCOL:
		return ErrNoProtocol
	case status == C.AV_INVALID:
		return fmt.Errorf("not a readable video (%w)", check(status))
	case status == C.AV_END:
		return ErrEnded
	}
	return check(status)
}

// OpenCamera opens the n-th video stream of a URL that FFmpeg connects to. The format is FFmpeg's name, or empty.
// The options are name=value pairs between spaces, and must list the protocols that may be used.
func OpenCamera(url, format, options string, n int, interrupt *wait.Interrupt) (*Demuxer, error) {
	d, err := openRemote(url, format, options, interrupt)
	if err != nil {
		return nil, err
	}
	d.live = true
	return d.withVideo(n)
}

// OpenPlaylist opens the n-th video stream of an "hls" or "dash" playlist at an http:// URL. failure
// tells of a request that went wrong, which those demuxers pass over.
func OpenPlaylist(url, userAgent, format string, n int, interrupt *wait.Interrupt, failure func() error) (*Demuxer, error) {
	d, err := openRemote(url, format, playlistOptions+" user_agent="+userAgent, interrupt)
	if err != nil {
		return nil, err
	}
	d.live, d.fetchFailure = d.format.duration <= 0, failure
	// Probing would read on in the others, and a fragment that they lack is no loss.
	if chosen := choose(d.videos(), n); format == "dash" && chosen != nil {
		d.keepOnly(chosen)
	}
	return d.withVideo(n)
}

func findFormat(format string) (*C.AVInputFormat, error) {
	name := C.CString(format)
	defer C.free(unsafe.Pointer(name))
	if kind := C.av_find_input_format(name); kind != nil || format == "" {
		return kind, nil
	}
	return nil, fmt.Errorf("these FFmpeg libraries cannot read the format %s; use a build of framepipe with the system's FFmpeg", format)
}

func openRemote(location, format, settings string, interrupt *wait.Interrupt) (*Demuxer, error) {
	if err := Load(); err != nil {
		return nil, err
	}
	kind, err := findFormat(format)
	if err != nil {
		return nil, err
	}
	url, options := C.CString(location), C.CString(settings)
	defer C.free(unsafe.Pointer(url))
	defer C.free(unsafe.Pointer(options))
	d := &Demuxer{log: new(C.Log), remote: true}
	d.pinner.Pin(interrupt)
	guard := &C.Guard{interrupted: (*C.int32_t)(interrupt.Flag())}
	d.pinner.Pin(guard)
	var opened *C.AVFormatContext
	if status := C.fp_av_open_remote(&opened, kind, url, options, guard, d.log); status < 0 {
		d.pinner.Unpin()
		if moved := C.GoString(&guard.moved[0]); moved != "" {
			return nil, Redirect(moved)
		}
		return nil, networkError(status, d.log)
	}
	d.format, d.log.demuxer[0] = opened, 0
	return d, nil
}

// withVideo closes the demuxer if it fails.
func (d *Demuxer) withVideo(n int) (*Demuxer, error) {
	if d.live {
		// Probing ends once the picture's format is known, which may be only at a key frame.
		d.format.fps_probe_size, d.format.max_ts_probe = 0, 1
		d.format.max_analyze_duration, d.format.probesize = 20*C.AV_TIME_BASE, 32<<20
	}
	if d.live && d.Container() == "flv" {
		// FLV never says that it has shown all its streams, so probing takes all the time it has.
		d.format.max_analyze_duration = C.AV_TIME_BASE / 4
	}
	err := d.findVideo(n)
	if err != nil || !d.live {
		err = cmp.Or(d.brokenOff(), err)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// brokenOff is asked after every read, as demuxers take a failed read for damage or the end.
func (d *Demuxer) brokenOff() error {
	if d.source != nil {
		return d.source.failure
	} else if d.fetchFailure == nil {
		return nil
	} else if err := d.fetchFailure(); err != nil || d.log.broken == 0 || d.live {
		return err
	}
	return ErrIncomplete
}

// hangUp says why a camera gives no more.
func (d *Demuxer) hangUp(status C.int) error {
	if status >= 0 {
		status = C.AV_END
	}
	return cmp.Or(d.brokenOff(), networkError(status, d.log))
}

// IsLive reports whether the stream has no end to count on.
func (d *Demuxer) IsLive() bool { return d.live }

// IsPlaylist reports whether the stream comes in segments.
func (d *Demuxer) IsPlaylist() bool { return d.fetchFailure != nil }

// InventsTimes reports whether the format has no timestamps, and FFmpeg makes some up.
func (d *Demuxer) InventsTimes() bool {
	name := d.Container()
	return d.format.iformat.flags&C.AVFMT_NOTIMESTAMPS != 0 || name == "mpjpeg" || name == "mjpeg" || strings.HasSuffix(name, "_pipe")
}
