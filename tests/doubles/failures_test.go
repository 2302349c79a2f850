//go:build cuda

package doubles

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// neverInASoundRun are the functions that no route can fail alone, and why.
var neverInASoundRun = map[string]string{
	"cuCtxSynchronize":     "it breaks a rule",
	"cuMemcpyDtoDAsync_v2": "only Python's helper and a test of the kernels call it",
	"cuGetErrorString":     "it follows another failure",
	"cuStreamSynchronize":  "it follows a wait that failed",
}

// onlyForPython are the functions that share memory with Python. python/tests/test_cuda.py fails each.
var onlyForPython = regexp.MustCompile(`^cu(DeviceGetUuid|MemcpyDtoH_|Mem(Address|Create|Release|Map|Unmap|SetAccess|GetAllocation|Export|Import))`)

// The back ends' JPEG files have the same pixels in other bytes, so a run that falls back has some of each.
type rightOutputs []string

func (right rightOutputs) has(t *testing.T, folder, file string) bool {
	got := fixtures.Read(t, folder, file)
	return slices.ContainsFunc(right, func(other string) bool {
		want, err := os.ReadFile(filepath.Join(other, file))
		return err == nil && bytes.Equal(got, want)
	})
}

var (
	namesItsCause = regexp.MustCompile(`error: .* failed.*(CUDA error|nvJPEG status) \d+`)
	leftTheGPU    = regexp.MustCompile(`(?m)^ +\w+ +cpu .*: `)
)

// judge returns how a run took a failure, and fails the test unless that was clean.
func judge(t *testing.T, o outcome, backend string, right rightOutputs) (verdict string) {
	t.Helper()
	written := fixtures.Files(t, o.output)
	for _, file := range written {
		if !right.has(t, o.output, file) {
			t.Fatalf("%s is wrong:\n%s", file, o.log)
		}
	}
	switch fellBack := leftTheGPU.MatchString(o.log); {
	case o.failed && (backend != "gpu" || !namesItsCause.MatchString(o.log)), fellBack && backend == "gpu":
		t.Fatalf("it should have fallen back, or failed with the cause:\n%s", o.log)
	case o.failed:
		return "failed with the cause"
	case len(written) != len(fixtures.Files(t, right[0])):
		t.Fatalf("only %q were written:\n%s", written, o.log)
	case fellBack:
		return "fell back"
	}
	return "stayed on the GPU"
}

// rehearse returns a route's right outputs, and the calls that it makes from empty pools to empty pools.
func rehearse(t *testing.T, r route) (rightOutputs, calls) {
	checkNothingLives(t)
	before := callsSoFar()
	onCPU, onGPU := r.run(t, "cpu"), r.run(t, "gpu")
	checkNothingLives(t)
	made, files := callsSince(before), fixtures.Files(t, onCPU.output)
	for function, least := range r.least {
		if made[function] < least {
			t.Fatalf("it took another way, with the calls %v", made)
		}
	}
	if onCPU.failed || onGPU.failed || len(files) == 0 {
		t.Fatal(onCPU.log, onGPU.log)
	} else if made["nvjpegDecode"] > 0 { // the conformance suite has how far its samples may be from the CPU's
		return rightOutputs{onCPU.output, onGPU.output}, made
	} else if filepath.Ext(files[0]) == ".jpg" {
		checkSamePictures(t, onGPU.output, onCPU.output)
		return rightOutputs{onCPU.output, onGPU.output}, made
	}
	judge(t, onGPU, "gpu", rightOutputs{onCPU.output})
	return rightOutputs{onCPU.output}, made
}

// failure is the n-th call of a function, in a run on some back end.
type failure struct {
	function string
	n        int
	backend  string
}

func (f failure) String() string { return fmt.Sprintf("%s:%d on %s", f.function, f.n, f.backend) }

// failuresOf returns up to most for each function, on both back ends. The quick form takes
// one function in every few, from the first-th on, and fails its middle call.
func failuresOf(made calls, most, first, every int) (list []failure) {
	for i, function := range slices.Sorted(maps.Keys(made)) {
		numbers := spread(made[function], most)
		if !longForm {
			numbers = []int{(made[function] + 1) / 2}
			if i%every != first%every {
				continue
			}
		}
		for _, n := range numbers {
			list = append(list, failure{function, n, "auto"}, failure{function, n, "gpu"})
		}
	}
	return list
}

