package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/storage/lock"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// spy refuses every request, and returns what gives the paths asked for since it was last called.
func spy(b *Bucket) func() []string {
	var mu sync.Mutex
	var paths []string
	b.Inject(func(r *http.Request) Fault {
		mu.Lock()
		defer mu.Unlock()
		paths = append(paths, r.URL.Path)
		return Denied
	})
	return func() (seen []string) {
		mu.Lock()
		defer mu.Unlock()
		seen, paths = paths, nil
		return seen
	}
}

var operations = map[string]func(ctx context.Context, folder string) error{
	"put": func(ctx context.Context, folder string) error {
		return storage.Put(ctx, folder+"/a", "", strings.NewReader("text"))
	},
	"read":   func(ctx context.Context, folder string) error { return second(read(ctx, folder+"/a")) },
	"stat":   func(ctx context.Context, folder string) error { return second(storage.Stat(ctx, folder+"/a")) },
	"list":   func(ctx context.Context, folder string) error { return second(storage.List(ctx, folder, "")) },
	"lock":   func(ctx context.Context, folder string) error { return second(lock.IsLocked(ctx, folder+"/b")) },
	"remove": func(ctx context.Context, folder string) error { return storage.Remove(ctx, folder+"/b") },
}

func second[T any](_ T, err error) error { return err }

func expectCause(ctx context.Context, t *testing.T, folder, cause string) {
	t.Helper()
	var trying sync.WaitGroup
	for name, operation := range operations {
		trying.Go(func() {
			err := operation(ctx, folder)
			if err == nil || !strings.Contains(err.Error(), cause) || len(err.Error()) > 220 || strings.Contains(err.Error(), SecretKey) {
				t.Errorf("%s: got %v, want %q", name, err, cause)
			} else if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
				t.Errorf("%s: %v passes for a missing file, or for its end", name, err)
			}
		})
	}
	trying.Wait()
}

// A bucket's first use reads the environment, so each case has its own.
func TestErrorsNameTheirCause(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	elsewhere := fixtures.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(http.StatusMovedPermanently)
	})
	for _, c := range []struct {
		cause, settings string
		fault           Fault
	}{
		{"secret key is wrong", "AWS_SECRET_ACCESS_KEY=" + SecretKey + "x", None},
		{"does not know the access key", "AWS_ACCESS_KEY_ID=other", None},
		{"no usable AWS credentials", "AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY=", None},
		{"access is denied", "AWS_NO_SIGN_REQUEST=yes", None},
		{"settings are unusable", "AWS_PROFILE=missing", None},
		{"in the region eu-north-1, which this server does not serve", "AWS_ENDPOINT_URL=" + elsewhere, None},
		{"connection refused", "AWS_MAX_ATTEMPTS=2 AWS_ENDPOINT_URL=" + closed.URL, None},
		{"cannot be reached", "AWS_MAX_ATTEMPTS=2", Drop},
		{"answered 503", "AWS_MAX_ATTEMPTS=2", SlowDown},
	} {
		t.Run(c.cause, func(t *testing.T) {
			b := NewBucket(t)
			b.Inject(Always(c.fault))
			fixtures.Setenv(t, strings.Fields(c.settings)...)
			expectCause(t.Context(), t, b.URL("in"), c.cause)
		})
	}
	expectCause(t.Context(), t, "s3:///in", "names no bucket")
	expectCause(t.Context(), t, "s3://me:"+SecretKey+"@bucket/in", "takes no login")
}

