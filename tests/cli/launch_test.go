package cli

import (
	"bytes"
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// launchFolder returns a folder that holds c.yaml, and the sample video as "a b.mp4".
func launchFolder(t *testing.T, config string) string {
	folder := t.TempDir()
	fixtures.Write(t, fixtures.Read(t, fixtures.Root("samples", "sample.mp4")), folder, "a b.mp4")
	fixtures.Write(t, []byte(config), folder, "c.yaml")
	return folder
}

func launchConfig(description string) string {
	return "vars: {output: out}\npipelines:\n  p:\n    launch: |\n      " + strings.ReplaceAll(description, "\n", "\n      ") + "\n"
}

func TestALaunchLineGivesTheSameFilesEverywhere(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		inputs []string
		files  int
	}{
		"tree": {`vars: {output: out}
pipelines:
  p:
    stages:
      - nvdecsrc: {frames: [0, 3]}
      - tee:
          - [colorconv: {short-side: 32}, nvjpegenc, framesink: {location: "${output}/{name}/it's  \"{frame:02}\" ! $${{x}}.jpg"}]
          - [videoscale, caps: "video/x-raw,width=16,height=16", caps: "video/x-raw,format={I420,NV12}", tee: [[filesink: {location: "${output}/{name}.yuv"}], [jpegenc, multifilesink: {location: "${output}/{name}-%d.jpg"}]]]
`, []string{"a b.mp4"}, 5},
		"fan-in": {launchConfig(`compositor name=m sink_1::xpos=8 sink_1::alpha=0.5 sink_2::ypos=8 ! video/x-raw,format=I420 ! filesink location=${output}/{name}.yuv
videotestsrc num-buffers=1 ! video/x-raw,width=48,height=48 ! m.
nvdecsrc end=0.1 ! colorconv short-side=16 ! tee name=t  t. ! m.  t. ! videobalance saturation=0 ! m.  t. ! nvjpegenc ! framesink location=${output}/t.jpg update=true`), []string{"a b.mp4"}, 2},
		"named pads": {launchConfig(`filesrc location="a b.mp4" ! qtdemux name=d  d.video_0 ! queue ! mux.sink_300
audiotestsrc num-buffers=2 ! fakesink  funnel name=mux ! filesink location=${output}/a.h264`), nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first := launchFolder(t, c.config)
			fixtures.PipelineIn(t, first, append([]string{"run", "c.yaml", "--backend", "cpu"}, c.inputs...)...).Expect(t, 0)
			line, err := fixtures.In(first, fixtures.PipelineCommand(t, nil, append([]string{"graph", "c.yaml", "--format", "launch", "--backend", "cpu"}, c.inputs...)...)).Output()
			fixtures.Check(t, err)

			inGStreamer, again := launchFolder(t, ""), launchFolder(t, launchConfig(string(line)))
			fixtures.Check(t, os.Mkdir(filepath.Join(inGStreamer, "out"), 0o777))
			fixtures.Run(t, fixtures.In(inGStreamer, fixtures.GstLaunch(t, nil, strings.Fields(string(line))...))).Expect(t, 0)
			fixtures.PipelineIn(t, again, "run", "c.yaml").Expect(t, 0)
			files := fixtures.Files(t, filepath.Join(inGStreamer, "out"))
			if len(files) != c.files {
				t.Fatalf("%s wrote %q", line, files)
			}
			for _, folder := range []string{first, again} {
				fixtures.ExpectSameFiles(t, filepath.Join(folder, "out"), filepath.Join(inGStreamer, "out"), files...)
			}
		})
	}
}

func TestTwoFilesSideBySide(t *testing.T) {
	t.Parallel()
	folder := launchFolder(t, launchConfig(`nvdecsrc location=red.mp4 ! m.sink_1  nvdecsrc location=blue.mp4 ! m.sink_0
compositor name=m sink_1::xpos=64 ! nvjpegenc ! framesink location=${output}/{n}.jpg`))
	for _, name := range []string{"red", "blue"} {
		fixtures.FFmpeg(t, folder, "-f", "lavfi", "-i", "color="+name+":size=64x64", "-frames:v", "3", "-pix_fmt", "yuv420p", name+".mp4")
	}
	fixtures.PipelineIn(t, folder, "run", "c.yaml").Expect(t, 0, "3 frames")
	picture := fixtures.Picture(t, folder, "out", "2.jpg")
	left, right := color.RGBAModel.Convert(picture.At(30, 30)).(color.RGBA), color.RGBAModel.Convert(picture.At(100, 30)).(color.RGBA)
	if left.B < 200 || right.R < 200 {
		t.Errorf("the left is %v, and the right %v", left, right)
	}
	fixtures.PipelineIn(t, folder, "graph", "c.yaml").Expect(t, 0, `p0_0 -->|"sink#95;1"| p0_2["m`, `p0_1 -->|"sink#95;0"| p0_2 p0_2 -->`)
}

