package framepipe_test

// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu, as for the conformance suite.

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"image/jpeg"
	"iter"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe"
	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var tested = cmp.Or(os.Getenv("FRAMEPIPE_TEST_BACKEND"), "cpu")

// samples gives the decoder's own samples, whose sums the fixtures know.
const samples = `{pipelines: {p: {stages: [nvdecsrc, caps: "video/x-raw,format=I420", framesink: {location: "-"}]}}}`

type stream = iter.Seq2[framepipe.Frame, error]

func play(ctx context.Context, config string, options framepipe.Options, files ...string) stream {
	for _, file := range files {
		options.Inputs = append(options.Inputs, fixtures.Path(file))
	}
	options.Backend = cmp.Or(options.Backend, tested)
	return framepipe.FramesFromText(ctx, config, options)
}

func collect(s stream) (frames []framepipe.Frame, errs []error) {
	for frame, err := range s {
		if err != nil {
			errs = append(errs, err)
		} else {
			frames = append(frames, frame)
		}
	}
	return frames, errs
}

func all(t *testing.T, s stream) []framepipe.Frame {
	t.Helper()
	frames, errs := collect(s)
	if errs != nil {
		t.Fatal(errs)
	}
	return frames
}

func video(t *testing.T, file string) fixtures.Video {
	videos := fixtures.Videos(t)
	return videos[slices.IndexFunc(videos, func(v fixtures.Video) bool { return v.File == file })]
}

func sum(frame framepipe.Frame) string { return fmt.Sprintf("%x", md5.Sum(frame.Data)) }

// The frames are compared after the run, which shows that they are the caller's to keep.
func TestFramesAreFFmpegsAndInOrder(t *testing.T) {
	files := []string{"h264.mp4", "vp9-odd.webm", "h264-530.mp4", "hevc-open-gop.mp4", "h264-variable-rate.mkv"}
	for _, jobs := range []int{0, 3} {
		var log strings.Builder
		frames := all(t, play(t.Context(), samples, framepipe.Options{Jobs: jobs, Log: &log}, files...))
		var turns []string
		bySource := map[string][]framepipe.Frame{}
		for _, f := range frames {
			turns, bySource[f.Source] = append(turns, filepath.Base(f.Source)), append(bySource[f.Source], f)
		}
		turns = slices.Compact(turns)
		if jobs == 0 && !slices.Equal(turns, files) {
			t.Errorf("the inputs came as %v", turns)
		}
		for _, file := range files {
			want, got := video(t, file), bySource[fixtures.Path(file)]
			if len(got) != len(want.Frames) {
				t.Fatalf("%s gave %d frames, want %d", file, len(got), len(want.Frames))
			}
			for i, f := range got {
				if sum(f) != want.Frames[i] || f.Index != int64(i) || math.Abs(f.Time.Seconds()-want.Times[i]) > 1e-5 || f.Clipped || !f.Captured.IsZero() ||
					f.Name+filepath.Ext(file) != file || f.Format != "I420" || f.DType != "" || f.Pipeline != "p" || f.Sink != "framesink" {
					f.Data = nil
					t.Fatalf("frame %d of %s is wrong: %+v", i, file, f)
				}
			}
		}
		if !strings.Contains(strings.Join(strings.Fields(log.String()), " "), "nvdecsrc "+tested+" 5 inputs") {
			t.Errorf("the log is %q", log.String())
		}
	}
}

func TestJobsWorkOnFilesAtOnce(t *testing.T) {
	for frame, err := range play(t.Context(), samples, framepipe.Options{Jobs: 2}, "720p-9000.mp4", "h264.mp4") {
		if err != nil || frame.Index == 8999 {
			t.Fatalf("the second file had to wait for the first: %v", err)
		} else if frame.Name == "h264" {
			return
		}
	}
	t.Error("the second file gave no frame")
}

