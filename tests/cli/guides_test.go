package cli

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var (
	configColumn = regexp.MustCompile("`(configs/\\w+\\.yaml)` \\|$")
	setArguments = regexp.MustCompile("`(--set [^`]+)`")
)

func TestTheArgumentsBesideOtherToolsGiveFrames(t *testing.T) {
	w, config, tried := newWorkplace(t), "", 0
	for _, line := range strings.Split(string(fixtures.Read(t, fixtures.Root("docs", "getting-started.md"))), "\n") {
		if column := configColumn.FindStringSubmatch(line); column != nil {
			config = column[1]
		} else if arguments := setArguments.FindStringSubmatch(line); arguments != nil {
			tried++
			output := filepath.Join(w.folder, fmt.Sprint("out", tried))
			w.run("bash", "-c", fmt.Sprintf("pipeline run %s clip.mp4 -o '%s' %s", config, output, arguments[1]))
			if fixtures.Files(t, output) == nil {
				t.Errorf("%s gave no frame", arguments[1])
			}
		}
	}
	if tried < 20 {
		t.Errorf("found only %d commands", tried)
	}
}

var troubleMessage = regexp.MustCompile("(?m)^\\| `([^`]+)` \\| [^|]+ \\|$")

func TestEveryMessageOfTheTroubleshootingPageIsReal(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	fixtures.Check(t, err)
	defer func() { _ = taken.Close() }()
	const decode = "pipeline run configs/decode.yaml "
	// until runs a command in the background, and then what follows once its log has a word.
	until := func(command, word, then string) string {
		return fmt.Sprintf("%s 2>log & until grep -qs %s log; do sleep 0.05; done; %s; kill $!; wait", command, word, then)
	}
	stages := func(list string) string {
		return "echo '{pipelines: {p: {stages: [" + list + "]}}}' >c.yaml; pipeline validate c.yaml"
	}
	provoke := map[string]string{
		"did not find expected ',' or '}'":                      stages("nvdecsrc, framesink: {location: out/{name}.npy}"),
		"its GStreamer plugin may be missing":                   stages("nvdecsrc, uninstalledthing, fakesink"),
		"exclude each other; keep one":                          "pipeline run configs/camera.yaml --set nvdecsrc.every=2",
		"location ends in .png, but the frames are image/jpeg":  decode + "--set framesink.location={frame}.png",
		"needs a video of known length, and this input is live": "pipeline run configs/camera.yaml --set nvdecsrc.fps= --set nvdecsrc.count=2",
		`no element "nvdecsrc"`:                                 "GST_REGISTRY=none GST_PLUGIN_PATH= GST_PLUGIN_SYSTEM_PATH= gst-launch-1.0 nvdecsrc",
		"could not link":                                        "GST_REGISTRY=ours GST_PLUGIN_SYSTEM_PATH= gst-launch-1.0 nvdecsrc ! colorconv dtype=float32 ! fpnvjpegenc",
		"no video file matches the pattern":                     decode + "'videos/*.mp4'",
		"the folder holds no video files":                       decode + "configs",
		"moov atom not found":                                   decode + `"$FIXTURES/no-index.mp4"`,
		"the frames that could be decoded were kept":            decode + `"$FIXTURES/truncated.mp4"`,
		"the video goes on as mpeg2video in stream 1":           decode + `"$FIXTURES/moves-codec.ts"`,
		"is Dolby Vision with no ordinary base layer":           decode + `"$FIXTURES/dolby-5.mp4"`,
		"cannot decode":                                         decode + `"$FIXTURES/unknown-codec.mp4"`,
		"there is no frame 100: the video has 60 frames":        decode + "--set nvdecsrc.frames=100",
		"no frame fits the choice of start, end and sampler":    decode + "--set nvdecsrc.start=100",
		"reaches outside the 640x360 picture":                   decode + "--set colorconv.crop=0,0,1080,1080",
		"if the tag is wrong, set colorconv's matrix":           decode + `"$FIXTURES/unknown-matrix.mp4"`,
		"this MP4 has its index at the end":                     `cat "$FIXTURES/720p-900.mp4" | ` + decode + "-",
		"trying again until it answers":                         until(fmt.Sprintf("%s rtsp://127.0.0.1:%d/door", decode, fixtures.FreePort(t)), "warning", "cat log"),
		"would be written twice in one run":                     decode + "--set framesink.location=%06d.jpg",
		"already complete":                                      decode + "; " + decode,
		"exists, and is in no record":                           decode + "; rm out/inputs.jsonl; " + decode,
		"was made from another video":                           decode + `clip.mp4; cp "$FIXTURES/h264-530.mp4" clip.mp4; ` + decode + "clip.mp4",
		"another run is doing the whole job":                    until(decode+"--watch", "watching", decode),
		"cannot write":                                          decode + "-o clip.mp4/out",
		"address already in use":                                decode + "--listen " + taken.Addr().String(),
		"Ran on the CPU":                                        decode,
		"backend is gpu, but":                                   decode + "--backend gpu",
	}
	var messages [][]string
	for _, part := range sections(t, fixtures.Root("docs", "troubleshooting.md")) {
		if part.heading == "Messages" { // tests/camera provokes the network's messages
			messages = troubleMessage.FindAllStringSubmatch(part.text, -1)
		}
	}
	if len(messages) != len(provoke) {
		t.Errorf("the page has %d messages, and the test %d", len(messages), len(provoke))
	}
	for _, message := range messages {
		w := newWorkplace(t)
		w.env = append(w.env, "FIXTURES="+fixtures.Path(""))
		if said := string(w.run("bash", "-c", "exec 2>&1\n"+provoke[message[1]]+"\ntrue")); !strings.Contains(said, message[1]) {
			t.Errorf("%q is not in what %q says:\n%s", message[1], provoke[message[1]], said)
		}
	}
}

// The examples are run by their own package's tests.
func TestTheGoOfTheManualIsFromTheExamples(t *testing.T) {
	unindented := strings.NewReplacer("\t", "").Replace
	examples := unindented(string(fixtures.Read(t, fixtures.Root("example_test.go"))))
	blocks := codeBlock.FindAllStringSubmatch(string(fixtures.Read(t, fixtures.Root("docs", "embedding.md"))), -1)
	blocks = slices.DeleteFunc(blocks, func(block []string) bool { return block[1] != "go" })
	for _, block := range blocks {
		if !strings.Contains(examples, unindented(block[2])) {
			t.Errorf("no example has:\n%s", block[2])
		}
	}
	if len(blocks) == 0 {
		t.Error("the page has no code")
	}
}
