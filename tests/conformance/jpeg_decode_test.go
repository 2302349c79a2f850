package conformance

import (
	"errors"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// checkJPEGs compares what the tested back end decodes with the same frames from auto, which are libavcodec's.
func checkJPEGs(t *testing.T, path string, spec sample.Spec) (worst int) {
	t.Helper()
	tested := stages.Open(t, path, on(stages.JPEGDecoder), stages.Options{Threads: 3, Sample: spec})
	defer tested.Close()
	exact := stages.Open(t, path, backend.Auto, stages.Options{Sample: spec})
	defer exact.Close()
	for frames := 0; ; frames++ {
		got, err := tested.Next(t.Context())
		want, wantErr := exact.Next(t.Context())
		if errors.Is(err, io.EOF) && errors.Is(wantErr, io.EOF) && frames > 0 {
			return worst
		} else if err != nil || wantErr != nil {
			t.Fatalf("after %d frames: %v; libavcodec gives %v", frames, err, wantErr)
		}
		if got.Picture.OnDevice() != (on(stages.JPEGDecoder) == backend.GPU) || want.Picture.OnDevice() {
			t.Fatalf("frame %d is on a GPU: %v, and with auto: %v", got.Index, got.Picture.OnDevice(), want.Picture.OnDevice())
		}
		if got.Video != want.Video || got.Index != want.Index || got.Time != want.Time || (got.Picture.Still == nil) != (want.Picture.Still == nil) {
			t.Fatalf("got %+v; libavcodec gives %+v", got, want)
		}
		worst = max(worst, fixtures.Must(frame.MaxDifference(got.Picture, want.Picture)))
		got.Picture.Release()
		want.Picture.Release()
	}
}

func TestJPEGDecodesWithinThreeLevelsOfLibavcodec(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"jpeg-*", "exif-?.jpg", "mjpeg.avi", "real-mx_100_0306.avi"} {
		paths = append(paths, fixtures.Must(filepath.Glob(fixtures.Path(pattern)))...)
	}
	if len(paths) < 17 {
		t.Fatalf("there are only %q", paths)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			worst := max(checkJPEGs(t, path, sample.Spec{}), checkJPEGs(t, path, sample.Spec{Every: 2}))
			t.Logf("at most %d levels off", worst)
			if worst > 3 {
				t.Fail()
			}
		})
	}
}

func TestJPEGStillsComeOutAsPillowShowsThem(t *testing.T) {
	uprights := fixtures.Must(filepath.Glob(fixtures.Path("exif-?.jpg.upright.png")))
	if len(uprights) != 8 {
		t.Fatalf("there are %d pictures", len(uprights))
	}
	for _, upright := range uprights {
		source := "nvdecsrc backend=" + on(stages.JPEGDecoder).String() + " @" + strings.TrimSuffix(filepath.Base(upright), ".upright.png")
		for _, chain := range []string{" ! colorconv", " ! colorconv format=BGR ! colorconv"} {
			if got, want := firstRGB(t, source+chain), fixtures.Picture(t, upright); got.Bounds() != want.Bounds() || decibelsApart(got, want) < 42 {
				t.Errorf("%s%s is %v, and not as shown in %v", source, chain, got.Bounds(), want.Bounds())
			}
		}
	}
}

// libavcodec gives a frame of each. nvJPEG would give another, or none.
func TestJPEGThatNvjpegWouldGetWrongIsRefused(t *testing.T) {
	for file, cause := range map[string]string{
		"truncated.jpg": "damaged video data", "unusual-rgb.jpg": "pixel format", "unusual-440.jpg": "pixel format", "unusual-cmyk.jpg": "pixel format",
		"unusual-fields.avi": "interlaced", "unusual-bottom-up.avi": "bottom-up", "unusual-shared-tables.mjpeg": "share their tables",
	} {
		r, err := read(fixtures.Video{File: file, Depth: 8}, on(stages.JPEGDecoder), stages.Options{})
		if on(stages.JPEGDecoder) == backend.CPU && (err != nil || r.frames == nil) {
			t.Errorf("%s gives %d frames: %v", file, len(r.frames), err)
		} else if on(stages.JPEGDecoder) == backend.GPU && (err == nil || !strings.Contains(err.Error(), cause)) {
			t.Errorf("%s gives %v, want the cause %q", file, err, cause)
		}
	}
}
