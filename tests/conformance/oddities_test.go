package conformance

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// oddity is a file that the tested back end must decode itself, unless no GPU takes its codec.
func oddity(file string) fixtures.Video {
	if strings.Contains(file, "m2v") || strings.HasPrefix(file, "broken-") || strings.HasPrefix(file, "moves-") {
		return fixtures.Video{File: file, Depth: 8, Decoder: fixtures.Either}
	}
	return fixtures.Video{File: file, Depth: 8, Decoder: fixtures.NVDEC}
}

func readOddity(file string, options stages.Options) (reading, error) {
	return read(oddity(file), choiceFor(oddity(file)), options)
}

// ffmpegsSums are those of the frames that ffmpeg gives of each file in turn.
func ffmpegsSums(t *testing.T, files ...string) (sums []string) {
	for _, file := range files {
		sums = append(sums, strings.Fields(string(fixtures.Read(t, fixtures.Path(file+".sums"))))...)
	}
	return sums
}

func sumsOf(frames []decoded) (sums []string) {
	for _, f := range frames {
		sums = append(sums, f.sum)
	}
	return sums
}

// checkEverySampler compares samples of a file, and every third frame alone, with its full decode.
func checkEverySampler(t *testing.T, file string, full []decoded) {
	t.Helper()
	specs := []sample.Spec{{}, {Count: 5}, {Every: 7}, {Count: 3, ClipLength: 4, ClipStride: 2}}
	for index := len(full) - 1; index >= 0; index -= 3 {
		specs = append(specs, only(fmt.Sprint(index)))
	}
	for i, spec := range specs {
		checkSampled(t, oddity(file), full, stages.Options{Stream: demux.MainStream, Threads: 4 - i%4, Sample: spec})
	}
}

// runsOf describes each frame, and counts those in a row that are alike.
func runsOf(frames []decoded, describe func(decoded) string) string {
	var runs []string
	for start, i := 0, 1; i <= len(frames); i++ {
		if i == len(frames) || describe(frames[i]) != describe(frames[start]) {
			runs, start = append(runs, fmt.Sprintf("%d of %s", i-start, describe(frames[start]))), i
		}
	}
	return strings.Join(runs, ", ")
}

// played returns the frames of a file that is played as a camera.
func played(t *testing.T, file string, count int) (frames []decoded) {
	connection := camera.Connection{Location: demux.Location(fixtures.Path(file)), Stream: demux.MainStream, Loop: true}
	settings := camera.Settings{Request: backend.Request{Choice: choiceFor(oddity(file))}, Timeout: demux.DefaultTimeout}
	listener := camera.Listener{NewStage: func(r backend.Request) *backend.Stage { return backend.NewStage(r, nil) }}
	live := fixtures.Must(camera.Open(connection, settings, listener, false))
	defer live.Close()
	for range count {
		f := fixtures.Must(live.Next(t.Context()))
		frames = append(frames, decodedOf(f, 8))
		f.Picture.Release()
	}
	return frames
}

// checkRuns checks a file's frames, as it is read, sampled and played.
func checkRuns(t *testing.T, file, want string, describe func(decoded) string) {
	t.Run(file, func(t *testing.T) {
		full := fixtures.Must(readOddity(file, stages.Options{Threads: 1})).frames
		if got := runsOf(full, describe); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got := runsOf(played(t, file, len(full)), describe); got != want {
			t.Errorf("as a camera it gives %s, want %s", got, want)
		}
		checkEverySampler(t, file, full)
	})
}

func TestTheMainStreamIsFFmpegs(t *testing.T) {
	for file, c := range map[string]struct{ main, framesOfFirst int }{
		"several-thumbnail.mp4": {1, 1}, "several-default.mkv": {0, 10}, "several-larger.mkv": {1, 10}, "several-programs.ts": {1, 10}, "several-angles.ts": {1, 10},
	} {
		main := fixtures.Must(readOddity(file, stages.Options{Stream: demux.MainStream}))
		if want := ffmpegsSums(t, file); !slices.Equal(sumsOf(main.frames), want) || !slices.Equal(sumsOf(played(t, file, len(want))), want) || main.Damage != nil {
			t.Errorf("%s: its %d frames are not ffmpeg's %d: %v", file, len(main.frames), len(want), main.Damage)
		}
		if first := fixtures.Must(read(oddity(file), backend.CPU, stages.Options{})); len(first.frames) != c.framesOfFirst {
			t.Errorf("%s: stream 0 has %d frames", file, len(first.frames))
		}
		for i, s := range fixtures.Must(probe.File(t.Context(), fixtures.Path(file), probe.Options{})).Streams {
			if s.Main != (i == c.main) {
				t.Errorf("%s: probe says %+v", file, s)
			}
		}
	}
}

