package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/source"
)

// formats are the values of --format. The first is the default.
var formats = []string{"jpg", "png", "webp", "npy", "wds"}

// recipe is what decides the config that the command frames builds.
type recipe struct {
	fps, size, format   string
	count               int
	shots, unique, flat bool

	// live is set if an input has no end. labelAs is the extension of the sidecar for labels, if all inputs have one.
	live    bool
	labelAs string
}

// examineInputs finds out what the stages depend on. It leaves any mistake in the inputs to the run.
func (r *recipe) examineInputs(ctx context.Context, locations []string, output string) {
	r.live = slices.ContainsFunc(locations, func(location string) bool { return source.Defaults(location).IsLive() })
	entries := inputs.Entries(locations...)
	if r.format != "wds" || r.live || slices.ContainsFunc(entries, isReadOnce) {
		return
	}
	found, err := inputs.Find(ctx, entries, inputs.Options{
		Output: output, Written: func(folders []string) func(string) bool { return records.Written(ctx, output, folders) },
	})
	if err != nil {
		return
	}
	var unlabelled *inputs.Input
	for _, in := range found.Inputs {
		label, _ := in.Cells().Get(table.LabelColumn)
		switch _, notNumber := strconv.Atoi(label.Text); {
		case in.Err != nil:
		case label.Text == "":
			unlabelled = in
		case notNumber != nil: // WebDataset decodes a .cls as an integer.
			r.labelAs = "txt"
		case r.labelAs == "":
			r.labelAs = "cls"
		}
	}
	if unlabelled != nil && r.labelAs != "" {
		fmt.Fprintf(os.Stderr, "warning: %s has no label, so no sample gets a .%s, and labels are only in each .json\n", report.Printable(unlabelled.Source()), r.labelAs)
		r.labelAs = ""
	}
}

// isReadOnce reports whether an entry is a list in a pipe.
func isReadOnce(entry inputs.Entry) bool {
	file, isList := entry.List()
	info, err := os.Stat(file)
	return isList && err == nil && !info.Mode().IsRegular()
}

// writtenStage is a stage as a config writes it. Its values are YAML.
type writtenStage struct {
	element string
	values  []property.Value
}

// set gives a property a value, which is YAML, in place of any that it has.
func (s *writtenStage) set(name, yaml string) {
	s.values = append(slices.DeleteFunc(s.values, func(v property.Value) bool { return v.Name == name }), property.Value{Name: name, Text: yaml})
}

func (s *writtenStage) String() string {
	if s.values == nil {
		return s.element
	}
	var pairs []string
	for _, v := range s.values {
		pairs = append(pairs, v.Name+": "+v.Text)
	}
	return s.element + ": {" + strings.Join(pairs, ", ") + "}"
}

func (r *recipe) check() error {
	switch {
	case !slices.Contains(formats, r.format):
		return fmt.Errorf("--format must be one of %s, not %q", strings.Join(formats, ", "), r.format)
	case r.count > 0 && r.fps != "":
		return errors.New("--fps and --count exclude each other; keep one")
	case r.count > 0 && r.shots:
		return errors.New("--shots must see neighbouring frames, so it cannot go with --count; keep one")
	case r.count > 0 && r.live:
		return errors.New("--count needs a video of known length, and a camera or standard input has none; use --fps")
	case r.format == "npy" && r.live:
		return errors.New("--format npy needs a video that ends, and a camera or standard input need not; use --format wds")
	}
	return nil
}

func (r *recipe) stages() (stages []*writtenStage, _ error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	add := func(element string) *writtenStage {
		stages = append(stages, &writtenStage{element: element})
		return stages[len(stages)-1]
	}
	decode := add("nvdecsrc")
	if r.fps != "" {
		decode.set("fps", scalar(literal(r.fps)))
	} else if r.count > 0 {
		decode.set("count", strconv.Itoa(r.count))
	}
	if r.shots || r.unique {
		choose := add("frameselect")
		if r.shots {
			choose.set("per", "shot")
			choose.set("pick", "sharpest")
		}
		if r.unique {
			choose.set("drop", "[duplicates]")
		}
	}
	convert := add("colorconv")
	if err := r.resize(convert); err != nil {
		return nil, err
	}
	switch r.format {
	case "jpg", "wds":
		add("nvjpegenc").set("quality", "90")
	case "png", "webp":
		add("imageenc").set("format", r.format)
	case "npy":
		convert.set("format", "RGB")
	}
	sink := add("framesink")
	sink.set("location", scalar("${output}/"+r.location()))
	if r.labelAs != "" {
		sink.set("sidecars", "{"+r.labelAs+": "+table.LabelColumn+"}")
	}
	return stages, nil
}

