//go:build cuda

package doubles

import (
	"bytes"
	"fmt"
	"image"
	_ "image/jpeg"
	"os"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/doctor"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/runner"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestMain(m *testing.M) {
	registry.Init()
	if !Loaded() || elements.Register(nil) != nil || os.Getenv(coldStart) == "" && !doctor.Examine().Complete() {
		fmt.Println("these tests need build/doubles on LD_LIBRARY_PATH, as 'make test' has it")
		os.Exit(1)
	}
	callsAtStart = callsSoFar()
	os.Exit(m.Run())
}

type outcome struct {
	failed      bool
	log, output string
}

// run runs decode.yaml in this process, whose counters the test can read.
func run(t *testing.T, backend string, jobs int, inputs ...string) outcome {
	t.Helper()
	return runWith(t, config.Overrides{Inputs: inputs, Backend: backend}, jobs)
}

func runWith(t *testing.T, overrides config.Overrides, jobs int) outcome {
	t.Helper()
	output := t.TempDir()
	overrides.Vars = []string{"output=" + output}
	c, err := config.Load(fixtures.DecodeConfig, elements.Catalog(), overrides)
	fixtures.Check(t, err)
	return runConfig(t, c, jobs, output)
}

func runConfig(t *testing.T, c *config.Config, jobs int, output string) outcome {
	t.Helper()
	var log strings.Builder
	summary, err := runner.New(c, runner.Options{Options: batch.Options{Jobs: jobs, Launch: worker.InProcess(nil)}, Log: &log}).Run(t.Context())
	fixtures.Check(t, err)
	return outcome{summary.Failed(), log.String() + summary.String(), output}
}

// checkNothingLives also leaves the pools empty.
func checkNothingLives(t *testing.T) {
	t.Helper()
	device, err := cuda.Open(0)
	fixtures.Check(t, err)
	if kind, live := stillLiving(device); live != 0 {
		t.Fatalf("%d of the GPU's %s leaked", live, kind)
	}
}

func stillLiving(device *cuda.Device) (kind string, live int) {
	device.Drain()
	for _, kind := range []string{"memory", "pinned", "streams", "events", "parsers", "decoders", "states", "params", "pushes"} {
		if live := Count("live " + kind); live != 0 {
			return kind, live
		}
	}
	return "", 0
}

func counting(name string) func() int {
	before := Count(name)
	return func() int { return Count(name) - before }
}

func TestNothingLeaksOverEveryKindOfInput(t *testing.T) {
	inputs := []string{fixtures.Path("truncated.mp4"), fixtures.Path("no-frames.mp4")}
	for _, video := range fixtures.Videos(t) {
		if !strings.HasPrefix(video.File, "real-") {
			inputs = append(inputs, fixtures.Path(video.File))
		}
	}
	if o := run(t, "auto", 1, inputs...); !strings.Contains(o.log, fmt.Sprintf("%d inputs done, 1 failed", len(inputs)-1)) {
		t.Error(o.log)
	}
	checkNothingLives(t)
}

// checkSamePictures compares pixels: the double's libjpeg is the CPU back end's.
func checkSamePictures(t *testing.T, got, want string) {
	t.Helper()
	files := fixtures.Files(t, want)
	if written := fixtures.Files(t, got); len(written) != len(files) {
		t.Fatalf("%d files, want %d", len(written), len(files))
	}
	checkWrittenPictures(t, got, want)
}

// checkWrittenPictures allows a run to have ended early.
func checkWrittenPictures(t *testing.T, got, want string) {
	t.Helper()
	for _, file := range fixtures.Files(t, got) {
		if !bytes.Equal(fixtures.Picture(t, got, file).(*image.YCbCr).Y, fixtures.Picture(t, want, file).(*image.YCbCr).Y) {
			t.Fatalf("%s is another picture", file)
		}
	}
}

func TestEachGPUCallMayFail(t *testing.T) {
	video := fixtures.Path("h264-edit-list.mp4")
	want := run(t, "cpu", 1, video)
	// A late call fails in mid-stream. A retry, after the pools are drained, absorbs some.
	for _, c := range []struct {
		function       string
		late, absorbed bool
	}{
		{"cuMemAlloc_v2", false, true}, {"cuvidCreateDecoder", false, true},
		{"cuMemAllocHost_v2", false, false}, {"cuStreamCreate", false, false}, {"cuEventCreate", false, false},
		{"cuMemcpyHtoDAsync_v2", false, false}, {"cuvidCreateVideoParser", false, false},
		{"nvjpegEncoderStateCreate", false, false}, {"nvjpegEncoderParamsCreate", false, false},
		{"nvjpegEncoderParamsSetQuality", false, false}, {"nvjpegEncoderParamsSetSamplingFactors", false, false},
		{"cuEventRecord", true, false}, {"cuEventSynchronize", true, false}, {"cuMemcpy2DAsync_v2", true, false},
		{"cuLaunchKernel", true, false}, {"cuvidParseVideoData", true, false}, {"cuvidDecodePicture", true, false},
		{"cuvidMapVideoFrame64", true, false}, {"nvjpegEncodeYUV", true, false}, {"nvjpegEncodeRetrieveBitstream", true, false},
	} {
		for _, call := range map[bool][]int{false: {1}, true: {1, 25}}[c.late] {
			for _, backend := range []string{"auto", "gpu"} {
				t.Run(fmt.Sprint(c.function, "/", call, "/", backend), func(t *testing.T) {
					checkNothingLives(t)
					failures := counting("failures")
					Fail(c.function, call)
					o := run(t, backend, 1, video)
					if failures() != 1 {
						t.Fatalf("the call was never made:\n%s", o.log)
					}
					if insists := backend == "gpu" && !c.absorbed; o.failed != insists || strings.Contains(o.log, " failed: ") == c.absorbed {
						t.Fatalf("failed: %v\n%s", o.failed, o.log)
					}
					if !o.failed {
						checkSamePictures(t, o.output, want.output)
					}
					checkNothingLives(t)
				})
			}
		}
	}
}