func TestOrientationMessagesLastAsTheStandardsSay(t *testing.T) {
	const h264 = "4 of 0, 3 of 270, 1 of 180, 10 of 0, 6 of 90, 6 of 180, 18 of 0"
	const hevc = "4 of 0, 14 of 270, 12 of 90, 9 of 0, 1 of 180, 8 of 0"
	for file, want := range map[string]string{
		"turned.ts": "60 of 270", "turned.mp4": "60 of 270", "turned.h264": "60 of 270", "turned-bare.ts": "60 of 270", "turned-trimmed.mp4": "39 of 270",
		"turning.h264": h264, "turning-h264.mp4": h264, "turning.hevc": hevc, "turning-hevc.mp4": hevc,
	} {
		checkRuns(t, file, want, func(f decoded) string {
			degrees, _ := f.orientation.Rotation()
			return fmt.Sprint(degrees)
		})
	}
}

func TestEachFrameHasItsOwnSizeAndPixelAspect(t *testing.T) {
	files := fixtures.Must(filepath.Glob(fixtures.Path("aspects*")))
	if len(files) != 11 {
		t.Fatalf("there are %d files", len(files))
	}
	for _, file := range files {
		first := frame.Ratio{Num: 6, Den: 5}
		if strings.Contains(file, "overruled") {
			first = frame.Ratio{Num: 2, Den: 1}
		}
		want := fmt.Sprintf("30 of 160 %v, 30 of 160 {8 5}, 30 of 192 {1 1}", first)
		checkRuns(t, filepath.Base(file), want, func(f decoded) string { return fmt.Sprint(f.width, f.aspect) })
	}
}

// FFmpeg reports the crop from 7.1 on, and before that its command leaves it out too.
func TestTheContainersCropIsAppliedAsFFmpegDoes(t *testing.T) {
	for _, file := range []string{"aperture.mp4", "aperture.mkv"} {
		full := fixtures.Must(readOddity(file, stages.Options{})).frames
		if !slices.Equal(sumsOf(full), ffmpegsSums(t, file)) {
			t.Errorf("%s: the frames of %dx%d are not ffmpeg's", file, full[0].width, full[0].height)
		}
		t.Logf("%s: %dx%d", file, full[0].width, full[0].height)
		checkEverySampler(t, file, full)
	}
}

func TestVideoThatMovesToAnotherPIDIsReadOn(t *testing.T) {
	const first, second, larger, brief = "moved-first.ts", "moved-second.ts", "moved-larger.ts", "moved-brief.ts"
	for file, parts := range map[string][]string{
		"moves-once.ts": {first, second}, "moves-back.ts": {first, second, first, second}, "moves-on.ts": {first, larger, second},
		"moves-not.ts": {second}, "moves-codec.ts": {first}, "moves-beside.ts": {first}, "moves-angle.ts": {first}, "moves-listed.ts": {first},
		"moves-briefly.ts": {first, brief, first}, "moves-soon.ts": {brief, first, brief},
	} {
		r, want := fixtures.Must(readOddity(file, stages.Options{Stream: demux.MainStream})), ffmpegsSums(t, parts...)
		if !slices.Equal(sumsOf(r.frames), want) || !slices.Equal(sumsOf(played(t, file, len(want))), want) {
			t.Errorf("%s: its %d frames are not the %d of its parts: %v", file, len(r.frames), len(want), r.Damage)
			continue
		}
		warning := map[string]string{"moves-codec.ts": "goes on as mpeg2video in stream 1", "moves-listed.ts": "its program goes on in stream 1"}[file]
		if warns := warning != ""; warns != (r.Damage != nil) || warns && !strings.Contains(r.Damage.Error(), warning) {
			t.Errorf("%s: the damage is %v", file, r.Damage)
		}
		checkEverySampler(t, file, r.frames)
	}
}

