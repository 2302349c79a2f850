package s3

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// Bucket belongs to one test, as do its counts and faults, so tests can run in parallel.
// Its methods go straight to the server, past the proxy and the code under test.
type Bucket struct {
	Name string
	// Downloaded and Uploaded count the bytes of bodies, and Connections those whose first request was for this bucket.
	Downloaded, Uploaded, Requests, Connections atomic.Int64

	t      testing.TB
	faults atomic.Pointer[func(*http.Request) Fault]
}

var buckets atomic.Int64

// NewBucket makes an empty bucket.
func NewBucket(t testing.TB) *Bucket {
	t.Helper()
	return NewNamedBucket(t, fmt.Sprint("bucket-", buckets.Add(1)))
}

// NewNamedBucket is NewBucket for a name that no other test uses.
func NewNamedBucket(t testing.TB, name string) *Bucket {
	t.Helper()
	need(t)
	b := &Bucket{Name: name, t: t}
	_, err := b.Client().CreateBucket(t.Context(), &sdk.CreateBucketInput{Bucket: &name})
	fixtures.Check(b.t, err)
	front.buckets.Store(name, b)
	return b
}

// Client talks to the server itself.
func (b *Bucket) Client() *sdk.Client { return shared.client }

// URL is a key's s3:// URL.
func (b *Bucket) URL(key string) string { return "s3://" + b.Name + "/" + key }

// Inject has choose asked, from any goroutine, what befalls each request from now on. nil ends that.
func (b *Bucket) Inject(choose func(*http.Request) Fault) { b.faults.Store(&choose) }

// Put writes an object, and returns its URL.
func (b *Bucket) Put(key string, data []byte) string {
	b.t.Helper()
	_, err := b.Client().PutObject(b.t.Context(), &sdk.PutObjectInput{Bucket: &b.Name, Key: &key, Body: bytes.NewReader(data)})
	fixtures.Check(b.t, err)
	return b.URL(key)
}

// Get returns an object's contents.
func (b *Bucket) Get(key string) []byte {
	b.t.Helper()
	object, err := b.Client().GetObject(b.t.Context(), &sdk.GetObjectInput{Bucket: &b.Name, Key: &key})
	fixtures.Check(b.t, err)
	defer func() { _ = object.Body.Close() }()
	data, err := io.ReadAll(object.Body)
	fixtures.Check(b.t, err)
	return data
}

// Keys lists every object, in order.
func (b *Bucket) Keys() (keys []string) {
	b.t.Helper()
	for pages := sdk.NewListObjectsV2Paginator(b.Client(), &sdk.ListObjectsV2Input{Bucket: &b.Name}); pages.HasMorePages(); {
		page, err := pages.NextPage(b.t.Context())
		fixtures.Check(b.t, err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

// Folder downloads the objects under a prefix.
func (b *Bucket) Folder(prefix string) outcome.Folder {
	files := outcome.Folder{}
	for _, key := range b.Keys() {
		if file, found := strings.CutPrefix(key, prefix); found {
			files[file] = b.Get(key)
		}
	}
	return files
}

// Unfinished counts the multipart uploads that were neither completed nor aborted.
func (b *Bucket) Unfinished() int {
	b.t.Helper()
	listed, err := b.Client().ListMultipartUploads(b.t.Context(), &sdk.ListMultipartUploadsInput{Bucket: &b.Name})
	fixtures.Check(b.t, err)
	return len(listed.Uploads)
}
