// Command throughput measures the GPU back end on one clip: each engine alone,
// then the whole job beside the CPU back end. Each figure is the median of runs.
//
//	throughput [-copies N] [-runs N] PIPELINE CONFIG CLIP
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
)

var (
	copies = flag.Int("copies", 64, "how many copies of the clip make the many-input jobs")
	runs   = flag.Int("runs", 3, "runs for each figure")
	only   = flag.String("only", "", "measure only the rows whose names contain this")
)

const workers = 16

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 3 {
		log.Fatal("usage: throughput [flags] PIPELINE CONFIG CLIP")
	}
	clip := must(filepath.Abs(flag.Arg(2)))
	frames := decodeOnly(clip)
	fmt.Printf("%s, %d frames; %d cores; frames/s, median (least to most) of %d\n", filepath.Base(clip), frames, backend.Cores, *runs)

	measure("decode only, 1 input", frames, func() { decodeOnly(clip) })
	measure(fmt.Sprintf("decode only, %d inputs", *copies), frames**copies, func() { inParallel(*copies, func() { decodeOnly(clip) }) })
	picture := firstJPEGPicture(clip)
	measure("encode only, full size", frames**copies/4, func() {
		inParallel(frames**copies/4, func() { check(jpeg.Encode(onGPU(), picture, 90, func([]byte) {})) })
	})
	wholeJobs(clip, frames)
}

func wholeJobs(clip string, frames int) {
	work := must(os.MkdirTemp("", "throughput"))
	defer func() { _ = os.RemoveAll(work) }()
	for _, inputs := range []int{1, *copies} {
		folder := must(os.MkdirTemp(work, "in"))
		for i := range inputs {
			check(os.Symlink(clip, filepath.Join(folder, fmt.Sprint(i, filepath.Ext(clip)))))
		}
		for _, size := range [][2]string{{"full size", "0"}, {"short side 256", "256"}} {
			for _, choice := range []string{"gpu", "cpu"} {
				output := filepath.Join(work, "out")
				measureAfter(func() { check(os.RemoveAll(output)) }, fmt.Sprintf("to JPEG files, %s, %d inputs, %s", size[0], inputs, choice), frames*inputs, func() {
					command := exec.Command(flag.Arg(0), "run", flag.Arg(1), folder, "-o", output, "--backend", choice, "--set", "colorconv.short-side="+size[1])
					if text, err := command.CombinedOutput(); err != nil {
						log.Fatalf("%v\n%s", err, text)
					}
				})
			}
		}
	}
}

func measure(name string, frames int, work func()) { measureAfter(func() {}, name, frames, work) }

func measureAfter(prepare func(), name string, frames int, work func()) {
	if !strings.Contains(name, *only) {
		return
	}
	rates := make([]float64, *runs)
	for i := range rates {
		prepare()
		start := time.Now()
		work()
		rates[i] = float64(frames) / time.Since(start).Seconds()
	}
	slices.Sort(rates)
	fmt.Printf("%-50s %6.0f  (%.0f to %.0f)\n", name, rates[len(rates)/2], rates[0], rates[len(rates)-1])
}

func inParallel(times int, work func()) {
	var started atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for started.Add(1) <= int64(times) {
				work()
			}
		})
	}
	group.Wait()
}

func onGPU() *backend.Stage { return backend.NewStage(backend.Request{Choice: backend.GPU}, nil) }

func decodeOnly(clip string) (frames int) {
	reader := must(decode.Open(clip, onGPU(), decode.Options{}))
	defer reader.Close()
	for ; ; frames++ {
		f, err := reader.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return frames
		}
		check(err)
		f.Picture.Release()
	}
}

func firstJPEGPicture(clip string) *frame.Picture {
	reader := must(decode.Open(clip, onGPU(), decode.Options{}))
	defer reader.Close()
	f := must(reader.Next(context.Background()))
	out := f.Video
	out.Format, out.Color = frame.I420, out.Color.ForJPEG()
	return must(convert.New(convert.Spec{In: f.Video, Out: out}).Convert(onGPU(), f.Picture))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
