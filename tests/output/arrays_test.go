package output

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// floats reads the video's bytes as tensors of 11x17.
func floats(format, dtype string, frameBytes int) string {
	return fmt.Sprintf("filesrc location=%s.rgb blocksize=%d ! application/x-framepipe-tensor,format=%s,dtype=%s,width=11,height=17,framerate=1/1", video, frameBytes, format, dtype)
}

func TestNumPyReadsArrays(t *testing.T) {
	enter(t)
	script := ""
	for i, c := range []struct{ line, want string }{
		{"NOISE ! colorconv", "src"},
		{"NOISE ! videoconvert ! videoflip video-direction=horiz", "src[:, :, ::-1]"},
		{"NOISE every=5 ! colorconv format=BGR", "src[::5, ..., ::-1]"},
		{"NOISE frames=3 ! colorconv format=RGBP", "src[3:4].transpose(0, 3, 1, 2)"},
		{fmt.Sprintf("filesrc location=%s.rgb ! rawvideoparse format=gray8 width=99 height=17 plane-strides=<99> frame-size=1683", video), "src.reshape(12, 17, 99, 1)"},
		{"NOISE every=5 clip-length=3 clip-stride=2 ! colorconv", "src[np.array([[0, 2, 4], [5, 7, 9]])]"},
		{"NOISE frames=2 clip-length=4 ! colorconv format=RGBP", "src[None, 2:6].transpose(0, 1, 4, 2, 3)"},
		{"NOISE every=6 clip-length=1 ! colorconv", "src[::6, None]"},
		{"NOISE every=6 clip-length=20 ! colorconv", "src[None]"},
		{"NOISE times=0.52,0.1,0.52,0 tolerance=0.03 ! colorconv", "src[[5, 1, 5, 0]]"},
		{"NOISE frames=0 clip-length=14 short=repeat ! colorconv", "src[None, [*range(12), 11, 11]]"},
		{"NOISE count=24 short=repeat ! colorconv", "src.repeat(2, axis=0)"},
		{floats("RGB", "float32", 11*17*3*4), "src.reshape(-1).view('<f4').reshape(9, 17, 11, 3)"},
		{floats("RGBP", "float16", 11*17*3*2), "src.reshape(-1).view('<f2').reshape(18, 3, 17, 11)"},
		{floats("GRAY8", "float16", 11*17*2), "src.reshape(-1).view('<f2').reshape(54, 17, 11, 1)"},
	} {
		succeed(t, fmt.Sprintf("%s ! framesink location=%d.npy", c.line, i))
		script += fmt.Sprintf("print(%d); same(np.load('%[1]d.npy'), %s); same(np.load('%[1]d.npy', mmap_mode='r'), %[2]s)\n", i, c.want)
	}
	succeed(t, "concat name=both ! colorconv ! framesink location={name}.npy NOISE input-name=a end=0.2 ! both. NOISE input-name=b/c start=1 ! both.")
	succeed(t, "NOISE every=6 clip-length=2 ! colorconv format=RGBP dtype=float32 mean=0.5,0.4,0.3 std=0.2,0.3,0.4 ! framesink location=normal.npy")
	withNumPy(t, script+`
normal = np.load("normal.npy")
equal((normal.dtype, normal.shape), (np.float32, (2, 2, 3, 17, 33)))
np.testing.assert_allclose(normal.transpose(0, 1, 3, 4, 2), (src[np.array([[0, 1], [6, 7]])] / 255 - [0.5, 0.4, 0.3]) / [0.2, 0.3, 0.4], atol=1e-6)
same(np.load("a.npy"), src[:2])
same(np.load("b/c.npy"), src[10:])
# What the manual says of channels_last.
stored = np.load("0.npy")
permuted = stored.transpose(0, 3, 1, 2)
assert np.shares_memory(stored, permuted) and permuted.strides == (17 * 33 * 3, 1, 33 * 3, 3)
`)
}

func TestWhatCannotBeWrittenWholeLeavesNothing(t *testing.T) {
	const array, tar, rgb = " ! framesink location=x.npy", " ! framesink location=x.tar", " ! video/x-raw,format=RGB,height=8,width="
	whole := fixtures.Read(t, fixtures.Path("h264.ts"))
	cut := "nvdecsrc on-error=fail location=" + fixtures.Write(t, whole[:len(whole)/2+1], t.TempDir(), "cut.ts")
	for _, c := range []struct{ line, want string }{
		{"NOISE start=100 ! colorconv" + array, ""},
		{"NOISE start=100 ! colorconv" + tar, ""},
		{"nvdecsrc location=" + fixtures.Path("h264.mp4") + array, "put colorconv before it"},
		{"NOISE every=4 clip-length=4 num-buffers=7 ! colorconv" + array, "the first has 4 frames and clip 1 has 3"},
		{"concat name=both" + array + " videotestsrc num-buffers=2" + rgb + "8 ! both. videotestsrc num-buffers=2" + rgb + "4 ! both.", "from (8, 8, 3) to (8, 4, 3) at frame 2"},
		{floats("RGB", "float32", 100) + array, "has 100 bytes, not 2244"},
		{"NOISE loop=true ! colorconv" + array, "a live input does not"},
		{"NOISE loop=true ! colorconv" + tar, "need {name} and {shard}"},
		{"NOISE loop=true ! colorconv ! framesink location={shard}.tar sample=input", "cannot be one sample"},
		{"NOISE ! colorconv" + tar + " sample=clip", "set nvdecsrc's clip-length"},
		{"NOISE ! colorconv" + tar + " sidecars=txt=caption", `needs the column "caption"`},
		{"NOISE ! colorconv ! framesink location=/proc/x.npy", "cannot write /proc/x.npy"},
		// These send an EOS after their error.
		{cut + " ! colorconv" + array, "cut.ts"},
		{cut + " ! colorconv ! queue ! fpnvjpegenc" + tar, "cut.ts"},
		{"NOISE ! colorconv ! identity error-after=5" + array, "Failed after iterations"},
	} {
		enter(t)
		pipeline := parse(t, c.line)
		if err := pipeline.Play(); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v, want %q", c.line, err, c.want)
		}
		if c.want == "cut.ts" || strings.Contains(c.line, "error-after") {
			_ = pipeline.Await(gst.MessageEOS)
		}
		pipeline.Stop()
		if written(t) != nil {
			t.Errorf("%s leaves %q", c.line, written(t))
		}
	}
}

func TestAPipelineThatWentBackToReadyStartsAnew(t *testing.T) {
	enter(t)
	pipeline := start(t, "NOISE ! colorconv ! identity name=fault error-after=5 ! framesink location=x.npy")
	_ = pipeline.Await(gst.MessageEOS)
	fixtures.Check(t, errors.Join(pipeline.SetState(gst.StateReady), pipeline.Element("fault").SetProperty("error-after", -1)))
	expectFiles(t)
	pipeline.Start()
	_ = pipeline.Await(gst.MessageEOS)
	withNumPy(t, `same(np.load("x.npy"), src)`)
}

func TestAStopKeepsTheEarlierFile(t *testing.T) {
	for _, name := range []string{"x.npy", "x.tar"} {
		enter(t)
		fixtures.Write(t, []byte("earlier"), name)
		pipeline := start(t, "videotestsrc ! video/x-raw,width=8,height=8 ! framesink sync=true location="+name)
		fixtures.Await(t, "writing began", func() bool { return len(written(t)) == 2 })
		pipeline.Stop()
		expectFiles(t, name)
		if !slices.Equal(fixtures.Read(t, name), []byte("earlier")) {
			t.Errorf("%s was replaced", name)
		}
	}
}
