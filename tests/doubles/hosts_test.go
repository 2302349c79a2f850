//go:build cuda

package doubles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// A program that breaks no rule passes, so each failure is the rule's.
func TestTheDoublesAreStrict(t *testing.T) {
	for rule, want := range map[string]string{
		"none": "", "host-read": "", "pop": "pushed no context", "thread": "no context is current",
		"overrun": "not in live device memory", "early-free": "not in live device memory", "no-wait": "has not arrived",
		"no-sampling": "never set", "pitch": "multiple of 8", "device-wait": "waits for the whole device",
	} {
		result := fixtures.Run(t, fixtures.Command(t, nil, fixtures.Root("build", "doubles", "misuse"), rule))
		if (result.Status == 0) != (rule == "none") || !strings.Contains(result.Output, want) {
			t.Errorf("%s: status %d, %q", rule, result.Status, result.Output)
		}
	}
}

// without returns the setting for a host that lacks one of the libraries.
func without(t *testing.T, missing string) string {
	folder := t.TempDir()
	for _, library := range []string{"libcuda.so.1", "libnvcuvid.so.1", "libnvjpeg.so.13", "nvidia-parser.so"} {
		if library == missing {
			continue
		}
		fixtures.Check(t, os.Symlink(fixtures.Root("build", "doubles", library), filepath.Join(folder, library)))
	}
	return "LD_LIBRARY_PATH=" + folder
}

func TestFaultyHostsFallBackStageByStage(t *testing.T) {
	video := fixtures.Path("h264-edit-list.mp4")
	_, want := fixtures.Decode(t, nil, video, "--backend", "cpu")
	for _, c := range []struct {
		env, backends, cause, remedy string
		doctorStatus                 int
	}{
		{"DOUBLE_FAIL=cuInit", "cpu cpu cpu", "starting the NVIDIA driver failed", "Install the NVIDIA driver", 0},
		{"DOUBLE_FAIL=cuDevicePrimaryCtxRetain", "cpu cpu cpu", "opening GPU 0 failed", "nvidia-smi", 0},
		{without(t, "libnvcuvid.so.1"), "cpu gpu gpu", "video library is missing", "NVIDIA_DRIVER_CAPABILITIES", 0},
		{"DOUBLE_FAIL=cuvidGetDecoderCaps", "cpu gpu gpu", "CUDA error 100", "NVIDIA_DRIVER_CAPABILITIES", 0},
		{"DOUBLE_WRONG=nvdec", "cpu gpu gpu", "NVDEC failed its self-test", "FAILED", 1},
		{"DOUBLE_FAIL=cuModuleLoadDataEx", "gpu cpu gpu", "compiling the CUDA kernels failed", "ptxjitcompiler", 0},
		{"DOUBLE_WRONG=kernel", "gpu cpu gpu", "the CUDA kernel failed its self-test", "FAILED", 1},
		{"FRAMEPIPE_NVJPEG=/nonexistent/libnvjpeg.so", "gpu gpu cpu", "libnvjpeg.so was not found", "conda-forge", 0},
		{"DOUBLE_WRONG=nvjpeg", "gpu gpu cpu", "nvJPEG failed its self-test", "FAILED", 1},
	} {
		t.Run(c.cause, func(t *testing.T) {
			env, on := []string{c.env}, strings.Fields(c.backends)
			result, output := fixtures.Decode(t, env, video)
			result.Expect(t, 0, "nvdecsrc "+on[0], "colorconv "+on[1], "nvjpegenc "+on[2], c.cause)
			checkSamePictures(t, output, want)

			fixtures.DecodeOnly(t, env, video, "--backend", "gpu").Expect(t, 1, "h264-edit-list.mp4: backend is gpu, but", c.cause)
			fixtures.Pipeline(t, env, "doctor").Expect(t, c.doctorStatus, c.cause, c.remedy)
			fixtures.Pipeline(t, env, "doctor", "--need-gpu").Expect(t, 1)
		})
	}
}

func TestAV1GoesToACardThatDecodesIt(t *testing.T) {
	video := fixtures.Path("av1.mkv")
	result, want := fixtures.Decode(t, nil, video)
	result.Expect(t, 0, "nvdecsrc cpu 1 input: this GPU does not decode 8-bit 4:2:0 AV1", "colorconv gpu")
	result, got := fixtures.Decode(t, []string{"DOUBLE_AV1=1"}, video, "--backend", "gpu")
	result.Expect(t, 0, "nvdecsrc gpu")
	checkSamePictures(t, got, want)
}

func TestMissingDeviceIsNamed(t *testing.T) {
	fixtures.DecodeOnly(t, nil, "--set", "colorconv.device=3").Expect(t, 0, "colorconv cpu 1 input: there is no GPU 3: the driver sees 1")
}
