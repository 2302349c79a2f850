package storage

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Response is a server's answer to a GET. Its body goes on where it broke off if the server gives
// ranges, and otherwise fails, so io.EOF is the true end. No error holds any part of the URL.
type Response struct {
	// Size is the whole file's, and is negative if the server does not state it.
	Info
	// Start and End are where the body lies in the file. End is negative if Size is.
	Start, End int64
	// Partial is set for status 206, which shows that the server does give ranges.
	Partial bool
	// Chunked is set for a body of unknown length whose end the server marks.
	Chunked bool
	// URL is where any redirects led.
	URL        *url.URL
	Redirected bool
	// Type is the Content-Type.
	Type string
	// Object is nil unless the server gives ranges.
	Object *Object
	// Version changes when the file does, and is empty if the server gives nothing that would.
	Version string

	ctx    context.Context
	cancel context.CancelFunc

	mu   sync.Mutex
	body io.ReadCloser
	// content is the body, uncompressed, and ended what ended it.
	content io.Reader
	ended   error
}

// Head asks for a URL's size and time. Either is zero if the server does not tell.
func Head(ctx context.Context, url string) (Info, error) {
	c := NewClient(ctx)
	answer, err := c.request(ctx, http.MethodHead, url, http.Header{})
	// A presigned URL is signed for GET alone.
	if status, is := errors.AsType[Status](err); is && status != http.StatusUnauthorized && !status.passes() {
		answer, err = c.request(ctx, http.MethodGet, url, rangeHeader(0, 1))
	}
	if err != nil {
		return Info{}, err
	}
	_ = answer.Body.Close()
	info, _, _ := describe(answer)
	info.Size = max(info.Size, 0)
	return info, nil
}

// Get asks for the bytes from offset up to end, or with a negative end for the rest. A server
// without ranges gives the whole file. The context lasts for the reading too.
func (c *Client) Get(ctx context.Context, url string, offset, end int64) (*Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	answer, err := c.request(ctx, http.MethodGet, url, rangeHeader(offset, end))
	if errors.Is(err, Status(http.StatusRequestedRangeNotSatisfiable)) && offset == 0 { // the file is empty
		answer, err = c.request(ctx, http.MethodGet, url, http.Header{})
	}
	if err != nil {
		cancel()
		return nil, err
	}
	r := &Response{
		URL: answer.Request.URL, Redirected: answer.Request.Response != nil, Type: answer.Header.Get("Content-Type"), Version: versionOf(answer),
		ctx: ctx, cancel: cancel, body: answer.Body,
	}
	r.Info, r.Start, r.Object = describe(answer)
	r.Chunked = r.Size < 0 && len(answer.TransferEncoding) > 0
	r.Partial = answer.StatusCode == http.StatusPartialContent
	if r.End = r.Size; r.Partial && end >= 0 {
		r.End = min(end, r.Size)
	}
	if r.Object != nil {
		r.Object.remote = httpFile{c, url, r.URL.String(), r.Size, r.Version}
		r.body = &download{Object: r.Object, ctx: ctx, offset: r.Start, end: r.End, body: answer.Body}
	}
	r.content = r.body
	// Playlists are often stored compressed, and then served so whether or not that was asked for.
	if answer.Header.Get("Content-Encoding") == "gzip" && offset == 0 && end < 0 {
		r.Size, r.End, r.Object = -1, -1, nil
		if r.content, err = gzip.NewReader(r.body); err != nil {
			defer r.Close()
			return nil, explainNetwork(ctx, err)
		}
	}
	return r, nil
}

func (r *Response) Read(to []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended == nil {
		if n, r.ended = r.content.Read(to); r.ended != nil && !errors.Is(r.ended, io.EOF) {
			r.ended = explainNetwork(r.ctx, r.ended)
		}
	}
	return n, r.ended
}

// Close may be called beside Read, and more than once.
func (r *Response) Close() {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.body.Close()
}

func rangeHeader(offset, end int64) http.Header {
	if end < 0 {
		return http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}}
	}
	return http.Header{"Range": {fmt.Sprintf("bytes=%d-%d", offset, end-1)}}
}

// describe returns what an answer says of the file, and where its body starts. With ranges there is an object.
func describe(answer *http.Response) (info Info, start int64, object *Object) {
	info.Modified, _ = http.ParseTime(answer.Header.Get("Last-Modified"))
	info.Size = answer.ContentLength
	// Some servers that give ranges answer one that covers the file with status 200.
	ranges := answer.Header.Get("Accept-Ranges") == "bytes" && answer.Request.Header.Get("Range") == "bytes=0-"
	if answer.StatusCode == http.StatusPartialContent {
		var last int64
		info.Size, ranges = -1, true
		_, _ = fmt.Sscanf(answer.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &last, &info.Size)
	}
	if ranges && info.Size >= 0 {
		object = &Object{Info: info}
	}
	return info, start, object
}

// versionOf is the ETag, or else the time of the last change. A time that is not yet past is none: the
// file can change again within that second, and some servers give the present for every request.
func versionOf(answer *http.Response) string {
	text := answer.Header.Get("Last-Modified")
	modified, err := http.ParseTime(text)
	if now, _ := http.ParseTime(answer.Header.Get("Date")); err != nil || now.Sub(modified) <= time.Second {
		text = ""
	}
	return cmp.Or(answer.Header.Get("ETag"), text)
}

// httpFile is one version of a file on a server that gives ranges.
type httpFile struct {
	*Client
	// resolved is where the URL's redirects led.
	url, resolved string
	size          int64
	version       string
}

func (f httpFile) fetch(ctx context.Context, offset, end int64) (io.ReadCloser, error) {
	header := rangeHeader(offset, end)
	if strings.HasPrefix(f.version, `"`) { // a weak ETag never meets the condition
		header.Set("If-Match", f.version)
	}
	select {
	case f.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	answer, err := f.get(ctx, header)
	if err != nil {
		<-f.slots
		switch status, _ := errors.AsType[Status](err); status {
		case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable, http.StatusNotFound, http.StatusGone:
			err = ErrChanged
		}
		return nil, err
	}
	body := slotBody{answer.Body, f.Client}
	// Not every server heeds the condition, or the range.
	switch info, start, _ := describe(answer); {
	case info.Size != f.size || f.version != "" && f.version != answer.Header.Get("ETag") && f.version != answer.Header.Get("Last-Modified"):
		err = ErrChanged
	case start != offset:
		err = ErrNoRanges
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

// get keeps to one mirror, whose ETag may be its own, until the link to that has expired.
func (f httpFile) get(ctx context.Context, header http.Header) (*http.Response, error) {
	for {
		before := f.received.Load()
		answer, err := f.request(ctx, http.MethodGet, f.resolved, header)
		if IsRefusal(err) && f.resolved != f.url {
			answer, err = f.request(ctx, http.MethodGet, f.url, header)
		}
		// A server that takes one request at a time is not failing while it answers the others.
		if err == nil || IsRefusal(err) || ctx.Err() != nil || f.received.Load() == before {
			return answer, err
		}
	}
}

func (httpFile) explain(ctx context.Context, err error) error { return explainNetwork(ctx, err) }

// slotBody makes way for another request when it is closed.
type slotBody struct {
	io.ReadCloser
	client *Client
}

func (b slotBody) Read(to []byte) (int, error) {
	n, err := b.ReadCloser.Read(to)
	b.client.received.Add(int64(n))
	return n, err
}

func (b slotBody) Close() error {
	<-b.client.slots
	return b.ReadCloser.Close()
}
