package conformance

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/doubles"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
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

func TestRunnerAndPluginWriteTheSameFiles(t *testing.T) {
	video := fixtures.Path("h264.mp4")
	// With the plugin on its path, the runner must still use its own elements.
	result, fromRunner := fixtures.Decode(t, fixtures.PluginEnv(), append(backendSettings(backend.GPU), video)...)
	result.Expect(t, 0, "1 input done: 60 frames", "nvdecsrc "+decoding.String(), "colorconv "+converting.String(), "nvjpegenc "+encoding.String())

	fromLaunch, choice := t.TempDir(), func(element string) string { return "backend=" + backendOf(element).String() }
	fixtures.Run(t, fixtures.GstLaunch(t, []string{"GOGC=1"}, "nvdecsrc", choice("nvdecsrc"), "location="+video, "!",
		"colorconv", choice("colorconv"), "!", "fpnvjpegenc", choice("nvjpegenc"), "!", "framesink", "location="+fromLaunch+"/{frame:06}.jpg")).Expect(t, 0)
	if files := fixtures.Files(t, fromLaunch); len(files) != 60 {
		t.Fatalf("gst-launch wrote %v", files)
	}
	for i := range 60 {
		fixtures.ExpectSameFiles(t, fromLaunch, fromRunner+"/h264", fmt.Sprintf("%06d.jpg", i))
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
	measure := func(frames int) fixtures.Measured {
		// The doubles' card is in the host's memory, where frames that are decoded ahead would count.
		// With an arena for each thread, malloc's peak would depend on which threads had met the largest frame.
		env := []string{"GOGC=off", "DOUBLE_ENGINES=1", "MALLOC_ARENA_MAX=1"}
		arguments := []string{"run", fixtures.DecodeConfig, fixtures.Path(fmt.Sprintf("720p-%d.mp4", frames)), "-o", "out"}
		// Each system call copies its path, so with an absolute one the garbage would depend on the temporary folder's name.
		result := fixtures.Measure(t, fixtures.In(t.TempDir(), fixtures.PipelineCommand(t, env, append(arguments, backendSettings(backend.GPU)...)...)))
		result.Expect(t, 0, fmt.Sprintf("%d frames", frames))
		t.Logf("%d frames of 720p: %d MB allocated, %d MB in all", frames, result.AllocatedMB, result.PeakMB)
		return result
	}
	short, long := measure(900), measure(9000)
	// One leaked frame in a hundred would add 110 MB.
	if long.AllocatedMB > short.AllocatedMB+25 {
		t.Errorf("%d MB for 900 frames and %d MB for 9000", short.AllocatedMB, long.AllocatedMB)
	}
	// NVIDIA's driver takes hundreds of megabytes of its own, so with it only growth can be judged.
	if realDriver := stages.Tested == backend.GPU && !doubles.Loaded(); !realDriver && max(short.PeakMB, long.PeakMB) >= 300 {
		t.Errorf("it took %d MB", max(short.PeakMB, long.PeakMB))
	}
}
