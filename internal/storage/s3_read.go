package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
)

// Object is one version of a remote file, which any goroutines may read any part of.
type Object struct {
	Info
	// Received, if set, grows by the bytes as they arrive.
	Received *atomic.Int64

	place object
	etag  *string
}

// OpenObject looks up an s3:// URL. There is nothing to close.
func OpenObject(ctx context.Context, url string) (*Object, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	head, err := o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.name, Key: &o.key})
	if status := statusOf(err); status >= http.StatusBadRequest && status < http.StatusInternalServerError {
		// The answer to HEAD has no body, which would tell a missing key from a missing bucket.
		body, again := o.get(ctx, 0, 1, nil)
		if again != nil && statusOf(again) != http.StatusRequestedRangeNotSatisfiable {
			return nil, o.explain(ctx, again)
		} else if again == nil {
			_ = body.Close()
		}
		head, err = o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.name, Key: &o.key})
	}
	if err != nil {
		return nil, o.explain(ctx, err)
	}
	return &Object{Info: objectInfo(aws.ToInt64(head.ContentLength), aws.ToTime(head.LastModified)), place: o, etag: head.ETag}, nil
}

// get returns the SDK's error. A negative length is the rest.
func (o object) get(ctx context.Context, offset, length int64, etag *string) (*blob.Reader, error) {
	return o.blobs.NewRangeReader(ctx, o.key, offset, length, &blob.ReaderOptions{BeforeRead: edit(func(request *s3.GetObjectInput) {
		request.Key, request.IfMatch = &o.key, etag
	})})
}

func outputOf(body *blob.Reader) (output s3.GetObjectOutput) {
	body.As(&output)
	return output
}

// ReadAt is io.ReaderAt's, in one request if nothing breaks.
func (o *Object) ReadAt(ctx context.Context, to []byte, offset int64) (int, error) {
	length := max(0, min(int64(len(to)), o.Size-offset))
	d := &download{Object: o, ctx: ctx, offset: offset, end: offset + length}
	defer func() { _ = d.Close() }()
	n, err := io.ReadFull(d, to[:length])
	if err == nil && n < len(to) {
		err = io.EOF
	}
	return n, err
}

func (buckets) open(ctx context.Context, url string) (io.ReadCloser, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	return o.open(ctx)
}

func (o object) open(ctx context.Context) (*download, error) {
	body, err := o.get(ctx, 0, -1, nil)
	if err != nil {
		return nil, o.explain(ctx, err)
	}
	found := &Object{Info: objectInfo(body.Size(), body.ModTime()), place: o, etag: outputOf(body).ETag}
	if outputOf(body).ContentLength == nil {
		_ = body.Close()
		return nil, failure(o.url, errors.New("the server does not state the object's length"))
	}
	return &download{Object: found, ctx: ctx, end: found.Size, body: body}, nil
}

// download reads a range, and asks for the rest of it when a response breaks off.
type download struct {
	*Object
	ctx         context.Context
	offset, end int64
	body        *blob.Reader
	// failures counts the breaks since the last byte.
	failures int
}

func (d *download) Read(to []byte) (int, error) {
	for d.offset < d.end {
		if err := d.connect(); err != nil {
			return 0, err
		}
		n, err := d.body.Read(to[:min(int64(len(to)), d.end-d.offset)])
		if d.offset += int64(n); d.Received != nil {
			d.Received.Add(int64(n))
		}
		if _, broken := errors.AsType[brokenOff](err); err != nil && !broken && !errors.Is(err, io.EOF) {
			d.offset -= int64(n) // a checksum failed, so this is not the end that the caller waits for
			return 0, d.place.explain(d.ctx, err)
		} else if err != nil {
			_ = d.Close()
		}
		if n > 0 || err == nil {
			d.failures = 0
			return n, nil
		} else if err := d.backOff(err); err != nil {
			return 0, err
		}
	}
	return 0, io.EOF
}

func (d *download) backOff(cause error) error {
	if _, broken := errors.AsType[brokenOff](cause); !broken {
		cause = brokenOff{io.ErrUnexpectedEOF}
	}
	d.failures++
	length, err := pause(d.failures, cause)
	if err != nil || d.failures >= d.place.client.Options().Retryer.MaxAttempts() || sleep(d.ctx, length) != nil {
		return d.place.explain(d.ctx, cause)
	}
	return nil
}

func (d *download) connect() error {
	if d.body != nil {
		return nil
	}
	body, err := d.place.get(d.ctx, d.offset, d.end-d.offset, d.etag)
	if status := statusOf(err); status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable || codeOf(err) == "NoSuchKey" {
		return failure(d.place.url, ErrChanged)
	} else if err != nil {
		return d.place.explain(d.ctx, err)
	}
	// Not every server heeds the condition, or the range.
	switch output := outputOf(body); {
	case aws.ToString(output.ETag) != aws.ToString(d.etag) || body.Size() != d.Size:
		err = ErrChanged
	case d.offset > 0 && aws.ToString(output.ContentRange) != fmt.Sprintf("bytes %d-%d/%d", d.offset, d.end-1, d.Size):
		err = errors.New("the server gives no ranges")
	default:
		d.body = body
		return nil
	}
	_ = body.Close()
	return failure(d.place.url, err)
}

func (d *download) Close() error {
	if d.body != nil {
		_ = d.body.Close()
		d.body = nil
	}
	return nil
}
