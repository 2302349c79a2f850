// Command scale measures bin/pipeline's time and memory with many inputs, on the CPU back
// end and in TMPDIR. It exits with status 1 if a goal is missed.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"
)

const (
	few, many, listed = 1_000, 10_000, 1_000_000
	// present is how many of the listed clips exist, which is more than a run gets to.
	present = 50_000
	// followFor is how long memory is followed after the first frame.
	followFor = 10 * time.Second
	// flat is the most that time per clip, or memory, may grow from few clips to many.
	flat = 1.25

	toFiles, toShards = "configs/decode.yaml", "configs/webdataset.yaml"
)

type bench struct {
	folder       string
	runs, missed int
}

func main() {
	log.SetFlags(0)
	folder, err := os.MkdirTemp("", "scale")
	if err != nil {
		log.Fatal(err)
	}
	b := &bench{folder: folder}
	err = b.all()
	_ = os.RemoveAll(folder)
	if err != nil {
		log.Fatal(err)
	} else if b.missed > 0 {
		log.Fatalf("goals missed: %d", b.missed)
	}
}

func (b *bench) all() error {
	fmt.Printf("%d cores; clips of 4 frames at 64x64; memory is the runner's and the worker's together\n", runtime.GOMAXPROCS(0))
	for _, step := range []func() error{
		b.makeClips,
		func() error { return b.start("list.txt", "", "") },
		func() error { return b.start("table.csv", "path,label\n", ",playing the trombone") },
		func() error { return b.grow("frame files", toFiles) },
		func() error { return b.grow("shards of 1 MB", toShards, "--set", "framesink.shard-size=1MB") },
		func() error { return b.grow("shards of 256 MB, which all the clips do not fill", toShards) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) goal(what string, got, limit float64, unit string) {
	verdict := "met"
	if got >= limit {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("  %-28s %7.2f %-2s  goal: under %g, %s\n", what, got, unit, limit, verdict)
}

func clipName(i int) string { return fmt.Sprintf("clip-%07d", i) }
func clipPath(i int) string { return "clips/" + clipName(i) + ".mp4" }

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

// newOutput leaves the earlier ones in place, as removing them would keep the disk busy.
func (b *bench) newOutput() string {
	b.runs++
	return b.path("out-" + strconv.Itoa(b.runs))
}

func (b *bench) makeClips() error {
	if err := os.Mkdir(b.path("clips"), 0o755); err != nil {
		return err
	}
	first := b.path(clipPath(0))
	if text, err := exec.Command("ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=64x64", "-frames:v", "4",
		"-c:v", "libx264", "-pix_fmt", "yuv420p", first).CombinedOutput(); err != nil {
		return fmt.Errorf("ffmpeg: %w\n%s", err, text)
	}
	for i := 1; i < present; i++ {
		if err := os.Link(first, b.path(clipPath(i))); err != nil {
			return err
		}
	}
	return nil
}

// list writes a list or table of the first clips, and returns it as an input.
func (b *bench) list(file, header, labels string, count int) (string, error) {
	text := bytes.NewBufferString(header)
	for i := range count {
		text.WriteString(clipPath(i) + labels + "\n")
	}
	return "@" + b.path(file), os.WriteFile(b.path(file), text.Bytes(), 0o644)
}

// start measures the way to the first frame of a long list, and some work after it.
func (b *bench) start(file, header, labels string) error {
	input, err := b.list(file, header, labels, listed)
	if err != nil {
		return err
	}
	output := b.newOutput()
	exists := func(clip int) bool {
		_, err := os.Stat(filepath.Join(output, clipName(clip), "000000.jpg"))
		return err == nil
	}
	var first, followed time.Duration
	c, err := run("left unfinished", func(elapsed time.Duration) bool {
		if first == 0 && exists(0) {
			first = elapsed
		}
		followed = elapsed - first
		return first > 0 && (followed > followFor || exists(present*9/10))
	}, toFiles, input, "-o", output)
	if err != nil {
		return err
	}
	fmt.Printf("%d inputs in %s\n", listed, file)
	b.goal("first frame on disk", first.Seconds(), 10, "s")
	b.goal(fmt.Sprintf("memory until %.0f s after it", followed.Seconds()), c.peakMB, 500, "MB")
	return nil
}

// grow compares few clips with many, and then runs the many again.
func (b *bench) grow(title string, config ...string) error {
	costs := map[int]cost{}
	var arguments []string
	for _, count := range []int{1, few, many} {
		input, err := b.list("clips.txt", "", "", count)
		if err != nil {
			return err
		}
		arguments = append([]string{"-o", b.newOutput()}, append(config, input)...)
		if costs[count], err = run(fmt.Sprint(count, " input"), nil, arguments...); err != nil {
			return err
		}
	}
	again, err := run(fmt.Sprintf("0 inputs done, %d already complete", many), nil, arguments...)
	if err != nil {
		return err
	}
	// The time to start, which would make the short run look slow, is that of one clip.
	perClip := func(count int) (wall, cpu float64) {
		each := 1000 / float64(count-1)
		return (costs[count].wall - costs[1].wall).Seconds() * each, (costs[count].cpu - costs[1].cpu).Seconds() * each
	}
	fmt.Println(title)
	for _, count := range []int{few, many} {
		wall, cpu := perClip(count)
		fmt.Printf("  %5d clips: %.2f ms each (%.2f ms of CPU), %.0f MB\n", count, wall, cpu, costs[count].peakMB)
	}
	before, _ := perClip(few)
	after, _ := perClip(many)
	b.goal("growth of time per clip", after/before, flat, "x")
	b.goal("growth of memory", costs[many].peakMB/costs[few].peakMB, flat, "x")
	b.goal(fmt.Sprintf("skipping %d that are done", many), again.wall.Seconds(), 2, "s")
	return nil
}