func TestDolbyVisionNeedsAnOrdinaryBaseLayer(t *testing.T) {
	for file, profile := range map[string]int{
		"dolby-5.mp4": 5, "dolby-5.mkv": 5, "dolby-5.hevc": 5, "dolby-10.0.mp4": 10, "dolby-7.mp4": 0, "dolby-8.1.mp4": 0, "dolby-8.1.hevc": 0, "dolby-10.1.mp4": 0,
	} {
		r, err := readOddity(file, stages.Options{})
		if refused := strings.Contains(fmt.Sprint(err), fmt.Sprintf("false colours; convert it to HDR10 or SDR first (profile %d)", profile)); refused != (profile > 0) || refused != (r.frames == nil) {
			t.Errorf("%s: %d frames and %v", file, len(r.frames), err)
		}
	}
}

func TestWhatFFmpegCannotDecodeIsNamed(t *testing.T) {
	r, err := read(oddity("animated.webp"), backend.CPU, stages.Options{})
	if named := strings.HasPrefix(fmt.Sprint(err), "this is an animated WebP, which FFmpeg"); !named && (err != nil || len(r.frames) != 3) {
		t.Errorf("an animated WebP gives %d frames and %v", len(r.frames), err)
	}
	for _, file := range []string{"vvc.mp4", "vvc.mkv"} {
		tracks := libav.StreamTracks(bytes.NewReader(fixtures.Read(t, fixtures.Path(file))))
		_, err := read(oddity(file), backend.CPU, stages.Options{})
		// Its packets are not VVC's, so an FFmpeg that has the decoder finds them invalid.
		if cause := fmt.Sprint(err); tracks[0].Codec != "vvc" || !regexp.MustCompile("codec is vvc, which FFmpeg|no frame can be decoded|Invalid data").MatchString(cause) {
			t.Errorf("%s has %+v and gives %v", file, tracks, err)
		}
	}
}

func TestConcealedFramesAreTheSameEveryTime(t *testing.T) {
	files := fixtures.Must(filepath.Glob(fixtures.Path("broken-*")))
	if len(files) != 22 {
		t.Fatalf("there are %d files", len(files))
	}
	for _, path := range files {
		file := filepath.Base(path)
		t.Run(file, func(t *testing.T) {
			video := oddity(file)
			if strings.Contains(file, "prores") {
				video.Depth = 10
			}
			full := fixtures.Must(read(video, backend.CPU, stages.Options{Threads: 1})).frames
			for i, spec := range []sample.Spec{{}, {}, {}, {Every: 2}, {Every: 3}, {Count: 9}, {Count: 12}} {
				checkSampled(t, video, full, stages.Options{Threads: 4 - i%4, Sample: spec})
			}
		})
	}
}

// NVDEC's status need not show this; only libavcodec's picture must.
func TestAMissingSliceIsDamage(t *testing.T) {
	alone := fixtures.Must(read(oddity("lost-slice.hevc"), backend.CPU, stages.Options{Threads: 1}))
	threaded := fixtures.Must(read(oddity("lost-slice.hevc"), backend.CPU, stages.Options{Threads: 4}))
	if alone.Damage == nil || len(alone.frames) != 60 || !slices.Equal(alone.frames, threaded.frames) {
		t.Errorf("%d frames, which threads may change, and the damage is %v", len(alone.frames), alone.Damage)
	}
}

func TestAFrameThatIsCutOffShowsNoEarlierPicture(t *testing.T) {
	var lastRow []byte
	whole, err := stages.Decode(t.Context(), fixtures.Path("broken-end-mjpeg.avi"), stages.On(backend.CPU), stages.Options{}, func(f sample.Frame) error {
		lastRow = slices.Clone(f.Picture.Row(0, f.Video.Height-1))
		return nil
	})
	if err != nil || slices.Max(lastRow) != 0 || whole.Damage == nil {
		t.Errorf("the last row is %v, and the damage %v: %v", lastRow, whole.Damage, err)
	}
}