func TestEachBranchGivesTheColoursOfTheBars(t *testing.T) {
	const config = `
pipelines:
  bars:
    stages:
      - nvdecsrc: {frames: "0"}
      - tee:
          - [colorconv: {format: BGR}, framesink: {name: bytes, location: "-"}]
          - [colorconv: {format: RGBP, dtype: float32, mean: 0.5, std: 0.5}, framesink: {name: floats, location: "-"}]
          - [colorconv: {dtype: uint16}, framesink: {name: words, location: "-"}]
          - [nvjpegenc: {quality: 100, subsampling: 444}, framesink: {name: jpeg, location: "-"}]
`
	kinds := map[string]string{}
	for _, f := range all(t, play(t.Context(), config, framepipe.Options{}, "bars-bt709-limited-8.mp4")) {
		kinds[f.Sink] += f.Format + " " + f.DType
		level := func(x, y, channel int) float64 { return float64(f.Data[(y*f.Width+x)*3+2-channel]) }
		switch f.Sink {
		case "floats":
			level = func(x, y, channel int) float64 {
				value := math.Float32frombits(binary.LittleEndian.Uint32(f.Data[4*((channel*f.Height+y)*f.Width+x):]))
				return (float64(value)*0.5 + 0.5) * 255
			}
		case "words":
			level = func(x, y, channel int) float64 {
				return float64(binary.LittleEndian.Uint16(f.Data[2*((y*f.Width+x)*3+channel):])) / 257
			}
		case "jpeg":
			picture, err := jpeg.Decode(bytes.NewReader(f.Data))
			if err != nil || picture.Bounds().Dx() != f.Width || picture.Bounds().Dy() != f.Height {
				t.Fatalf("the JPEG is not of %dx%d: %v", f.Width, f.Height, err)
			}
			level = func(x, y, channel int) float64 {
				r, g, b, _ := picture.At(x, y).RGBA()
				return float64([]uint32{r, g, b}[channel] >> 8)
			}
		}
		for i, colour := range fixtures.Bars {
			for channel, want := range colour {
				// The limit of the conformance suite for flat colours.
				if got := level(i*fixtures.BarWidth+fixtures.BarWidth/2, f.Height-1, channel); math.Abs(got-float64(want)) > 3 {
					t.Errorf("%s: channel %d of bar %d is %.1f, want %d", f.Sink, channel, i, got, want)
				}
			}
		}
	}
	if got := fmt.Sprint(kinds); got != "map[bytes:BGR uint8 floats:RGBP float32 jpeg:image/jpeg  words:RGB uint16]" {
		t.Errorf("the sinks gave %s", got)
	}
}

func TestAFailedInputCostsTheOthersNothing(t *testing.T) {
	options := framepipe.Options{Sets: []string{"nvdecsrc.on-error=fail"}}
	given, causes := map[string]int{}, map[string]string{}
	for frame, err := range play(t.Context(), samples, options, "absent.mp4", "truncated.mp4", "no-index.mp4", "h264.mp4") {
		if failure, is := errors.AsType[*framepipe.InputError](err); is && failure.Pipeline == "p" {
			causes[filepath.Base(failure.Source)] += failure.Error()
		} else if file := filepath.Base(frame.Source); err != nil || causes[file] != "" {
			t.Fatalf("%v, or a frame of %s after its failure", err, file)
		} else {
			given[file]++
		}
	}
	if given["h264.mp4"] != 60 || given["truncated.mp4"] == 0 || len(causes) != 3 {
		t.Errorf("frames: %v, failures: %q", given, causes)
	}
	for file, cause := range map[string]string{"absent.mp4": "no such file", "truncated.mp4": "damaged video data", "no-index.mp4": "moov"} {
		if !strings.Contains(causes[file], cause) || strings.Count(causes[file], file) != 1 {
			t.Errorf("%s failed with %q", file, causes[file])
		}
	}
}

