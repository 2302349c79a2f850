package cli

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/gif"
	_ "image/png"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	fileName  = regexp.MustCompile(`\A# (\S+)\n`)
)

const (
	exampleCamera = "rtsp://camera.local/door"
	examplePrefix = "Example: " // starts the heading of a section whose blocks are run
	// pythonCritical is what GStreamer says of any element that Debian 12's PyGObject makes.
	pythonCritical = "should be floating"
)

// workplace is the folder in which an example runs.
type workplace struct {
	*testing.T
	folder string
	env    []string
}

// newWorkplace sets a folder up as docs/getting-started.md says.
func newWorkplace(t *testing.T) workplace {
	w := workplace{t, t.TempDir(), []string{
		"PATH=" + fixtures.Root("bin") + ":" + os.Getenv("PATH"), "GST_REGISTRY=" + fixtures.Root("build", "manual-registry.bin"), "LC_ALL=C",
		"PYTHONPATH=" + fixtures.Root("python"), "GST_PLUGIN_PATH=" + strings.TrimSuffix(fixtures.Root("bin")+":"+os.Getenv("GST_PLUGIN_PATH"), ":"),
	}}
	for _, path := range []string{"clip.mp4", "videos/cats/a.mp4", "videos/dogs/b.mp4"} {
		fixtures.Write(t, fixtures.Read(t, fixtures.Root("samples", "sample.mp4")), w.folder, path)
	}
	for _, folder := range []string{"configs", "samples"} {
		fixtures.Check(t, os.Symlink(fixtures.Root(folder), filepath.Join(w.folder, folder)))
	}
	return w
}

// run returns the standard output of a program that must succeed.
func (w workplace) run(program string, arguments ...string) []byte {
	w.Helper()
	var log strings.Builder
	command := fixtures.Command(w, w.env, program, arguments...)
	command.Dir, command.Stderr = w.folder, &log
	output, err := command.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s", command, err, &log)
	}
	return output
}

func (w workplace) python(script string) []byte {
	w.Helper()
	return w.run(cmp.Or(os.Getenv("FRAMEPIPE_TEST_PYTHON"), "/usr/bin/python3"), "-c", script)
}

// follow runs an example's blocks in order. A text block is what the block before it prints.
func (w workplace) follow(example string) {
	if strings.Contains(example, exampleCamera) {
		example = strings.ReplaceAll(example, exampleCamera, camera.Start(w, "door", camera.Stream{}).URL("door"))
	}
	if strings.Contains(example, pythonCritical) {
		w.env = append(w.env, "G_DEBUG=")
	}
	var printed []byte
	for _, block := range codeBlock.FindAllStringSubmatch(example, -1) {
		switch language, code := block[1], block[2]; {
		case (language == "yaml" || language == "python") && fileName.MatchString(code):
			fixtures.Write(w, []byte(code), w.folder, fileName.FindStringSubmatch(code)[1])
		case language == "sh":
			printed = w.run("bash", "-euo", "pipefail", "-c", code)
		case language == "python":
			printed = w.python(code)
		case language != "text":
			w.Fatalf("cannot run the block:\n%s", block[0])
		case string(printed) != code:
			w.Errorf("it printed:\n%sand the page says:\n%s", printed, code)
		}
	}
}

// sampleFrames are the sample's frames by FFmpeg, as 64x36 RGB.
type sampleFrames [][]byte

const smallWidth, smallHeight = 64, 36

func (w workplace) shrink(file string) sampleFrames {
	scale := fmt.Sprintf("format=rgb24,scale=%d:%d:flags=area", smallWidth, smallHeight)
	pixels := w.run("ffmpeg", "-v", "error", "-i", file, "-vf", scale, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
	return slices.Collect(slices.Chunk(pixels, 3*smallWidth*smallHeight))
}

// indexOf tells which frame a picture shows. It may be resized, and cropped alike on the left and right.
func (frames sampleFrames) indexOf(picture image.Image) int {
	size := picture.Bounds().Size()
	width := min(smallWidth, (smallHeight*size.X+size.Y/2)/size.Y)
	distances := make([]int, len(frames))
	for y := range smallHeight {
		for x := range width {
			mean := meanColour(picture, image.Rect(x*size.X/width, y*size.Y/smallHeight, (x+1)*size.X/width, (y+1)*size.Y/smallHeight))
			for i, frame := range frames {
				for channel, level := range mean {
					difference := level - int(frame[3*(y*smallWidth+x+(smallWidth-width)/2)+channel])
					distances[i] += difference * difference
				}
			}
		}
	}
	return slices.Index(distances, slices.Min(distances))
}

func meanColour(picture image.Image, area image.Rectangle) (mean [3]int) {
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			r, g, b, _ := picture.At(x, y).RGBA()
			mean = [3]int{mean[0] + int(r), mean[1] + int(g), mean[2] + int(b)}
		}
	}
	for channel := range mean {
		mean[channel] /= 257 * area.Dx() * area.Dy()
	}
	return mean
}

