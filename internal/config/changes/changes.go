// Package changes says in words how one config differs from another.
package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
)

// Between returns a line for each difference in meaning, without secrets. It returns none
// if the configs have the same pipelines, inputs and stages (see config.SameStages), and do not name
// different output folders. It leaves out inline rows, which are best told by the names that they get in a run.
func Between(before, after *config.Config) []string {
	var lines []string
	if before.Output != after.Output && before.Output != "" && after.Output != "" {
		lines = append(lines, document.Printable(config.OutputVariable+": "+quote(address.Redact(before.Output))+" -> "+quote(address.Redact(after.Output))))
	}
	for _, p := range before.Pipelines {
		if find(after, p.Name) == nil {
			lines = append(lines, p.Name+": pipeline removed")
		}
	}
	for _, p := range after.Pipelines {
		old := find(before, p.Name)
		if old == nil {
			lines = append(lines, p.Name+": pipeline added: "+outline(p.Stages))
			continue
		}
		d := &diff{pipeline: p.Name}
		d.inputs(plainLocations(old.Inputs), plainLocations(p.Inputs))
		count := len(d.lines)
		d.stages(old.Stages, p.Stages)
		if len(d.lines) == count && !config.SameStages(old.Stages, p.Stages) {
			d.add("", "stages renamed")
		}
		lines = append(lines, d.lines...)
	}
	return lines
}

func find(c *config.Config, name string) *config.Pipeline {
	if i := slices.IndexFunc(c.Pipelines, func(p config.Pipeline) bool { return p.Name == name }); i >= 0 {
		return &c.Pipelines[i]
	}
	return nil
}

// diff describes the changes to one pipeline.
type diff struct {
	pipeline string
	lines    []string
}

const maxShownLength = 300

func (d *diff) add(stage, format string, arguments ...any) {
	place := d.pipeline
	if stage != "" {
		place += "/" + stage
	}
	d.lines = append(d.lines, document.Printable(place+": "+fmt.Sprintf(format, arguments...)))
}

func quote(text string) string {
	if text == "" || strings.TrimSpace(text) != text {
		return `"` + document.Shorten(text, maxShownLength) + `"`
	}
	return document.Shorten(text, maxShownLength)
}

func outline(stages []config.Stage) string {
	var words []string
	for _, stage := range stages {
		words = append(words, stage.Element.Name)
	}
	return strings.Join(words, ", ")
}

// Past this many, inputs are counted and not listed.
const maxListedInputs = 10

func plainLocations(entries []inputs.Entry) (locations []string) {
	for _, entry := range entries {
		if entry.Row == nil {
			locations = append(locations, entry.Location)
		}
	}
	return locations
}

func (d *diff) inputs(before, after []string) {
	removed, added := missingFrom(after, before), missingFrom(before, after)
	switch {
	case len(removed)+len(added) > maxListedInputs:
		d.add("", "inputs: %d removed, %d added", len(removed), len(added))
	case len(removed) == 1 && len(added) == 1 && address.RedactValue(removed[0]) == address.RedactValue(added[0]):
		d.add("", "input %s changed in a part that is hidden", quote(address.RedactValue(added[0])))
	case len(removed)+len(added) > 0:
		for _, input := range removed {
			d.add("", "input %s removed", quote(address.RedactValue(input)))
		}
		for _, input := range added {
			d.add("", "input %s added", quote(address.RedactValue(input)))
		}
	case !slices.Equal(before, after):
		d.add("", "inputs reordered")
	}
}

func missingFrom(list, items []string) (missing []string) {
	count := map[string]int{}
	for _, item := range list {
		count[item]++
	}
	for _, item := range items {
		count[item]--
		if count[item] < 0 {
			missing = append(missing, item)
		}
	}
	return missing
}

// stages pairs stages by what they do and by names that the config gives. Default names
// are no guide, since they depend on position.
func (d *diff) stages(before, after []config.Stage) {
	from := pair(before, after, sameName, config.SameWork, sameElement)
	for i, stage := range before {
		if !slices.Contains(from, i) {
			d.add(stage.Name, "stage removed")
			d.branches(stage.Name, stage.Branches, nil)
		}
	}
	for i, stage := range after {
		if from[i] >= 0 {
			d.stage(before[from[i]], stage)
			d.links(before, after, from, i)
			continue
		}
		var values []string
		for _, value := range stage.Shown() {
			values = append(values, value.Name+" "+quote(value.Text))
		}
		d.add(stage.Name, "%s", strings.TrimSuffix("stage added: "+strings.Join(values, ", "), ": "))
		d.branches(stage.Name, nil, stage.Branches)
	}
	if reordered(from) {
		d.add("", "stages reordered: %s", outline(after))
	}
}

