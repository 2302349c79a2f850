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
	"gocloud.dev/blob"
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
	size := aws.ToInt64(head.ContentLength)
	return &Object{Info: objectInfo(size, aws.ToTime(head.LastModified)), remote: bucketFile{o, size, head.ETag}}, nil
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

func (buckets) open(ctx context.Context, url string) (io.ReadCloser, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	body, _, err := o.open(ctx)
	return body, err
}

func (o object) open(ctx context.Context) (_ io.ReadCloser, etag string, err error) {
	body, err := o.get(ctx, 0, -1, nil)
	if err != nil {
		return nil, "", o.explain(ctx, err)
	}
	output := outputOf(body)
	if output.ContentLength == nil {
		_ = body.Close()
		return nil, "", failure(o.url, errors.New("the server does not state the object's length"))
	}
	found := &Object{Info: objectInfo(body.Size(), body.ModTime()), remote: bucketFile{o, body.Size(), output.ETag}}
	return &download{Object: found, ctx: ctx, end: found.Size, body: body}, aws.ToString(output.ETag), nil
}

func (f bucketFile) fetch(ctx context.Context, offset, end int64) (io.ReadCloser, error) {
	body, err := f.get(ctx, offset, end-offset, f.etag)
	if status := statusOf(err); status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable || codeOf(err) == "NoSuchKey" {
		return nil, failure(f.url, ErrChanged)
	} else if err != nil {
		return nil, f.explain(ctx, err)
	}
	// Not every server heeds the condition, or the range.
	switch output := outputOf(body); {
	case aws.ToString(output.ETag) != aws.ToString(f.etag) || body.Size() != f.size:
		err = ErrChanged
	case offset > 0 && aws.ToString(output.ContentRange) != fmt.Sprintf("bytes %d-%d/%d", offset, end-1, f.size):
		err = ErrNoRanges
	default:
		return body, nil
	}
	_ = body.Close()
	return nil, failure(f.url, err)
}

func (f bucketFile) pause(_ context.Context, failed failures, cause error) (time.Duration, error) {
	if failed.count >= f.client.Options().Retryer.MaxAttempts() {
		return 0, cause
	}
	return pause(failed.count, cause)
}
