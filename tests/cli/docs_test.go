package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"github.com/framepipe/framepipe/tests/fixtures"
)

var (
	yamlBlock        = regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")
	envReference     = regexp.MustCompile(`\$\{env:(\w+)\}`)
	startsWithSource = regexp.MustCompile(`\A\s*- \w+src\b`)
	hasSink          = regexp.MustCompile(`- \w+sink\b`)
	heading          = regexp.MustCompile(`^#+ (.*)`)
	link             = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	notInAnchor      = regexp.MustCompile(`[^\w -]`)

	everyPage = []string{"README.md", "CHANGELOG.md", "bench/README.md", "docs/*.md", "docs/dev/*.md"}
)

// pages returns the files that match patterns under the repository's root.
func pages(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(fixtures.Root(pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("found no %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

// section is a heading of any level, and the text up to the next one.
type section struct{ heading, text string }

func sections(t *testing.T, page string) (found []section) {
	inBlock := false
	for line := range strings.Lines(string(fixtures.Read(t, page))) {
		if strings.HasPrefix(line, "```") {
			inBlock = !inBlock
		}
		if title := heading.FindStringSubmatch(line); title != nil && !inBlock {
			found = append(found, section{heading: title[1]})
		} else if found != nil {
			found[len(found)-1].text += line
		}
	}
	return found
}

// anchor is the name by which GitHub links to the section.
func (s section) anchor() string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(s.heading), ""), " ", "-")
}

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	for _, page := range pages(t, everyPage...) {
		prose := codeBlock.ReplaceAllString(string(fixtures.Read(t, page)), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			file, anchor := found[1], found[2]
			if strings.Contains(file, "://") {
				continue
			}
			target := filepath.Join(filepath.Dir(page), cmp.Or(file, filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(sections(t, target), func(s section) bool { return s.anchor() == anchor }) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

// wholeConfig puts a block that is only a list of stages into a pipeline.
func wholeConfig(block string) string {
	if !strings.HasPrefix(strings.TrimSpace(block), "- ") {
		return block
	}
	indent := block[:strings.Index(block, "-")]
	if !startsWithSource.MatchString(block) {
		block = indent + "- nvdecsrc\n" + block
	}
	if !hasSink.MatchString(block) {
		block += indent + "- fakesink\n"
	}
	return "vars: {output: out}\npipelines:\n  p:\n    stages:\n      " + strings.ReplaceAll(block, "\n", "\n      ")
}

// shippedConfigs returns the paths of the configs, and of each YAML block of the manual, by origin.
func shippedConfigs(t *testing.T) map[string]string {
	configs, err := filepath.Glob(fixtures.Root("configs", "*.yaml"))
	fixtures.Check(t, err)
	paths := map[string]string{}
	for _, path := range configs {
		paths[filepath.Base(path)] = path
	}
	for _, page := range pages(t, everyPage...) {
		for i, block := range yamlBlock.FindAllStringSubmatch(string(fixtures.Read(t, page)), -1) {
			paths[fmt.Sprint(filepath.Base(page), " block ", i+1)] = fixtures.Write(t, []byte(wholeConfig(block[1])), t.TempDir(), "block.yaml")
		}
	}
	if paths["decode.yaml"] == "" || paths["config.md block 3"] == "" {
		t.Fatalf("found only %v", paths)
	}
	return paths
}

func TestTheShippedConfigsAndTheManualsAreValid(t *testing.T) {
	for origin, path := range shippedConfigs(t) {
		t.Run(origin, func(t *testing.T) {
			env := fixtures.PluginEnv()
			for _, reference := range envReference.FindAllStringSubmatch(string(fixtures.Read(t, path)), -1) {
				env = append(env, reference[1]+"=1")
			}
			fixtures.Pipeline(t, env, "validate", path).Expect(t, 0, "is valid")
		})
	}
}

// schemaCheck returns a check of YAML against what 'pipeline schema' prints.
func schemaCheck(t *testing.T, arguments ...string) func(text string) error {
	result := fixtures.Pipeline(t, nil, append([]string{"schema"}, arguments...)...)
	result.Expect(t, 0, "Quality on libjpeg's scale")
	var schema jsonschema.Schema
	fixtures.Check(t, json.Unmarshal([]byte(result.Output), &schema))
	resolved, err := schema.Resolve(nil)
	fixtures.Check(t, err)
	return func(text string) error {
		var document map[string]any
		fixtures.Check(t, yaml.Unmarshal([]byte(text), &document))
		return resolved.Validate(document)
	}
}

func TestTheSchemaTakesTheShippedConfigsAndTheManuals(t *testing.T) {
	for _, stock := range [][]string{nil, {"videoflip", "videotestsrc", "pngenc", "fakesink"}} {
		validate := schemaCheck(t, stock...)
		for origin, path := range shippedConfigs(t) {
			if err := validate(string(fixtures.Read(t, path))); err != nil {
				t.Errorf("%s: %v", origin, err)
			}
		}
	}
}

func TestTheSchemaTellsGoodStagesFromBad(t *testing.T) {
	validate := schemaCheck(t, "videobalance", "videoflip")
	for stage, good := range map[string]bool{
		"nvjpegenc: {quality: 100, subsampling: 444}": true,
		`nvjpegenc: {quality: "${q}"}`:                true,
		"colorconv: {format: rgb, autorotate: no}":    true,
		"nvdecsrc: {frames: [1, 5-7], fps: 0.5}":      true,
		"{name: a, tee: [[fakesink], [queue: ]]}":     true,
		"anything: {at: all}":                         true,
		"videoflip: {method: 4}":                      true,
		"videobalance: {hue: -0.5}":                   true,

		"nvjpegenc: {qality: 90}":              false,
		"fpnvjpegenc: {quality: 101}":          false,
		"nvjpegenc: {quality: high}":           false,
		"nvjpegenc: {subsampling: 411}":        false,
		"colorconv: {autorotate: maybe}":       false,
		"nvdecsrc: {location: a.mp4}":          false,
		"tee: [[colorconv: {fit: zoom}]]":      false,
		"tee: [[]]":                            false,
		"tee: [fakesink]":                      false,
		"tee":                                  false,
		"caps: {format: RGB}":                  false,
		"{name: alone}":                        false,
		"{colorconv: {}, nvjpegenc: {}}":       false,
		"videoflip: {method: horizontal-flop}": false,
		"videobalance: {hue: 2}":               false,
	} {
		if err := validate(wholeConfig("- " + stage + "\n")); (err == nil) != good {
			t.Errorf("%s: %v", stage, err)
		}
	}
	if validate("pipelines: {p: {stages: [a], input: [b]}}") == nil {
		t.Error("a misspelt key was taken")
	}
}

func TestTheManualStaysShort(t *testing.T) {
	manual, words := pages(t, "docs/*.md"), 0
	for _, page := range manual {
		words += len(strings.Fields(string(fixtures.Read(t, page))))
	}
	if len(manual) > 15 || words > 20_000 {
		t.Errorf("the manual has %d pages and %d words, and the limits are 15 and 20,000", len(manual), words)
	}
}