// inspector describes what an example has made.
type inspector struct {
	workplace
	sample sampleFrames
}

func (in inspector) decode(data []byte) image.Image {
	picture, _, err := image.Decode(bytes.NewReader(data))
	fixtures.Check(in.T, err)
	return picture
}

func (in inspector) describe(picture image.Image) string {
	return fmt.Sprintf("%dx%d#%d", picture.Bounds().Dx(), picture.Bounds().Dy(), in.sample.indexOf(picture))
}

// each describes the files that match a pattern, in order.
func (in inspector) each(pattern string, describe func(data []byte) string) string {
	paths, err := filepath.Glob(filepath.Join(in.folder, pattern))
	fixtures.Check(in.T, err)
	var parts []string
	for _, path := range paths {
		parts = append(parts, filepath.Base(path)+":"+describe(fixtures.Read(in, path)))
	}
	return strings.Join(parts, " ")
}

func (in inspector) pictures(pattern string) string {
	return in.each(pattern, func(data []byte) string { return in.describe(in.decode(data)) })
}

// array describes the RGB picture that a NumPy expression gives.
func (in inspector) array(expression string) string {
	return in.describe(in.decode(in.python("import sys, numpy\nfrom PIL import Image\n" +
		"Image.fromarray((" + expression + ").clip(0, 255).astype('uint8')).save(sys.stdout.buffer, 'PNG')")))
}

func (in inspector) members(shard string) string {
	var parts []string
	for archive := tar.NewReader(bytes.NewReader(fixtures.Read(in, in.folder, shard))); ; {
		member, err := archive.Next()
		if err != nil {
			return strings.Join(parts, ", ")
		}
		data, err := io.ReadAll(archive)
		fixtures.Check(in.T, err)
		switch filepath.Ext(member.Name) {
		case ".jpg":
			parts = append(parts, in.describe(in.decode(data)))
		case ".txt":
			parts = append(parts, string(data))
		}
	}
}

// product is what an example must make. In want, 640x360#7 is a picture of that size that shows frame 7.
type product struct {
	made func(inspector) string
	want string
}

func pictures(pattern string) func(inspector) string {
	return func(in inspector) string { return in.pictures(pattern) }
}

