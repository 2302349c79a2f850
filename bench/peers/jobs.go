package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	everyJob, smallJob, fpsJob, clipsJob, oneJob = "every", "small", "fps", "clips", "one"
	readJob, startupJob, memoryJob               = "read", "startup", "memory"

	shortSide, longCount, largeCount, clipCount = 256, 7, 8, 16
	places, longestPlace                        = 3, 10
	leastFrames                                 = places * longestPlace
)

func jobIDs() (ids []string) {
	for _, j := range allJobs(0) {
		ids = append(ids, j.id)
	}
	return append(ids, startupJob, memoryJob)
}

// A job asks for frames of an input's videos, as JPEG files or as RGB in memory.
type job struct {
	// title follows the input's name.
	id, input, title string
	// goal is the least that ffmpeg's time over ours should be.
	goal float64
	// setting is framepipe's --set for the job.
	setting string
	wanted  chooser
	rgb     bool
	// seeks is set where a tool should seek to each run of wanted frames. Without a setting, framepipe is given their indices.
	seeks bool
	// cold drops the input from the page cache before each run, and indexed has framepipe see the input once before the first.
	cold, indexed bool

	// path and videos are the input's.
	path   string
	videos []*video
}

// A chooser gives the indices of some of a video's frames, rising.
type chooser func(*video) []int

func allJobs(seed uint64) []job {
	count := func(frames int) string { return fmt.Sprint("nvdecsrc.count=", frames) }
	jobs := []job{
		{id: everyJob, input: hdInput, title: ", every frame", goal: 1.5, wanted: everyFrame},
		{id: smallJob, input: hdInput, title: fmt.Sprint(", every frame, short side ", shortSide), goal: 1.25, setting: fmt.Sprint("colorconv.short-side=", shortSide), wanted: everyFrame},
		{id: fpsJob, input: hdInput, title: ", a frame a second", goal: 1.9, setting: "nvdecsrc.fps=1", wanted: eachSecond},
		{id: "long", input: longInput, title: fmt.Sprintf(", %d frames", longCount), goal: 2, setting: count(longCount), wanted: middles(longCount), seeks: true},
		{id: "large", input: mp4Input, title: fmt.Sprintf(", %d frames, cold", largeCount), goal: 1.3, setting: count(largeCount), wanted: middles(largeCount), seeks: true, cold: true},
		{id: "again", input: mkvInput, title: fmt.Sprintf(", %d frames, cold, second time", largeCount), setting: count(largeCount), wanted: middles(largeCount), seeks: true, cold: true, indexed: true},
		{id: clipsJob, input: clipsInput, title: fmt.Sprintf(", %d frames of each", clipCount), goal: 2.3, setting: count(clipCount), wanted: middles(clipCount)},
		{id: "avi", input: aviInput, title: fmt.Sprintf(", %d consecutive frames of each", clipCount), wanted: lateRun, seeks: true},
		{id: oneJob, input: clipsInput, title: ", one frame, start to exit", goal: 1, setting: "nvdecsrc.frames=0", wanted: func(*video) []int { return []int{0} }},
		{id: readJob, input: hdInput, title: " to RGB, every frame", wanted: everyFrame, rgb: true},
	}
	for _, length := range []int{1, 5, longestPlace} {
		jobs = append(jobs, job{
			id: readJob + strconv.Itoa(length), input: longInput, title: fmt.Sprintf(" to RGB, %d at each of %d places", length, places),
			wanted: atPlaces(length, seed), rgb: true, seeks: true,
		})
	}
	return jobs
}

// on gives the job its input.
func (j job) on(in input) job {
	j.path, j.videos = in.path, in.videos
	if j.id == oneJob {
		j.path, j.videos = in.videos[0].path, in.videos[:1]
	}
	j.title = filepath.Base(j.path) + j.title
	if j.seeks && j.setting == "" {
		// One list of indices must fit all the videos.
		frames := j.wanted(slices.MinFunc(j.videos, func(a, b *video) int { return a.frames() - b.frames() }))
		j.setting, j.wanted = "nvdecsrc.frames="+ranges(frames), func(*video) []int { return frames }
	}
	return j
}

func atPlaces(length int, seed uint64) chooser {
	return func(v *video) (frames []int) {
		for _, start := range randomPlaces(v.frames(), seed) {
			frames = append(frames, span(start, length)...)
		}
		return frames
	}
}

// lateRun is far enough into a video that decoding from its start costs more than seeking.
func lateRun(v *video) []int { return span((v.frames()-clipCount)*2/3, clipCount) }

// randomPlaces are far enough apart that the longest reads do not overlap.
func randomPlaces(frames int, seed uint64) []int {
	random := rand.New(rand.NewPCG(seed, 0))
	starts := make([]int, places)
	for i := range starts {
		starts[i] = random.IntN(frames - leastFrames + 1)
	}
	slices.Sort(starts)
	for i := range starts {
		starts[i] += i * longestPlace
	}
	return starts
}

func span(first, length int) (frames []int) {
	for i := range length {
		frames = append(frames, first+i)
	}
	return frames
}

func everyFrame(v *video) []int { return span(0, v.frames()) }

func eachSecond(v *video) (frames []int) {
	// framepipe counts a frame up to 1 ms early as at a time.
	for second := -0.001; v.firstAt(second) < v.frames(); second++ {
		frames = append(frames, v.firstAt(second))
	}
	return slices.Compact(frames)
}

func middles(count int) chooser {
	return func(v *video) (frames []int) {
		for i := range count {
			frames = append(frames, (2*i+1)*v.frames()/(2*count))
		}
		return frames
	}
}

// runs splits indices where they are not consecutive.
func runs(frames []int) (all [][]int) {
	for i, frame := range frames {
		if i == 0 || frame != frames[i-1]+1 {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], frame)
	}
	return all
}

// ranges writes indices as in "0,10,20-29".
func ranges(frames []int) string {
	var parts []string
	for _, run := range runs(frames) {
		part := strconv.Itoa(run[0])
		if len(run) > 1 {
			part += "-" + strconv.Itoa(run[len(run)-1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// smallSize is the size of a frame in the job that shrinks them.
func smallSize(v *video) (width, height int) {
	short := min(v.Width, v.Height)
	return (v.Width*shortSide + short/2) / short, (v.Height*shortSide + short/2) / short
}
