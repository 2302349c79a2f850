package output

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// bucket takes small uploads as S3 does, and refuses keys with "denied" in them.
type bucket struct {
	mu           sync.Mutex
	objects      map[string][]byte
	active, most int
	// together is closed once two uploads are under way, which those of frames wait for.
	together chan struct{}
	once     sync.Once
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPut || strings.Contains(r.URL.Path, "denied") {
		http.Error(w, "<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>", http.StatusForbidden)
		return
	}
	b.mu.Lock()
	b.active++
	if b.active > 1 {
		b.once.Do(func() { close(b.together) })
	}
	b.most = max(b.most, b.active)
	b.mu.Unlock()
	if strings.HasSuffix(r.URL.Path, ".rgb") {
		select {
		case <-b.together:
		case <-r.Context().Done():
		}
		time.Sleep(50 * time.Millisecond) // uploads that were not bounded or awaited would show
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.active, b.objects[strings.TrimPrefix(r.URL.Path, "/bucket/")] = b.active-1, data
}

func TestS3GetsWhatAFolderWould(t *testing.T) {
	enter(t)
	b := &bucket{objects: map[string][]byte{}, together: make(chan struct{})}
	fixtures.ServeS3(t, b.ServeHTTP)
	const line = "NOISE ! colorconv ! framesink name=sink sidecars=cls=label shard-size=20kB location="
	job := output.Job{Labels: row, Scratch: t.TempDir()}
	for _, location := range []string{"{frame}.rgb", "{name}.npy", "{name}-{shard}.tar"} {
		succeed(t, line+"s3://bucket/denied/"+location, dryRun(job))
		succeed(t, line+location, job)
		succeed(t, line+"s3://bucket/"+location, job)
		b.mu.Lock()
		for _, file := range written(t) {
			if !bytes.Equal(b.objects[file], fixtures.Read(t, file)) {
				t.Errorf("%s has %d bytes in the bucket", file, len(b.objects[file]))
			}
		}
		if len(b.objects) != len(written(t)) || b.most < 2 || b.most > 8 {
			t.Errorf("%d objects for %d files, up to %d at once", len(b.objects), len(written(t)), b.most)
		}
		b.mu.Unlock()

		refused, failures := job, make(chan error, frames)
		refused.Failed = func(err error) { failures <- err }
		if got := play(t, line+"s3://bucket/denied/"+location, refused); !strings.HasPrefix(got, "cannot write s3://bucket/denied/") || len(failures) == 0 {
			t.Errorf("%s: %q, with %d failures", location, got, len(failures))
		}
	}
	if left := fixtures.Files(t, job.Scratch); left != nil {
		t.Errorf("%q are left", left)
	}
	if got := play(t, "NOISE loop=true ! colorconv ! framesink location=s3://bucket/{frame}"); !strings.Contains(got, "live output cannot go to s3://") {
		t.Errorf("a live input: %q", got)
	}
}