var products = map[string]product{
	"the first job": {func(in inspector) string {
		return fmt.Sprint(len(fixtures.Files(in, filepath.Join(in.folder, "out", "clip"))), " to ", in.pictures("out/clip/000059.jpg"), " ",
			in.each("s[hm]*", func(data []byte) string { return fmt.Sprint(in.decode(data).Bounds().Dx() > 640) }))
	}, "60 to 000059.jpg:640x360#59 sheet.jpg:true"},
	"measuring a config": {func(in inspector) string {
		return string(in.python("import json; print(json.load(open('bench.json'))['frames_written'], end='')"))
	}, "120"},
	"finding out what went wrong": {func(in inspector) string {
		return string(in.python("import json; print(json.load(open('failed.jsonl'))['name'], end='')"))
	}, "missing"},
	"a frame a second":           {pictures("out/dogs/b/*"), "000000.jpg:455x256#0 000030.jpg:455x256#30"},
	"a thumbnail for each video": {pictures("out/*/*.jpg"), "a.jpg:160x160#30 b.jpg:160x160#30"},
	"exact frames as PNG":        {pictures("out/*.png"), "0.png:640x360#0 10.png:640x360#10 20.png:640x360#20 21.png:640x360#21 22.png:640x360#22"},
	"clips for a model": {func(in inspector) string {
		return in.array("(numpy.load('out/dogs/b.npy')[1, 2].transpose(1, 2, 0) * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406]) * 255")
	}, "224x224#38"},
	"labelled shards from a table": {func(in inspector) string { return in.members("out/shard-000000.tar") },
		"640x360#7, 640x360#22, a cat jumps, 640x360#37, 640x360#52, it lands"},
	"two outputs from one decode": {func(in inspector) string {
		return in.pictures("out/full/clip/*") + " " + string(in.python("import numpy; print(numpy.load('out/small/clip.npy').shape, end='')"))
	}, "000000.jpg:640x360#0 000030.jpg:640x360#30 (2, 90, 160, 1)"},
	"a job in parts": {pictures("out/*/*/*.jpg"),
		"000010.jpg:640x360#10 000030.jpg:640x360#30 000050.jpg:640x360#50 000010.jpg:640x360#10 000030.jpg:640x360#30 000050.jpg:640x360#50"},
	"a camera's latest picture": {func(in inspector) string {
		var numbers []int
		for _, file := range fixtures.Files(in, filepath.Join(in.folder, "out", "door")) {
			number, err := camera.Number(in.decode(fixtures.Read(in, in.folder, "out", "door", file)))
			fixtures.Check(in.T, err)
			numbers = append(numbers, number)
		}
		for i := len(numbers) - 1; i >= 0; i-- {
			numbers[i] -= numbers[0]
		}
		return fmt.Sprint(numbers)
	}, "[0 25 25]"},
	"frames into another program": {func(in inspector) string {
		animation, err := gif.DecodeAll(bytes.NewReader(fixtures.Read(in, in.folder, "preview.gif")))
		fixtures.Check(in.T, err)
		return fmt.Sprint(len(animation.Image), " from ", in.describe(animation.Image[0]))
	}, "6 from 320x180#0"},
	"JPEG files": {pictures("out/clip/*"), "000000.jpg:455x256#0 000015.jpg:455x256#15 000030.jpg:455x256#30 000045.jpg:455x256#45"},
	"another source": {func(in inspector) string {
		return in.each("out/*", func(data []byte) string {
			picture := in.decode(data)
			padding, whiteBar := meanColour(picture, image.Rect(0, 0, 224, 16)), meanColour(picture, image.Rect(0, 48, 16, 96))
			return fmt.Sprint(picture.Bounds().Max, padding[1] < 4, whiteBar[1] > 251)
		})
	}, "0.jpg:(224,224) true true 1.jpg:(224,224) true true 2.jpg:(224,224) true true"},
	"another sink": {func(in inspector) string {
		in.run("ffmpeg", "-v", "error", "-i", "lapse.avi", "-c", "copy", "%d.jpg")
		return in.pictures("*.jpg")
	}, "1.jpg:320x180#0 2.jpg:320x180#10 3.jpg:320x180#20 4.jpg:320x180#30 5.jpg:320x180#40 6.jpg:320x180#50"},
	"reading a video": {func(in inspector) string { return in.array("numpy.load('chosen.npy')[2]") }, "320x180#30"},
	"a stage in Python": {func(in inspector) string {
		whiteRows := func(data []byte) string {
			picture, rows := in.decode(data), 0
			for rows < 100 && meanColour(picture, image.Rect(0, rows, 640, rows+1))[1] > 245 {
				rows++
			}
			return fmt.Sprint(rows)
		}
		return in.each("*.jpg", whiteRows) + " " + in.each("out/clip/*", whiteRows)
	}, "7.jpg:16 0.jpg:32 30.jpg:32"},
	"act on each frame": {pictures("out/clip/*"), "000010.jpg:640x360#10 000030.jpg:640x360#30 000050.jpg:640x360#50"},
}

func TestEveryExampleMakesWhatItSays(t *testing.T) {
	first := newWorkplace(t)
	first.run("gst-inspect-1.0", "fpnvjpegenc") // brings the registry up to date, once for all
	sample, untried := first.shrink("clip.mp4"), maps.Clone(products)
	for _, page := range pages(t, "docs/*.md") {
		for _, example := range sections(t, page) {
			title, isExample := strings.CutPrefix(example.heading, examplePrefix)
			if !isExample {
				continue
			}
			delete(untried, title)
			t.Run(title, func(t *testing.T) {
				t.Parallel()
				w, product := newWorkplace(t), products[title]
				w.follow(example.text)
				if product.made == nil {
					t.Error("nothing checks what it makes")
				} else if made := product.made(inspector{w, sample}); made != product.want {
					t.Errorf("it made\n%s, want\n%s", made, product.want)
				}
			})
		}
	}
	if len(untried) > 0 {
		t.Errorf("the manual lacks %q", slices.Sorted(maps.Keys(untried)))
	}
}

// Go blocks are run as the examples of the root package.
func TestEveryPageStartsWithAnExampleThatIsRun(t *testing.T) {
	for _, page := range pages(t, "docs/*.md") {
		all := sections(t, page)
		first := all[1]
		block := codeBlock.FindStringSubmatch(first.text)
		if codeBlock.MatchString(all[0].text) || block == nil || !strings.HasPrefix(first.heading, examplePrefix) && block[1] != "go" {
			t.Errorf("%s starts with %q", page, first.heading)
		}
	}
}
