// Command versus times the CPU back end beside ffmpeg, writing every frame of a
// clip as JPEG. The two take turns, so that a noisy machine is fair to both.
//
//	versus [-runs N] CLIP
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"
)

type contender struct {
	name    string
	command []string
	seconds []float64
	files   int
	bytes   int64
}

func main() {
	log.SetFlags(0)
	runs := flag.Int("runs", 7, "runs of each")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: versus [-runs N] CLIP")
	}
	if err := compare(flag.Arg(0), *runs); err != nil {
		log.Fatal(err)
	}
}

func compare(clip string, runs int) error {
	output, err := os.MkdirTemp("", "versus")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(output) }()
	ours := &contender{name: "framepipe", command: []string{
		"bin/pipeline", "run", "configs/decode.yaml", clip, "--backend", "cpu", "-o", output, "--set", "framesink.location=${output}/{frame:06}.jpg",
	}}
	theirs := &contender{name: "ffmpeg", command: []string{"ffmpeg", "-nostdin", "-i", clip, "-q:v", "2", filepath.Join(output, "%06d.jpg")}}
	for range runs {
		for _, c := range []*contender{ours, theirs} {
			if err := c.run(output); err != nil {
				return err
			}
		}
	}
	fmt.Printf("%s, %d cores; median (least to most) of %d runs\n", filepath.Base(clip), runtime.GOMAXPROCS(0), runs)
	for _, c := range []*contender{ours, theirs} {
		slices.Sort(c.seconds)
		fmt.Printf("%-10s %.2f s (%.2f to %.2f), %d files, %.0f MB\n", c.name, c.seconds[runs/2], c.seconds[0], c.seconds[runs-1], c.files, float64(c.bytes)/1e6)
	}
	fmt.Printf("ffmpeg takes %.2f times as long\n", theirs.seconds[runs/2]/ours.seconds[runs/2])
	return nil
}

// run times the command once, then counts and removes what it wrote.
func (c *contender) run(output string) error {
	start := time.Now()
	if text, err := exec.Command(c.command[0], c.command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.name, err, text)
	}
	c.seconds = append(c.seconds, time.Since(start).Seconds())
	files, err := os.ReadDir(output)
	c.files, c.bytes = len(files), 0
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			c.bytes += info.Size()
		}
		if err := os.Remove(filepath.Join(output, file.Name())); err != nil {
			return err
		}
	}
	return err
}
