package file

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// longVideos returns a function that makes a file of so many thousand tiny frames, 25 a second.
// Nothing is cached on disk, and an MP4 file is listed from its sample table.
func longVideos(t *testing.T) func(thousands int, extension string) string {
	roomy, fetching, folder := index.Budget, demux.Fetching, t.TempDir()
	t.Cleanup(func() { index.Budget, demux.Fetching = roomy, fetching })
	demux.Fetching = demux.FetchLimits{Kept: 40_000, ReadAhead: 16_000, Least: 1000, Most: 5000}
	index.Budget.Cache, index.Budget.WholeObject, index.Budget.RequestCost = 0, 0, 0
	fixtures.FFmpeg(t, folder, "-f", "lavfi", "-i", "testsrc2=32x32:r=25", "-frames:v", "1000", "-g", "50", "-pix_fmt", "yuv420p", "part.mp4")
	return func(thousands int, extension string) string {
		name := fmt.Sprint(thousands, extension)
		fixtures.FFmpeg(t, folder, "-stream_loop", fmt.Sprint(thousands-1), "-i", "part.mp4", "-c", "copy", name)
		return filepath.Join(folder, name)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAReaderHoldsFewBytesForEachFrame(t *testing.T) {
	video := longVideos(t)
	for _, c := range []struct {
		extension string
		spec      sample.Spec
	}{{".mkv", sample.Spec{Count: 2}}, {".mp4", sample.Spec{Count: 2}}, {".mov", sample.Spec{}}} {
		held := func(thousands int) int64 {
			r := fixtures.Must(Open(t.Context(), video(thousands, c.extension), backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{Sample: c.spec}))
			defer r.Close()
			before := liveHeap()
			take(t, r, all)
			return liveHeap() - before
		}
		// Both files fill the budget for packets. libavformat adds 32 bytes for each sample of an MP4 file.
		perFrame := (held(31) - held(9)) / 22_000
		t.Logf("%s: %d bytes a frame", c.extension, perFrame)
		if perFrame > 50 {
			t.Errorf("%s: %d bytes a frame", c.extension, perFrame)
		}
	}
}

// A sample table lists every frame without a scan, so for MP4 this checks only the frames. The next test checks its sharing.
func TestRowsOfAVideoShareItsIndex(t *testing.T) {
	video := longVideos(t)
	for _, extension := range []string{".mkv", ".mp4"} {
		path := video(5, extension)
		full := take(t, openFile(t, path, Options{}), all)
		scans := 0
		// The rows go forwards, which extends the index, and then come back.
		for row := range int64(38) {
			first := 250 * min(row+1, 38-row)
			r := fixtures.Must(Open(t.Context(), path, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{
				Sample: sample.Spec{Start: big.NewRat(first, 25), End: big.NewRat(first+10, 25)},
			}))
			got := take(t, r, all)
			read, listed := r.input.Activity.Load()-r.Packets(), r.index.Frames.Len()
			r.Close()
			if !slices.Equal(got, full[first:first+10]) || row >= 19 && listed < 4750 {
				t.Fatalf("%s, row %d: got %v, with %d frames listed", extension, row, got, listed)
			} else if first > 1000 && read > first {
				scans++
			}
		}
		if scans > 3 {
			t.Errorf("%s was scanned %d times", extension, scans)
		}
	}
}

func TestASampleTableIsWalkedOnce(t *testing.T) {
	path := longVideos(t)(10, ".mp4")
	allocations := func() uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		readCounting(t, path, frameAt(9000))
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	if first, again := allocations(), allocations(); again > first/5 {
		t.Errorf("%d allocations, and then %d", first, again)
	}
}

func TestAnIndexIsNotSharedWithTheFileThatReplacesIt(t *testing.T) {
	video := longVideos(t)
	path, longer := video(2, ".mkv"), video(3, ".mkv")
	want, _ := readCounting(t, longer, sample.Spec{Count: 1})
	before, _ := readCounting(t, path, sample.Spec{Count: 1})
	fixtures.Check(t, os.WriteFile(path, fixtures.Read(t, longer), 0o644))
	if got, _ := readCounting(t, path, sample.Spec{Count: 1}); !got.equals(want) || before.equals(want) {
		t.Errorf("got %v and then %v, want %v", before, got, want)
	}
}
