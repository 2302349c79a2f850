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

// URL is a camera's, as FFmpeg splits it. Login has its @, Host any port, and Path any query.
type URL struct{ Scheme, Login, Host, Path string }

var urlParts = regexp.MustCompile(`(?s)^([^:]*):?/{0,2}([^/?#]*@)?([^/?#]*)(.*)$`)

var usualPorts = map[string]string{"rtsp": "554", "rtsps": "322", "rtmps": "443"}

// Split takes any text.
func Split(location string) URL {
	parts := urlParts.FindStringSubmatch(location)
	return URL{strings.ToLower(parts[1]), parts[2], parts[3], parts[4]}
}

func (u URL) String() string { return u.Scheme + "://" + u.Login + u.Host + u.Path }

// Origin is the same for the URLs of one server.
func (u URL) Origin() string {
	host, port := u.server()
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(host), port)
}

func (u URL) server() (host, port string) {
	parsed := url.URL{Host: u.Host}
	return parsed.Hostname(), cmp.Or(parsed.Port(), usualPorts[u.Scheme])
}

// Tunnel gives an rtsps or rtmps URL as an rtsp or rtmp one. Nothing is passed on to a server whose certificate is not trusted.
func Tunnel(ctx context.Context, camera URL) (*Server, error) {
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
	s.URL = URL{strings.TrimSuffix(camera.Scheme, "s"), camera.Login, address, camera.Path}.String()
	return s, nil
}
