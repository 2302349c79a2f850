package stills

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/source/still"
)

func TestAGiantIsReadFromABucket(t *testing.T) {
	cpuOnly(t)
	scan := scanPNG(16, 20000)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/bucket/scan.PNG" {
			t.Errorf("%s was asked for", r.URL.Path)
		}
		http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(scan))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1",
		"AWS_ENDPOINT_URL": server.URL, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	if video, err := still.Examine(t.Context(), "s3://bucket/clip.mp4"); video != nil || err != nil {
		t.Errorf("a video gave %v, %v", video, err)
	}
	giant := must(still.Examine(t.Context(), "s3://bucket/scan.PNG"))
	defer giant.Close()
	picture := must(giant.Read(t.Context(), 0))
	defer picture.Release()
	if got, want := picture.Sample(1, 15, 19999), int(scanColor(1, 15, 199)); got != want {
		t.Errorf("the last pixel's green is %d, want %d", got, want)
	}
}
