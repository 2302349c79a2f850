package s3

import (
	"fmt"
	"net/http"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// These stand in for what AWS and Google do and SeaweedFS does not.

// imitate sends the buckets that are first used from now on to a handler. It returns a new bucket's URL.
func imitate(t *testing.T, suffix string, handler http.HandlerFunc) string {
	t.Setenv("AWS_ENDPOINT_URL", fixtures.Serve(t, handler))
	t.Setenv("AWS_S3_DISABLE_EXPRESS_SESSION_AUTH", "true")
	return fmt.Sprint("s3://imitated-", buckets.Add(1), suffix)
}

func answerAnything(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("list-type") {
		_, _ = fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	} else if strings.HasSuffix(r.URL.Path, "/b") {
		refuse(w, r, http.StatusNotFound, "NoSuchKey")
	} else {
		w.Header().Set("Content-Length", "0")
	}
}

func TestABucketsRegionIsFollowed(t *testing.T) {
	for name, operation := range operations {
		var astray atomic.Int64
		status := map[bool]int{true: http.StatusMovedPermanently, false: http.StatusBadRequest}[len(name)%2 == 0]
		bucket := imitate(t, "", func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
				answerAnything(w, r)
				return
			}
			astray.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			refuse(w, r, status, "AuthorizationHeaderMalformed")
		})
		for range 2 {
			if err := operation(t.Context(), bucket+"/in"); err != nil || astray.Load() != 1 {
				t.Errorf("%s: %v, after %d requests to the wrong region", name, err, astray.Load())
			}
		}
	}
}

func TestAcceptEncodingIsSentAndNotSigned(t *testing.T) {
	bucket := imitate(t, "", func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") || r.Header.Get("Accept-Encoding") != "identity" {
			refuse(w, r, http.StatusForbidden, "SignatureDoesNotMatch")
		} else {
			answerAnything(w, r)
		}
	})
	for name, operation := range operations {
		if err := operation(t.Context(), bucket+"/in"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// lister lists keys in the order given, ten to a page, and only for a prefix that ends in a slash.
func lister(keys []string, pages *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		pages.Add(1)
		if !strings.HasSuffix(query.Get("prefix"), "/") || query.Has("start-after") && !slices.IsSorted(keys) {
			refuse(w, r, http.StatusBadRequest, "InvalidRequest")
			return
		}
		from, _ := strconv.Atoi(query.Get("continuation-token"))
		if after := query.Get("start-after"); from == 0 && after != "" {
			from = sort.SearchStrings(keys, after+"\x00")
		}
		to := min(from+10, len(keys))
		_, _ = fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%v</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", to < len(keys), to)
		for _, key := range keys[from:to] {
			if strings.HasSuffix(key, "/") {
				_, _ = fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", key)
			} else {
				_, _ = fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>1</Size></Contents>", key)
			}
		}
		_, _ = fmt.Fprint(w, "</ListBucketResult>")
	}
}

func TestListingNeedsNoPartialPrefixAndPassesOverFrames(t *testing.T) {
	want := []string{"inputs", "inputs-0.jsonl", "inputs-1.jsonl"}
	for _, frames := range []string{"out/000%03d.jpg", "out/input_%03d.jpg", "out/video-%03d.jpg", "out/video-%03d/"} {
		keys := []string{"out/inputs", "out/inputs-0.jsonl", "out/inputs-1.jsonl"}
		for i := range 100 {
			keys = append(keys, fmt.Sprintf(frames, i))
		}
		var pages atomic.Int64
		slices.Sort(keys)
		if names, err := storage.List(t.Context(), imitate(t, "", lister(keys, &pages))+"/out", "inputs"); !slices.Equal(names, want) || pages.Load() != 1 {
			t.Errorf("beside %s, %d pages give %q, %v", frames, pages.Load(), names, err)
		}

		keys = slices.Concat(keys[2:], keys[:2])
		directory := imitate(t, "--use1-az4--x-s3", lister(keys, &pages))
		if names, err := storage.List(t.Context(), directory+"/out", "inputs"); !slices.Equal(names, want) {
			t.Errorf("beside %s, a directory bucket gives %q, %v", frames, names, err)
		}
		var walked []string
		fixtures.Check(t, storage.Walk(t.Context(), directory+"/out", func(url string, _ storage.Info) error {
			walked = append(walked, url)
			return nil
		}))
		if !slices.IsSorted(walked) || len(walked) < len(want) {
			t.Errorf("a directory bucket is walked as %q", walked)
		}
	}
}
