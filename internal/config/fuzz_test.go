package config_test

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const everyFeature = `x-size: &size {width: 8, height: 8}
manifest: false
vars: {output: "s3://b/o", side: "${env:FRAMEPIPE_UNSET}9", other: "$${x}"}
pipelines:
  rows:
    inputs: ["@clips.csv", "rtsp://u:secret@192.0.2.1/a"]
    stages:
      - nvdecsrc: {start: "${row.start}", frames: [1, 2-4], clip-length: 2}
      - tee:
          - - colorconv: {<<: *size, name: small, crop: [0, 0, 4, 4], dtype: float16, mean: [0.5]}
            - framesink: {location: "${output}/${row.split}/{name}.npy"}
          - - identity: {silent: true}
            - caps: video/x-raw,format=I420
            - nvjpegenc
            - framesink: {name: tars, location: "${output}/{shard}.tar", sidecars: {txt: caption}, sample: clip}
  stock:
    stages: [{videotestsrc: {num-buffers: 1, pattern: ball}}, fakesink]
`

func checkShowable(t *testing.T, line string) {
	if line == "" || strings.ContainsFunc(line, unicode.IsControl) {
		t.Fatalf("%q is not fit to be shown", line)
	}
}

func checkTaken(t *testing.T, c, again, other *config.Config, cell string) {
	if changes := changes.Between(c, again); changes != nil {
		t.Fatalf("read twice, it differs: %q", changes)
	}
	there, back := changes.Between(c, other), changes.Between(other, c)
	if (there == nil) != (back == nil) {
		t.Fatalf("the edit changes %q, and undoing it %q", there, back)
	}
	for _, line := range there {
		checkShowable(t, line)
	}
	for i, p := range c.Pipelines {
		if len(p.Stages) == 0 || p.Fingerprint(c.Output) != again.Pipelines[i].Fingerprint(c.Output) {
			t.Fatalf("%s has no stages, or two fingerprints", p.Name)
		}
		names := map[string]bool{}
		for stage := range p.All() {
			if stage.Name == "" || names[stage.Name] || stage.Element.Name == "" {
				t.Fatalf("the stage %q has no element, or no name of its own", stage.Name)
			}
			names[stage.Name] = true
		}
		if filled, err := p.WithRow(func(string) (table.Cell, bool) { return table.Cell{Text: cell}, true }); err != nil {
			checkShowable(t, err.Error())
		} else if filled.Columns() != nil {
			t.Fatalf("%q are not filled in", filled.Columns())
		}
	}
}

func FuzzConfigs(f *testing.F) {
	shipped, _ := filepath.Glob(fixtures.Root("configs", "*.yaml"))
	for _, path := range shipped {
		f.Add(string(fixtures.Read(f, path)), "", "")
	}
	f.Add(good, "frames/nvjpegenc.quality=50", "")
	f.Add(everyFeature, "small.width=16", "1.5")
	catalog := elements.Catalog()
	other, err := config.Parse("c.yaml", []byte(good), catalog, config.Overrides{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text, set, cell string) {
		var overrides config.Overrides
		if set != "" {
			overrides.Sets = []string{set}
		}
		c, err := config.Parse("c.yaml", []byte(text), catalog, overrides)
		again, errAgain := config.Parse("c.yaml", []byte(text), catalog, overrides)
		if err == nil && errAgain == nil {
			checkTaken(t, c, again, other, cell)
			return
		} else if err == nil || errAgain == nil || err.Error() != errAgain.Error() {
			t.Fatalf("first %v, and then %v", err, errAgain)
		}
		for line := range strings.SplitSeq(err.Error(), "\n") {
			checkShowable(t, line)
			if !strings.HasPrefix(line, "c.yaml:") && !strings.HasPrefix(line, "--set") {
				t.Fatalf("%q names no place", line)
			}
		}
	})
}

func TestTheSeedWithEveryFeatureIsTaken(t *testing.T) {
	if _, err := load(t, everyFeature, config.Overrides{}); err != nil {
		t.Fatal(err)
	}
}
