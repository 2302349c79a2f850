package demux

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/playlist"
	"github.com/framepipe/framepipe/internal/storage"
)

// response is an HTTP server's first answer, which shows what the URL is.
type response struct {
	*storage.Response
	client *storage.Client
	body   *bufio.Reader
	// playlist and multipart are FFmpeg's names for the format, where the body is of that kind.
	playlist, multipart string
	// finished is set once a playlist is known to be a file's. manifest is the text of such a one of DASH.
	finished bool
	manifest string
	// close may be called beside a read.
	close func()
}

var jpegPart = regexp.MustCompile(`(?i)content-type:\s*image/jpeg\s`)

// request makes the first request. The caller closes the response, or passes it to a function that takes it over.
func (in *Input) request() (*response, error) {
	ctx := in.network()
	client := storage.NewClient(ctx)
	answer, err := client.Get(ctx, string(in.Location), 0, -1)
	if err != nil {
		return nil, err
	}
	r := &response{Response: answer, client: client, body: bufio.NewReader(answer), close: answer.Close}
	r.playlist = playlist.Format(r.body)
	if r.playlist == "dash" {
		return r, r.readManifest()
	}
	start, _ := r.body.Peek(2048)
	if labelled := jpegPart.Match(start); strings.HasPrefix(strings.ToLower(answer.Type), "multipart/x-mixed-replace") || labelled && bytes.HasPrefix(start, []byte("--")) {
		// FFmpeg refuses parts of another type, but can find the pictures by their own markers.
		r.multipart = "mjpeg"
		if labelled {
			r.multipart = "mpjpeg"
		}
	}
	return r, nil
}

// isEndless reports whether a response, other than a playlist, has the looks of a camera's.
func (in *Input) isEndless(r *response) bool {
	return r.multipart != "" || r.Size < 0 && !in.Location.NamesFile()
}

// errEndless is for a location that was taken for a file's.
var errEndless = errors.New("this is a camera and not a file; set realtime to read it as one")

func (in *Input) download() (*libav.Demuxer, error) {
	r, err := in.request()
	if err != nil {
		return nil, err
	}
	return in.takeFile(r)
}

// takeFile takes ownership of a response. A file is read in ranges if the server can give any part of this same version again.
// Otherwise it is copied, or read as it comes if its length is unknown, since it may then have no end.
func (in *Input) takeFile(r *response) (*libav.Demuxer, error) {
	switch {
	case r.multipart != "":
		r.close()
		return nil, errEndless
	case r.Size == 0:
		r.close()
		return nil, errEmpty
	case r.playlist != "":
		demuxer, err := in.takePlaylist(r)
		if err == nil && demuxer.IsLive() {
			demuxer.Close()
			return nil, errEndless
		}
		return demuxer, err
	case r.Size < 0 && !endsInIndex(r.body):
		in.repeats = cmp.Or(in.repeats, &repeats{})
		r.body = bufio.NewReader(&repeatReader{repeats: in.repeats, body: r.body})
		return in.takeStream(r, false)
	case r.Object != nil && r.Version != "" && r.Size > Fetching.Most:
		r.close()
		if !r.Partial && in.ignoresRanges(r.Object) {
			again, err := in.request()
			if err != nil {
				return nil, err
			}
			again.Object = nil
			return in.takeFile(again)
		}
		r.Object.Version = r.Version
		in.Object = objectOf(in.network(), r.Object, in.Activity)
	default:
		in.spool = startSpool(in.Interrupt.Context(), r.body, r.Size, r.close, in.Activity)
	}
	return in.Open()
}

// ignoresRanges tests a server that has only claimed to serve ranges.
func (in *Input) ignoresRanges(object *storage.Object) bool {
	_, err := object.ReadAt(in.network(), make([]byte, 1), 1)
	return errors.Is(err, storage.ErrNoRanges)
}

// endsInIndex reports whether a body is an MP4 file whose packets come before their table.
func endsInIndex(body *bufio.Reader) bool {
	for offset := int64(0); offset+8 <= int64(body.Size()); {
		start, err := body.Peek(int(offset) + 8)
		if err != nil {
			return false
		}
		size, kind := binary.BigEndian.Uint32(start[offset:]), string(start[offset+4:])
		if kind == "mdat" || kind == "moov" || size < 8 {
			return kind == "mdat"
		}
		offset += int64(size)
	}
	return false
}

// takeStream takes ownership of a response that is read as it comes, and is a camera's if live is set.
func (in *Input) takeStream(r *response, live bool) (*libav.Demuxer, error) {
	demuxer, err := in.demuxStream(r.body, r.multipart, live)
	if err != nil {
		r.close()
		return nil, err
	}
	demuxer.AfterClose = r.close
	return demuxer, nil
}

func (in *Input) demuxStream(body io.Reader, format string, live bool) (*libav.Demuxer, error) {
	return libav.OpenStream(body, format, in.Location.extension(), in.Stream, live)
}

// OpenIfLive connects to an HTTP URL, and returns no demuxer and no error if it is a file's. For a chunked response that could
// be either, it asks isFile, which is given the first bytes and a function that reads ahead to see if the response outruns a camera.
func (in *Input) OpenIfLive(isFile func(start string, outruns func() (bool, error)) (bool, error)) (*libav.Demuxer, error) {
	r, err := in.request()
	if err != nil {
		return nil, err
	} else if r.finished {
		return nil, nil
	} else if r.playlist != "" {
		demuxer, err := in.takePlaylist(r)
		if err != nil && r.finished {
			return nil, nil
		} else if err != nil || demuxer.IsLive() {
			return demuxer, err
		}
		demuxer.Close()
		return nil, nil
	}
	finite := !in.isEndless(r)
	if !finite && in.mayBeFile(r) {
		start, _ := r.body.Peek(r.body.Size())
		finite, err = isFile(string(start), func() (bool, error) { return in.outrunsCamera(r) })
	}
	if finite || err != nil {
		r.close()
		return nil, err
	}
	return in.takeStream(r, true)
}
