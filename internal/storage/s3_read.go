package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// bucketFile is one version of an object.
type bucketFile struct {
	object
	size int64
	etag *string
}

func openInBucket(ctx context.Context, url string) (*Object, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	head, err := o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.name, Key: &o.key})
	if status := statusOf(err); status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		// Only the body of an error tells a missing key from a missing bucket, and HEAD has none.
		response, again := o.getRange(ctx, 0, 1, nil)
		if again != nil && statusOf(again) != http.StatusRequestedRangeNotSatisfiable {
			return nil, o.explain(ctx, again)
		} else if again == nil {
			_ = response.Body.Close()
		}
		head, err = o.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &o.name, Key: &o.key})
	}
	if err != nil {
		return nil, o.explain(ctx, err)
	}
	size := aws.ToInt64(head.ContentLength)
	return &Object{Info: objectInfo(size, aws.ToTime(head.LastModified)), Version: aws.ToString(head.ETag), remote: bucketFile{o, size, head.ETag}}, nil
}

// getRange requests the bytes from offset up to end. Its error is the SDK's own.
func (o object) getRange(ctx context.Context, offset, end int64, etag *string) (*s3.GetObjectOutput, error) {
	return o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.name, Key: &o.key, Range: new(fmt.Sprintf("bytes=%d-%d", offset, end-1)), IfMatch: etag})
}

// readObject starts to download a whole object.
func readObject(ctx context.Context, url string) (_ io.ReadCloser, etag string, err error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, "", err
	}
	response, err := o.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &o.name, Key: &o.key})
	if err != nil {
		return nil, "", o.explain(ctx, err)
	} else if response.ContentLength == nil {
		_ = response.Body.Close()
		return nil, "", failure(o.url, errors.New("the server does not state the object's length"))
	}
	size := *response.ContentLength
	found := &Object{Info: objectInfo(size, aws.ToTime(response.LastModified)), Version: aws.ToString(response.ETag), remote: bucketFile{o, size, response.ETag}}
	return &download{Object: found, ctx: ctx, end: size, body: response.Body}, aws.ToString(response.ETag), nil
}

func (f bucketFile) fetch(ctx context.Context, offset, end int64) (io.ReadCloser, error) {
	response, err := f.getRange(ctx, offset, end, f.etag)
	if status := statusOf(err); status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable || codeOf(err) == "NoSuchKey" {
		return nil, failure(f.url, ErrChanged)
	} else if err != nil {
		return nil, f.explain(ctx, err)
	}
	size := aws.ToInt64(response.ContentLength)
	var start, last int64
	_, _ = fmt.Sscanf(aws.ToString(response.ContentRange), "bytes %d-%d/%d", &start, &last, &size)
	// Some servers ignore If-Match or Range.
	switch {
	case aws.ToString(response.ETag) != aws.ToString(f.etag) || size != f.size:
		err = ErrChanged
	case start != offset || offset > 0 && last != end-1:
		err = ErrNoRanges
	default:
		return response.Body, nil
	}
	_ = response.Body.Close()
	return nil, failure(f.url, err)
}

func (f bucketFile) pause(_ context.Context, failed failures, cause error) (time.Duration, error) {
	if failed.count >= f.client.Options().Retryer.MaxAttempts() {
		return 0, cause
	}
	return pause(failed.count, cause)
}

// objectInfo truncates the time to seconds, so that a listing agrees with a HEAD request.
func objectInfo(size int64, modified time.Time) Info {
	return Info{size, modified.Truncate(time.Second).UTC()}
}

// ReadWithETag returns up to limit bytes from the start of an S3 object, and the object's ETag.
func ReadWithETag(ctx context.Context, url string, limit int64) (data []byte, etag string, err error) {
	body, etag, err := readObject(ctx, url)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = body.Close() }()
	data, err = io.ReadAll(io.LimitReader(body, limit))
	return data, etag, err
}
