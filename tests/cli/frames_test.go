package cli

import (
	"bytes"
	"image"
	_ "image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// desk is a working directory with the sample as clip.mp4, and two clips of five frames in class folders under videos.
type desk struct {
	*testing.T
	folder string
}

func newDesk(t *testing.T) desk {
	d := desk{t, t.TempDir()}
	fixtures.Write(t, fixtures.Read(t, fixtures.Root("samples", "sample.mp4")), d.folder, "clip.mp4")
	fixtures.Write(t, clip(t), d.folder, "videos/cats/a.mp4")
	fixtures.Write(t, clip(t), d.folder, "videos/dogs/b.mp4")
	return d
}

func (d desk) path(name string) string { return filepath.Join(d.folder, name) }

// run runs pipeline with the words of a line, and then any other arguments.
func (d desk) run(line string, more ...string) fixtures.Result {
	d.Helper()
	return fixtures.PipelineIn(d.T, d.folder, append(strings.Fields(line), more...)...)
}

// pipe is run with clip.mp4 on standard input.
func (d desk) pipe(line string) fixtures.Result {
	command := fixtures.In(d.folder, fixtures.PipelineCommand(d.T, nil, strings.Fields(line)...))
	video := fixtures.Must(os.Open(d.path("clip.mp4")))
	defer func() { _ = video.Close() }()
	command.Stdin = video
	return fixtures.Run(d.T, command)
}

func (d desk) expectFiles(folder string, want ...string) {
	d.Helper()
	if got := fixtures.Files(d.T, d.path(folder)); !slices.Equal(got, want) {
		d.Errorf("%s has %q, want %q", folder, got, want)
	}
}

func TestAVideoAloneGivesItsFrames(t *testing.T) {
	d := newDesk(t)
	result := d.run("videos/cats/a.mp4")
	result.Expect(t, 0, "1 input done: 5 frames")
	if !strings.HasSuffix(result.Output, "\nThe frames are in out/\n") || strings.Count(strings.ToUpper(result.Output), "CPU") != 1 {
		t.Errorf("it should say once that there is no GPU, and last where the frames are:\n%s", result.Output)
	}
	d.run("frames videos/cats/a.mp4").Expect(t, 0, "1 already complete", "The frames are in out/")
	d.run("--count 1 videos/cats/a.mp4").Expect(t, 0, "Replaced 5 files of earlier output: 1 written over, 4 removed")
	d.expectFiles("out", "a/000002.jpg")
}

func TestFormatsAndSizes(t *testing.T) {
	d := newDesk(t)
	d.run("clip.mp4 --fps 1 --size 90 --format png --flat -o png").Expect(t, 0)
	d.expectFiles("png", "clip_000000.png", "clip_000030.png")
	d.run("clip.mp4 --count 1 --size x36 -o jpg").Expect(t, 0)
	for file, want := range map[string]image.Point{"png/clip_000030.png": {160, 90}, "jpg/clip/000030.jpg": {64, 36}} {
		if got := fixtures.Picture(t, d.folder, file).Bounds().Size(); got != want {
			t.Errorf("%s is %v, want %v", file, got, want)
		}
	}
	d.run("videos --count 1 --format webp --flat -o webp").Expect(t, 0)
	d.expectFiles("webp", "cats__a_000002.webp", "dogs__b_000002.webp")
	d.run("clip.mp4 --count 3 --size 32 --format npy -o npy").Expect(t, 0)
	if !bytes.Contains(fixtures.Read(t, d.folder, "npy/clip.npy"), []byte("(3, 32, 32, 3)")) {
		t.Error("the array is not of three square frames")
	}
}

func TestShardsHaveTheLabelsOfClassFolders(t *testing.T) {
	d := newDesk(t)
	d.run("videos --count 1 --size 32 --format wds").Expect(t, 0)
	members := outcome.Read(t, d.path("out")).Members(t, "shard-000000.tar")
	if got := string(members["dogs/b_000000.txt"]); got != "dogs" || len(members) != 6 {
		t.Errorf("the label is %q, among %d members", got, len(members))
	}
	fixtures.Write(t, []byte("path,label\nclip.mp4,7\n"), d.folder, "numbered.csv")
	d.run("@numbered.csv --format wds --print-config").Expect(t, 0, "sidecars: {cls: label}")
	d.run("videos clip.mp4 --count 1 --format wds -o unlabelled").Expect(t, 0, "3 inputs done")
}

func TestLayoutsAreNotMixed(t *testing.T) {
	d := newDesk(t)
	d.run("videos --count 1").Expect(t, 0)
	before := fixtures.Stamps(t, d.path("out"))
	d.run("videos --count 1 --format png --flat").Expect(t, 0, "so this goes to out-png-flat", "The frames are in out-png-flat/")
	d.run("videos --count 1 --format png --flat").Expect(t, 0, "2 already complete")
	d.run("videos --format png -o out --force").Expect(t, 2, "out has other output ({name}/{frame:06}.jpg)", "name another folder")
	outcome.Same(t, fixtures.Stamps(t, d.path("out")), before)
}

func TestThePrintedConfigIsTheSameJob(t *testing.T) {
	d := newDesk(t)
	odd := []string{"-dash.mp4", "${output}.mp4", "$${a${b}.mp4", `{frame} "a" 'b': #c\.mp4`, "@at.mp4", "new\nline [1].mp4"}
	for _, name := range odd {
		fixtures.Write(t, clip(t), d.folder, name)
	}
	arguments := append([]string{"-o", "${x} {name}", "--", "videos/*/a.mp4"}, odd...)
	const flags = " --count 2 --size 32 --flat --backend cpu --set nvjpegenc.quality=50"
	d.run(flags, arguments...).Expect(t, 0, "7 inputs done: 14 frames")
	if files := fixtures.Files(t, d.path("${x} {name}")); !slices.Contains(files, "$${a${b}_000001.jpg") {
		t.Errorf("wrote %q", files)
	}
	printed := d.run("frames --print-config"+flags, arguments...)
	printed.Expect(t, 0)
	d.run("run", fixtures.Write(t, []byte(printed.Output), t.TempDir(), "my.yaml")).Expect(t, 0, "0 inputs done, 7 already complete")
	d.run("clip.mp4 --shuffle 1 --print-config").Expect(t, 0, "--shuffle is not part of a config")
}

func TestFramesFromStandardInput(t *testing.T) {
	d := newDesk(t)
	d.pipe("- --fps 1 --flat").Expect(t, 0, "The frames are in out/")
	d.expectFiles("out", "stdin_000000.jpg", "stdin_000030.jpg")
	d.pipe("- --fps 1 --format wds").Expect(t, 0, "2 frames", "out has other output ({name:flat}_{frame:06}.jpg)")
	d.expectFiles("out-wds", "stdin-000000.tar")
}

func TestMistakesInFramesAreNamed(t *testing.T) {
	d := newDesk(t)
	before := fixtures.Stamps(t, d.folder)
	for line, want := range map[string]string{
		"frmaes clip.mp4":                  "Did you mean this? frames",
		"my.yaml videos":                   "'pipeline run my.yaml [INPUT...]'",
		"run clip.mp4":                     "'pipeline frames INPUT' needs none",
		"frames":                           "name a video or a folder",
		"clip.mp4 --fps 1 --count 2":       "--fps and --count exclude each other",
		"clip.mp4 --count 0":               "--count must be at least 1",
		"clip.mp4 --fps fast":              `fps: "fast" is not a rate`,
		"clip.mp4 --size big":              "--size must be such as 224",
		"clip.mp4 --format gif":            "--format must be one of",
		"clip.mp4 -o -":                    "the output is a folder",
		"clip.mp4 --start 1":               "--set nvdecsrc.start=VALUE",
		"- --count 3":                      "use --fps",
		"- --format npy":                   "use --format wds",
		"clip.mp4 --sheet a.gif":           "ends in .jpg or .png",
		"clip.mp4 --sheet a.jpg --dry-run": "cannot go with --dry-run",
	} {
		result := d.run(line)
		if result.Expect(t, 2, want); strings.Contains(result.Output, "pipeline frames:") {
			t.Errorf("%s names a line of a config that the user has not seen: %s", line, result.Output)
		}
	}
	outcome.Same(t, fixtures.Stamps(t, d.folder), before)
}

func TestFramesIsCompletedAndInTheManual(t *testing.T) {
	d := newDesk(t)
	d.run("__complete fr").Expect(t, 0, "frames")
	d.run("__complete clip.mp4 --format", "").Expect(t, 0, "jpg png webp npy wds")
	d.run("__complete frames --format png --set imageenc.l").Expect(t, 0, "imageenc.lossless=")
	d.run("manual .").Expect(t, 0)
	if page := string(fixtures.Read(t, d.folder, "pipeline-frames.1")); !strings.Contains(page, "print-config") {
		t.Errorf("the page is:\n%s", page)
	}
}

func TestShotsAndUnique(t *testing.T) {
	d := newDesk(t)
	// Three still shots of ten frames.
	var arguments []string
	for _, pattern := range []string{"smptebars", "rgbtestsrc", "yuvtestsrc"} {
		arguments = append(arguments, "-f", "lavfi", "-i", pattern+"=s=160x90:r=10:d=1,format=yuv420p")
	}
	fixtures.FFmpeg(t, d.folder, append(arguments, "-filter_complex", "concat=n=3", "-c:v", "ffv1", "film.mkv")...)
	d.dryRun("film.mkv --shots").Expect(t, 0, "at most 30 frames, at most about", "frameselect may drop frames")
	d.run("film.mkv --shots --sheet sheet.jpg").Expect(t, 0, "with 3 frames")
	d.run("film.mkv --unique").Expect(t, 0)
	d.expectFiles("out", "film/000000.jpg", "film/000010.jpg", "film/000020.jpg")
	d.run("film.mkv --shots --unique --backend cpu -o shots").Expect(t, 0, "1 input done: 3 frames")
	printed := d.run("film.mkv --shots --unique --backend cpu -o shots --print-config")
	d.run("run", fixtures.Write(t, []byte(printed.Output), d.folder, "my.yaml")).Expect(t, 0, "1 already complete")
}

func TestLabelsAreNotLostUnseen(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.run("videos --count 1").Expect(t, 0)
	d.run("videos/cats/a.mp4 --count 2").Expect(t, 0)
	if manifest := string(fixtures.Read(t, d.folder, "out", "manifest.jsonl")); strings.Count(manifest, `{"label":"cats"}`) != 2 {
		t.Errorf("a file that was redone alone has lost its label:\n%s", manifest)
	}
	d.run("videos clip.mp4 --count 1 --format wds").Expect(t, 0, "clip.mp4 has no label")
}

func TestAnInputThatLosesEveryFrameIsNamed(t *testing.T) {
	t.Parallel()
	newDesk(t).run("videos/cats/a.mp4 --unique --set frameselect.drop=black --set frameselect.black-threshold=1").
		Expect(t, 0, "a.mp4: frameselect has dropped every frame")
}