func TestADemuxerFeedsAMuxerWithVideoAndAudio(t *testing.T) {
	t.Parallel()
	folder := launchFolder(t, launchConfig(`filesrc location=in.mkv ! decodebin name=d
d. ! queue ! audioconvert ! mux.  d. ! queue ! videoconvert ! jpegenc ! mux.  matroskamux name=mux ! filesink location=${output}/o.mkv`))
	fixtures.FFmpeg(t, folder, "-f", "lavfi", "-i", "testsrc=size=64x64", "-f", "lavfi", "-i", "sine", "-t", "0.2", "-c:v", "mjpeg", "-c:a", "pcm_s16le", "in.mkv")
	fixtures.PipelineIn(t, folder, "run", "c.yaml").Expect(t, 0)
	if made := fixtures.Read(t, folder, "out", "o.mkv"); !bytes.Contains(made, []byte("MJPG")) || !bytes.Contains(made, []byte("A_PCM")) {
		t.Error("the file lacks a track")
	}
}

func TestLinksThatCannotBeMade(t *testing.T) {
	t.Parallel()
	var config string
	for name, description := range map[string]string{
		"a": "videotestsrc ! m.snik_0 compositor name=m ! fakesink",
		"b": "videotestsrc name=s ! fakesink s. ! fakesink",
		"c": "videotestsrc ! fakesink name=k videotestsrc ! k.",
		"d": "videotestsrc ! m.sink_0 videotestsrc ! m.sink_0 compositor name=m ! fakesink",
		"e": "filesrc ! qtdemux name=d d.vid ! fakesink",
	} {
		config += "\n  " + name + ": {launch: " + description + "}"
	}
	fixtures.PipelineIn(t, launchFolder(t, "pipelines:"+config), "validate", "c.yaml").Expect(t, 2,
		`m has no input pad "snik_0"; the choices are sink_%u`, "s has no output left for another link; put a tee after it",
		"k has no input left for another link", "m has two links at its pad sink_0", `d has no output pad "vid"`)
}

func TestALaunchLineShowsNoSecret(t *testing.T) {
	t.Parallel()
	folder := launchFolder(t, launchConfig("nvdecsrc ! m. rtspsrc location=rtsp://127.0.0.1/b user-pw=hunter2 ! decodebin ! m. compositor name=m ! fakesink"))
	result := fixtures.PipelineIn(t, folder, "graph", "c.yaml", "rtsp://me:hunter2@127.0.0.1/a", "--format", "launch")
	result.Expect(t, 0, "a secret in nvdecsrc's location", "a secret in rtspsrc's user-pw", "sync=false")
	if strings.Contains(result.Output, "hunter2") {
		t.Error(result.Output)
	}
}

func TestASourcesOwnFileIsNotWrittenOver(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"nvdecsrc", "filesrc"} {
		folder := launchFolder(t, launchConfig(source+` location="a b.mp4" ! filesink location="./a b.mp4"`))
		fixtures.PipelineIn(t, folder, "run", "c.yaml").Expect(t, 2, "filesink would write over the input a b.mp4")
	}
}

func TestTheFilesOfADatedRecordingGetNumbersInALaunchLine(t *testing.T) {
	t.Parallel()
	folder := launchFolder(t, launchConfig("videotestsrc ! jpegenc ! multifilesink location={utc:%Y}.jpg"))
	fixtures.PipelineIn(t, folder, "graph", "c.yaml", "--format", "launch").Expect(t, 0, "-%05d.jpg")
}

func TestEventsAreNotAppendedToAVideo(t *testing.T) {
	t.Parallel()
	folder := launchFolder(t, launchConfig("videotestsrc num-buffers=1 ! fakesink"))
	fixtures.PipelineIn(t, folder, "run", "c.yaml", "--events", "a b.mp4").Expect(t, 2, "a b.mp4 exists, and does not hold events")
}
