package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var oddNames = []string{"a b.jpg", "100%.jpg", "%41.jpg", "what?.jpg", "#1.jpg", "a+b.jpg", "a&b=c;.jpg", "größe 映画.jpg", "__0x41__.jpg", "<'\">.jpg", "a@b:c"}

func TestFilesAreWrittenListedReadAndRemoved(t *testing.T) {
	onBoth(t, func(t *testing.T, folder string) {
		ctx := t.Context()
		if names, err := storage.List(ctx, folder, ""); names != nil || err != nil {
			t.Errorf("a missing folder has %q, %v", names, err)
		}
		put(t, storage.Join(folder, "deeper/a"), "")
		for _, name := range oddNames {
			put(t, storage.Join(folder, name), "replaced")
			put(t, storage.Join(folder, name), name)
		}
		if names, err := storage.List(ctx, folder, ""); !slices.Equal(names, slices.Sorted(slices.Values(oddNames))) {
			t.Errorf("listed %q, %v", names, err)
		}
		if names, err := storage.List(ctx, folder+"/", "a+"); !slices.Equal(names, []string{"a+b.jpg"}) {
			t.Errorf("listed %q, %v", names, err)
		}
		if data, err := read(ctx, storage.Join(folder, "deeper/a")); len(data) != 0 || err != nil {
			t.Errorf("an empty file has %q, %v", data, err)
		}
		for _, name := range oddNames {
			path := storage.Join(folder, name)
			data, err := read(ctx, path)
			info, statErr := storage.Stat(ctx, path)
			if string(data) != name || info.Size != int64(len(name)) || info.Modified.IsZero() {
				t.Errorf("%s: %q, %v; %+v, %v", name, data, err, info, statErr)
			}
			fixtures.Check(t, errors.Join(storage.Remove(ctx, path), storage.Remove(ctx, path)))
			_, err = read(ctx, path)
			_, statErr = storage.Stat(ctx, path)
			if !errors.Is(err, fs.ErrNotExist) || !errors.Is(statErr, fs.ErrNotExist) {
				t.Errorf("%s after its removal: %v; %v", name, err, statErr)
			}
		}
	})
}

func TestDraftsShowOnlyOnceCommitted(t *testing.T) {
	large := noise(33<<20 + 5)
	onBoth(t, func(t *testing.T, folder string) {
		name := storage.Join(folder, "a.tar")
		for _, data := range [][]byte{large[:10], large} {
			for _, commits := range []bool{false, true} {
				put(t, name, "old")
				draft, err := storage.Create(t.Context(), name, "")
				fixtures.Check(t, err)
				_, err = draft.Write(data)
				fixtures.Check(t, err)
				want := []byte("old")
				if got, err := read(t.Context(), name); !bytes.Equal(got, want) {
					t.Fatalf("a draft shows: %d bytes, %v", len(got), err)
				} else if commits {
					fixtures.Check(t, draft.Commit())
					want = data
				}
				draft.Abort()
				got, err := read(t.Context(), name)
				if names, _ := storage.List(t.Context(), folder, ""); !bytes.Equal(got, want) || len(names) != 1 {
					t.Errorf("%d bytes, committed %v: read %d, %v; the folder has %q", len(data), commits, len(got), err, names)
				}
			}
		}
	})
}

func TestAbandonedUploadsLeaveNoParts(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	for _, cancels := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		draft, err := storage.Create(ctx, b.URL("a.tar"), "")
		fixtures.Check(t, err)
		if _, err = draft.Write(make([]byte, 17<<20)); err != nil || b.Unfinished() != 1 {
			t.Fatalf("%v, with %d uploads under way", err, b.Unfinished())
		}
		if cancels {
			cancel()
			if err := draft.Commit(); !errors.Is(err, context.Canceled) {
				t.Errorf("Commit gives %v", err)
			}
		}
		draft.Abort()
		cancel()
		if b.Unfinished() != 0 || b.Keys() != nil {
			t.Errorf("%d uploads and %q are left", b.Unfinished(), b.Keys())
		}
	}
}

func TestWalkAgreesWithStat(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	want := []string{b.Put("in/deep/er/a.mp4", []byte("a"))}
	for _, name := range oddNames {
		want = append(want, b.Put("in/"+name, []byte(name)))
	}
	b.Put("in/marker/", nil)
	b.Put("inside", nil)
	slices.Sort(want)
	for _, folder := range []string{b.URL("in"), b.URL("in/")} {
		var got []string
		fixtures.Check(t, storage.Walk(t.Context(), folder, func(url string, listed storage.Info) error {
			info, err := storage.Stat(t.Context(), url)
			got = append(got, url)
			if info != listed {
				t.Errorf("%s is listed as %v, and is %v", url, listed, info)
			}
			return err
		}))
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if err := storage.Walk(t.Context(), "s3://"+b.Name, func(string, storage.Info) error { return io.ErrShortWrite }); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("the visitor's error became %v", err)
	}
}

// seaweedfs itself folds a doubled slash, so the request is what shows it.
func TestKeysAreSentAsTheyAre(t *testing.T) {
	t.Parallel()
	b := NewBucket(t)
	paths := spy(b)
	for _, key := range []string{"a//b", "a/../b", "/a", "tab\there"} {
		_ = storage.Put(t.Context(), b.URL(key), "", strings.NewReader("a"))
		_, _ = read(t.Context(), b.URL(key))
		if got, want := slices.Compact(paths()), "/"+b.Name+"/"+key; !slices.Equal(got, []string{want}) {
			t.Errorf("%q was asked for as %q", want, got)
		}
	}
}

// Not parallel, since it counts the process's allocations.
func TestSmallPutsAreCheap(t *testing.T) {
	const workers, each = 32, 33
	b, data := NewBucket(t), noise(2000)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			for i := range each {
				if err := storage.Put(t.Context(), b.URL(fmt.Sprintf("%d-%d.jpg", worker, i)), "", bytes.NewReader(data)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	working.Wait()
	runtime.ReadMemStats(&after)
	perPut := (after.TotalAlloc - before.TotalAlloc) / (workers * each)
	t.Logf("%d bytes allocated for each put, the proxy's too; %d connections", perPut, b.Connections.Load())
	if perPut > 400<<10 || b.Connections.Load() > 2*workers || b.Requests.Load() != workers*each {
		t.Errorf("%d bytes for each put; %d connections and %d requests", perPut, b.Connections.Load(), b.Requests.Load())
	}
	if names, err := storage.List(t.Context(), "s3://"+b.Name, ""); len(names) != workers*each {
		t.Errorf("a listing of two pages has %d names, %v", len(names), err)
	}
	head, err := b.Client().HeadObject(t.Context(), &sdk.HeadObjectInput{Bucket: &b.Name, Key: new("0-0.jpg")})
	fixtures.Check(t, err)
	if *head.ContentType != "image/jpeg" {
		t.Errorf("the content type is %s", *head.ContentType)
	}
}
