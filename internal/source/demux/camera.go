package demux

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/loopback"
)

// Each camera's options list the protocols that it needs and no more, so nothing that a sender
// says can open a local file, or a connection whose certificate goes unchecked.
const (
	// streamFormats are those that SRT and UDP may carry. None of them can name another URL, as a playlist does.
	streamFormats = " format_whitelist=mpegts,mpeg,flv,matroska,nut,h264,hevc,mjpeg,jpeg_pipe"
	// udpBuffer has room for a large key frame, which comes in one burst.
	udpBuffer = " buffer_size=4194304"
)

// OpenCamera connects to a location for which IsCamera holds. udp is RTSP's transport.
func (in *Input) OpenCamera(udp bool) (*libav.Demuxer, error) {
	switch location := loopback.Split(string(in.Location)); location.Scheme {
	case "rtmp", "rtmps":
		return in.connect(location, "flv", "protocol_whitelist=rtmp,tcp")
	case "srt":
		demuxer, err := in.connect(location, "", "protocol_whitelist=srt"+streamFormats)
		if err != nil && !errors.Is(err, libav.ErrNoProtocol) {
			// FFmpeg has one error for most causes.
			err = fmt.Errorf("%w; check that the sender is up, and any passphrase and streamid", err)
		}
		return demuxer, err
	case "udp":
		return in.connect(location, "", "protocol_whitelist=udp overrun_nonfatal=1"+udpBuffer+streamFormats+listenOption(location))
	}
	return in.openRTSP(udp)
}

// listenOption keeps a UDP socket to the address that its URL names. FFmpeg does that only for a multicast group.
func listenOption(location loopback.URL) string {
	host := (&url.URL{Host: location.Host}).Hostname()
	if host == "" || net.ParseIP(host).IsMulticast() {
		return ""
	}
	return " localaddr=" + host
}

// connect leaves the connection to FFmpeg, and its TLS to Go.
func (in *Input) connect(location loopback.URL, format, options string) (*libav.Demuxer, error) {
	if location.Scheme != "rtsps" && location.Scheme != "rtmps" {
		return libav.OpenCamera(location.String(), format, options, in.Stream, &in.Interrupt)
	}
	tunnel, err := loopback.Tunnel(in.network(), location)
	if err != nil {
		return nil, err
	}
	demuxer, err := libav.OpenCamera(tunnel.URL, format, options, in.Stream, &in.Interrupt)
	if err == nil {
		demuxer.AfterClose = tunnel.Close
		return demuxer, nil
	}
	defer tunnel.Close()
	// A camera that redirects to itself may go by the address in the request.
	if moved, is := errors.AsType[libav.Redirect](err); is {
		if to := loopback.Split(string(moved)); to.Host == loopback.Split(tunnel.URL).Host {
			location.Path = to.Path
			err = libav.Redirect(location.String())
		}
	}
	return nil, cmp.Or(tunnel.Err(), err)
}