func TestLiveAndStockSourcesFailAsInputs(t *testing.T) {
	const config = `
pipelines:
  live: {stages: [nvdecsrc: {realtime: true}, colorconv: {crop: "0,0,9000,8"}, framesink: {location: "-"}]}
  stock: {stages: [videotestsrc: {num-buffers: 1}, colorconv: {crop: "0,0,9000,8"}, framesink: {location: "-"}]}
  good: {stages: [videotestsrc: {num-buffers: 3}, colorconv: {format: RGB}, framesink: {location: "-"}]}
`
	frames, errs := collect(play(t.Context(), config, framepipe.Options{}, "h264.mp4"))
	var failed []string
	for _, err := range errs {
		if failure, is := errors.AsType[*framepipe.InputError](err); is && strings.Contains(err.Error(), "reaches outside") {
			failed = append(failed, failure.Pipeline+"/"+failure.Name)
		}
	}
	slices.Sort(failed)
	if len(errs) != 2 || !slices.Equal(failed, []string{"live/h264", "stock/stock"}) {
		t.Errorf("the errors are %v", errs)
	}
	if len(frames) != 3 || frames[2].Name != "good" || frames[2].Index != 2 || len(frames[2].Data) != 320*240*3 {
		t.Errorf("the good pipeline gave %d frames, or wrong ones", len(frames))
	}
}

func TestAMistakeIsTheOnlyThingYielded(t *testing.T) {
	blocked := fixtures.Write(t, nil, t.TempDir(), "file")
	ended, end := context.WithCancel(t.Context())
	end()
	for want, s := range map[string]stream{
		`config:1:36: unknown element "colourconv"`: play(t.Context(), strings.Replace(samples, "nvdecsrc,", "nvdecsrc,colourconv,", 1), framepipe.Options{}, "h264.mp4"),
		"has no inputs":                   play(t.Context(), samples, framepipe.Options{}),
		"tpu":                             play(t.Context(), samples, framepipe.Options{Backend: "tpu"}, "h264.mp4"),
		`did you mean "fps"`:              play(t.Context(), samples, framepipe.Options{Sets: []string{"nvdecsrc.fpx=1"}}, "h264.mp4"),
		"Jobs is -1":                      play(t.Context(), samples, framepipe.Options{Jobs: -1}, "h264.mp4"),
		"nothing would read this appsink": play(t.Context(), "{pipelines: {p: {stages: [nvdecsrc, appsink]}}}", framepipe.Options{}, "h264.mp4"),
		"absent.yaml: no such file":       framepipe.Frames(t.Context(), "absent.yaml", framepipe.Options{}),
		"not a directory":                 framepipe.Frames(t.Context(), "configs/decode.yaml", framepipe.Options{Vars: []string{"output=" + blocked + "/out"}}),
		"which the config does not use":   play(t.Context(), "{vars: {output: out}, "+samples[1:], framepipe.Options{Vars: []string{"output=" + t.TempDir()}}, "h264.mp4"),
		"context canceled":                play(ended, samples, framepipe.Options{}, "h264.mp4"),
	} {
		frames, errs := collect(s)
		if len(frames) > 0 || len(errs) != 1 || !strings.Contains(errs[0].Error(), want) || errors.As(errs[0], new(*framepipe.InputError)) {
			t.Errorf("%d frames and the errors %v, want %q", len(frames), errs, want)
		}
	}
}

func TestOtherSinksWriteAndResumeAndReceivingLeavesTheirFiles(t *testing.T) {
	output := t.TempDir()
	for _, want := range []string{"1 input done", "1 already complete"} {
		var log strings.Builder
		options := framepipe.Options{Vars: []string{"output=" + output}, Backend: tested, Log: &log}
		if frames := all(t, framepipe.Frames(t.Context(), "configs/decode.yaml", options)); frames != nil || !strings.Contains(log.String(), want) {
			t.Errorf("%d frames, and the log %q", len(frames), log.String())
		}
	}
	options := framepipe.Options{Vars: []string{"output=" + output}, Sets: []string{"nvdecsrc.count=2", "framesink.location=-"}, Backend: tested}
	if frames, files := all(t, framepipe.Frames(t.Context(), "configs/decode.yaml", options)), fixtures.Files(t, output); len(frames) != 2 || len(files) != 60 {
		t.Errorf("%d frames, and the files %v", len(frames), files)
	}
}