var sizeForm = regexp.MustCompile(`^([1-9]\d*)?([xX]([1-9]\d*)?)?$`)

func (r *recipe) resize(convert *writtenStage) error {
	if r.size == "" {
		return nil
	}
	parts := sizeForm.FindStringSubmatch(r.size)
	if parts == nil || parts[1]+parts[3] == "" {
		return fmt.Errorf("--size must be such as 224, 320x240, 320x or x240, not %q", r.size)
	}
	width, height := parts[1], parts[3]
	if oneNumber := parts[2] == ""; oneNumber && r.format != "npy" && r.format != "wds" {
		convert.set("short-side", width)
		return nil
	} else if oneNumber {
		height = width
	}
	if width != "" {
		convert.set("width", width)
	}
	if height != "" {
		convert.set("height", height)
	}
	return nil
}

func (r *recipe) location() string {
	name, beforeNumber := "{name}", "/"
	if r.flat {
		name, beforeNumber = template.FlatName, "_"
	}
	switch {
	case r.format == "npy":
		return name + ".npy"
	case r.format != "wds":
		return name + beforeNumber + "{frame:06}." + r.format
	case r.live:
		return name + "-{shard:06}.tar"
	}
	return "shard-{shard:06}.tar"
}

// standalone returns a config that needs no arguments to be c, which was built from the recipe with those overrides.
func (r *recipe) standalone(c *config.Config, overrides config.Overrides) (string, error) {
	stages, err := r.stages()
	if err != nil {
		return "", err
	}
	for i := range stages {
		built := &c.Pipelines[0].Stages[i]
		if _, has := built.Backend(); has && overrides.Backend != "" {
			stages[i].set(property.BackendChoice, scalar(overrides.Backend))
		}
		for _, assignment := range overrides.Sets {
			name, value, _ := strings.Cut(assignment, "=")
			dot := strings.LastIndex(name, ".")
			if stage, _ := c.FindStage(name[:dot]); stage == built {
				stages[i].set(name[dot+1:], scalar(value))
			}
		}
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	var listed []string
	for _, entry := range inputs.Entries(overrides.Inputs...) {
		listed = append(listed, absoluteEntry(entry, workingDir))
	}
	for _, text := range slices.Concat(listed, overrides.Sets, []string{c.Output}) {
		if !utf8.ValidString(text) {
			return "", fmt.Errorf("%q is not UTF-8, so a config cannot hold it; rename it", text)
		}
	}
	return "# Run this with 'pipeline run FILE'. 'pipeline elements' lists the properties of each stage.\n" + configText(c.Output, listed, stages), nil
}

// absoluteEntry makes an input mean the same wherever the config is saved.
func absoluteEntry(entry inputs.Entry, workingDir string) string {
	path, mark := entry.Location, ""
	if _, isList := entry.List(); isList {
		path, mark = path[1:], "@"
	}
	if address.IsURL(path) || path == address.Stdin || strings.HasPrefix(path, "/") {
		return entry.Location
	}
	return mark + strings.TrimSuffix(workingDir, "/") + "/" + strings.TrimPrefix(path, "./")
}

func configText(output string, listed []string, stages []*writtenStage) string {
	text := fmt.Sprintf("version: 1\nvars:\n  %s: %s\npipelines:\n  frames:\n", config.OutputVariable, scalar(literal(output)))
	if listed != nil {
		text += "    inputs:\n"
	}
	for _, location := range listed {
		text += "      - " + scalar(literal(location)) + "\n"
	}
	text += "    stages:\n"
	for _, stage := range stages {
		text += "      - " + stage.String() + "\n"
	}
	return text
}

var (
	variable    = regexp.MustCompile(`\$\{[^}]*\}?`)
	plainScalar = regexp.MustCompile(`^[\w/][\w/.-]*$`)
)

// literal keeps a config from reading a variable in some text.
func literal(text string) string { return variable.ReplaceAllString(text, "$$$0") }

// scalar writes text as YAML, which has all of Go's escapes.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