func TestMissingBucketIsNotAMissingFile(t *testing.T) {
	t.Parallel()
	need(t)
	// seaweedfs makes a bucket that its administrator writes to.
	for _, name := range []string{"read", "stat", "list", "lock", "remove"} {
		if err := operations[name](t.Context(), "s3://missing/in"); err == nil || !strings.Contains(err.Error(), "the bucket does not exist") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPublicBucketNeedsNeitherCredentialsNorRegion(t *testing.T) {
	url := NewNamedBucket(t, PublicBucket).Put("a", []byte("text"))
	t.Setenv("AWS_NO_SIGN_REQUEST", "YES")
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"} {
		t.Setenv(name, "")
	}
	if data, err := read(t.Context(), url); string(data) != "text" {
		t.Errorf("%q, %v", data, err)
	}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	b.Inject(Always(Stall))
	expectCause(storage.WithStallTimeout(t.Context(), 100*time.Millisecond), t, b.URL("in"), "silent for 0.1 s")
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	for name, operation := range operations {
		b := NewBucket(t)
		b.Put("in/a", []byte("text"))
		for _, faults := range [][]Fault{{InternalError, SlowDown}, {Drop, LoseAnswer}, {BreakBody}, {TooMany}} {
			b.Inject(First(faults...))
			if err := operation(t.Context(), b.URL("in")); err != nil {
				t.Errorf("%s after %v: %v", name, faults, err)
			}
		}
	}
}

func TestPartsAreRetriedAndAFailedUploadIsQuiet(t *testing.T) {
	var printed bytes.Buffer
	log.SetOutput(&printed)
	defer log.SetOutput(os.Stderr)
	b, data := NewBucket(t), noise(17<<20)
	b.Inject(First(None, SlowDown, Drop))
	fixtures.Check(t, storage.Put(t.Context(), b.URL("a"), "", bytes.NewReader(data)))
	if !bytes.Equal(b.Get("a"), data) {
		t.Error("the object differs")
	}
	for _, method := range []string{http.MethodPut, http.MethodPost} {
		b.Inject(func(r *http.Request) Fault {
			if r.Method == method && r.URL.Query().Has("uploadId") {
				return Denied
			}
			return None
		})
		if err := storage.Put(t.Context(), b.URL("b"), "", bytes.NewReader(data)); !errors.Is(err, fs.ErrPermission) || b.Unfinished() != 0 || printed.Len() != 0 {
			t.Errorf("%s: %v; %d uploads are left; printed %q", method, err, b.Unfinished(), &printed)
		}
	}
}

func TestReadsResumeWhereTheyBrokeOff(t *testing.T) {
	t.Parallel()
	b, data := NewBucket(t), noise(1<<20)
	ctx, url := storage.WithStallTimeout(t.Context(), 2*time.Second), b.Put("a", data)
	b.Inject(First(BreakBody, SlowDown, StallBody, BreakBody))
	if got, err := read(ctx, url); !bytes.Equal(got, data) || b.Downloaded.Load() > int64(len(data))*5/4 {
		t.Errorf("%d bytes of %d downloaded, %v", len(got), b.Downloaded.Load(), err)
	}
	object, err := storage.OpenObject(ctx, url)
	fixtures.Check(t, err)
	b.Inject(First(BreakBody, BreakBody))
	got := make([]byte, 100_000)
	if _, err := object.ReadAt(ctx, got, 7); err != nil || !bytes.Equal(got, data[7:][:len(got)]) {
		t.Errorf("the range differs, or %v", err)
	}
	if n, err := object.ReadAt(ctx, got, object.Size-5); !errors.Is(err, io.EOF) || !bytes.Equal(got[:n], data[len(data)-5:]) {
		t.Errorf("the end has %d bytes, %v", n, err)
	}
}

func TestObjectThatChangesIsNotMixedUp(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	url := b.Put("a", noise(1<<20))
	object, err := storage.OpenObject(t.Context(), url)
	fixtures.Check(t, err)
	b.Inject(First(BreakBody))
	file, err := storage.Open(t.Context(), url)
	fixtures.Check(t, err)
	defer func() { _ = file.Close() }()
	b.Put("a", make([]byte, 1<<20))
	_, whole := io.ReadAll(file)
	_, replaced := object.ReadAt(t.Context(), make([]byte, 10), 10)
	fixtures.Check(t, storage.Remove(t.Context(), url))
	_, removed := object.ReadAt(t.Context(), make([]byte, 10), 10)
	for _, err := range []error{whole, replaced, removed} {
		if !errors.Is(err, storage.ErrChanged) {
			t.Errorf("got %v", err)
		}
	}
}
