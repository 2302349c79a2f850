//go:build cuda

package doubles

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// The conformance suite has the same files with the crop as NVIDIA's parser reports it.
func TestADriverMayReportTheWholeCrop(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_WHOLE_CROP=1") {
		return
	}
	for _, file := range []string{"h264-crop-every-side.mp4", "h264-crop-interlaced.mkv", "h264-crop-change.h264", "hevc-crop-every-side.mp4"} {
		if got := mustReadAll(t, fixtures.Path(file), backend.GPU); got == nil || !slices.Equal(got, mustReadAll(t, fixtures.Path(file), backend.CPU)) {
			t.Errorf("the %d frames of %s are not the CPU's", len(got), file)
		}
	}
}

// libavcodec adds the grain that an SEI message describes, and NVDEC does not.
func TestFilmGrainIsLeftToLibavcodec(t *testing.T) {
	// One model value of 100, for luma of every intensity, put in front of a later slice.
	const grain = "\x00\x00\x01\x06\x13\x08\x00\xa0\x00\x00\xff\x01\x90\xa0\x80"
	plain := fixtures.Read(t, fixtures.Path("first.h264"))
	at := 0
	for range 2 {
		at += 1 + bytes.Index(plain[at+1:], []byte{0, 0, 1, 0x41})
	}
	path := fixtures.Write(t, slices.Concat(plain[:at], []byte(grain), plain[at:]), t.TempDir(), "grain.h264")
	want := mustReadAll(t, path, backend.CPU)
	if len(want) != 60 || slices.Equal(want, mustReadAll(t, fixtures.Path("first.h264"), backend.CPU)) {
		t.Fatalf("libavcodec adds no grain to its %d frames", len(want))
	}
	if got := mustReadAll(t, path, backend.Auto); !slices.Equal(got, want) {
		t.Errorf("the %d frames are not the CPU's", len(got))
	}
	if _, err := readAll(t.Context(), path, backend.GPU); err == nil || !strings.Contains(err.Error(), "film grain") {
		t.Errorf("backend gpu gives %v", err)
	}
}

// readOnGPU returns the error that ends a read, after at most so many frames.
func readOnGPU(t *testing.T, path string, options stages.Options, frames int) error {
	reader := stages.Open(t, path, backend.GPU, options)
	defer reader.Close()
	for range frames {
		f, err := reader.Next(t.Context())
		if err != nil {
			return err
		}
		f.Picture.Release()
	}
	return nil
}

func TestDamageIsFoundInPicturesThatAreStillInProgress(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_FRAME_US=3000") && !inOwnProcess(t, "DOUBLE_LATE_STATUS=1") {
		return
	}
	// The key frame is damaged, and an edit list hides it in the second file.
	whole := fixtures.Read(t, fixtures.Path("h264.mp4"))
	copy(whole[bytes.Index(whole, []byte("mdat"))+1500:], bytes.Repeat([]byte{0x5a}, 500))
	damaged, hidden := fixtures.Write(t, whole, t.TempDir(), "damaged.mp4"), filepath.Join(t.TempDir(), "hidden.mp4")
	fixtures.FFmpeg(t, "", "-ss", "0.1", "-i", damaged, "-c", "copy", hidden)
	for _, path := range []string{damaged, hidden} {
		for _, spec := range []sample.Spec{{}, {Frames: []sample.Span{{First: 9, Last: 9}}}} {
			if err := readOnGPU(t, path, stages.Options{Sample: spec}, 1); !errors.Is(err, cuvid.ErrDamaged) {
				t.Errorf("%s with %+v gives %v", path, spec, err)
			}
		}
	}
	checkNothingLives(t)
}

// The doubles abort if a decoder is given to another stream while it has work in flight.
func TestADecoderIsPooledOnlyOnceItsWorkIsDone(t *testing.T) {
	for _, file := range []string{"gops.mp4", "gops-vp9.webm"} {
		checkNothingLives(t)
		created := counting("cuvidCreateDecoder")
		for range 3 {
			fixtures.Check(t, readOnGPU(t, fixtures.Path(file), stages.Options{}, 7))
		}
		if err := readOnGPU(t, fixtures.Path(file), stages.Options{}, 301); !errors.Is(err, io.EOF) || created() != 1 {
			t.Errorf("%s took %d decoders: %v", file, created(), err)
		}
	}
}
