package conformance

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/file"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// checkSampled reads a sample of a video, and compares it with the picks from a full decode.
func checkSampled(t *testing.T, video fixtures.Video, full []decoded, options stages.Options) reading {
	t.Helper()
	var want []decoded
	for pick := range fixtures.Must(options.Sample.Picks(timelineOf(video, full))) {
		at, decodable := slices.BinarySearchFunc(full, pick.Index, func(f decoded, index int64) int { return cmp.Compare(f.index, index) })
		if !decodable {
			continue
		}
		f := full[at]
		f.rate = options.Sample.SampledRate(f.rate)
		want = append(want, f)
	}
	got, err := read(video, choiceFor(video), options)
	if err != nil || len(got.frames) != len(want) {
		t.Fatalf("%s with %+v: %d frames, want %d: %v", video.File, options, len(got.frames), len(want), err)
	}
	for i := range want {
		if got.frames[i] != want[i] {
			t.Fatalf("%s with %+v: got %+v, want %+v", video.File, options, got.frames[i], want[i])
		}
	}
	return got
}

func timelineOf(video fixtures.Video, full []decoded) (timeline fixtures.Timeline) {
	for _, f := range full {
		// A lost picture of an MP4 file keeps its place.
		for lost := f.index - int64(len(timeline)); lost > 0; lost-- {
			timeline = append(timeline, sample.Timing{Time: int64(f.time) - lost})
		}
		timeline = append(timeline, sample.Timing{Time: int64(f.time), Key: slices.Contains(video.Keyframes, f.index)})
	}
	return timeline
}

// fullDecode is one software thread's. TestDecodedPlanesEqualFFmpegs shows it to be FFmpeg's.
func fullDecode(video fixtures.Video) []decoded {
	if fullDecodes[video.File] == nil {
		fullDecodes[video.File] = fixtures.Must(read(video, backend.CPU, stages.Options{Threads: 1})).frames
	}
	return fullDecodes[video.File]
}

var fullDecodes = map[string][]decoded{}

func TestEverySamplerGivesTheFramesOfAFullDecode(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for _, video := range fixtures.Videos(t) {
		t.Run(video.File, func(t *testing.T) {
			full, rounds := fullDecode(video), 2
			if full[0].height > 400 {
				rounds = 1
			}
			for kind := range rounds * fixtures.Samplers {
				spec := timelineOf(video, full).RandomSpec(random, kind)
				checkSampled(t, video, full, stages.Options{Threads: pick(random, 1, 2, 3, 8), Sample: spec})
			}
		})
	}
}

func TestDescribeFindsFFmpegsFramesAndKeyFrames(t *testing.T) {
	for _, video := range fixtures.Videos(t) {
		s, err := file.Describe(t.Context(), fixtures.Path(video.File), stages.On(choiceFor(video)), stages.Options{})
		if err != nil {
			t.Fatalf("%s: %v", video.File, err)
		}
		if s.Frames != int64(len(video.Frames)) || !slices.Equal(s.Keyframes, video.Keyframes) {
			t.Errorf("%s: %d frames with the keys %v; FFmpeg has %d and %v", video.File, s.Frames, s.Keyframes, len(video.Frames), video.Keyframes)
		}
		if s.Damage != nil && !strings.Contains(video.File, "-cut.") {
			t.Errorf("%s is whole, but: %v", video.File, s.Damage)
		}
	}
}

func only(frames string) sample.Spec {
	return sample.Spec{Frames: fixtures.Must(sample.ParseFrames(frames))}
}

func TestEachFrameCanBeAskedForAlone(t *testing.T) {
	for file, frames := range map[string]int{
		"cut.mp4": 39, "nopts.avi": 60, "hevc-open-gop.mp4": 30, "h264-open-gop.ts": 30, "intra-refresh.mp4": 60, "headers-once.h264": 60,
		"vp8-hidden.webm": 50, "mpeg2.mpg": 30,
	} {
		video := videoNamed(t, file)
		full := fullDecode(video)
		if len(full) != frames {
			t.Fatalf("%s has %d frames, want %d", file, len(full), frames)
		}
		for index := range int64(frames) {
			r := checkSampled(t, video, full, stages.Options{Sample: sample.Spec{Frames: []sample.Span{{First: index, Last: index}}}})
			if r.Unplanned != "" {
				t.Fatalf("%s: frame %d was not planned, because %s", file, index, r.Unplanned)
			}
		}
	}
}

// The GOPs are 30 frames long, and each has 7 groups of a P-frame and three
// B-frames, of which the middle one is a reference.
func TestOnlyTheNecessaryPacketsAreDecoded(t *testing.T) {
	for _, c := range []struct {
		files   string
		spec    sample.Spec
		packets int64
	}{
		{"gops.mp4 gops.mkv gops.ts gops.flv gops.h264 gops-hevc.mp4 gops-vp9.webm", only("270"), 1},
		{"gops.mp4 gops.mkv gops.ts", only("274"), 2},
		{"gops.mp4 gops.mkv gops.ts", only("271"), 4},
		{"gops.mp4 gops.mkv gops.ts", only("4,154,274"), 6},
		{"gops.mp4 gops.mkv gops.ts gops-hevc.mp4 gops-vp9.webm", sample.Spec{Keyframes: true}, 10},
		{"gops.mp4", sample.Spec{Every: 30, ClipLength: 5}, 10 * 5},
		{"gops.mp4", sample.Spec{Every: 1, ClipLength: 8}, 300},
		{"gops.mp4", sample.Spec{}, 300},
		{"gops-vp9.webm", only("299"), 30},
		{"gops-mpeg2.ts", only("273"), 2},
		{"mjpeg.avi", only("3"), 1},
	} {
		for file := range strings.FieldsSeq(c.files) {
			video := videoNamed(t, file)
			for _, threads := range []int{1, 4} {
				if r := checkSampled(t, video, fullDecode(video), stages.Options{Threads: threads, Sample: c.spec}); r.realPackets() != c.packets {
					t.Errorf("%s with %+v on %d threads: %+v, want %d packets", file, c.spec, threads, r.Work, c.packets)
				}
			}
		}
	}
}

