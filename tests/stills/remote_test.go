package stills

import (
	"bytes"
	"net/http"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/source/still"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestAGiantIsReadFromABucket(t *testing.T) {
	cpuOnly(t)
	scan := scanPNG(16, 20000)
	fixtures.ServeS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/bucket/scan.PNG" {
			t.Errorf("%s was asked for", r.URL.Path)
		}
		http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(scan))
	})
	if video, err := still.Examine(t.Context(), "s3://bucket/clip.mp4"); video != nil || err != nil {
		t.Errorf("a video gave %v, %v", video, err)
	}
	giant := fixtures.Must(still.Examine(t.Context(), "s3://bucket/scan.PNG"))
	defer giant.Close()
	picture := fixtures.Must(giant.Read(t.Context(), 0))
	defer picture.Release()
	if got, want := picture.Sample(1, 15, 19999), int(scanColor(1, 15, 199)); got != want {
		t.Errorf("the last pixel's green is %d, want %d", got, want)
	}
}
