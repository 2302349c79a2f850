package loopback

import (
	"bufio"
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
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/source/playlist"
	"github.com/framepipe/framepipe/internal/storage"
)

const maxOrigins = 256

// Gateway serves a playlist and all that it names. Each real server has a port of its own, at which
// paths and queries are the same, so relative URLs need no change.
type Gateway struct {
	*Server
	// UserAgent is what the demuxer must call itself. It is a secret that keeps other programs out.
	UserAgent string

	fetcher  playlist.Fetcher
	variants playlist.Variants

	moreVariants atomic.Bool
	joins        atomic.Pointer[[]playlist.Join]

	originsLock sync.Mutex
	// origins has the local scheme and address for each real one.
	origins map[string]string
}

// Playlist gives an HLS or DASH playlist at a local URL. It has all its variants if their count is zero.
func Playlist(ctx context.Context, client *storage.Client, location *url.URL, variants playlist.Variants) (g *Gateway, err error) {
	g = &Gateway{Server: newServer(ctx), UserAgent: rand.Text(), fetcher: playlist.Fetcher{Client: client}, variants: variants, origins: map[string]string{}}
	if g.URL, err = g.localURL(location); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// IsFinished reports whether the playlist is known to be a file's and not a camera's.
func (g *Gateway) IsFinished() bool { return g.Joins() != nil }

// HasMoreVariants reports whether any were left out.
func (g *Gateway) HasMoreVariants() bool { return g.moreVariants.Load() }

// Joins returns those of the last finished HLS playlist that was served, or nil.
func (g *Gateway) Joins() *[]playlist.Join { return g.joins.Load() }

func (g *Gateway) localOrigin(origin string) (string, error) {
	g.originsLock.Lock()
	defer g.originsLock.Unlock()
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
	response, body, err := g.fetch(location, request.Header.Get("Range"))
	if err == nil {
		defer response.Close()
		err = g.fill(reply, location, response, body)
	}
	g.report(err)
	if err != nil {
		reply.StatusCode = http.StatusNotFound
	}
	_ = reply.Write(connection)
}

func (g *Gateway) fetch(location, wanted string) (*storage.Response, *bufio.Reader, error) {
	// The demuxer would go on to wait for each of the other parts.
	if err := g.Err(); err != nil && g.IsFinished() && !g.live.Load() {
		return nil, nil, err
	}
	return g.fetcher.Get(g.ctx, playlist.PartOf(location, strings.TrimPrefix(wanted, "bytes=")), g.live.Load())
}

func (g *Gateway) fill(reply *http.Response, location string, from *storage.Response, body *bufio.Reader) error {
	if from.Start > 0 || from.End != from.Size || playlist.Format(body) == "" {
		var content io.Reader = body
		if playlist.IsMP4(body) {
			content = playlist.WholeBoxes(body, from.End-from.Start)
		}
		reply.StatusCode, reply.ContentLength, reply.Body = http.StatusOK, from.End-from.Start, io.NopCloser(reporter{content, g.Server})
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
	text, err := playlist.ReadText(body)
	if err != nil {
		return err
	}
	local, err := g.rewrite(text, from.URL.Scheme)
	if err != nil {
		return err
	}
	reply.StatusCode, reply.ContentLength, reply.Body = http.StatusOK, int64(len(local)), io.NopCloser(strings.NewReader(local))
	return nil
}

var (
	// absoluteURL matches the scheme and server of a URL that begins a line, an attribute, an element or CDATA.
	absoluteURL        = regexp.MustCompile(`(?im)((?:^|["'>]|CDATA\[)[ \t\r]*)((?:https?:)?//[^/?#\s"'<]+)`)
	characterReference = regexp.MustCompile(`&#(x[[:xdigit:]]+|\d+);`)
)

// rewrite makes a playlist's URLs local, and notes what kind it is.
func (g *Gateway) rewrite(text, scheme string) (_ string, err error) {
	var more bool
	if strings.Contains(text, "<MPD") {
		text = characterReference.ReplaceAllStringFunc(text, plainCharacter)
	} else if g.variants.Count > 0 {
		text, more = g.variants.Keep(text)
	}
	// None of these is ever cleared.
	if strings.Contains(text, "#EXT-X-ENDLIST") {
		g.joins.Store(new(playlist.Joins(text)))
	}
	g.moreVariants.CompareAndSwap(false, more)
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

// plainCharacter undoes a reference that XML has no need of, and that could hide a URL.
func plainCharacter(reference string) string {
	digits, base := reference[2:len(reference)-1], 10
	if digits[0] == 'x' {
		digits, base = digits[1:], 16
	}
	if code, err := strconv.ParseUint(digits, base, 7); err == nil && !strings.ContainsRune(`<>&"'`, rune(code)) {
		return string(rune(code))
	}
	return reference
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
