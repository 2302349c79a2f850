package loopback

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

// RTSP is an rtsp or rtsps URL, as FFmpeg splits it. Login has its @, Host any port, and Path any query.
type RTSP struct{ Scheme, Login, Host, Path string }

var urlParts = regexp.MustCompile(`(?s)^([^:]*):?/{0,2}([^/?#]*@)?([^/?#]*)(.*)$`)

// SplitRTSP takes any text.
func SplitRTSP(location string) RTSP {
	parts := urlParts.FindStringSubmatch(location)
	return RTSP{strings.ToLower(parts[1]), parts[2], parts[3], parts[4]}
}

func (u RTSP) String() string { return u.Scheme + "://" + u.Login + u.Host + u.Path }

// Origin is the same for the URLs of one server.
func (u RTSP) Origin() string {
	host, port := u.server()
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(host), port)
}

func (u RTSP) server() (host, port string) {
	port = "554"
	if u.Scheme == "rtsps" {
		port = "322"
	}
	parsed := url.URL{Host: u.Host}
	return parsed.Hostname(), cmp.Or(parsed.Port(), port)
}

// Tunnel gives an rtsps URL as an rtsp one. Nothing is passed on to a server whose certificate is not trusted.
func Tunnel(ctx context.Context, camera RTSP) (*Server, error) {
	s := newServer(ctx)
	host, port := camera.server()
	address, err := s.listen(func(near net.Conn) {
		far, err := storage.DialTLS(s.ctx, host, port)
		if err != nil {
			s.report(err)
			return
		}
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	s.URL = RTSP{"rtsp", camera.Login, address, camera.Path}.String()
	return s, nil
}
