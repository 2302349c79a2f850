package conformance

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func runDecode(t *testing.T, env []string, arguments ...string) (fixtures.Result, string) {
	t.Helper()
	return fixtures.Decode(t, env, append(arguments, "--backend", tested.String())...)
}

func TestRunnerAndPluginWriteTheSameFiles(t *testing.T) {
	video, plugin := fixtures.Path("h264.mp4"), []string{"GST_PLUGIN_PATH=" + fixtures.Root("bin"), "GST_REGISTRY=" + t.TempDir() + "/registry"}
	// With the plugin on its path, the runner must still use its own elements.
	result, fromRunner := runDecode(t, plugin, video)
	result.Expect(t, 0, "1 input done: 60 frames", "nvdecsrc "+tested.String(), "colorconv "+tested.String(), "nvjpegenc "+tested.String())

	fromLaunch, on := t.TempDir(), "backend="+tested.String()
	fixtures.Run(t, fixtures.Command(t, append(plugin, "GOGC=1"), "gst-launch-1.0", "nvdecsrc", on, "location="+video, "!", "colorconv", on, "!",
		"fpnvjpegenc", on, "!", "framesink", "location="+fromLaunch+"/{frame:06}.jpg")).Expect(t, 0)
	if files := fixtures.Files(t, fromLaunch); len(files) != 60 {
		t.Fatalf("gst-launch wrote %v", files)
	}
	for i := range 60 {
		file := fmt.Sprintf("%06d.jpg", i)
		if !bytes.Equal(fixtures.Read(t, fromRunner, "h264", file), fixtures.Read(t, fromLaunch, file)) {
			t.Errorf("%s differs", file)
		}
	}
}

func TestEveryVideoUnderConstantCollection(t *testing.T) {
	choice, frames := "auto", 0
	if tested.String() == "cpu" {
		choice = "cpu"
	}
	arguments := []string{"--backend", choice, "-j", "4", "--set", "colorconv.short-side=96"}
	videos := fixtures.Videos(t)
	for _, video := range videos {
		arguments, frames = append(arguments, fixtures.Path(video.File)), frames+len(video.Frames)
	}
	result, output := fixtures.Decode(t, []string{"GOGC=1"}, arguments...)
	inputs := fmt.Sprintf("%d inputs", len(videos))
	result.Expect(t, 0, inputs+" done", fmt.Sprintf("colorconv %s %s nvjpegenc %[1]s %[2]s", tested, inputs))
	t.Log(result.Output)
	if written := len(fixtures.Files(t, output)); written != frames {
		t.Errorf("%d files, want %d", written, frames)
	}
}

func TestMemoryIsFlatWithoutCollection(t *testing.T) {
	peak := func(frames int) int64 {
		// The doubles' card is in the host's memory, where frames that are decoded ahead would count.
		result, _ := runDecode(t, []string{"GOGC=off", "DOUBLE_ENGINES=1"}, fixtures.Path(fmt.Sprintf("720p-%d.mp4", frames)))
		result.Expect(t, 0, fmt.Sprintf("%d frames", frames))
		t.Logf("%d frames of 720p: %d MB", frames, result.PeakMB)
		return result.PeakMB
	}
	short, long := peak(900), peak(9000)
	// One leaked frame in a hundred would add 110 MB.
	if short == 0 || max(short, long) >= 300 || long > short+25 {
		t.Errorf("%d MB for 900 frames and %d MB for 9000", short, long)
	}
}
