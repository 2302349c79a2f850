// Command throughput measures the GPU back end on one clip: each engine alone, the whole
// job beside the CPU back end and ffmpeg, and the kernels. It ends with the goals.
//
//	throughput [-copies N] [-runs N] [-rehearse] CONFIG CLIP
//
// pipeline, ffmpeg and convert.test must be on the PATH.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/backend"
)

var (
	copies   = flag.Int("copies", 64, "how many copies of the clip make a job")
	runs     = flag.Int("runs", 3, "runs for each figure")
	rehearse = flag.Bool("rehearse", false, "for test doubles: do everything briefly, with ffmpeg on the CPU")
)

// workers is how many threads or processes keep an engine busy.
const workers = 16

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: throughput [flags] CONFIG CLIP")
	}
	if *rehearse {
		*copies, *runs = 4, 1
	}
	if *copies < 2 || *runs < 1 {
		log.Fatal("throughput needs at least 2 copies and 1 run")
	}
	measureAll(flag.Arg(0), must(filepath.Abs(flag.Arg(1)))).print(os.Stdout)
	if incomplete {
		log.Fatal("some figures could not be measured")
	}
}

func measureAll(config, clip string) (f figures) {
	frames := must(decodeAll(clip))
	fmt.Printf("%s, %d frames; %d cores; frames/s, median (least to most) of %d\n", filepath.Base(clip), frames, backend.Cores, *runs)
	f.decodeOnly, f.encodeOnly = measureEngines(clip, frames)
	j := &jobs{config: config, clip: clip, frames: frames, folder: must(os.MkdirTemp("", "throughput"))}
	defer func() { _ = os.RemoveAll(j.folder) }()
	f.small, f.full = j.measureSize(256), j.measureSize(0)
	f.kernels = measureKernels()
	return f
}

// timing is the median time of some work. It is zero if the work failed.
type timing struct {
	frames  int
	seconds float64
}

func (t timing) rate() float64 {
	if t.seconds <= 0 {
		return 0
	}
	return float64(t.frames) / t.seconds
}

// beyond leaves out what a smaller job shares with this one, which is the start-up.
func (t timing) beyond(smaller timing) timing {
	if smaller.seconds == 0 {
		return timing{}
	}
	return timing{t.frames - smaller.frames, t.seconds - smaller.seconds}
}

// incomplete is set by the first failure. Time on a GPU host is short, so the rest goes on.
var incomplete bool

func failed(name string, err error) {
	incomplete = true
	fmt.Printf("%-60s FAILED: %v\n", name, err)
}

// measure calls verify, which is not timed, after each run.
func measure(name string, frames int, work, verify func() error) timing {
	seconds := make([]float64, *runs)
	for i := range seconds {
		start := time.Now()
		err := work()
		if seconds[i] = time.Since(start).Seconds(); err == nil && verify != nil {
			err = verify()
		}
		if err != nil {
			failed(name, err)
			return timing{}
		}
	}
	slices.Sort(seconds)
	median := timing{frames, seconds[len(seconds)/2]}
	fmt.Printf("%-60s %6.0f  (%.0f to %.0f)\n", name, median.rate(), float64(frames)/seconds[len(seconds)-1], float64(frames)/seconds[0])
	return median
}

func inParallel(times int, work func(i int) error) error {
	var started atomic.Int64
	var group errgroup.Group
	for range workers {
		group.Go(func() (err error) {
			for i := int(started.Add(1)) - 1; i < times && err == nil; i = int(started.Add(1)) - 1 {
				err = work(i)
			}
			return err
		})
	}
	return group.Wait()
}

func execute(program string, arguments ...string) (output []byte, err error) {
	if output, err = exec.Command(program, arguments...).CombinedOutput(); err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return output, err
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
