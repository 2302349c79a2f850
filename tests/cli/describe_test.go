package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

const twoPipelines = `pipelines:
  'a "b" <i>':
    inputs: ["rtsp://me:hunter2@127.0.0.1/live"]
    stages:
      - nvdecsrc
      - tee:
          - - nvjpegenc: {name: 'end\N&lt;', quality: 80}
            - fakesink
          - - videoflip: {name: flip}
            - fakesink
  bars:
    stages: [videotestsrc, nvjpegenc, fakesink: {name: out}]
`

func TestGraph(t *testing.T) {
	path := fixtures.Write(t, []byte(twoPipelines), t.TempDir(), "c.yaml")
	fixtures.Pipeline(t, nil, "graph", path, "--set", "flip.method=1").Expect(t, 0,
		`flowchart LR subgraph p0["a #34;b#34; #60;i#62;"]`,
		`p0_inputs(["rtsp#58;//me#58;#42;#42;#42;#64;127.0.0.1/live"]) p0_inputs --> p0_1["nvdecsrc"]`,
		`p0_2 --> p0_3["end#92;N#38;lt#59; (nvjpegenc)<br>quality = 80"]`,
		`p0_2 --> p0_5["flip (videoflip)<br>method = clockwise"]`,
		`direction LR p1_0["videotestsrc"] p1_0 --> p1_1`)
	fixtures.Pipeline(t, nil, "graph", path, "--format", "dot").Expect(t, 0,
		`label="a \"b\" <i>"`, `[label="rtsp://me:***@127.0.0.1/live"`, `p0_3 [label="end\\N&amp;lt; (nvjpegenc)\nquality = 80"] p0_2 -> p0_3`, "p0_2 -> p0_5")
	fixtures.Pipeline(t, nil, "graph", path, "--format", "svg").Expect(t, 2, "mermaid, dot or launch")
}

func TestElements(t *testing.T) {
	fixtures.Pipeline(t, nil, "elements").Expect(t, 0, "nvdecsrc:", "framesink:", "quality: 1 to 100; default 90 Quality on libjpeg's scale")
	fixtures.Pipeline(t, nil, "elements", "videobalance", "tee").Expect(t, 0, "hue: a number from -1 to 1; default 0", "each of its branches")
	proxied := fixtures.Pipeline(t, []string{"http_proxy=http://hunter2:hunter2@127.0.0.1:1"}, "elements", "souphttpsrc")
	proxied.Expect(t, 0, "***@127.0.0.1:1")
	if strings.Contains(proxied.Output, "hunter2@") {
		t.Error(proxied.Output)
	}
	fixtures.Pipeline(t, nil, "elements", "videoflop").Expect(t, 2, `did you mean "videoflip"?`)
	fixtures.Pipeline(t, nil, "elements", "--all").Expect(t, 0, "colorconv Converts", "videoflip Flips")
	found := fixtures.Pipeline(t, nil, "elements", "--search", "PNG encoder")
	found.Expect(t, 0, "pngenc")
	if strings.Contains(found.Output, "pngdec") {
		t.Error(found.Output)
	}
	fixtures.Pipeline(t, nil, "elements", "--search", "qqqq").Expect(t, 1, "no installed element")
}

func TestShellCompletion(t *testing.T) {
	path := fixtures.Write(t, []byte(twoPipelines), t.TempDir(), "c.yaml")
	fixtures.Pipeline(t, nil, "completion", "bash").Expect(t, 0, "__start_pipeline")
	for line, want := range map[string]string{
		"validate ":                        "yaml yml",
		"elements videofl":                 "videoflip",
		"elements colorco":                 "colorconv",
		"graph CONFIG --format ":           "dot launch mermaid",
		"run CONFIG --backend ":            "auto gpu cpu",
		"probe --backend ":                 "auto gpu cpu",
		"run CONFIG --set fl":              "flip.",
		"run CONFIG --set bars/":           "bars/videotestsrc. bars/nvjpegenc. bars/out.",
		"run CONFIG --set nvdecsrc.clip":   "nvdecsrc.clip-length= nvdecsrc.clip-stride= nvdecsrc.clip-fps=",
		"run CONFIG --set nvdecsrc.loc":    "",
		"run CONFIG --set flip.method=ver": "flip.method=vertical-flip",
		"run CONFIG --set bars/out.sync=":  "bars/out.sync=true bars/out.sync=false",
		"bench CONFIG --dur":               "--duration",
		"bench CONFIG --set bars/out.syn":  "bars/out.sync=",
		"run absent.yaml --set ":           "",
	} {
		arguments := strings.Split("__completeNoDesc "+line, " ")
		if i := slices.Index(arguments, "CONFIG"); i >= 0 {
			arguments[i] = path
		}
		output, err := fixtures.PipelineCommand(t, nil, arguments...).Output()
		fixtures.Check(t, err)
		words := strings.Fields(string(output))
		if got := strings.Join(words[:len(words)-1], " "); got != want { // the last is for the shell
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyCommandsThatNeedGStreamerStartIt(t *testing.T) {
	for _, line := range []string{"version", "--help", "run --help", "probe h264-530.mp4", "elements", "schema", "elements videoflip"} {
		result := fixtures.Run(t, fixtures.In(fixtures.Path(""), fixtures.PipelineCommand(t, []string{"GST_DEBUG=GST_INIT:4"}, strings.Fields(line)...)))
		result.Expect(t, 0)
		if strings.Contains(result.Output, "GST_INIT") != (line == "elements videoflip") {
			t.Errorf("%s:\n%s", line, result.Output)
		}
	}
}
