package live

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func startWithStdin(t *testing.T, config string, stdin io.Reader, arguments ...string) *running {
	command := fixtures.PipelineCommand(t, nil, append([]string{"run", "config.yaml", "--backend", fixtures.Backend}, arguments...)...)
	command.Stdin = stdin
	return &running{fixtures.Start(t, fixtures.In(folderWith(t, config), command))}
}

func newPipe(t *testing.T) (from, to *os.File) {
	from, to, err := os.Pipe()
	fixtures.Check(t, err)
	t.Cleanup(func() { _, _ = from.Close(), to.Close() })
	return from, to
}

// expectWholeVideo checks that the folders hold so many frames between them, each under its own number.
func (r *running) expectWholeVideo(want int, folders ...string) {
	r.T.Helper()
	if got := r.expectOnceEach(folders...); got != want {
		r.T.Errorf("there are %d frames, want %d", got, want)
	}
	for _, folder := range folders {
		for _, index := range r.frames(folder) {
			if number, err := camera.Number(r.picture(folder, fmt.Sprint(index, ".jpg"))); err != nil || number != index {
				r.T.Fatalf("frame %d shows %d (%v)", index, number, err)
			}
		}
	}
}

// There are more frames than any queue holds, and they come faster than the stages take them.
func TestStandardInputLosesNoFrameToSlowStagesOrEdits(t *testing.T) {
	t.Parallel()
	const frames = 400
	video := fixtures.Read(t, camera.Stream{Frames: frames, BFrames: 2}.File(t, "a.mkv"))
	config := func(input, source, folder string) string {
		return stages(input, source, "identity: {sleep-time: 2000}", "nvjpegenc", writes(folder))
	}
	from, to := newPipe(t)
	r := startWithStdin(t, config(clip(t), looped, "before"), from)
	r.awaitFrames("before", 1)
	go func() { _, _ = to.Write(video[:len(video)*3/4]) }()
	r.save(config(`"-"`, "nvdecsrc", "a"), applied)
	r.Await("frames in a", func() bool { return len(r.frames("a")) > 0 })
	r.save(config(`"-"`, "nvdecsrc: {stream: 0}", "x"), refused, "only once")
	r.save(config(`"-"`, "nvdecsrc", "b"), applied)
	fixtures.Must(to.Write(video[len(video)*3/4:]))
	fixtures.Check(t, to.Close())
	r.End().Expect(t, 0)
	r.expectWholeVideo(frames, "a", "b")
}

func TestStandardInputWaitsForItsLastFrame(t *testing.T) {
	t.Parallel()
	video := fixtures.Read(t, camera.Stream{Frames: 1}.File(t, "a.mkv"))
	// That is longer than a camera's stages get.
	r := startWithStdin(t, stages(`"-"`, "nvdecsrc", "identity: {sleep-time: 6000000}", "nvjpegenc", writes("a")), bytes.NewReader(video))
	r.End().Expect(t, 0)
	r.expectWholeVideo(1, "a")
}

func TestWhatStandardInputCanBe(t *testing.T) {
	t.Parallel()
	config := stages("", "nvdecsrc", "nvjpegenc", writes("{name}"))
	stream := camera.Stream{Frames: 12, BFrames: 2}
	plain, fast := stream.File(t, "a.mp4"), stream.File(t, "a.mp4", "-movflags", "faststart")
	redirected := fixtures.Must(os.Open(plain))
	defer func() { _ = redirected.Close() }()
	for _, stdin := range []io.Reader{redirected, bytes.NewReader(fixtures.Read(t, fast))} {
		r := startWithStdin(t, config, stdin, "-")
		r.End().Expect(t, 0, "12 frames")
		r.expectWholeVideo(12, "stdin")
	}
	startWithStdin(t, config, bytes.NewReader(fixtures.Read(t, plain)), "-").End().Expect(t, 1, "cannot be read from a pipe")
	startWithStdin(t, config, nil, "-").End().Expect(t, 1, "standard input is empty")

	silent, _ := newPipe(t)
	r := startWithStdin(t, config, silent, "-", "--listen", "0")
	r.Await("it waits for frames", func() bool {
		_, status := r.Get("status")
		return strings.Contains(status, `"stdin"`)
	})
	r.stop()
}

func TestAFileURLIsTheSameInputAsItsPath(t *testing.T) {
	t.Parallel()
	file := camera.Stream{Frames: 3}.File(t, "a b.mp4")
	folder := folderWith(t, stages(`"./-"`, "nvdecsrc", "nvjpegenc", writes("out/{name}")))
	r := startIn(t, folder, "config.yaml", "file://"+filepath.Dir(file)+"/a%20b.mp4", file)
	r.End().Expect(t, 0, "1 input done")
	r.expectWholeVideo(3, "out/a b")

	fixtures.Check(t, os.Rename(file, filepath.Join(folder, "-")))
	r = startIn(t, folder, "config.yaml")
	r.End().Expect(t, 0, "1 input done")
	r.expectWholeVideo(3, "out/-")
}
