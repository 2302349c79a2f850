package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// launched is a config whose description starts at line 4, column 7.
func launched(description string) string {
	return "pipelines:\n  p:\n    launch: |\n      " + strings.ReplaceAll(description, "\n", "\n      ") + "\n"
}

func parseLaunched(text string, overrides config.Overrides) (*config.Config, error) {
	return config.Parse("c.yaml", []byte(text), elements.Catalog(), overrides)
}

func TestATreeGivesTheSameStagesAsAList(t *testing.T) {
	listed := mustParse(t, `
pipelines:
  p:
    stages:
      - nvdecsrc: {fps: 2}
      - caps: video/x-raw,width=64
      - tee:
          - [nvjpegenc, {tee: [[framesink: {location: "a/{frame}.jpg"}], [fakesink]], name: u}]
          - [queue: {leaky: 2}, colorconv: {short-side: 32}, framesink: {location: "b c/{name}.npy"}]
        name: t
`).Pipelines[0]
	described := mustParse(t, launched(`fpnvdecsrc fps=2 ! video/x-raw, width=64 ! tee name=t ! queue ! nvjpegenc ! tee name=u
t.src_1 ! queue leaky=downstream ! colorconv short_side=32 ! framesink location="b c/{name}.npy" async=false
u. ! framesink location=a/{frame}.jpg  u. ! queue ! fakesink`)).Pipelines[0]
	if !config.SameStages(listed.Stages, described.Stages) || listed.Fingerprint("") != described.Fingerprint("") || !described.TakesInputs() {
		t.Errorf("they differ: %v", changes.Between(&config.Config{Pipelines: []config.Pipeline{listed}}, &config.Config{Pipelines: []config.Pipeline{described}}))
	}
}

const mosaic = `compositor name=m sink_1::xpos=320 ! fakesink
nvdecsrc name=a location=rtsp://me:hunter2@cam/a ! m.
nvdecsrc name=b ! tee name=t  t. ! m.  t. ! fakesink name=side`

func TestAGraphIsListedInTheOrderOfTheFlow(t *testing.T) {
	c, err := parseLaunched(launched(mosaic), config.Overrides{Backend: "cpu", Sets: []string{"m.sink_0::alpha=0.5", "a.location=rtsp://me:hunter2@cam/b"}})
	fixtures.Check(t, err)
	p, got := &c.Pipelines[0], ""
	for stage := range p.All() {
		got += fmt.Sprint(stage.Name, stage.Shown(), len(stage.Branches))
		for _, feeder := range p.Feeders(stage) {
			got += "<" + feeder.Name
		}
		got += " "
	}
	const want = "b[{backend cpu}] 0 t[] 0<b side[] 0<t a[{location rtsp://me:xxxxx@cam/b} {backend cpu}] 0 m[{sink_1::xpos 320} {sink_0::alpha 0.5}] 0<a<t fakesink[] 0<m "
	if got != strings.ReplaceAll(want, "xxxxx", "***") || !p.TakesInputs() {
		t.Errorf("got %s", got)
	}
}