// links notes a change in what feeds a stage. In a chain that follows from the stages that were added, removed or reordered.
func (d *diff) links(before, after []config.Stage, from []int, i int) {
	old := from[i]
	same := slices.EqualFunc(before[old].FedBy(), after[i].FedBy(), func(a, b config.Link) bool {
		return a.FromPad == b.FromPad && a.ToPad == b.ToPad && (b.Back > i || from[i-b.Back] == old-a.Back)
	})
	if !same && (before[old].Links != nil || after[i].Links != nil) {
		d.add(after[i].Name, "fed by %s -> %s", showLinks(before, old), showLinks(after, i))
	}
}

func showLinks(stages []config.Stage, i int) string {
	var links []string
	for _, link := range stages[i].FedBy() {
		feeder := config.Tee
		if link.Back <= i {
			feeder = strings.TrimSuffix(stages[i-link.Back].Name+"."+link.FromPad, ".")
		}
		links = append(links, strings.TrimSuffix(feeder+" at "+link.ToPad, " at "))
	}
	return strings.Join(links, ", ")
}

func (d *diff) stage(before, after config.Stage) {
	if before.Name != after.Name && (before.IsNamed() || after.IsNamed()) {
		d.add(after.Name, "renamed from %s", before.Name)
	}
	for _, name := range config.ChangedValues(before, after) {
		if was, is := show(before, name), show(after, name); was == is {
			d.add(after.Name, "%s changed in a part that is hidden", name)
		} else {
			d.add(after.Name, "%s %s -> %s", name, was, is)
		}
	}
	d.branches(after.Name, before.Branches, after.Branches)
}

func show(s config.Stage, name string) string {
	if !s.Sets(name) && (s.Element.Stock || s.Value(name) == "") {
		return "(not set)"
	}
	spec, _ := s.Element.Property(name)
	return quote(spec.Redact(s.Written(name)))
}

func (d *diff) branches(tee string, before, after [][]config.Stage) {
	end := func(branch []config.Stage) config.Stage { return branch[len(branch)-1] }
	from := pair(before, after,
		func(a, b []config.Stage) bool { return slices.EqualFunc(a, b, config.SameWork) },
		func(a, b []config.Stage) bool { return sameName(end(a), end(b)) || config.SameWork(end(a), end(b)) },
		func(a, b []config.Stage) bool { return end(a).Element.Name == end(b).Element.Name })
	for i, branch := range before {
		if !slices.Contains(from, i) {
			d.add(tee, "branch %d removed: %s", i+1, outline(branch))
		}
	}
	for i, branch := range after {
		if from[i] < 0 {
			d.add(tee, "branch %d added: %s", i+1, outline(branch))
		} else {
			d.stages(before[from[i]], branch)
		}
	}
	if reordered(from) {
		d.add(tee, "branches reordered")
	}
}

// pair returns for each item of after the index of its match in before, or -1. The
// tests come strictest first, and each gets the items that are left.
func pair[T any](before, after []T, tests ...func(a, b T) bool) []int {
	from, used := slices.Repeat([]int{-1}, len(after)), make([]bool, len(before))
	for _, matches := range tests {
		for i := range after {
			for j := range before {
				if from[i] < 0 && !used[j] && matches(before[j], after[i]) {
					from[i], used[j] = j, true
				}
			}
		}
	}
	return from
}

func reordered(from []int) bool {
	return !slices.IsSorted(slices.DeleteFunc(slices.Clone(from), func(i int) bool { return i < 0 }))
}

func sameElement(a, b config.Stage) bool { return a.Element.Name == b.Element.Name }

// sameName reports whether the config gives two stages of one element the same name.
func sameName(a, b config.Stage) bool {
	return a.IsNamed() && b.IsNamed() && a.Name == b.Name && sameElement(a, b)
}
