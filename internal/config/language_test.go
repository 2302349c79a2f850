package config_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/internal/config/document"
)

const branched = `vars: {output: out}
pipelines:
  camera:
    inputs: ["rtsp://me:hunter2@cam//a/../b?sig=hunter2"]
    stages:
      - nvdecsrc: {fps: 0.5}
      - colorconv: {width: 64, filter: nearest}
      - tee:
          - - nvjpegenc: {quality: 90}
            - framesink: {location: "${output}/a/{n}.jpg"}
          - - videoflip: {method: horizontal-flip}
            - caps: video/x-raw,format=RGB,width=64
            - tee:
                - - pngenc
                  - framesink: {location: "${output}/b/{n}.png"}
                - - fakesink
  web:
    stages:
      - souphttpsrc: {location: "http://host/a.webm", user-pw: hunter2}
      - decodebin
      - nvjpegenc
      - framesink: {location: "${output}/c/{n}.jpg"}
`

func parse(text string, overrides config.Overrides) (*config.Config, error) {
	return config.Parse("c.yaml", []byte(text), elements.Catalog(), overrides)
}

// edit returns the branched config with each old text replaced by the new one after it.
func edit(t *testing.T, pairs ...string) string {
	t.Helper()
	text := branched
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("the config has no %q", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func mustParse(t *testing.T, text string, sets ...string) *config.Config {
	t.Helper()
	c, err := parse(text, config.Overrides{Sets: sets})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func stageNames(c *config.Config) string {
	var names []string
	for stage := range c.Pipelines[0].All() {
		names = append(names, stage.Name)
	}
	return strings.Join(names, " ")
}

func TestStageNames(t *testing.T) {
	const second = "videoflip-b2 caps-b2 tee-b2 pngenc-b2b1 framesink-b2b1 fakesink-b2b2"
	for text, want := range map[string]string{
		branched: "nvdecsrc colorconv tee nvjpegenc framesink " + second,
		edit(t, "- - nvjpegenc", "- - videoflip\n            - colorconv\n            - colorconv\n            - nvjpegenc"): "nvdecsrc colorconv tee videoflip colorconv-b1 colorconv-b1-2 nvjpegenc framesink " + second,
		edit(t, "- tee:", "- name: colorconv\n        tee:"):                                                                 "nvdecsrc colorconv-2 colorconv nvjpegenc framesink " + second,
		"pipelines: {p: {stages: [nvdecsrc, colorconv, queue, colorconv, nvjpegenc, framesink]}}":                            "nvdecsrc colorconv queue colorconv-4 nvjpegenc framesink",
	} {
		if got := stageNames(mustParse(t, text)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOverridesReachBranchesAndPipelines(t *testing.T) {
	c, err := parse(branched, config.Overrides{Backend: "cpu", Inputs: []string{"x.mp4"}, Sets: []string{
		"web/nvjpegenc.quality=5", "videoflip.method=1", "caps.caps=video/x-raw,format=GRAY8", "framesink-b2b1.start-number=3",
	}})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range c.Pipelines {
		got = append(got, fmt.Sprint(p.Inputs, p.TakesInputs()))
		for stage := range p.All() {
			got = append(got, fmt.Sprint(stage.Element.Factory, stage.Shown()))
		}
	}
	want := "[x.mp4] true fpnvdecsrc[{fps 0.5} {backend cpu}] fpcolorconv[{width 64} {filter nearest} {backend cpu}] tee[] " +
		"fpnvjpegenc[{quality 90} {backend cpu}] fpframesink[{location out/a/{n}.jpg}] videoflip[{method clockwise}] " +
		"capsfilter[{caps video/x-raw, format=(string)GRAY8}] tee[] pngenc[] fpframesink[{location out/b/{n}.png} {start-number 3}] fakesink[] " +
		"[] false souphttpsrc[{location http://host/a.webm} {user-pw ***}] decodebin[] fpnvjpegenc[{backend cpu} {quality 5}] fpframesink[{location out/c/{n}.jpg}]"
	if got := strings.Join(got, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if url := mustParse(t, branched).Pipelines[0].Inputs[0].Location; url != "rtsp://me:hunter2@cam//a/../b?sig=hunter2" {
		t.Errorf("the URL became %s", url)
	}
}

func expectProblem(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %.500v\nwant one line with %q, and no secret", err, want)
	}
}

func TestMistakesInBranchesAndStockStages(t *testing.T) {
	const url = "rtsp://me:hunter2@cam"
	for _, c := range []struct{ old, new, want string }{
		{"videoflip", "videoflop", `c.yaml:11:15: unknown element "videoflop"; did you mean "videoflip"? If not, its GStreamer plugin may be missing`},
		{"videoflip", "qqqqqqqqqqqq", `unknown element "qqqqqqqqqqqq"; its GStreamer plugin may be missing`},
		{"method", "metod", `c.yaml:11:27: unknown videoflip property "metod"; did you mean "method"?`},
		{"horizontal-flip", "horizontal-flop", `did you mean "horizontal-flip"?`},
		{"- pngenc", "- pngenc: {compression-level: 10}", `c.yaml:14:49: compression-level must be a whole number from 0 to 9, not "10"`},
		{"- fakesink", "- fakesink: {last-sample: x}", "cannot set fakesink's last-sample: it can only be read"},
		{"- fakesink", "- fakesink: {parent: x}", "it takes a GstObject, which cannot be written as text"},
		{"fps: 0.5", "fps: 0.5, every: 2", "c.yaml:6:9: every and fps exclude each other; keep one"},
		{"width=64", "width=[9,1]", "c.yaml:12:21: caps must be caps, such as"},
		{"width=64", "width=" + strings.Repeat("{", 9000), "256 brackets"},
		{"video/x-raw,format=RGB,width=64", "EMPTY", "these caps let nothing pass"},
		{"video/x-raw,format=RGB,width=64", "", "caps needs a value"},
		{"- - pngenc", "- - pngenc\n                  - queue\n                  - caps: ANY\n                  - videoflip\n                  - pngenc", "c.yaml:17:21: videoflip takes video/x-raw, but pngenc gives image/png; put pngdec between them"},
		{"- - fakesink", "- - caps: image/jpeg\n                  - fakesink", "caps takes image/jpeg, but caps gives video/x-raw; put nvjpegenc between them"},
		{"- - fakesink", "- - caps: video/x-rwa\n                  - fakesink", `did you mean "video/x-raw"?`},
		{"- - pngenc", "- - queue", "c.yaml:15:21: location ends in .png, but the frames are video/x-raw; put imageenc with format png before framesink"},
		{"- - fakesink", "- - queue", "c.yaml:16:21: nothing takes this stage's frames"},
		{"- - fakesink", "- - fakesink\n                  - fakesink", "c.yaml:17:21: nothing can follow fakesink; put a tee before it"},
		{"  web:", "      - fakesink\n  web:", "c.yaml:17:9: nothing can follow a tee"},
		{"- - fakesink", "- - videotestsrc\n                  - fakesink", "videotestsrc can only be the first stage"},
		{"- - fakesink", "- []", "c.yaml:16:19: the branch is empty"},
		{"- - fakesink", "- fakesink", "each branch is a list of stages"},
		{"- - fakesink", "- - tee", "the tee has no branches"},
		{"- - fakesink", "- - {name: x, tee: [[fakesink: {name: x}]]}", `the stage name "x" is used twice`},
		{"- - fakesink", `- - fakesink: {name: "a\nb"}`, "must be one line"},
		{"  web:", "  web:\n    inputs: [a.mp4]", "c.yaml:18:13: only nvdecsrc reads inputs"},
		{"stages:", "stages:\u00a0", "no-break spaces"},
		{"vars:", "```yaml\nvars:", "remove the ``` lines"},
		{"  web:", "  none: {inputs: [a.mp4]}\n  web:", `c.yaml:17:3: the pipeline "none" has no stages`},

		{"quality: 90", "quality: " + url, `not "rtsp://me:***@cam"`},
		{"quality: 90", `quality: "rtsp://me:a hunter2@cam"`, `not "rtsp://me:***@cam"`},
		{"fps: 0.5", `frames: "rtsp://me:a,hunter2@cam"`, "frames"},
		{"- decodebin", "- " + url, `unknown element "rtsp://me:***@cam"`},
		{"user-pw: hunter2", "user-pw: *hunter2", "c.yaml:19: not valid YAML: an alias has no anchor"},
		{"user-pw: hunter2", "user-pw: !hunter2 ", "put text that starts with ! in quotes"},
		{"user-pw: hunter2", `user-pw: "a${hunter2"`, "lacks its closing brace"},
		{"user-pw: hunter2", `extra-headers: "=hunter2"`, "extra-headers must be a structure"},
	} {
		_, err := parse(edit(t, c.old, c.new), config.Overrides{})
		expectProblem(t, err, c.want)
	}
	for set, want := range map[string]string{
		"nvjpegenc.quality=1":             `2 stages answer to "nvjpegenc" (camera/nvjpegenc, web/nvjpegenc); write PIPELINE/STAGE`,
		"wep/nvjpegenc.quality=1":         `did you mean "web/nvjpegenc"?`,
		"souphttpsrc.user-pww=hunter2":    `--set souphttpsrc.user-pww: unknown souphttpsrc property "user-pww"; did you mean "user-pw"?`,
		url + "/stream.sdp?token=hunter2": "write it as STAGE.PROPERTY=VALUE",
	} {
		_, err := parse(branched, config.Overrides{Sets: []string{set}})
		expectProblem(t, err, want)
	}
	_, err := parse("pipelines: {p: {stages: [videotestsrc, fakesink]}}", config.Overrides{Inputs: []string{"a.mp4"}})
	expectProblem(t, err, "no pipeline starts with nvdecsrc")
}

func TestIndependentMistakesComeTogetherInOrder(t *testing.T) {
	_, err := parse(edit(t, "fps: 0.5", "fps: 1, count: 2", "videoflip", "flip", "- fakesink", "- queue", "user-pw", "pw"), config.Overrides{})
	var places []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		places = append(places, strings.Fields(line)[0])
	}
	if got := strings.Join(places, " "); got != "c.yaml:6:9: c.yaml:11:15: c.yaml:16:21: c.yaml:19:55:" {
		t.Error(err)
	}
}

func TestEncodingsAndMergeKeys(t *testing.T) {
	windows := "\uFEFF" + strings.ReplaceAll(branched, "\n", "\r\n")
	little, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	big, _ := binary.Append(nil, binary.BigEndian, utf16.Encode([]rune(windows)))
	merged := "x-a: &a {width: 64, filter: bicubic}\nx-b: &b {width: 1}\n" + edit(t, "{width: 64, filter: nearest}", "{filter: nearest, <<: [*a, *b]}")
	for i, text := range []string{windows, string(little), string(big), merged} {
		if changes := changes.Between(mustParse(t, branched), mustParse(t, text)); changes != nil {
			t.Errorf("%d: %q", i, changes)
		}
	}
	c := mustParse(t, edit(t, "camera:", "camera: &camera")+"  yard: {<<: *camera, inputs: [b.mp4]}\n")
	if yard := c.Pipelines[2]; yard.Inputs[0].Location != "b.mp4" || !config.SameStages(yard.Stages, c.Pipelines[0].Stages) {
		t.Errorf("%+v", yard)
	}
}

// A cut is a valid config only where it leaves every branch with a sink.
func TestACutFileIsRefused(t *testing.T) {
	for size := range len(branched) {
		text := strings.TrimRight(branched[:size], " \n:")
		_, err := parse(branched[:size], config.Overrides{})
		if last := text[strings.LastIndex(text, "\n")+1:]; err == nil && !strings.Contains(last, "sink") {
			t.Errorf("a file that ends in %q was taken", last)
		}
	}
}

func TestLimits(t *testing.T) {
	nest := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	mustParse(t, branched+"x-deep: "+nest(31, "")+"\n#"+strings.Repeat("-", document.MaxFileSize-len(branched)-72))
	bomb := "x-0: &a0 [a, a, a, a, a, a, a, a, a]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	variables := "vars:\n"
	for i := range 1001 {
		variables += fmt.Sprintf(" v%d: a\n", i)
	}
	for _, c := range []struct{ text, want string }{
		{variables, "c.yaml:1002:2: a config may have at most 1000 variables"},
		{branched + strings.Repeat("#", document.MaxFileSize-len(branched)+1), "at most 4 MB"},
		{branched + "x-deep: " + nest(32, ""), "c.yaml:23:40: the config is nested more than 32 deep"},
		{nest(100_000, ""), "nested more than 32 deep"},
		{branched + "x-a: &a " + nest(16, "") + "\nx-b: " + nest(16, "*a"), "c.yaml:24:22: the config is nested more than 32 deep"},
		{"pipelines: {p: {stages: &s [tee: [*s]]}}", "inside its own anchor"},
		{"vars: &v {<<: *v}", "inside its own anchor"},
		{branched + bomb, "too large once its aliases are expanded"},
		{"x-a: &a " + strings.Repeat("a", 1<<20) + "\nx-b: [" + strings.Repeat("*a,", 17) + "]", "too large once its aliases are expanded"},
		{"vars: {a: " + strings.Repeat("a", 60_000) + "}\npipelines: {p: {stages: [nvdecsrc, fakesink], inputs: [" + strings.Repeat(`"${a}",`, 9000) + "]}}", "variables may add at most 16 MB"},
		{"pipelines: {p: {stages: [nvdecsrc, " + strings.Repeat("queue, ", 999) + "fakesink]}}", "at most 1000 stages"},
	} {
		_, err := parse(c.text, config.Overrides{})
		expectProblem(t, err, c.want)
	}
	_, err := parse("pipelines: {p: {stages: ["+strings.Repeat("wrong, ", 900)+"]}}", config.Overrides{})
	if text := fmt.Sprint(err); strings.Count(text, "\n") != 50 || !strings.HasSuffix(text, "more problems than these 50") {
		t.Errorf("%.300s", text)
	}
}
