package inputs

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// serveBucket stands in for an S3 bucket called b, whose objects all hold one text.
func serveBucket(t *testing.T, text string, keys ...string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("list-type") {
			listing := "<ListBucketResult>"
			for _, key := range keys {
				if strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
					listing += fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><LastModified>2020-01-02T03:04:05Z</LastModified></Contents>", key, len(text))
				}
			}
			_, _ = w.Write([]byte(listing + "</ListBucketResult>"))
		} else if slices.Contains(keys, strings.TrimPrefix(r.URL.Path, "/b/")) {
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(text))
		} else {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"ENDPOINT_URL": server.URL, "ENDPOINT_URL_S3": server.URL, "ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "REGION": "us-east-1",
		"EC2_METADATA_DISABLED": "true", "CONFIG_FILE": os.DevNull, "SHARED_CREDENTIALS_FILE": os.DevNull, "PROFILE": "",
	} {
		t.Setenv("AWS_"+name, value)
	}
}

func TestObjectsPrefixesAndGlobs(t *testing.T) {
	serveBucket(t, "cats/c.mp4\n", "odd[1]/x[2].mp4", "v/.hidden/x.mp4", "v/a.mp4", "v/cats/c.mp4", "v/list.txt", "v/out/f.jpg", "v2/z.mp4")
	for specs, want := range map[string]string{
		"s3://b/v":                           "a cats/c",
		"s3://b/":                            "odd[1]/x[2] v/a v/cats/c v2/z",
		"s3://b/v/*/*.*":                     "cats/c",
		"s3://b/v*/?.mp4":                    "v/a v2/z",
		"s3://b/odd[1]":                      "x[2]",
		"s3://b/odd[1]/x[2].mp4":             "x[2]",
		"@s3://b/v/list.txt s3://b/v/cats/*": "c",
		"s3://b/no.mp4 s3://b/v/*.avi":       "(s3://b/no.mp4: no such object or prefix) (s3://b/v/*.avi: no video file matches the pattern)",
	} {
		if got := named(t, Options{Output: "s3://b/v/out"}, strings.Fields(specs)...); got != want {
			t.Errorf("%s gives %s, want %s", specs, got, want)
		}
	}
	if info, err := find(t, Options{}, "@s3://b/v/list.txt").Inputs[0].Stat(t.Context()); info.Size != 11 || err != nil {
		t.Error(info, err)
	}
}
