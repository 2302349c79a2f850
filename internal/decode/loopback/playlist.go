package loopback

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/storage"
)

// PlaylistFormat returns "hls" or "dash" for a body that is such a playlist, and otherwise nothing.
func PlaylistFormat(body *bufio.Reader) string {
	start, _ := body.Peek(16)
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	isM3U := bytes.HasPrefix(start, []byte("#EXTM3U"))
	if !isM3U && !bytes.HasPrefix(start, []byte("<")) {
		return ""
	}
	switch start, _ = body.Peek(body.Size()); {
	case isM3U && bytes.Contains(start, []byte("#EXT-X-")):
		return "hls"
	case bytes.Contains(start, []byte("<MPD")):
		return "dash"
	}
	return ""
}

const (
	maxPlaylist = 64 << 20
	maxOrigins  = 256
)

// Gateway serves a playlist and all that it names. Each real server has a port of its own, at which
// paths and queries are the same, so relative URLs need no change.
type Gateway struct {
	*Server
	// UserAgent is what the demuxer must call itself. It is a secret that keeps other programs out.
	UserAgent string

	client *storage.Client

	stateLock sync.Mutex
	// origins has the local scheme and address for each real one.
	origins map[string]string
	// finished is set once a playlist has said that it does not grow.
	finished bool
	overrun  overrun
	// ranged is the file of which a part was last asked for, and version is what it was then.
	ranged, version string
}

// Playlist gives an HLS or DASH playlist at a local URL.
func Playlist(ctx context.Context, client *storage.Client, location *url.URL) (g *Gateway, err error) {
	g = &Gateway{Server: newServer(ctx), UserAgent: rand.Text(), client: client, origins: map[string]string{}}
	if g.URL, err = g.localURL(location); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// IsFinished reports whether the playlist is known to be a file's and not a camera's.
func (g *Gateway) IsFinished() bool {
	g.stateLock.Lock()
	defer g.stateLock.Unlock()
	return g.finished
}

func (g *Gateway) localOrigin(origin string) (string, error) {
	g.stateLock.Lock()
	defer g.stateLock.Unlock()
	if local, known := g.origins[origin]; known {
		return local, nil
	} else if len(g.origins) == maxOrigins {
		return "", fmt.Errorf("the playlist names more than %d servers", maxOrigins)
	}
	address, err := g.listen(func(connection net.Conn) { g.handle(connection, origin) })
	if err != nil {
		return "", err
	}
	g.origins[origin] = "http://" + address
	return g.origins[origin], nil
}

func (g *Gateway) localURL(u *url.URL) (string, error) {
	origin, err := g.localOrigin(u.Scheme + "://" + u.Host)
	return origin + u.RequestURI(), err
}

func (g *Gateway) handle(connection net.Conn, origin string) {
	defer context.AfterFunc(g.ctx, func() { _ = connection.Close() })()
	request, err := http.ReadRequest(bufio.NewReader(io.LimitReader(connection, 64<<10)))
	if err != nil || subtle.ConstantTimeCompare([]byte(request.UserAgent()), []byte(g.UserAgent)) == 0 {
		return
	}
	location, reply := origin+request.RequestURI, &http.Response{ProtoMajor: 1, ProtoMinor: 1, Close: true, Header: http.Header{}}
	response, err := g.fetch(location, request.Header.Get("Range"))
	if err == nil {
		defer response.Close()
		err = g.fill(reply, location, response)
	}
	g.judge(location, err)
	if err != nil {
		reply.StatusCode = http.StatusNotFound
	}
	_ = reply.Write(connection)
}

func (g *Gateway) fetch(location, wanted string) (*storage.Response, error) {
	// The demuxer would go on to wait for each of the other parts.
	if err := g.Err(); err != nil && g.IsFinished() && !g.isLive() {
		return nil, err
	}
	first, last := int64(0), int64(-2)
	_, _ = fmt.Sscanf(wanted, "bytes=%d-%d", &first, &last)
	response, err := g.client.Get(g.ctx, location, first, last+1)
	if err != nil || first == 0 && last < 0 {
		return response, err
	}
	g.stateLock.Lock()
	defer g.stateLock.Unlock()
	changed := g.ranged == location && g.version != "" && g.version != response.Version
	if g.ranged, g.version = location, response.Version; changed && !g.isLive() {
		err = storage.ErrChanged
	} else if response.Start != first {
		err = storage.ErrNoRanges
	}
	if err != nil {
		response.Close()
	}
	return response, err
}

// judge reports the outcome of a request, as far as it is known to matter.
func (g *Gateway) judge(location string, outcome error) {
	g.stateLock.Lock()
	defer g.stateLock.Unlock()
	// S3 answers 403 for a missing key where it may not list.
	absent := errors.Is(outcome, storage.Status(http.StatusNotFound)) || errors.Is(outcome, storage.Status(http.StatusForbidden))
	switch {
	case g.isLive():
	case outcome == nil && g.overrun.isRefutedBy(location):
		outcome = errors.New("a fragment is missing")
	case absent && g.overrun.excuses(location):
		outcome = nil
	}
	g.report(outcome)
}

func (g *Gateway) fill(reply *http.Response, location string, from *storage.Response) error {
	body := bufio.NewReader(from)
	if from.Start > 0 || from.End != from.Size || PlaylistFormat(body) == "" {
		reply.StatusCode, reply.ContentLength, reply.Body = http.StatusOK, from.End-from.Start, io.NopCloser(reporter{body, g.Server})
		if from.End < 0 {
			reply.ContentLength, reply.TransferEncoding = -1, []string{"chunked"}
		} else if from.Object != nil {
			reply.StatusCode = http.StatusPartialContent
			reply.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from.Start, from.End-1, from.Size))
		}
		return nil
	} else if from.Redirected && from.URL.String() != location { // its relative URLs start from there
		local, err := g.localURL(from.URL)
		reply.StatusCode = http.StatusFound
		reply.Header.Set("Location", local)
		return err
	}
	text, err := io.ReadAll(io.LimitReader(body, maxPlaylist+1))
	if err != nil {
		return err
	} else if len(text) > maxPlaylist {
		return fmt.Errorf("the playlist has more than %d MiB", maxPlaylist>>20)
	}
	local, err := g.rewrite(string(text), from.URL.Scheme)
	if err != nil {
		return err
	}
	reply.StatusCode, reply.ContentLength, reply.Body = http.StatusOK, int64(len(local)), io.NopCloser(strings.NewReader(local))
	return nil
}

