package file

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/index"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// cacheEverything has the smallest scan cached, in a folder of the test's own, which it returns.
func cacheEverything(t *testing.T) string {
	tighten(t)
	index.Budget.Cache = 1 << 20
	folder := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", folder)
	return filepath.Join(folder, "framepipe", "index")
}

// readCounting returns a file's frames, and how many packets were read for them.
func readCounting(t *testing.T, path string, spec sample.Spec) (outcome, int64) {
	var activity atomic.Int64
	r, err := Open(t.Context(), path, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{Sample: spec, Activity: &activity})
	read, _ := readOut(r, err)
	return read, activity.Load() - r.Packets()
}

func frameAt(index int64) sample.Spec {
	return sample.Spec{Frames: []sample.Span{{First: index, Last: index}}}
}

func TestAFileIsScannedOnce(t *testing.T) {
	cacheEverything(t)
	for _, name := range []string{"gops.mkv", "gops.ts", "gops-vp9.webm", "gops-mpeg2.ts"} {
		first, scanned := readCounting(t, fixtures.Path(name), sample.Spec{Count: 2})
		again, read := readCounting(t, fixtures.Path(name), sample.Spec{Count: 2})
		if !again.equals(first) || len(first.frames) != 2 || scanned < 300 || read > 100 {
			t.Errorf("%s: %v from %d packets, and then %v from %d", name, first, scanned, again, read)
		}
	}
}

func TestFramesDoNotDependOnTheCache(t *testing.T) {
	cacheEverything(t)
	checkAfterOtherSamplers(t)
}

func TestFramesDoNotDependOnEarlierReaders(t *testing.T) {
	tighten(t)
	index.Budget.SharedPackets = 1
	checkAfterOtherSamplers(t)
}

func checkAfterOtherSamplers(t *testing.T) {
	forEachSampler(t, rand.New(rand.NewPCG(11, 12)), func(t *testing.T, r *Reader, want []seen) {
		// Each sampler finds what those before it have left, which may be a part of the file.
		got, _ := readCounting(t, string(r.input.Location), r.Sample)
		if !slices.Equal(got.frames, want) {
			t.Fatalf("%+v: got %v, want %v", r.Sample, got, want)
		}
	})
}

func TestACachedPartIsExtended(t *testing.T) {
	cacheEverything(t)
	path := fixtures.Path("gops.mkv")
	full := take(t, openFile(t, path, Options{}), all)
	scans := 0
	for index := int64(40); index < 300; index += 10 {
		got, read := readCounting(t, path, frameAt(index))
		if !slices.Equal(got.frames, full[index:index+1]) {
			t.Fatalf("frame %d: got %v", index, got)
		} else if read > index {
			scans++
		}
	}
	if scans > 5 {
		t.Errorf("the file was scanned %d times", scans)
	}
}

func TestABadCacheCostsOnlyTime(t *testing.T) {
	folder := cacheEverything(t)
	path := fixtures.Path("gops.mkv")
	want, _ := readCounting(t, path, sample.Spec{Count: 3})
	entry := fixtures.Must(filepath.Glob(folder + "/*"))[0]
	sound := fixtures.Read(t, entry)
	random := rand.New(rand.NewPCG(13, 14))
	for round := range 40 {
		bad := slices.Clone(sound)
		bad[random.IntN(len(bad)>>(round%8))] ^= 1 << random.IntN(8)
		if round%5 == 0 {
			bad = bad[:random.IntN(len(bad))]
		}
		fixtures.Write(t, bad, entry)
		if got, _ := readCounting(t, path, sample.Spec{Count: 3}); !got.equals(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	t.Setenv("XDG_CACHE_HOME", entry) // no folder can be made in a file
	if got, _ := readCounting(t, path, sample.Spec{Count: 3}); !got.equals(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The two files begin alike, and the server claims that they are one version.
func TestAStaleCacheGivesNoWrongFrame(t *testing.T) {
	cacheEverything(t)
	checkStaleVersion(t)
	index.Budget.Cache, index.Budget.SharedPackets = 0, 1
	checkStaleVersion(t)
}

func checkStaleVersion(t *testing.T) {
	old := fixtures.Read(t, fixtures.Path("gops.ts"))
	other := fixtures.Write(t, slices.Concat(old[:len(old)/188/4*188], old), t.TempDir(), "a.ts")
	read := func(data []byte) outcome {
		input := &demux.Input{Location: "s3://bucket/a.ts", Version: "1"}
		input.Object = demux.NewObject(input.Interrupt.Context(), serve(data, all), int64(len(data)))
		got, _ := readOut(newReader(input, backend.NewStage(backend.Request{Choice: backend.CPU}, nil), Options{Sample: sample.Spec{Count: 1}}))
		return got
	}
	want, _ := readCounting(t, other, sample.Spec{Count: 1})
	if before, got := read(old), read(fixtures.Read(t, other)); !got.equals(want) || before.equals(want) {
		t.Errorf("got %v and then %v, want %v", before, got, want)
	}
}

func TestAFileThatIsWrittenOverIsScannedAgain(t *testing.T) {
	cacheEverything(t)
	data := fixtures.Read(t, fixtures.Path("gops.ts"))
	path := fixtures.Write(t, data, t.TempDir(), "a.ts")
	readCounting(t, path, sample.Spec{Count: 1})
	before := fixtures.Must(os.Stat(path))
	fixtures.Check(t, errors.Join(os.WriteFile(path, data, 0o644), os.Chtimes(path, before.ModTime(), before.ModTime())))
	if _, read := readCounting(t, path, sample.Spec{Count: 1}); read < 300 {
		t.Errorf("only %d packets were read", read)
	}
}

func TestTheCacheKeepsToItsSize(t *testing.T) {
	folder := cacheEverything(t)
	index.Budget.Cache = 100_000
	for range 8 {
		readCounting(t, fixtures.Write(t, fixtures.Read(t, fixtures.Path("gops.mkv")), t.TempDir(), "a.mkv"), sample.Spec{Count: 1})
	}
	var total int64
	for _, entry := range fixtures.Must(os.ReadDir(folder)) {
		total += fixtures.Must(entry.Info()).Size()
	}
	if total > 100_000 || total < 50_000 {
		t.Errorf("it holds %d bytes", total)
	}
}

func TestDamageThatOnlyTheCacheReadsIsNotReported(t *testing.T) {
	cacheEverything(t)
	data := fixtures.Read(t, fixtures.Path("gops.mkv"))
	path := fixtures.Write(t, data[:len(data)*95/100], t.TempDir(), "a.mkv")
	for _, c := range []struct {
		spec    sample.Spec
		damaged bool
	}{{frameAt(160), false}, {frameAt(200), false}, {sample.Spec{Count: 1}, true}} {
		if got, _ := readCounting(t, path, c.spec); len(got.frames) != 1 || (got.damage != "<nil>") != c.damaged {
			t.Errorf("%+v: got %v", c.spec, got)
		}
	}
}