// inject returns no verdict where the call did not come: how much a pool makes depends on timing.
func inject(t *testing.T, r route, f failure, right rightOutputs) (verdict string) {
	failures := counting("failures")
	Fail(f.function, f.n)
	defer Fail(f.function, math.MaxInt32)
	o := r.run(t, f.backend)
	checkNothingLives(t)
	// A live input that may not fall back starts over, and so gives other frames.
	if r.isLive() && f.backend == "gpu" && !o.failed && namesItsCause.MatchString(o.log) && strings.Contains(o.log, "in 2 connections") {
		return "started again"
	}
	verdict = judge(t, o, f.backend, right)
	if failures() == 0 {
		return ""
	}
	return verdict
}

func TestEachGPUCallFailsCleanlyOnEachRoute(t *testing.T) {
	onRoutes, failed, verdicts := calls{}, map[string]bool{}, map[string]int{}
	for i, r := range routes(t) {
		t.Run(r.name, func(t *testing.T) {
			right, made := rehearse(t, r)
			maps.Copy(onRoutes, made)
			for _, f := range failuresOf(made, 12, i, 6) {
				t.Run(f.String(), func(t *testing.T) {
					if verdict := inject(t, r, f, right); verdict != "" {
						failed[f.function] = true
						verdicts[f.backend+" "+verdict]++
					}
				})
				checkNothingLives(t) // or every later one would be blamed
			}
		})
	}
	t.Logf("%d functions failed: %v", len(failed), verdicts)
	if verdicts["auto fell back"] == 0 || verdicts["gpu failed with the cause"] == 0 {
		t.Error("the failures had no effect")
	}
	for _, function := range functions() {
		// The next test must fail those of the start, of which some have answers that are kept.
		if longForm && onRoutes[function] > 0 && callsAtStart[function] == 0 && !failed[function] {
			t.Errorf("%s never failed", function)
		}
		if count := onRoutes[function] + callsAtStart[function]; (count > 0) == (neverInASoundRun[function] != "" || onlyForPython.MatchString(function)) {
			t.Errorf("%s is called %d times; give it a route and a way to fail, or else a reason", function, count)
		}
	}
}

// coldStart names the back end, in a process that has yet to open the GPU.
const coldStart = "FRAMEPIPE_TEST_COLD_START"

// What opens the GPU and tests its stages is done once, so each failure takes a process.
func TestEachGPUCallFailsCleanlyAtTheStart(t *testing.T) {
	if backend := os.Getenv(coldStart); backend != "" {
		startCold(t, backend)
		return
	}
	self, verdicts, verdict := "-test.run=^"+t.Name()+"$", map[string]int{}, regexp.MustCompile(`verdict: (.*)`)
	failed := map[string]bool{}
	for _, f := range failuresOf(callsAtStart, 6, 0, 9) {
		t.Run(f.String(), func(t *testing.T) {
			env := []string{coldStart + "=" + f.backend, fmt.Sprintf("DOUBLE_FAIL=%s:%d", f.function, f.n)}
			result := fixtures.Run(t, fixtures.Command(t, env, os.Args[0], "-test.v", self))
			result.Expect(t, 0)
			if strings.Contains(result.Output, "verdict: ") {
				failed[f.function] = true
				verdicts[f.backend+" "+verdict.FindStringSubmatch(result.Output)[1]]++
			}
		})
	}
	t.Logf("of %d functions: %v", len(callsAtStart), verdicts)
	if len(failed) == 0 || longForm && len(failed) < len(callsAtStart) {
		t.Errorf("only these failed: %v", failed)
	}
}

func startCold(t *testing.T, backend string) {
	o, onCPU := plainRoute.run(t, backend), plainRoute.run(t, "cpu")
	checkWrittenPictures(t, o.output, onCPU.output)
	// The route has no JPEG input, so this self-test has yet to run.
	if err := codec.CheckJPEG(0); err != nil && Count("failures") == 0 {
		t.Error(err)
	}
	if _, err := cuda.Open(0); err == nil {
		checkNothingLives(t)
	}
	if verdict := judge(t, o, backend, rightOutputs{onCPU.output, o.output}); Count("failures") > 0 {
		t.Log("verdict:", verdict)
	}
}
