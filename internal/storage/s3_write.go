package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"
)

const (
	// partSize allows objects of 156 GiB, as S3 takes 10,000 parts. Smaller ones go in one request.
	partSize    = 16 << 20
	partsAtOnce = 3
	// abortTime bounds the removal of an upload's parts, which outlives the upload's context.
	abortTime = 3 * time.Second
)

var errAborted = errors.New("the upload was abandoned")

// upload is the Draft of an object.
type upload struct {
	*io.PipeWriter
	cancel context.CancelFunc
	// err is set before ended is closed.
	ended chan struct{}
	err   error
}

func startUpload(ctx context.Context, url string) (Draft, error) {
	o, err := locateFile(ctx, url)
	if err != nil {
		return nil, err
	}
	from, to := io.Pipe()
	u := &upload{PipeWriter: to, ended: make(chan struct{})}
	ctx, u.cancel = context.WithCancel(ctx)
	go func() {
		defer close(u.ended)
		defer context.AfterFunc(ctx, func() { from.CloseWithError(o.explain(ctx, ctx.Err())) })()
		u.err = o.explain(ctx, o.upload(ctx, from))
		from.CloseWithError(u.err)
	}()
	return u, nil
}

func (u *upload) Commit() error {
	defer u.cancel()
	_ = u.Close()
	<-u.ended
	return u.err
}

func (u *upload) Abort() {
	u.CloseWithError(errAborted)
	u.cancel()
	<-u.ended
}

func (o object) upload(ctx context.Context, from io.Reader) error {
	client := &completer{Client: o.client}
	manager := transfermanager.New(client, func(t *transfermanager.Options) {
		t.PartSizeBytes, t.MultipartUploadThreshold, t.Concurrency = partSize, partSize, partsAtOnce
		t.RequestChecksumCalculation = o.client.Options().RequestChecksumCalculation
	})
	_, err := manager.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &o.name, Key: &o.key, Body: from, ContentType: new(contentType(o.key))})
	return cmp.Or(client.failed, err)
}

// maxCopySize is the largest object that S3 copies in one request.
const maxCopySize = 5 << 30

func moveObject(ctx context.Context, from, to string) error {
	found, err := openInBucket(ctx, from)
	if err != nil {
		return err
	}
	if found.Size > maxCopySize {
		err = copyThroughHost(ctx, from, to)
	} else {
		// The server is silent for as long as it copies.
		source := found.remote.(bucketFile)
		key := strings.TrimPrefix(to, "s3://"+source.name+"/")
		_, err = source.client.CopyObject(WithStallTimeout(ctx, 5*time.Minute), &s3.CopyObjectInput{
			Bucket: &source.name, Key: &key, CopySource: new(httpbinding.EscapePath(source.name+"/"+source.key, false)),
		})
		err = source.explain(ctx, err)
	}
	if err != nil {
		return err
	}
	return removeObject(ctx, from, nil)
}

func copyThroughHost(ctx context.Context, from, to string) error {
	object, err := Open(ctx, from)
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }()
	return Put(ctx, to, "", object)
}

// completer hides a failure to complete a multipart upload from the transfer manager, which would
// log it to standard error.
type completer struct {
	*s3.Client
	failed error
}

func (c *completer) CompleteMultipartUpload(ctx context.Context, in *s3.CompleteMultipartUploadInput, options ...func(*s3.Options)) (*s3.CompleteMultipartUploadOutput, error) {
	_, c.failed = c.Client.CompleteMultipartUpload(ctx, in, options...)
	if c.failed != nil {
		_, _ = c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: in.Bucket, Key: in.Key, UploadId: in.UploadId})
	}
	return &s3.CompleteMultipartUploadOutput{}, nil
}

// AbortMultipartUpload hides its own failure, which would replace the cause of the abort.
func (c *completer) AbortMultipartUpload(ctx context.Context, in *s3.AbortMultipartUploadInput, _ ...func(*s3.Options)) (*s3.AbortMultipartUploadOutput, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTime)
	defer cancel()
	_, _ = c.Client.AbortMultipartUpload(ctx, in)
	return &s3.AbortMultipartUploadOutput{}, nil
}

// ownTypes has the content types of output that are missing from some hosts' MIME tables.
var ownTypes = map[string]string{".tar": "application/x-tar", ".jsonl": "application/x-ndjson"}

func contentType(key string) string {
	extension := strings.ToLower(path.Ext(key))
	return cmp.Or(ownTypes[extension], mime.TypeByExtension(extension), "application/octet-stream")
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
func RemoveIfMatch(ctx context.Context, url, etag string) error { return removeObject(ctx, url, &etag) }

func removeObject(ctx context.Context, url string, etag *string) error {
	o, err := locateFile(ctx, url)
	if err != nil {
		return err
	}
	_, err = o.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.name, Key: &o.key, IfMatch: etag})
	if codeOf(err) == "NoSuchKey" {
		return nil
	}
	return o.explain(ctx, err)
}
