package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const good = `version: 1
vars: {output: out, q: 80}
pipelines:
  frames:
    inputs: [videos]
    stages:
      - nvdecsrc
      - colorconv: {short-side: 256}
      - nvjpegenc: {quality: "${q}"}
      - framesink: {location: "${output}/{name}/{frame:06}.jpg"}
`

func load(t *testing.T, text string, overrides config.Overrides) (*config.Config, error) {
	t.Chdir(t.TempDir())
	return config.Load(fixtures.Write(t, []byte(text), "conf", "c.yaml"), elements.Catalog(), overrides)
}

func values(c *config.Config) string {
	var all []string
	for _, stage := range c.Pipelines[0].Stages {
		all = append(all, fmt.Sprint(stage.Name, stage.Values))
	}
	return strings.Join(all, " ")
}

func TestAsPeopleSaveIt(t *testing.T) {
	const want = "nvdecsrc[] colorconv[{short-side 256}] nvjpegenc[{quality 80}] framesink[{location out/{name}/{frame:06}.jpg}]"
	for name, text := range map[string]string{
		"plain":         good,
		"Windows":       "\uFEFF" + strings.ReplaceAll(good, "\n", "\r\n"),
		"document mark": "---\n" + good,
		"empty mapping": strings.Replace(good, "- nvdecsrc", "- nvdecsrc:", 1),
		"prefixed":      strings.Replace(good, "nvjpegenc", "fpnvjpegenc", 1),
		"one input":     strings.Replace(good, "[videos]", "videos", 1),
		"alias":         strings.NewReplacer("q: 80", "q: 80, side: &side 256", "side: 256", "side: *side").Replace(good),
	} {
		c, err := load(t, text, config.Overrides{})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := values(c); got != want || c.Output != "out" || c.Pipelines[0].Inputs[0].Location != filepath.Join("conf", "videos") {
			t.Errorf("%s: %s, %+v", name, got, c)
		}
	}
}

