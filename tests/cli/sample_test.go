package cli

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/probe"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestSamplingFromAConfig(t *testing.T) {
	config := fixtures.Config(t, `nvdecsrc: {frames: [270, 3-4], keyframes: false}, nvjpegenc, framesink: {location: "${output}/{n}-{frame}.jpg"}`)
	output := t.TempDir()
	fixtures.Pipeline(t, nil, "run", config, fixtures.Path("gops.ts"), "-o", output).Expect(t, 0, "3 frames", "Decoded 5 packets")
	if files := fixtures.Files(t, output); !slices.Equal(files, []string{"0-3.jpg", "1-4.jpg", "2-270.jpg"}) {
		t.Errorf("wrote %v", files)
	}
}

func TestShortInputsCostTheOthersNothing(t *testing.T) {
	for short, c := range map[string]struct {
		status int
		said   string
	}{
		"keep": {0, "2 inputs done: 13 frames"}, "repeat": {0, "2 inputs done: 16 frames"},
		"skip": {0, "h264-530.mp4: skipped: the video has 5 frames, and count asks for 8 2 inputs done: 8 frames"},
		"fail": {1, "h264-530.mp4: the video has 5 frames, and count asks for 8 1 input done, 1 failed: 8 frames"},
	} {
		fixtures.DecodeOnly(t, nil, fixtures.Path("h264-530.mp4"), fixtures.Path("cut.mp4"),
			"--set", "nvdecsrc.count=8", "--set", "nvdecsrc.short="+short, "--set", "framesink.location=${output}/{name}/{n}.jpg").Expect(t, c.status, c.said)
	}
}

func TestOnErrorDecidesOnlyTheStatus(t *testing.T) {
	for _, file := range []string{"truncated.mp4", "truncated-gops.mkv", "damaged.mp4"} {
		result, concealed := fixtures.Decode(t, nil, fixtures.Path(file))
		result.Expect(t, 0, "warning: ", file+": damaged video data", "1 input done")
		result, failed := fixtures.Decode(t, nil, fixtures.Path(file), "--set", "nvdecsrc.on-error=fail")
		result.Expect(t, 1, "error: ", file+": damaged video data", "1 failed")
		if want, got := fixtures.Files(t, concealed), fixtures.Files(t, failed); len(want) < 25 || !slices.Equal(got, want) {
			t.Errorf("%s: %d frames were kept when failing, and %d when concealing", file, len(got), len(want))
		}
	}
}

func TestSamplerMistakesAreConfigErrors(t *testing.T) {
	for want, sets := range map[string]string{
		"fps and count exclude each other": "fps=1 count=2", "end must be later than start": "start=2 end=1", "seed needs count": "seed=1",
		`"1,5" is not a rate`: "fps=1,5", `"-1" is not a time`: "start=-1", "runs backwards": "frames=9-3", "must be true or false": "keyframes=maybe",
	} {
		fixtures.DecodeOnly(t, nil, fixtures.Sets("nvdecsrc", sets)...).Expect(t, 2, want)
	}
	fixtures.DecodeOnly(t, nil, "--set", "nvdecsrc.stream=1").Expect(t, 1, "sample.mp4: there is no video stream 1: the file has 1")
}

func TestHugePicturesAreRefusedBeforeMemoryIsTaken(t *testing.T) {
	for file, size := range map[string]string{"huge.png": "70000x15000", "huge.jpg": "30000x30000", "huge.h264": "16400x8000", "too-wide.mkv": "16400x16"} {
		result := fixtures.Measure(t, fixtures.PipelineCommand(t, nil, "run", fixtures.DecodeConfig, "-o", t.TempDir(), fixtures.Path(file)))
		result.Expect(t, 1, file+": a "+size+" picture is outside the limit")
		if fixtures.Over(result.PeakMB, 150) {
			t.Errorf("%s took %d MB", file, result.PeakMB)
		}
	}
}

func TestProbe(t *testing.T) {
	fixtures.Pipeline(t, nil, "probe", fixtures.Path("cut.mp4"), fixtures.Path("no-index.mp4"), fixtures.Path("truncated.mp4")).Expect(t, 1,
		"video stream 0: h264 picture 160x96 yuv420p frames 39 in 1.300 s, 30.000 a second key frames 2, at 9 24 colour bt601 (untagged), limited range",
		"rotation 0 degrees decoder libavcodec (cpu): ", "no-index.mp4: not a readable video file", "damage damaged video data")
	fixtures.Pipeline(t, nil, "probe").Expect(t, 2, "name a file")
	fixtures.Pipeline(t, nil, "probe", "-").Expect(t, 1, "standard input can be read only once")
	fixtures.Pipeline(t, nil, "probe", "--backend", "gpu", fixtures.Path("cut.mp4")).Expect(t, 1, "backend is gpu, but")

	result := fixtures.Pipeline(t, nil, "probe", "--json", "--decode", fixtures.Path("two-streams.mkv"))
	var report probe.Report
	result.Expect(t, 0, `"kind":"audio"`, `"stream":1,"width":160,"height":96,`, `"frames":39,`, `"decoder":"libavcodec"`)
	fixtures.Check(t, json.Unmarshal([]byte(result.Output), &report))
	if len(report.Streams) != 3 || report.Streams[0].Video != nil || report.Streams[1].Frames != 30 || filepath.Base(report.Source) != "two-streams.mkv" {
		t.Errorf("got %s", result.Output)
	}
}

func TestPlaylistsOpenNothingElse(t *testing.T) {
	folder := t.TempDir()
	good := fixtures.Copy(t, "h264.ts", folder, "good.ts")
	for _, target := range []string{"good.ts", good, "file:" + good} {
		for name, text := range map[string]string{
			"a.ffconcat": "ffconcat version 1.0\nfile '" + target + "'\n",
			"a.m3u8":     "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + target + "\n#EXT-X-ENDLIST\n",
		} {
			for _, name := range []string{name, "a.mp4"} {
				fixtures.PipelineIn(t, folder, "probe", fixtures.Write(t, []byte(text), folder, name)).Expect(t, 1, name+": not a readable video file")
			}
		}
	}
}
