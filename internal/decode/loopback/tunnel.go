package loopback

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"regexp"

	"github.com/framepipe/framepipe/internal/storage"
)

// urlParts are the login with its @, the host with its port, and the rest, as FFmpeg splits them.
var urlParts = regexp.MustCompile(`(?s)^[^/]*//([^/?#]*@)?([^/?#]*)(.*)$`)

// Tunnel gives an rtsps URL as an rtsp one. Nothing is passed on to a server whose certificate is not trusted.
func Tunnel(ctx context.Context, location string) (*Server, error) {
	parts := urlParts.FindStringSubmatch(location)
	if parts == nil {
		return nil, errors.New("the URL is not valid")
	}
	s, camera := newServer(ctx), url.URL{Host: parts[2]}
	address, err := s.listen(func(near net.Conn) {
		far, err := storage.DialTLS(s.ctx, camera.Hostname(), cmp.Or(camera.Port(), "322"))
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
	s.URL = "rtsp://" + parts[1] + address + parts[3]
	return s, nil
}
