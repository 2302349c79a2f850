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

// Response is the response to a GET. If the transfer breaks off, Read resumes it with a range
// request or else fails, so io.EOF always means the real end. Errors never quote the URL.
type Response struct {
	// Info describes the whole file. Its Size is negative if the server does not state it.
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
	// content is the decompressed body, and ended is the error that ended it.
	content io.Reader
	ended   error
}

// Head asks for a URL's size and time. Either is zero if the server does not tell.
func Head(ctx context.Context, url string) (Info, error) {
	c := NewClient(ctx)
	response, err := c.request(ctx, http.MethodHead, url, http.Header{})
	// A presigned URL is signed for GET alone.
	if status, is := errors.AsType[Status](err); is && status != http.StatusUnauthorized && !status.isTransient() {
		response, err = c.request(ctx, http.MethodGet, url, rangeHeader(0, 1))
	}
	if err != nil {
		return Info{}, err
	}
	_ = response.Body.Close()
	info, _, _ := describe(response)
	info.Size = max(info.Size, 0)
	return info, nil
}

// Get requests the bytes from offset up to end, or to the end of the file if end is negative. A
// server without ranges sends the whole file. The context also covers reading the body.
func (c *Client) Get(ctx context.Context, url string, offset, end int64) (*Response, error) {
	ctx, cancel := context.WithCancel(ctx)
	response, err := c.request(ctx, http.MethodGet, url, rangeHeader(offset, end))
	if errors.Is(err, Status(http.StatusRequestedRangeNotSatisfiable)) && offset == 0 { // the file is empty
		response, err = c.request(ctx, http.MethodGet, url, http.Header{})
	}
	if err != nil {
		cancel()
		return nil, err
	}
	r := &Response{
		URL: response.Request.URL, Redirected: response.Request.Response != nil, Type: response.Header.Get("Content-Type"), Version: versionOf(response),
		ctx: ctx, cancel: cancel, body: response.Body,
	}
	r.Info, r.Start, r.Object = describe(response)
	r.Chunked = r.Size < 0 && len(response.TransferEncoding) > 0
	r.Partial = response.StatusCode == http.StatusPartialContent
	r.End = r.Size
	if r.Partial && end >= 0 {
		r.End = min(end, r.Size)
	}
	if r.Object != nil {
		r.Object.remote = httpFile{c, url, r.URL.String(), r.Size, r.Version}
		r.body = &download{Object: r.Object, ctx: ctx, offset: r.Start, end: r.End, body: response.Body}
	}
	r.content = r.body
	// Playlists are often stored compressed, and then served so whether or not that was asked for.
	if response.Header.Get("Content-Encoding") == "gzip" && offset == 0 && end < 0 {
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
		n, r.ended = r.content.Read(to)
		if r.ended != nil && !errors.Is(r.ended, io.EOF) {
			r.ended = explainNetwork(r.ctx, r.ended)
		}
	}
	return n, r.ended
}

// Close may be called during a Read, and more than once.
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

// describe returns the file's size and time, and the offset at which the body starts. The object
// is nil unless the server supports ranges.
func describe(response *http.Response) (info Info, start int64, object *Object) {
	info.Modified, _ = http.ParseTime(response.Header.Get("Last-Modified"))
	info.Size = response.ContentLength
	// Some servers that give ranges answer one that covers the file with status 200.
	ranges := response.Header.Get("Accept-Ranges") == "bytes" && response.Request.Header.Get("Range") == "bytes=0-"
	if response.StatusCode == http.StatusPartialContent {
		var last int64
		info.Size, ranges = -1, true
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &last, &info.Size)
	}
	if ranges && info.Size >= 0 {
		object = &Object{Info: info}
	}
	return info, start, object
}

// versionOf returns the ETag, or else Last-Modified. A time within the last second is ignored: the
// file can change again in that second, and some servers send the current time for every request.
func versionOf(response *http.Response) string {
	text := response.Header.Get("Last-Modified")
	modified, err := http.ParseTime(text)
	if now, _ := http.ParseTime(response.Header.Get("Date")); err != nil || now.Sub(modified) <= time.Second {
		text = ""
	}
	return cmp.Or(response.Header.Get("ETag"), text)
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
	response, err := f.get(ctx, header)
	if err != nil {
		<-f.slots
		switch status, _ := errors.AsType[Status](err); status {
		case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable, http.StatusNotFound, http.StatusGone:
			err = ErrChanged
		}
		return nil, err
	}
	body := slotBody{response.Body, f.Client}
	// Some servers ignore If-Match or Range.
	switch info, start, _ := describe(response); {
	case info.Size != f.size || f.version != "" && f.version != response.Header.Get("ETag") && f.version != response.Header.Get("Last-Modified"):
		err = ErrChanged
	case start != offset:
		err = ErrNoRanges
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, err
}

// get reuses the target of the first redirect, because another mirror may have another ETag. It
// goes back to the original URL when that link has expired.
func (f httpFile) get(ctx context.Context, header http.Header) (*http.Response, error) {
	for {
		before := f.received.Load()
		response, err := f.request(ctx, http.MethodGet, f.resolved, header)
		if IsRefusal(err) && f.resolved != f.url {
			response, err = f.request(ctx, http.MethodGet, f.url, header)
		}
		// A server that takes one request at a time is not failing while it answers the others.
		if err == nil || IsRefusal(err) || ctx.Err() != nil || f.received.Load() == before {
			return response, err
		}
	}
}

func (httpFile) explain(ctx context.Context, err error) error { return explainNetwork(ctx, err) }

// slotBody frees its request's slot in the client when it is closed.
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