var (
	// absoluteURL matches the scheme and server of a URL that begins a line, an attribute or an element.
	absoluteURL = regexp.MustCompile(`(?im)((?:^|["'>])[ \t\r]*)((?:https?:)?//[^/?#\s"'<]+)`)
	growingMPD  = regexp.MustCompile(`\stype\s*=\s*["']dynamic`)
)

// rewrite makes a playlist's URLs local, and notes what kind it is.
func (g *Gateway) rewrite(text, scheme string) (_ string, err error) {
	finishedMPD, spare := strings.Contains(text, "<MPD") && !growingMPD.MatchString(text), 0
	if finishedMPD {
		text, spare, err = mendManifest(text)
	}
	g.stateLock.Lock()
	g.finished, g.overrun.spare = g.finished || finishedMPD || strings.Contains(text, "#EXT-X-ENDLIST"), spare
	g.stateLock.Unlock()
	text = absoluteURL.ReplaceAllStringFunc(text, func(found string) string {
		parts := absoluteURL.FindStringSubmatch(found)
		origin := parts[2]
		if strings.HasPrefix(origin, "//") {
			origin = scheme + ":" + origin
		}
		local, refusal := g.localOrigin(origin)
		err = cmp.Or(err, refusal)
		return parts[1] + local
	})
	return text, err
}

// reporter tells of a body that breaks off.
type reporter struct {
	io.Reader
	server *Server
}

func (r reporter) Read(to []byte) (int, error) {
	n, err := r.Reader.Read(to)
	if err != nil && !errors.Is(err, io.EOF) {
		r.server.report(err)
	}
	return n, err
}
