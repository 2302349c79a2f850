package conformance

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/doubles"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// backendSettings returns the runner's arguments for the tested back ends, with another choice in place of gpu.
func backendSettings(forGPU backend.Choice) (arguments []string) {
	for _, element := range []string{"nvdecsrc", "colorconv", "nvjpegenc"} {
		choice := backendOf(element)
		if choice == backend.GPU {
			choice = forGPU
		}
		arguments = append(arguments, "--set", element+".backend="+choice.String())
	}
	return arguments
}

func runDecode(t *testing.T, env []string, arguments ...string) (fixtures.Result, string) {
	t.Helper()
	return fixtures.Decode(t, env, append(arguments, backendSettings(backend.GPU)...)...)
}

func TestRunnerAndPluginWriteTheSameFiles(t *testing.T) {
	video, plugin := fixtures.Path("h264.mp4"), []string{"GST_PLUGIN_PATH=" + fixtures.Root("bin"), "GST_REGISTRY=" + t.TempDir() + "/registry"}
	// With the plugin on its path, the runner must still use its own elements.
	result, fromRunner := runDecode(t, plugin, video)
	result.Expect(t, 0, "1 input done: 60 frames", "nvdecsrc "+decoding.String(), "colorconv "+converting.String(), "nvjpegenc "+encoding.String())

	fromLaunch, choice := t.TempDir(), func(element string) string { return "backend=" + backendOf(element).String() }
	fixtures.Run(t, fixtures.Command(t, append(plugin, "GOGC=1"), "gst-launch-1.0", "nvdecsrc", choice("nvdecsrc"), "location="+video, "!",
		"colorconv", choice("colorconv"), "!", "fpnvjpegenc", choice("nvjpegenc"), "!", "framesink", "location="+fromLaunch+"/{frame:06}.jpg")).Expect(t, 0)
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
	arguments, frames := append(backendSettings(backend.Auto), "-j", "4", "--set", "colorconv.short-side=96", "--set", "nvdecsrc.stream=0"), 0
	videos := fixtures.Videos(t)
	for _, video := range videos {
		arguments, frames = append(arguments, fixtures.Path(video.File)), frames+len(video.Frames)
	}
	result, output := fixtures.Decode(t, []string{"GOGC=1"}, arguments...)
	inputs := fmt.Sprintf("%d inputs", len(videos))
	result.Expect(t, 0, inputs+" done", fmt.Sprintf("colorconv %s %s nvjpegenc %s %[2]s", converting, inputs, encoding))
	t.Log(result.Output)
	if written := len(fixtures.Files(t, output)); written != frames {
		t.Errorf("%d files, want %d", written, frames)
	}
}

func TestMemoryIsFlatWithoutCollection(t *testing.T) {
	peak := func(frames int) int64 {
		// The doubles' card is in the host's memory, where frames that are decoded ahead would count.
		// With an arena for each thread, malloc's peak would depend on which threads had met the largest frame.
		result, _ := runDecode(t, []string{"GOGC=off", "DOUBLE_ENGINES=1", "MALLOC_ARENA_MAX=1"}, fixtures.Path(fmt.Sprintf("720p-%d.mp4", frames)))
		result.Expect(t, 0, fmt.Sprintf("%d frames", frames))
		t.Logf("%d frames of 720p: %d MB", frames, result.PeakMB)
		return result.PeakMB
	}
	short, long := peak(900), peak(9000)
	// One leaked frame in a hundred would add 110 MB.
	if short == 0 || long > short+25 {
		t.Errorf("%d MB for 900 frames and %d MB for 9000", short, long)
	}
	// NVIDIA's driver takes hundreds of megabytes of its own, so with it only growth can be judged.
	if realDriver := hostBackend == backend.GPU && !doubles.Loaded(); !realDriver && max(short, long) >= 300 {
		t.Errorf("it took %d MB", max(short, long))
	}
}
