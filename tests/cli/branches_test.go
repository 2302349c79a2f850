package cli

import (
	"bytes"
	"fmt"
	"image"
	_ "image/png"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// runStages runs one pipeline in a new folder, and returns that too.
func runStages(t *testing.T, stages string, arguments ...string) (fixtures.Result, string) {
	folder := t.TempDir()
	text := "pipelines:\n  p:\n    stages:\n      " + strings.ReplaceAll(strings.TrimSpace(stages), "\n", "\n      ")
	fixtures.Write(t, []byte(text), folder, "c.yaml")
	return fixtures.PipelineIn(t, folder, append([]string{"run", "c.yaml"}, arguments...)...), folder
}

func TestEachBranchGivesWhatItWouldAlone(t *testing.T) {
	const small, flipped = `{colorconv: {width: 48}}, nvjpegenc, {framesink: {location: "small/{frame}.jpg"}}`,
		`{colorconv: {format: RGB}}, {videoflip: {method: horizontal-flip}}, {caps: "video/x-raw,format=RGB"}, pngenc, {framesink: {location: "flipped/{frame}.png"}}`
	video := fixtures.Path("h264.mp4")
	result, together := runStages(t, "- nvdecsrc: {every: 4}\n- tee: [["+small+"], [{tee: [[fakesink], ["+flipped+"]]}]]", video)
	result.Expect(t, 0, "1 input done")
	for _, branch := range []string{small, flipped} {
		result, alone := runStages(t, "[{nvdecsrc: {every: 4}}, "+branch+"]", video)
		result.Expect(t, 0)
		files := slices.DeleteFunc(fixtures.Files(t, alone), func(file string) bool { return file == "c.yaml" })
		if len(files) < 5 || len(fixtures.Files(t, together)) != 1+2*len(files) {
			t.Fatalf("alone %v, together %v", files, fixtures.Files(t, together))
		}
		fixtures.ExpectSameFiles(t, together, alone, files...)
	}
}

// vp8enc gives nothing until it has many frames, which must not stop the other branch.
func TestBranchesOfUnequalDelay(t *testing.T) {
	result, folder := runStages(t, `
- videotestsrc: {num-buffers: 40}
- caps: video/x-raw,format=I420,width=64,height=48
- tee: [[{vp8enc: {lag-in-frames: 25}}, webmmux, {filesink: {location: a.webm}}], [nvjpegenc, framesink]]`)
	result.Expect(t, 0, "1 input done: 40 frames")
	fixtures.Read(t, folder, "p", "000039.jpg")
	fixtures.Pipeline(t, nil, "probe", "--json", folder+"/a.webm").Expect(t, 0, `"frames":40`)
}

func TestEveryBranchIsDrainedBeforeAnInputFails(t *testing.T) {
	whole := fixtures.Read(t, fixtures.Path("h264.ts"))
	cut := fixtures.Write(t, whole[:len(whole)*3/4+1], t.TempDir(), "cut.ts")
	result, folder := runStages(t, `
- nvdecsrc: {on-error: fail}
- nvjpegenc
- tee: [[{framesink: {location: "a/{frame}.jpg"}}], [{identity: {sleep-time: 10000}}, {framesink: {location: "b/{frame}.jpg"}}]]`, cut)
	result.Expect(t, 1, "damaged")
	if a, b := fixtures.Files(t, folder+"/a"), fixtures.Files(t, folder+"/b"); !slices.Equal(a, b) {
		t.Errorf("one branch has %d frames, and the other %d", len(a), len(b))
	}
}

func TestDecodebinGivesItsVideoAndNotItsSound(t *testing.T) {
	// The name is also one that a launch string would take apart.
	video := t.TempDir() + `/a ! "b" c=d.webm`
	fixtures.FFmpeg(t, "", "-f", "lavfi", "-i", "sine=d=0.2", "-f", "lavfi", "-i", "testsrc2=s=64x48:r=25:d=0.2",
		"-map", "0", "-map", "1", "-c:a", "libvorbis", "-c:v", "libvpx", video)
	source := fmt.Sprintf("- filesrc: {location: '%s'}\n- decodebin\n", video)
	for _, next := range []string{"- queue\n- colorconv\n- pngenc\n- framesink: {location: 'out/{frame}.png'}", "- framesink: {location: 'out/{frame}.yuv'}"} {
		result, folder := runStages(t, source+next)
		result.Expect(t, 0, "1 input done: 5 frames")
		data := fixtures.Read(t, folder, "out", fixtures.Files(t, folder+"/out")[4])
		if size, _, _ := image.DecodeConfig(bytes.NewReader(data)); size.Width != 64 && len(data) != 64*48*3/2 {
			t.Errorf("a frame has %d bytes", len(data))
		}
	}
	result, _ := runStages(t, source+"- caps: video/x-h264\n- fakesink")
	result.Expect(t, 1, "decodebin: none of its streams is one that the next stage takes")
	result, _ = runStages(t, "- filesrc: {location: absent.webm}\n- decodebin\n- fakesink")
	result.Expect(t, 1, "error: p: filesrc: ", "absent.webm")
}

func TestStagesThatCannotLinkExitWithTwo(t *testing.T) {
	for stages, want := range map[string]string{
		"- colorconv: {format: RGB}\n- vp8enc\n- fakesink":                    "c.yaml:6:9: vp8enc takes video/x-raw,format=I420, but gets video/x-raw,format=RGB from colorconv; change the format",
		"- colorconv: {width: 64}\n- caps: video/x-raw,width=32\n- fakesink":  "c.yaml:6:9: caps takes video/x-raw,width=32, but gets video/x-raw,format=",
		"- colorconv: {format: RGB}\n- tee: [[fakesink], [vp8enc, fakesink]]": "c.yaml:6:28: vp8enc-b2 takes video/x-raw,format=I420, but gets video/x-raw,format=RGB from tee",
		"- nvjpegenc\n- identity\n- queue\n- videoflip\n- fakesink":           "c.yaml:8:9: videoflip takes video/x-raw",
	} {
		result, folder := runStages(t, "- nvdecsrc\n"+stages, fixtures.Path("h264-530.mp4"))
		result.Expect(t, 2, want)
		fixtures.Pipeline(t, nil, "validate", folder+"/c.yaml").Expect(t, 2, want)
	}
	result, _ := runStages(t, "- nvdecsrc: {count: 3}\n- nvjpegenc\n- framesink: {location: a.jpg}", "rtsp://127.0.0.1:1/never-opened")
	result.Expect(t, 2, "c.yaml:4:9: ", "count", "c.yaml:6:9: ", "update")
}
