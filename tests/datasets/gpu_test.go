//go:build cuda

package datasets

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/doubles"
	"github.com/framepipe/framepipe/tests/outcome"
)

func onDoubles(t *testing.T) {
	if !doubles.Loaded() {
		t.Skip("this needs the GPU doubles")
	}
}

func TestAGPUFaultCostsOneInput(t *testing.T) {
	onDoubles(t)
	j := newJob(t, 8, toAll)
	j.add("v03-bad.mp4", "h264-1080p.mp4")
	j.env = []string{"DOUBLE_POISON_WIDTH=1920"}
	result := j.run("-j", "4", "--backend", "auto")
	result.Expect(t, 1, "v03-bad.mp4: a GPU fault", "8 inputs done, 1 failed", "nvdecsrc gpu 8 inputs")
	if strings.Contains(result.Output, "cpu") {
		t.Errorf("an input has left the GPU:\n%s", result.Output)
	}
	j.checkOnlyItFailed("a GPU fault")
}

func TestEveryGPUIsUsedUnlessOneIsNamed(t *testing.T) {
	onDoubles(t)
	j := newJob(t, 24, toFiles)
	want := j.clean(0)
	setting, read := doubles.NewReport(t)
	j.env = []string{"DOUBLE_DEVICES=3", setting}
	j.run().Expect(t, 0)
	outcome.Same(t, j.read().Exactly(), want.Exactly())
	all := read()

	setting, read = doubles.NewReport(t)
	j.env[1] = setting
	j.run("videos/v01.mp4", "--force", "--set", "nvdecsrc.device=2", "--set", "colorconv.device=2", "--set", "nvjpegenc.device=2").Expect(t, 0)
	// That is a GPU's self-tests and the shortest input.
	least := read()
	for device := range 3 {
		if len(least) != 1 || all[device].Decodes <= least[2].Decodes || all[device].Encodes <= least[2].Encodes {
			t.Errorf("the GPUs did %v, and for one input on the last %v", all, least)
		}
	}
}

func TestOnlyJPEGInputsAreRedoneForTheGPU(t *testing.T) {
	onDoubles(t)
	j := newJob(t, 1, toFiles)
	j.add("photo.jpg", "jpeg-420.jpg")
	j.add("webcam.avi", "mjpeg.avi")
	configs := func(backend, summary string) (video, photo string) {
		j.run("videos", "videos/photo.jpg", "--backend", backend).Expect(t, 0, summary)
		inputs := j.read().Inputs(t)
		return inputs["v00"].Config, inputs["photo"].Config
	}
	exact, photo := configs("cpu", "3 inputs done")
	configs("auto", "0 inputs done, 3 already complete")
	if video, onGPU := configs("gpu", "2 inputs done, 1 already complete"); photo != exact || video != exact || onGPU == exact {
		t.Errorf("the video has %s and then %s, and the photo %s and then %s", exact, video, photo, onGPU)
	}
	configs("gpu", "0 inputs done, 3 already complete")
	if _, photo := configs("auto", "2 inputs done, 1 already complete"); photo != exact {
		t.Errorf("back on libavcodec, the photo has %s", photo)
	}
}