// A GPU splits the file into five runs. The key frame at each seam is also decoded for the pictures that lead it.
func TestOnlyTheSeamsOfOpenGOPsAreDecodedTwice(t *testing.T) {
	video := videoNamed(t, "gops-hevc.mp4")
	for threads, seams := range map[int]int64{1: 0, 4: 4} {
		if r := checkSampled(t, video, fullDecode(video), stages.Options{Threads: threads}); r.Packets != r.byBackend(300, 300+seams) {
			t.Errorf("on %d threads: %+v", threads, r.Work)
		}
	}
}

func TestWhatCannotBePredictedIsDecoded(t *testing.T) {
	for _, c := range []struct {
		file      string
		cpu, gpu  int64
		unplanned string
	}{
		// Only the broken first GOP has to be decoded to be counted.
		{"gops-cut.ts", 13 + 9, 13 + 16, ""},
		{"gops-false-times.mkv", 60, 60, ""},
		{"gops-remuxed.mp4", 9, 16, ""},
		// These have one entry, and so start at the first packet, or on the CPU at an exact recovery point.
		{"intra-refresh.mp4", 16, 30, ""},
		{"h264-open-gop.ts", 4, 18, ""},
		{"h264-size-change.h264", 80, 80, "format changes"},
	} {
		video := videoNamed(t, c.file)
		last := int64(len(video.Frames) - 1)
		r := checkSampled(t, video, fullDecode(video), stages.Options{Sample: sample.Spec{Frames: []sample.Span{{First: last, Last: last}}}})
		if work := r.Work; r.realPackets() != r.byBackend(c.cpu, c.gpu) || !strings.Contains(work.Unplanned, c.unplanned) || c.unplanned == "" && work.Unplanned != "" {
			t.Errorf("%s: %+v, want %+v", c.file, work, c)
		}
	}
}

func TestDamagedVideosSampleAsTheyDecode(t *testing.T) {
	for _, file := range []string{"truncated.mp4", "truncated-gops.mkv", "truncated-gops.flv", "damaged.mp4", "lost-h264.mkv", "lost-hevc.mkv"} {
		video := fixtures.Video{File: file, Depth: 8, Decoder: fixtures.Either}
		full := fixtures.Must(read(video, backend.CPU, stages.Options{}))
		if full.Damage == nil || len(full.frames) < 25 {
			t.Errorf("%s: %d frames, and the damage is %v", file, len(full.frames), full.Damage)
		}
		for _, spec := range []sample.Spec{{Count: 9}, {Every: 7}} {
			r := checkSampled(t, video, full.frames, stages.Options{Sample: spec})
			// NVDEC's status need not show a lost reference frame; only libavcodec must.
			unknowable := strings.HasPrefix(file, "lost-") && r.uses[len(r.uses)-1].Backend == backend.GPU
			if r.Damage == nil && !unknowable {
				t.Errorf("%s with %+v: no damage is reported", file, spec)
			}
		}
	}
}

// With threads, libavcodec's own flags show some of this damage only now and then.
func TestDamageIsFoundEveryTime(t *testing.T) {
	for _, file := range []string{"truncated.h264", "truncated.jpg", "truncated-hevc-open-gop-cut.ts", "lost-h264.mkv", "lost-hevc.mkv"} {
		for round := range 8 {
			if r := fixtures.Must(read(fixtures.Video{File: file, Depth: 8}, backend.CPU, stages.Options{Threads: 1 + round%4})); r.Damage == nil {
				t.Fatalf("%s: no damage in round %d", file, round)
			}
		}
	}
}

func TestStampsInTheOrderOfStorageGiveTrueTimes(t *testing.T) {
	for file, dropped := range map[string]int{"gops-remuxed.mp4": 0, "dropped.avi": 30} {
		for i, f := range fixtures.Must(read(videoNamed(t, file), decoding, stages.Options{Threads: 2})).frames {
			if i >= 20 {
				i += dropped
			}
			if want := time.Duration(i) * time.Second / 30; (f.time - want).Abs() > 1 {
				t.Fatalf("%s: frame %d is at %v, want %v", file, f.index, f.time, want)
			}
		}
	}
}

func TestSamplerErrorsNameTheLength(t *testing.T) {
	for want, spec := range map[string]sample.Spec{
		"there is no frame 39: the video has 39 frames":           only("3,39"),
		"there is no frame at 1.300 s: the video ends at 1.300 s": {Times: fixtures.Must(sample.ParseTimes("0,1.3"))},
		"the video has 39 frames, and count asks for 40":          {Count: 40, Short: sample.Fail},
		"skipped: the video has 39 frames, and a clip spans 41":   {ClipLength: 21, ClipStride: 2, Short: sample.Skip},
	} {
		r, err := read(videoNamed(t, "cut.mp4"), decoding, stages.Options{Sample: spec})
		if err == nil || !strings.HasPrefix(err.Error(), want) || r.frames != nil || errors.Is(err, sample.ErrSkipped) != (spec.Short == sample.Skip) {
			t.Errorf("got %d frames and %v, want %q", len(r.frames), err, want)
		}
	}
}
