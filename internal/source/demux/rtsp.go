package demux

import (
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/loopback"
)

// openRTSP follows redirects itself, as FFmpeg would take the password along to any server.
func (in *Input) openRTSP(udp bool) (*libav.Demuxer, error) {
	first := loopback.Split(string(in.Location))
	for location, redirects := first, 0; redirects <= 10; redirects++ {
		demuxer, err := in.connectRTSP(location, udp)
		moved, isMoved := errors.AsType[libav.Redirect](err)
		if errors.Is(err, libav.ErrUnauthorized) && location.Login == "" && first.Login != "" {
			return nil, fmt.Errorf("%w after a redirect, and the password goes to no other server; give that server's URL", err)
		} else if !isMoved {
			return demuxer, err
		} else if !Location(moved).isRTSP() {
			return nil, errors.New("the server redirects to a URL that is not RTSP")
		}
		location = loopback.Split(string(moved))
		if location.Login == "" && location.Origin() == first.Origin() {
			location.Login = first.Login
		}
	}
	return nil, errors.New("there are too many redirects")
}

func (in *Input) connectRTSP(location loopback.URL, udp bool) (*libav.Demuxer, error) {
	// Newer versions look up a redirect's scheme in the list, though rtsp and rtsps open nothing.
	const options = "protocol_whitelist=tcp,rtp,udp,rtsp,rtsps fpsprobesize=0 max_ts_probe=1 allowed_media_types=video"
	if udp && location.Scheme == "rtsp" {
		return in.connect(location, "rtsp", options+" rtsp_transport=udp"+udpBuffer)
	}
	return in.connect(location, "rtsp", options+" rtsp_transport=tcp")
}
