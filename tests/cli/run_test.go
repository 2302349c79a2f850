// Package cli tests bin/pipeline as its users run it, on a host without a GPU.
package cli

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// clip has five frames.
func clip(t *testing.T) []byte { return fixtures.Read(t, fixtures.Path("h264-530.mp4")) }

// names lists the folders that got all five frames of the clip.
func names(t *testing.T, output string) (found []string) {
	for _, file := range fixtures.Files(t, output) {
		if name, last := strings.CutSuffix(file, "/000004.jpg"); last {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

func TestTheSampleFromAnyFolder(t *testing.T) {
	folder := t.TempDir()
	result := fixtures.PipelineIn(t, folder, "run", fixtures.DecodeConfig)
	result.Expect(t, 0, "1 input done: 60 frames", "under out", "Ran on the CPU, since ")
	if files := fixtures.Files(t, folder); len(files) != 60 || files[59] != "out/sample/000059.jpg" {
		t.Errorf("wrote %v", files)
	}
	if strings.ContainsAny(result.Output, "\r\x1b") {
		t.Errorf("a bar was drawn without a terminal: %q", result.Output)
	}
}

func TestSetChangesProperties(t *testing.T) {
	result, output := fixtures.Decode(t, nil, "--set", "colorconv.short-side=90", "--set", "nvjpegenc.subsampling=444",
		"--set", "framesink.location=${output}/{time}.JPG")
	result.Expect(t, 0)
	picture := fixtures.Picture(t, output, "1.967.JPG")
	if picture.Bounds().Size() != image.Pt(160, 90) || picture.(*image.YCbCr).SubsampleRatio != image.YCbCrSubsampleRatio444 {
		t.Errorf("the picture is %v, %v", picture.Bounds(), picture.(*image.YCbCr).SubsampleRatio)
	}
}

func TestBadInputsAreNamedAndCostTheOthersNothing(t *testing.T) {
	folder := t.TempDir()
	fixtures.Write(t, clip(t), folder, "good.mp4")
	fixtures.Write(t, nil, folder, "empty.mp4")
	fixtures.Write(t, []byte("<html>Not found</html>"), folder, "page.mp4")
	fixtures.Write(t, []byte("ffconcat version 1.0\nfile good.mp4\n"), folder, "script.mp4")
	fixtures.Write(t, []byte("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ngood.mp4\n#EXT-X-ENDLIST\n"), folder, "playlist.mp4")
	fixtures.Check(t, syscall.Mkfifo(filepath.Join(folder, "pipe.mp4"), 0o644))
	fixtures.Check(t, os.Symlink("nowhere", filepath.Join(folder, "dangling.mp4")))
	text := fixtures.Write(t, bytes.Repeat([]byte("a line of text\n"), 3000), t.TempDir(), "notes.txt")
	arguments := []string{folder, text, filepath.Join(folder, "absent.mp4"), t.TempDir()}
	for _, file := range []string{"audio-only.mp4", "no-index.mp4", "no-frames.mp4", "too-wide.mkv"} {
		arguments = append(arguments, fixtures.Path(file))
	}
	result := fixtures.PipelineIn(t, folder, append([]string{"run", fixtures.DecodeConfig}, arguments...)...)
	result.Expect(t, 1, "1 input done, 13 failed: 5 frames", "notes.txt: the file has no video stream",
		"empty.mp4: the file is empty", "page.mp4: not a readable video file", "script.mp4: not a readable video file",
		"playlist.mp4: not a readable video file", "pipe.mp4: not a regular file", "dangling.mp4: no such file", "absent.mp4: no such file",
		"the folder holds no video files", "audio-only.mp4: the file has no video stream", "no-index.mp4: not a readable video file (moov atom not found)",
		"no-frames.mp4: no frame can be decoded", "too-wide.mkv: a 16400x16 picture is outside the limit")
	if lines := strings.Count(result.Output, "error: "); lines != 13 {
		t.Errorf("%d lines of errors:\n%s", lines, result.Output)
	}
	if files := fixtures.Files(t, filepath.Join(folder, "out")); len(files) != 5 {
		t.Errorf("wrote %v", files)
	}
}

func TestFileNamesAreOnlyNames(t *testing.T) {
	folder, want := t.TempDir(), []string{
		` a "b" 'c' `, "%03d", "a ! b", "{frame}", "${output}", "concat:x", "-dash", "видео 動画", "new\nline", "bad\xffbyte", `"quoted"`, `back\slash`,
	}
	for _, name := range want {
		fixtures.Write(t, clip(t), folder, name+".MP4")
	}
	output := filepath.Join(t.TempDir(), "{name} ${x} %d")
	fixtures.Pipeline(t, nil, "run", fixtures.DecodeConfig, folder, "-o", output).Expect(t, 0)
	slices.Sort(want)
	if !slices.Equal(names(t, output), want) {
		t.Errorf("got %q, want %q", names(t, output), want)
	}
}

func TestFolderScans(t *testing.T) {
	folder, other := t.TempDir(), t.TempDir()
	for _, file := range []string{"a.mkv", "a.mp4", "cats/a.mp4", "cats/deep/b.mov", ".hidden/c.mp4", "._a.mp4", "notes.txt"} {
		fixtures.Write(t, clip(t), folder, file)
	}
	fixtures.Check(t, os.Symlink(folder, filepath.Join(folder, "cats", "loop")))
	second, dots := fixtures.Write(t, clip(t), other, "a.mp4"), fixtures.Write(t, clip(t), other, "...mp4")
	output := filepath.Join(folder, "frames")
	for _, want := range []string{"6 inputs done: ", "0 inputs done, 6 already complete"} { // the first run's JPEGs are no inputs
		fixtures.Pipeline(t, nil, "run", fixtures.DecodeConfig, folder, second, second, dots, "-o", output).
			Expect(t, 0, want, "Passed over 1 file", "notes.txt")
	}
	got := names(t, output)
	if len(got) != 6 || !strings.HasPrefix(got[2], "a-") || fmt.Sprint(slices.Delete(got, 2, 3)) != "[...mp4 a a.mp4 cats/a cats/deep/b]" {
		t.Errorf("got %q", names(t, output))
	}
}

func TestOutputIsTheSameAtAnyNumberOfJobs(t *testing.T) {
	inputs := []string{fixtures.Path("h264.mp4"), fixtures.Path("hevc-open-gop.mp4"), fixtures.Path("vp9-odd.webm")}
	result, want := fixtures.Decode(t, nil, append(inputs, "-j", "1")...)
	result.Expect(t, 0, "110 frames")
	result, got := fixtures.Decode(t, nil, append(inputs, "-j", "5")...)
	result.Expect(t, 0, "110 frames")
	fixtures.ExpectSameFiles(t, got, want, fixtures.Files(t, want)...)
}

func TestTwoInputsNeverShareAFile(t *testing.T) {
	fixtures.DecodeOnly(t, nil, fixtures.Path("h264-530.mp4"), fixtures.Path("h264-532.mp4"), "-j", "1",
		"--set", "framesink.location=${output}/{frame}.jpg").Expect(t, 1, "h264-532.mp4: ", "0.jpg would be written twice", "1 input done, 1 failed: 5 frames")
}

func TestUnwritableOutput(t *testing.T) {
	fixtures.Pipeline(t, nil, "run", fixtures.DecodeConfig, "-o", fixtures.Write(t, nil, t.TempDir(), "file")).
		Expect(t, 1, "error: cannot write", "not a directory")
}

func TestUsageErrorsExitWithTwoAndWriteNothing(t *testing.T) {
	for want, arguments := range map[string][]string{
		`did you mean "quality"?`:          {"--set", "nvjpegenc.qualty=5"},
		"from 1 to 100":                    {"--set", "nvjpegenc.quality=101"},
		"--backend must be one of":         {"--backend", "tpu"},
		"-j must be at least 1":            {"-j", "0"},
		"unknown flag: --frobnicate; see ": {"--frobnicate"},
	} {
		result, output := fixtures.Decode(t, nil, arguments...)
		result.Expect(t, 2, want)
		if fixtures.AllFiles(t, output) != nil {
			t.Errorf("%v wrote files", arguments)
		}
	}
	fixtures.Pipeline(t, nil).Expect(t, 2, "Usage:")
	fixtures.Pipeline(t, nil, "rnu").Expect(t, 2, "unknown command")
	fixtures.Pipeline(t, nil, "run").Expect(t, 2, "name a config")
	fixtures.Pipeline(t, nil, "run", "absent.yaml").Expect(t, 2, "absent.yaml: no such file")
	fixtures.Pipeline(t, nil, "run", fixtures.Path("h264.mp4")).Expect(t, 2, "h264.mp4:1: not valid YAML")
}

func TestOtherCommands(t *testing.T) {
	fixtures.Pipeline(t, nil, "version").Expect(t, 0, "framepipe 0.")
	fixtures.Pipeline(t, nil, "validate", fixtures.DecodeConfig).Expect(t, 0, "is valid")
	fixtures.Pipeline(t, nil, "doctor").Expect(t, 0, "ok FFmpeg", "missing", "runs on the CPU")
	fixtures.Pipeline(t, nil, "doctor", "--need-gpu").Expect(t, 1)
	fixtures.DecodeOnly(t, nil, "--backend", "gpu").Expect(t, 1, "sample.mp4: backend is gpu, but ")
}
