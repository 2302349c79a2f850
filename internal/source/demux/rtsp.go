package demux

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/loopback"
)

// OpenRTSP follows redirects itself, as FFmpeg would take the password along to any server.
func (in *Input) OpenRTSP(udp bool) (*libav.Demuxer, error) {
	first := loopback.SplitRTSP(string(in.Location))
	for location, redirects := first, 0; redirects <= 10; redirects++ {
		demuxer, err := in.connectRTSP(location, udp)
		moved, isMoved := errors.AsType[libav.Redirect](err)
		if errors.Is(err, libav.ErrUnauthorized) && location.Login == "" && first.Login != "" {
			return nil, fmt.Errorf("%w after a redirect, and the password goes to no other server; give that server's URL", err)
		} else if !isMoved {
			return demuxer, err
		} else if !Location(moved).IsRTSP() {
			return nil, errors.New("the server redirects to a URL that is not RTSP")
		}
		location = loopback.SplitRTSP(string(moved))
		if location.Login == "" && location.Origin() == first.Origin() {
			location.Login = first.Login
		}
	}
	return nil, errors.New("there are too many redirects")
}

func (in *Input) connectRTSP(location loopback.RTSP, udp bool) (*libav.Demuxer, error) {
	if location.Scheme == "rtsp" {
		return libav.OpenRTSP(location.String(), udp, in.Stream, &in.Interrupt)
	}
	tunnel, err := loopback.Tunnel(in.network(), location)
	if err != nil {
		return nil, err
	}
	demuxer, err := libav.OpenRTSP(tunnel.URL, false, in.Stream, &in.Interrupt)
	if err == nil {
		demuxer.AfterClose = tunnel.Close
		return demuxer, nil
	}
	defer tunnel.Close()
	// A camera that redirects to itself may go by the address in the request.
	if moved, is := errors.AsType[libav.Redirect](err); is {
		if to := loopback.SplitRTSP(string(moved)); to.Host == loopback.SplitRTSP(tunnel.URL).Host {
			location.Path = to.Path
			err = libav.Redirect(location.String())
		}
	}
	return nil, cmp.Or(tunnel.Err(), err)
}
