package decode

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/decode/loopback"
	"github.com/framepipe/framepipe/internal/storage"
)

// response is an HTTP server's first answer, which shows what the URL is.
type response struct {
	*storage.Response
	client *storage.Client
	body   *bufio.Reader
	// playlist and multipart are FFmpeg's names for the format, where the body is of that kind.
	playlist, multipart string
	// finished is set for a playlist that could not be opened, and is a file's.
	finished bool
	// close may be called beside a read.
	close func()
}

var jpegPart = regexp.MustCompile(`(?i)content-type:\s*image/jpeg\s`)

// request is followed by close, or by a call that takes the response over.
func (f *file) request() (*response, error) {
	ctx := f.network()
	client := storage.NewClient(ctx)
	answer, err := client.Get(ctx, f.path, 0, -1)
	if err != nil {
		return nil, err
	}
	r := &response{Response: answer, client: client, body: bufio.NewReader(answer), close: answer.Close}
	r.playlist = loopback.PlaylistFormat(r.body)
	start, _ := r.body.Peek(2048)
	if labelled := jpegPart.Match(start); strings.HasPrefix(strings.ToLower(answer.Type), "multipart/x-mixed-replace") || labelled && bytes.HasPrefix(start, []byte("--")) {
		// FFmpeg refuses parts of another type, but can find the pictures by their own markers.
		if r.multipart = "mjpeg"; labelled {
			r.multipart = "mpjpeg"
		}
	}
	return r, nil
}

// isEndless reports whether a response, other than a playlist, has the looks of a camera's.
func (f *file) isEndless(r *response) bool {
	return r.multipart != "" || r.Size < 0 && !f.location().NamesFile()
}

// errEndless is for a location that was taken for a file's.
var errEndless = errors.New("this is a camera and not a file; set realtime to read it as one")

func (f *file) download() (*libav.Demuxer, error) {
	r, err := f.request()
	if err != nil {
		return nil, err
	}
	return f.takeFile(r)
}

// takeFile takes over a response. Unless the server can give any part of this very version again,
// the file comes from this response alone.
func (f *file) takeFile(r *response) (*libav.Demuxer, error) {
	switch {
	case r.multipart != "":
		r.close()
		return nil, errEndless
	case r.Size == 0:
		r.close()
		return nil, errEmpty
	case r.playlist != "":
		demuxer, err := f.takePlaylist(r)
		if err == nil && demuxer.IsLive() {
			demuxer.Close()
			return nil, errEndless
		}
		return demuxer, err
	case r.Size < 0 && f.readOnce:
		return f.takeStream(r, false)
	case r.Object != nil && r.Version != "" && r.Size > budget.mostFetch:
		r.close()
		f.object = objectOf(f.network(), r.Object, f.activity)
	default:
		f.spool = startSpool(f.interrupt.Context(), r, f.activity)
	}
	return f.open()
}

// takeStream takes over a response that is read as it comes, and is a camera's if live is set.
func (f *file) takeStream(r *response, live bool) (*libav.Demuxer, error) {
	demuxer, err := f.demuxStream(r.body, r.multipart, live)
	if err != nil {
		r.close()
		return nil, err
	}
	demuxer.AfterClose = r.close
	return demuxer, nil
}

func (f *file) demuxStream(body io.Reader, format string, live bool) (*libav.Demuxer, error) {
	return libav.OpenStream(body, format, f.location().extension(), f.stream, live)
}

// takePlaylist takes over a response. The playlist says for itself whether it is live.
func (f *file) takePlaylist(r *response) (*libav.Demuxer, error) {
	r.close()
	server, err := loopback.Playlist(f.network(), r.client, r.URL)
	if err != nil {
		return nil, err
	}
	failure := func() error {
		if err := server.Err(); err != nil {
			return fmt.Errorf("%w (%w)", libav.ErrIncomplete, err)
		}
		return nil
	}
	demuxer, err := libav.OpenPlaylist(server.URL, server.UserAgent, r.playlist, f.stream, f.interrupt, failure)
	if err != nil {
		server.Close()
		r.finished = server.IsFinished()
		return nil, err
	} else if demuxer.IsLive() {
		server.SetLive()
	}
	demuxer.AfterClose = server.Close
	return demuxer, nil
}
