package storage

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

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

// PutIfMatch writes a JSON object to S3, and returns its new ETag. It fails with ErrChanged unless
// the object has the given ETag, or that is empty and there is no object.
func PutIfMatch(ctx context.Context, url, etag string, data []byte) (string, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return "", err
	}
	request := &s3.PutObjectInput{Bucket: &o.name, Key: &o.key, Body: bytes.NewReader(data), ContentType: new("application/json"), IfMatch: &etag}
	if etag == "" {
		request.IfMatch, request.IfNoneMatch = nil, new("*")
	}
	written, err := o.client.PutObject(ctx, request)
	if status := statusOf(err); status == http.StatusPreconditionFailed || status == http.StatusConflict || codeOf(err) == "NoSuchKey" {
		return "", failure(url, ErrChanged)
	} else if err != nil {
		return "", o.explain(ctx, err)
	}
	return aws.ToString(written.ETag), nil
}

// RemoveIfMatch deletes an S3 object only if it has the given ETag.
func RemoveIfMatch(ctx context.Context, url, etag string) error {
	o, err := locateFile(ctx, url)
	if err != nil {
		return err
	}
	_, err = o.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.name, Key: &o.key, IfMatch: &etag})
	return o.explain(ctx, err)
}