// The second branch shows how far the decoder has come.
func TestAFileWaitsForTheLoop(t *testing.T) {
	const config = `
pipelines:
  p:
    stages:
      - nvdecsrc
      - tee: [[framesink: {location: "-"}], [framesink: {location: "${folder}/{frame}.yuv"}]]
`
	folder, given := t.TempDir(), 0
	for frame, err := range play(t.Context(), config, framepipe.Options{Vars: []string{"folder=" + folder}}, "gops.mp4") {
		if err != nil || frame.Index != int64(given) {
			t.Fatalf("frame %d came in place of %d: %v", frame.Index, given, err)
		}
		given++
		if given == 1 {
			time.Sleep(500 * time.Millisecond)
			// One in the loop, one on offer, a branch's queue of eight, and one at the tee.
			if ahead := len(fixtures.Files(t, folder)); ahead > 11 {
				t.Errorf("%d frames were decoded while the first was held", ahead)
			}
		}
	}
	if given != 300 {
		t.Errorf("%d frames", given)
	}
}

func TestALoopedFileGoesOnUntilTheContextEnds(t *testing.T) {
	ctx, end := context.WithCancel(t.Context())
	defer end()
	want, given := video(t, "h264.mp4").Frames, 0
	var errs []error
	for frame, err := range play(ctx, samples, framepipe.Options{Sets: []string{"nvdecsrc.loop=true"}}, "h264.mp4") {
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if frame.Index != int64(given) || sum(frame) != want[given%len(want)] || frame.Captured.IsZero() {
			t.Fatalf("frame %d is wrong: %+v", given, frame.Identity)
		}
		given++
		if given == 150 {
			end()
		}
	}
	if given != 150 || len(errs) != 1 || !errors.Is(errs[0], context.Canceled) {
		t.Errorf("%d frames, then %v", given, errs)
	}
}

func TestACameraGivesEveryFrameAndNoPassword(t *testing.T) {
	server := camera.NewServer(t, "hunter2")
	server.Start()
	server.Publish("door", camera.Stream{})
	const config = `{pipelines: {p: {stages: [nvdecsrc, nvjpegenc, framesink: {location: "-"}]}}}`
	var offsets []int64
	for frame, err := range play(t.Context(), config, framepipe.Options{Inputs: []string{server.URL("door")}}) {
		if err != nil || frame.Source != server.URLWith("***", "door") || frame.Name != "door" || time.Since(frame.Captured) > time.Minute {
			t.Fatalf("%+v: %v", frame.Identity, err)
		}
		picture, err := jpeg.Decode(bytes.NewReader(frame.Data))
		if err != nil {
			t.Fatal(err)
		}
		number, err := camera.Number(picture)
		if err != nil {
			t.Fatal(err)
		}
		offsets = append(offsets, int64(number)-int64(len(offsets)))
		if len(offsets) == 10 {
			break
		}
	}
	if len(offsets) != 10 || slices.Min(offsets) != slices.Max(offsets) {
		t.Errorf("the pictures' own numbers are ahead of their count by %v", offsets)
	}
}

// A URL without an extension starts as a camera, and turns out to be a file.
func TestRunsSideBySideKeepTheirOwnFrames(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, fixtures.Path("vp9-odd.webm"))
	}))
	defer server.Close()
	next, stop := iter.Pull2(play(t.Context(), samples, framepipe.Options{}, "h264.mp4"))
	defer stop()
	local, remote, given := video(t, "h264.mp4").Frames, video(t, "vp9-odd.webm").Frames, 0
	for frame, err := range play(t.Context(), samples, framepipe.Options{Inputs: []string{server.URL + "/video"}}) {
		other, otherErr, _ := next()
		if err != nil || otherErr != nil || sum(frame) != remote[given] || sum(other) != local[given] {
			t.Fatalf("frame %d is wrong: %v, %v", given, err, otherErr)
		}
		given++
	}
	if given != len(remote) {
		t.Errorf("%d frames", given)
	}
}

func TestTheContextBoundsTheWaitForACamera(t *testing.T) {
	ctx, end := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer end()
	frames, errs := collect(play(ctx, samples, framepipe.Options{Inputs: []string{fmt.Sprintf("rtsp://127.0.0.1:%d/off", fixtures.FreePort(t))}}))
	if len(frames) > 0 || len(errs) != 1 || !errors.Is(errs[0], context.DeadlineExceeded) {
		t.Errorf("%d frames, and %v", len(frames), errs)
	}
}
