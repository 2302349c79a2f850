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
	everyJob, smallJob, fpsJob, longJob, clipsJob = "every", "small", "fps", "long", "clips"
	readJob, startupJob, memoryJob                = "read", "startup", "memory"

	shortSide, longCount, clipCount = 256, 7, 16
	places, longestPlace            = 3, 10
	leastFrames                     = places * longestPlace
)

var placeLengths = []int{1, 5, longestPlace}

func jobIDs() []string {
	ids := []string{everyJob, smallJob, fpsJob, longJob, clipsJob, readJob}
	for _, length := range placeLengths {
		ids = append(ids, readJob+strconv.Itoa(length))
	}
	return append(ids, startupJob, memoryJob)
}

// A job asks for frames of some videos, as JPEG files or as RGB in memory.
type job struct {
	id, title string
	rgb       bool
	// goal is the least that ffmpeg's time over ours should be.
	goal float64
	// path holds the videos, and setting is framepipe's --set for the job.
	path, setting string
	videos        []*video
	wanted        chooser
}

// A chooser gives the indices of some of a video's frames, rising.
type chooser func(*video) []int

func allJobs(in inputs, seed uint64) []job {
	hd, long := []*video{in.hd}, []*video{in.long}
	hdName, longName := filepath.Base(in.hd.path), filepath.Base(in.long.path)
	jobs := []job{
		{everyJob, hdName + ", every frame", false, 1.45, in.hd.path, "", hd, everyFrame},
		{smallJob, fmt.Sprintf("%s, every frame, short side %d", hdName, shortSide), false, 1.25, in.hd.path, fmt.Sprint("colorconv.short-side=", shortSide), hd, everyFrame},
		{fpsJob, hdName + ", a frame a second", false, 1.6, in.hd.path, "nvdecsrc.fps=1", hd, eachSecond},
		{longJob, fmt.Sprintf("%s, %d frames", longName, longCount), false, 1.35, in.long.path, fmt.Sprint("nvdecsrc.count=", longCount), long, middles(longCount)},
		{clipsJob, fmt.Sprintf("%s, %d frames of each", filepath.Base(in.clipsPath), clipCount), false, 2.3, in.clipsPath, fmt.Sprint("nvdecsrc.count=", clipCount), in.clips, middles(clipCount)},
		{readJob, hdName + " to RGB, every frame", true, 0, in.hd.path, "", hd, everyFrame},
	}
	starts := randomPlaces(in.long.frames(), seed)
	for _, length := range placeLengths {
		var frames []int
		for _, start := range starts {
			frames = append(frames, span(start, length)...)
		}
		jobs = append(jobs, job{
			readJob + strconv.Itoa(length), fmt.Sprintf("%s to RGB, %d at each of %d places", longName, length, places), true, 0,
			in.long.path, "nvdecsrc.frames=" + ranges(frames), long, func(*video) []int { return frames },
		})
	}
	return jobs
}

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

// ranges writes indices as in "0,10,20-29".
func ranges(frames []int) string {
	var parts []string
	for first, last := 0, 0; first < len(frames); first = last + 1 {
		for last = first; last+1 < len(frames) && frames[last+1] == frames[last]+1; {
			last++
		}
		part := strconv.Itoa(frames[first])
		if last > first {
			part += "-" + strconv.Itoa(frames[last])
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