func TestOverrides(t *testing.T) {
	t.Setenv("FOLDER", "{a}")
	c, err := load(t, strings.Replace(good, "{short-side: 256}", "{name: small}", 1), config.Overrides{
		Inputs: []string{"x.mp4"}, Vars: []string{"q=7", "output=${b}"}, Backend: "CPU",
		Sets: []string{"small.format=rgb", "nvjpegenc.backend=gpu", "framesink.location=${output}/${env:FOLDER}/$${frame}.jpg"},
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for i, property := range []string{"backend", "format", "backend", "location"} {
		got = append(got, c.Pipelines[0].Stages[i].Value(property))
	}
	got = append(got, c.Pipelines[0].Stages[2].Value("quality"), c.Pipelines[0].Inputs[0].Location, c.Output)
	if want := "[cpu RGB gpu ${{b}}/{{a}}/${frame}.jpg 7 x.mp4 ${b}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"colorconv", "colourconv", `c.yaml:8:9: unknown element "colourconv"; did you mean "colorconv"?`},
		{"short-side", "short_side", `c.yaml:8:21: unknown colorconv property "short_side"; did you mean "short-side"?`},
		{"256", "big", `c.yaml:8:33: short-side must be a whole number from 0 to 16384, not "big"`},
		{"256", "256, fit: zoom", `fit must be one of crop, pad, stretch, not "zoom"`},
		{"256", "256, width: 3", "c.yaml:8:9: short-side cannot be set together with width or height"},
		{"256", "256, short-side: 3", `"short-side" is given twice`},
		{"256", "", "short-side needs a single value"},
		{"stages", "stage", `c.yaml:6:5: unknown key "stage"; did you mean "stages"?`},
		{"version: 1", "version: 2", "c.yaml:1:10: version 2 is not known"},
		{"${q}", "${qq}", `c.yaml:9:30: unknown variable "qq"; did you mean "q"?`},
		{"${q}", "${q", "lacks its closing brace"},
		{"${q}", "${env:FRAMEPIPE_UNSET}", "FRAMEPIPE_UNSET is not set"},
		{"q: 80", `q: "${q}"`, `the variable "q" refers to itself`},
		{"output: out", `output: ""`, "the output folder is empty"},
		{"{frame:06}", "{frame:6}", "{frame:6} has bad padding"},
		{".jpg", ".npy", "an array holds a whole input"},
		{".jpg", ".png", "c.yaml:10:9: location ends in .png, but the frames are image/jpeg"},
		{"- nvdecsrc", "- nvdecsrc: {location: a.mp4}", "list the file under inputs"},
		{"- nvdecsrc", "- colorconv", "c.yaml:7:9: a pipeline starts with nvdecsrc"},
		{"- colorconv: {short-side: 256}", "- nvjpegenc", "nvjpegenc takes video/x-raw, but nvjpegenc gives image/jpeg"},
		{"- colorconv: {short-side: 256}", "- colorconv:\n        width: 3", "a stage is one element"},
		{"- framesink", "# ", "end the pipeline with framesink"},
		{"    inputs", "\tinputs", "c.yaml:5: not valid YAML: found character that cannot start any token; indent with spaces"},
		{"      - framesink", "     - framesink", "c.yaml:10: not valid YAML: did not find expected key; check this line's indentation"},
		{"      - nvjpegenc", "      nvjpegenc", "c.yaml:9: not valid YAML"},
		{"256}", "256", "c.yaml:8: not valid YAML: did not find expected ',' or '}'; close the bracket"},
		{"- nvjpegenc", "- nvjpeg\xe9nc", "c.yaml:9: not valid YAML: invalid trailing UTF-8 octet; save the file as UTF-8"},
		{good, good + "---\n" + good, "c.yaml:11: a config is one YAML document"},
		{good, "# nothing\n", "c.yaml:1: the config is empty"},
		{good, "version: 1\n", "the config has no pipelines"},
		{good, strings.Repeat("#", 5<<20), "at most 4 MB"},
	} {
		_, err := load(t, strings.Replace(good, c.old, c.new, 1), config.Overrides{})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, c.want)
		}
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	text := strings.NewReplacer("nvdecsrc", "nvdec", "256", "-1", "quality", "qality").Replace(good)
	_, err := load(t, text, config.Overrides{Sets: []string{"sink.location=x", "oops"}})
	if err == nil || strings.Count(err.Error(), "\n") != 4 {
		t.Errorf("want five problems, got\n%v", err)
	}
}

func TestOverridesThatWouldDoNothingOrTwoThings(t *testing.T) {
	_, err := load(t, strings.NewReplacer("output: out, ", "", "${output}", "x").Replace(good), config.Overrides{Vars: []string{"output=y"}})
	if err == nil || !strings.Contains(err.Error(), "sets ${output}, which the config does not use") {
		t.Error(err)
	}
	_, err = load(t, strings.Replace(good, "- nvdecsrc", "- nvdecsrc\n      - colorconv", 1), config.Overrides{Sets: []string{"colorconv.width=3"}})
	if err == nil || !strings.Contains(err.Error(), `2 stages answer to "colorconv"`) {
		t.Error(err)
	}
}

func TestExpansionIsBounded(t *testing.T) {
	vars := "a0: xxxxxxxx"
	for i := range 60 {
		vars += fmt.Sprintf(`, a%d: "${a%d}${a%[2]d}"`, i+1, i)
	}
	if _, err := load(t, strings.Replace(good, "q: 80", `q: "${a60}", `+vars, 1), config.Overrides{}); err == nil || !strings.Contains(err.Error(), "longer than 64 KB") {
		t.Error(err)
	}
	text := "pipelines:\n  p: &p {stages: [&s {colorconv: {width: 1}}" + strings.Repeat(", *s", 2000) + "]}\n"
	for i := range 2000 {
		text += fmt.Sprintf("  p%d: *p\n", i)
	}
	if _, err := load(t, text, config.Overrides{}); err == nil || !strings.Contains(err.Error(), "too large once its aliases are expanded") {
		t.Errorf("%.200v", err)
	}
}
