package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// jobs times whole programs that write every frame of some copies of a clip as a JPEG file.
type jobs struct {
	config, clip string
	frames       int
	// folder holds their inputs and their output.
	folder string
}

// jobRates are the frames per second at one size of output.
type jobRates struct {
	// many and long leave the start-up out: of the copies as files, and of one file that joins them.
	many, long float64
	// whole and ffmpeg are of the copies as files, from start to exit.
	whole, ffmpeg float64
}

// measureSize takes 0 for the clip's own size.
func (j *jobs) measureSize(shortSide int) jobRates {
	size, few := "full size", max(1, *copies/4)
	if shortSide > 0 {
		size = fmt.Sprint("short side ", shortSide)
	}
	ours := func(choice, form string, count int, input func(count int) (string, error)) timing {
		name := fmt.Sprintf("%s, %d copies %s, %s", size, count, form, choice)
		path, err := input(count)
		if err != nil {
			failed(name, err)
			return timing{}
		}
		return j.measure(name, count, func(output string) error {
			_, err := execute("pipeline", "run", j.config, path, "-o", output, "--backend", choice, "--set", fmt.Sprint("colorconv.short-side=", shortSide))
			return err
		})
	}
	many := ours("gpu", "as files", *copies, j.linked)
	rates := jobRates{whole: many.rate(), many: many.beyond(ours("gpu", "as files", few, j.linked)).rate()}
	rates.long = ours("gpu", "in one file", *copies, j.joined).beyond(ours("gpu", "in one file", few, j.joined)).rate()
	ours("cpu", "as files", *copies, j.linked)
	rates.ffmpeg = j.measure(fmt.Sprintf("%s, %d copies as files, ffmpeg -hwaccel cuda", size, *copies), *copies, func(output string) error {
		return inParallel(*copies, func(i int) error { return j.ffmpeg(shortSide, filepath.Join(output, strconv.Itoa(i))) })
	}).rate()
	return rates
}

// measure gives work an empty folder, and counts the files in its subfolders.
func (j *jobs) measure(name string, count int, work func(output string) error) timing {
	output := filepath.Join(j.folder, "out")
	defer func() { _ = os.RemoveAll(output) }()
	return measure(name, count*j.frames, func() error { return work(output) }, func() error {
		if files, _ := fs.Glob(os.DirFS(output), "*/*.jpg"); len(files) != count*j.frames {
			return fmt.Errorf("%d files were written for %d frames", len(files), count*j.frames)
		}
		return os.RemoveAll(output)
	})
}

// linked returns a folder of links to the clip.
func (j *jobs) linked(count int) (string, error) {
	folder, err := os.MkdirTemp(j.folder, "in")
	for i := 0; i < count && err == nil; i++ {
		err = os.Symlink(j.clip, filepath.Join(folder, fmt.Sprint(i, filepath.Ext(j.clip))))
	}
	return folder, err
}

// joined returns a file in which the clip repeats.
func (j *jobs) joined(count int) (string, error) {
	path := filepath.Join(j.folder, "long.mkv")
	_, err := execute("ffmpeg", "-v", "error", "-y", "-stream_loop", strconv.Itoa(count-1), "-i", j.clip, "-map", "0:v:0", "-c", "copy", path)
	return path, err
}

// ffmpeg decodes and scales on the GPU. It has no JPEG encoder there. hwdownload fails on a
// frame in host memory, so a quiet fallback to the CPU cannot pass for NVDEC.
func (j *jobs) ffmpeg(shortSide int, output string) error {
	decoder, scaler, download := []string{"-hwaccel", "cuda", "-hwaccel_output_format", "cuda"}, "scale_cuda=interp_algo=bilinear", "hwdownload,format=nv12"
	if *rehearse { // the doubles know only the calls that framepipe makes
		decoder, scaler, download = nil, "scale=flags=bilinear", "format=nv12"
	}
	filters := download
	if shortSide > 0 {
		filters = fmt.Sprintf("%s:w='if(gt(iw,ih),-2,%[2]d)':h='if(gt(iw,ih),%[2]d,-2)',%s", scaler, shortSide, download)
	}
	if err := os.MkdirAll(output, 0o777); err != nil {
		return err
	}
	// More decoding threads only take more surfaces, of which NVDEC allows 32.
	_, err := execute("ffmpeg", append(decoder, "-v", "error", "-threads", "1", "-i", j.clip, "-map", "0:v:0", "-vf", filters,
		"-fps_mode", "passthrough", "-q:v", "2", filepath.Join(output, "%06d.jpg"))...)
	return err
}
