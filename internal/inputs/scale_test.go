package inputs

import (
	"bytes"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"
)

func liveMB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func BenchmarkAMillionInputs(b *testing.B) {
	const folder = "/data/kinetics/train/"
	for _, c := range []struct {
		name, file, header, line string
		again                    bool
	}{
		{"list", "l.txt", "", folder + "some-class/clip-%07d.mp4\n", false},
		{"list again", "l.txt", "", folder + "some-class/clip-%07d.mp4\n", true},
		{"one name", "l.txt", "", folder + "clip-%07d/video.mp4\n", false},
		{"URLs", "l.txt", "", "https://example.com/train/clip-%07d.mp4?Expires=1&Signature=abcdef\n", false},
		{"CSV", "t.csv", "path,start,label\n", "train/clip-%07d.mp4,12.5,juggling\n", false},
		{"CSV one name", "t.csv", "path,start,label\n", "clip-%07d/video.mp4,12.5,juggling\n", false},
		{"CSV one source", "t.csv", "path,start,label\n", "video.mp4,%d,juggling\n", false},
		{"CSV one source again", "t.csv", "path,start,label\n", "video.mp4,%d,juggling\n", true},
		{"JSONL", "t.jsonl", "", `{"path": "train/clip-%07d.mp4", "start": 12.5, "label": "juggling"}` + "\n", false},
	} {
		b.Run(c.name, func(b *testing.B) {
			text, file := bytes.NewBufferString(c.header), filepath.Join(b.TempDir(), c.file)
			for i := range 1_000_000 {
				fmt.Fprintf(text, c.line, i)
			}
			write(b, file, text.String())
			var known iter.Seq[Known]
			run := func() []*Input {
				inputs := find(b, Options{}, "@"+file).Inputs
				Name(inputs, known, nil)
				return inputs
			}
			if c.again {
				known = slices.Values(knownOf(run()))
			}
			before, started := liveMB(), cpuSeconds(b)
			var inputs []*Input
			for b.Loop() {
				inputs = run()
			}
			b.ReportMetric((cpuSeconds(b)-started)/float64(b.N), "cpu-s")
			b.ReportMetric(liveMB()-before, "live-MB")
			runtime.KeepAlive(inputs)
			runtime.KeepAlive(known)
		})
	}
}
