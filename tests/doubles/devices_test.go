//go:build cuda

package doubles

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/jpeg/nvjpeg"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// inOwnProcess runs the test again in a process with those settings, and reports whether this is that one.
func inOwnProcess(t *testing.T, env ...string) bool {
	t.Helper()
	const marker = "FRAMEPIPE_TEST_OWN_PROCESS"
	if os.Getenv(marker) != "" {
		return true
	}
	command := fixtures.Command(t, append(env, marker+"=1"), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	fixtures.Run(t, command).Expect(t, 0, "--- PASS: "+t.Name())
	return false
}

func expectPoisoned(t *testing.T) {
	t.Helper()
	if err := backend.Poisoned(); err == nil || !strings.Contains(err.Error(), "an illegal memory access was encountered (CUDA error 700)") {
		t.Fatalf("the fault is %v", err)
	}
}

func TestAFaultPoisonsTheProcessForGood(t *testing.T) {
	if !inOwnProcess(t, "DOUBLE_POISON_WIDTH=1920") {
		return
	}
	good, bad := fixtures.Path("h264-edit-list.mp4"), fixtures.Path("h264-1080p.mp4")
	if o := run(t, "gpu", 1, good); o.failed || backend.Poisoned() != nil {
		t.Fatalf("before the fault: %v\n%s", backend.Poisoned(), o.log)
	}
	for _, video := range []string{bad, good} {
		if o := run(t, "gpu", 1, video); !o.failed || !strings.Contains(o.log, "CUDA error 700") {
			t.Fatal(o.log)
		}
		expectPoisoned(t)
	}
}

func TestOtherFailuresDoNotPoison(t *testing.T) {
	for _, function := range []string{"cuLaunchKernel", "cuEventSynchronize", "cuvidDecodePicture", "nvjpegEncodeYUV"} {
		Fail(function, 1)
		if o := run(t, "gpu", 1, fixtures.Path("h264-edit-list.mp4")); !o.failed || backend.Poisoned() != nil {
			t.Fatalf("after %s failed: %v\n%s", function, backend.Poisoned(), o.log)
		}
	}
}

func TestAFaultThatOnlyNvjpegMetIsConfirmed(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	device, err := cuda.Open(0)
	fixtures.Check(t, err)
	Poison()
	_, err = nvjpeg.Open(device)
	if err == nil || !strings.Contains(err.Error(), "nvJPEG status 6") {
		t.Fatalf("nvJPEG said %v", err)
	}
	expectPoisoned(t)
}

const onlyCount = "FRAMEPIPE_TEST_ONLY_COUNT"

// The count has to come before TestMain, which opens a GPU.
func init() {
	if os.Getenv(onlyCount) != "" {
		fmt.Println("counted", codec.GPUs(), "GPUs with", Count("cuDevicePrimaryCtxRetain"), "contexts")
		os.Exit(0)
	}
}

func TestGPUsAreCountedWithoutAContext(t *testing.T) {
	for setting, want := range map[string]int{"DOUBLE_DEVICES=3": 3, "DOUBLE_DEVICES=0": 0, "DOUBLE_FAIL=cuDeviceGetCount": 0} {
		result := fixtures.Run(t, fixtures.Command(t, []string{setting, onlyCount + "=1"}, os.Args[0]))
		result.Expect(t, 0, fmt.Sprintf("counted %d GPUs with 0 contexts", want))
	}
}

func TestCardsDoNotShareMemory(t *testing.T) {
	command := fixtures.Command(t, []string{"DOUBLE_DEVICES=2"}, fixtures.Root("build", "doubles", "misuse"), "other-card")
	fixtures.Run(t, command).Expect(t, -1, "the memory is another card's")
}

func TestWorkIsReportedForEachGPU(t *testing.T) {
	video := fixtures.Path("h264-edit-list.mp4")
	want := run(t, "cpu", 1, video)
	setting, read := NewReport(t)
	arguments := []string{video, "--backend", "gpu"}
	for device, stage := range []string{"nvdecsrc", "colorconv", "nvjpegenc"} {
		arguments = append(arguments, "--set", fmt.Sprintf("%s.device=%d", stage, device+1))
	}
	decodeOnce := func() map[int]Work {
		result, output := fixtures.Decode(t, []string{"DOUBLE_DEVICES=4", setting}, arguments...)
		result.Expect(t, 0, "39 frames")
		checkSamePictures(t, output, want.output)
		return read()
	}
	first := decodeOnce()
	decodes, launches, encodes := first[1].Decodes, first[2].Launches, first[3].Encodes
	apart := func(runs int) map[int]Work {
		return map[int]Work{1: {Decodes: runs * decodes}, 2: {Launches: runs * launches}, 3: {Encodes: runs * encodes}}
	}
	if min(decodes, launches, encodes) < 39 || !maps.Equal(first, apart(1)) {
		t.Errorf("with a GPU for each stage, the work was %+v", first)
	}
	if both := decodeOnce(); !maps.Equal(both, apart(2)) {
		t.Errorf("one process did %+v, and two %+v", first, both)
	}
}