func TestAVariableIsOnlyEverAValue(t *testing.T) {
	for _, value := range []string{"a ! filesink location=b", `a" ! filesink location="b`, `a\`, "a sync=true", "t. ${other}"} {
		for _, written := range []string{`${v}`, `"${v}"`, `'${v}'`} {
			c, err := parseLaunched(launched("filesrc location="+written+" ! fakesink"), config.Overrides{Vars: []string{"v=" + value}})
			fixtures.Check(t, err)
			if stages := c.Pipelines[0].Stages; len(stages) != 2 || len(stages[0].Values) != 1 || stages[0].Value("location") != value {
				t.Errorf("%s as %s gives %s", value, written, values(c))
			}
		}
	}
	_, err := parseLaunched(launched("videotestsrc ! video/x-raw,width=${v} ! fakesink"), config.Overrides{Vars: []string{"v=64 ! filesink"}})
	fixtures.ExpectError(t, "caps", err, "caps must be caps")
}

func TestMistakesInADescription(t *testing.T) {
	for text, want := range map[string]string{
		launched("videotestsrc\n ! colorcnov ! fakesink"):                                                                      `5:10: unknown element "colorcnov"; did you mean "colorconv"?`,
		launched("nvdecsrc fsp=1 ! fakesink"):                                                                                  `4:16: unknown nvdecsrc property "fsp"`,
		launched("videotestsrc pattern=no ! fakesink"):                                                                         "4:28: pattern must be one of",
		launched("videotestsrc ! fakesink queue ! fakesink"):                                                                   "4:31: nothing is linked to queue",
		launched("videotestsrc ! fakesink videotestsrc"):                                                                       "4:31: nothing takes this stage's frames",
		launched("videotestsrc ! tee"):                                                                                         "4:22: nothing takes this stage's frames",
		launched("videotestsrc ! videotestsrc ! fakesink"):                                                                     "4:22: videotestsrc is a source",
		launched("videotestsrc ! fakesink ! fakesink"):                                                                         "4:33: nothing can follow fakesink",
		launched("nvdecsrc ! fakesink nvdecsrc ! fakesink"):                                                                    "4:27: only one nvdecsrc can read the pipeline's inputs",
		launched("videotestsrc ! m. audiotestsrc ! compositor name=m ! fakesink"):                                              "4:40: compositor takes video/x-raw, but audiotestsrc gives audio/x-raw",
		launched("videotestsrc ! compositor sink_0::xpso=1 ! fakesink"):                                                        `4:33: compositor's sink_0 has no property "xpso"`,
		launched("videotestsrc ! compositor sink_0::xpos=a ! fakesink"):                                                        "4:46: sink_0::xpos must be a whole number",
		launched("videotestsrc ! compositor sink_1::xpos=1 ! fakesink"):                                                        "nothing is linked to its pad sink_1",
		launched("videotestsrc ! queue sink_0::xpos=1 ! fakesink"):                                                             `queue has no pad or child "sink_0"`,
		launched("nvdecsrc location=a.mp4 ! fakesink") + "    inputs: [b.mp4]":                                                 "nvdecsrc has a location of its own",
		launched("videotestsrc ! fakesink") + "    stages: [videotestsrc]":                                                     "either stages or launch",
		launched("nvdecsrc location=rtsp://cam/a input-name=a ! fakesink"):                                                     "4:7: a live launch line is one input",
		launched(strings.Repeat("nvdecsrc location=rtsp://cam/a ! nvjpegenc ! framesink location={name}.jpg update=true ", 2)): "writes to the same paths",
		launched(strings.Repeat("queue ! ", 1001)):                                                                             "too many stages",
		`pipelines: {p: {launch: "videotestsrc name=\"é\" ! ( fakesink )"}}`:                                                   "1:52: bins in brackets",
		"pipelines:\n  p:\n    launch: videotestsrc\n\n      pattern=no ! fakesink":                                            "5:15: pattern must be",
	} {
		_, err := parseLaunched(text, config.Overrides{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.200s\ngot %v, want only %s", text, err, want)
		}
	}
}

func TestChangesToAGraph(t *testing.T) {
	before := mustParse(t, launched(mosaic))
	for _, c := range []struct{ old, new, want string }{
		{"xpos=320", "xpos=100", "p/m: sink_1::xpos 320 -> 100"},
		{"hunter2", "hunter3", "p/a: location changed in a part that is hidden"},
		{"t. ! m.", "t. ! m.sink_1", "p/m: fed by a, t -> a, t at sink_1"},
		{"a ! m.", "a ! queue ! m.", "p/queue: stage added|p/m: fed by a, t -> queue, t"},
		{"! fakesink\n", "! queue ! fakesink\n", "p/queue: stage added"},
	} {
		after := mustParse(t, launched(strings.Replace(mosaic, c.old, c.new, 1)))
		if got := strings.Join(changes.Between(before, after), "|"); got != c.want {
			t.Errorf("%s: got %q", c.new, got)
		}
		if a, b := before.Pipelines[0], after.Pipelines[0]; config.SameStages(a.Stages, b.Stages) || a.Fingerprint("") == b.Fingerprint("") {
			t.Errorf("%s counts as no change", c.new)
		}
	}
}
