// Package playlist knows what HLS and DASH playlists hold. It reads a finished DASH manifest itself,
// as FFmpeg's demuxer leaves out fragments of many and does not say so.
package playlist

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/storage"
)

// Format returns "hls" or "dash" for a body that is such a playlist, and otherwise nothing.
func Format(body *bufio.Reader) string {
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

// ReadText reads a playlist to its end.
func ReadText(body io.Reader) (string, error) {
	const most = 64 << 20
	text, err := io.ReadAll(io.LimitReader(body, most+1))
	if len(text) > most {
		return "", fmt.Errorf("the playlist has more than %d MiB", most>>20)
	}
	return string(text), err
}

// Part is the bytes of a URL from Start up to End, or with a negative End the rest.
type Part struct {
	URL        string
	Start, End int64
}

// PartOf takes a range such as "0-99" or "100-", or none.
func PartOf(url, span string) Part {
	first, last := int64(0), int64(-2)
	_, _ = fmt.Sscanf(span, "%d-%d", &first, &last)
	return Part{url, first, last + 1}
}

var (
	errEmpty = errors.New("a part is empty")
	errPage  = errors.New("a part is a web page")
	errCut   = errors.New("a part is cut short, or is not video")
)

// webPage is how some servers answer, with status 200, for a file that they lack.
var webPage = regexp.MustCompile(`(?i)^\s*<(html|!doctype html)`)

// Fetcher asks for the parts of one playlist.
type Fetcher struct {
	Client *storage.Client

	mu sync.Mutex
	// ranged is the file of which a range was last asked for, and version is what it was then.
	ranged, version string
}

// Get returns the response for the caller to close, and its body, which is neither empty nor a web page. Only a
// live playlist's file may change from one range to the next.
func (f *Fetcher) Get(ctx context.Context, part Part, live bool) (*storage.Response, *bufio.Reader, error) {
	response, err := f.Client.Get(ctx, part.URL, part.Start, part.End)
	if err != nil {
		return nil, nil, err
	}
	body := bufio.NewReader(response)
	start, err := body.Peek(32)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	switch {
	case err != nil:
	case len(start) == 0:
		err = errEmpty
	case webPage.Match(start):
		err = errPage
	case part.Start == 0 && part.End < 0:
	case f.hasChanged(part.URL, response.Version) && !live:
		err = storage.ErrChanged
	case response.Start != part.Start:
		err = storage.ErrNoRanges
	case response.Size >= 0 && part.End-1 > response.Size: // some playlists count a byte too many
		err = errCut
	}
	if err != nil {
		response.Close()
		return nil, nil, err
	}
	return response, body, nil
}

func (f *Fetcher) hasChanged(url, version string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	changed := f.ranged == url && f.version != "" && f.version != version
	f.ranged, f.version = url, version
	return changed
}

var firstBoxes = strings.Fields("ftyp styp sidx moov moof emsg prft")

// IsMP4 reports whether a body begins as an MP4 file or fragment does.
func IsMP4(body *bufio.Reader) bool {
	start, _ := body.Peek(8)
	return len(start) == 8 && slices.Contains(firstBoxes, string(start[4:]))
}

// WholeBoxes fails for an MP4 part that ends within a box, for which a demuxer would take the next part as the
// rest. Where the length is not negative, it fails before it gives any of that box.
func WholeBoxes(body *bufio.Reader, length int64) io.Reader {
	return &boxReader{body: body, length: length}
}

type boxReader struct {
	body *bufio.Reader
	// boxEnd is negative in a box that takes up the rest.
	length, offset, boxEnd int64
}

func (r *boxReader) Read(to []byte) (int, error) {
	if r.offset == r.boxEnd {
		if err := r.enterBox(); err != nil {
			return 0, err
		}
	}
	if r.boxEnd >= 0 {
		to = to[:min(int64(len(to)), r.boxEnd-r.offset)]
	}
	n, err := r.body.Read(to)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) && r.offset < r.boxEnd {
		err = errCut
	}
	return n, err
}

func (r *boxReader) enterBox() error {
	header, err := r.body.Peek(16)
	if len(header) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if len(header) < 8 {
		return errCut
	}
	size := int64(binary.BigEndian.Uint32(header))
	if size == 1 && len(header) == 16 {
		size = int64(binary.BigEndian.Uint64(header[8:]))
	}
	r.boxEnd += size
	if size == 0 {
		r.boxEnd = -1
	} else if r.boxEnd < r.offset+8 || r.length >= 0 && r.boxEnd > r.length {
		return errCut
	}
	return nil
}
