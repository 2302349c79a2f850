package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/inputs"
)

// Changes returns a line for each difference in meaning, without secrets. It returns none
// if the configs have the same pipelines, inputs and stages (see SameStages), and do not name
// different output folders. It leaves out inline rows, which are best told by the names that they get in a run.
func Changes(before, after *Config) []string {
	var lines []string
	if before.Output != after.Output && before.Output != "" && after.Output != "" {
		lines = append(lines, document.Printable(OutputVariable+": "+quote(address.Redact(before.Output))+" -> "+quote(address.Redact(after.Output))))
	}
	for _, p := range before.Pipelines {
		if after.pipeline(p.Name) == nil {
			lines = append(lines, p.Name+": pipeline removed")
		}
	}
	for _, p := range after.Pipelines {
		old := before.pipeline(p.Name)
		if old == nil {
			lines = append(lines, p.Name+": pipeline added: "+outline(p.Stages))
			continue
		}
		d := &diff{pipeline: p.Name}
		d.inputs(plainLocations(old.Inputs), plainLocations(p.Inputs))
		count := len(d.lines)
		d.stages(old.Stages, p.Stages)
		if len(d.lines) == count && !SameStages(old.Stages, p.Stages) {
			d.add("", "stages renamed")
		}
		lines = append(lines, d.lines...)
	}
	return lines
}

func (c *Config) pipeline(name string) *Pipeline {
	if i := slices.IndexFunc(c.Pipelines, func(p Pipeline) bool { return p.Name == name }); i >= 0 {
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

func outline(stages []Stage) string {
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
func (d *diff) stages(before, after []Stage) {
	from := pair(before, after, sameName, sameWork, sameElement)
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
func (d *diff) links(before, after []Stage, from []int, i int) {
	old := from[i]
	same := slices.EqualFunc(before[old].FedBy(), after[i].FedBy(), func(a, b Link) bool {
		return a.FromPad == b.FromPad && a.ToPad == b.ToPad && (b.Back > i || from[i-b.Back] == old-a.Back)
	})
	if !same && (before[old].Links != nil || after[i].Links != nil) {
		d.add(after[i].Name, "fed by %s -> %s", showLinks(before, old), showLinks(after, i))
	}
}

func showLinks(stages []Stage, i int) string {
	var links []string
	for _, link := range stages[i].FedBy() {
		feeder := Tee
		if link.Back <= i {
			feeder = strings.TrimSuffix(stages[i-link.Back].Name+"."+link.FromPad, ".")
		}
		links = append(links, strings.TrimSuffix(feeder+" at "+link.ToPad, " at "))
	}
	return strings.Join(links, ", ")
}

func (d *diff) stage(before, after Stage) {
	if before.Name != after.Name && (before.named || after.named) {
		d.add(after.Name, "renamed from %s", before.Name)
	}
	for _, name := range changedValues(before, after) {
		if was, is := before.show(name), after.show(name); was == is {
			d.add(after.Name, "%s changed in a part that is hidden", name)
		} else {
			d.add(after.Name, "%s %s -> %s", name, was, is)
		}
	}
	d.branches(after.Name, before.Branches, after.Branches)
}

func (s Stage) show(name string) string {
	if !s.sets(name) && (s.Element.Stock || s.Value(name) == "") {
		return "(not set)"
	}
	spec, _ := s.Element.Property(name)
	return quote(spec.Redact(s.Written(name)))
}

func (d *diff) branches(tee string, before, after [][]Stage) {
	end := func(branch []Stage) Stage { return branch[len(branch)-1] }
	from := pair(before, after,
		func(a, b []Stage) bool { return slices.EqualFunc(a, b, sameWork) },
		func(a, b []Stage) bool { return sameName(end(a), end(b)) || sameWork(end(a), end(b)) },
		func(a, b []Stage) bool { return end(a).Element.Name == end(b).Element.Name })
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

// SameStages reports whether two lists have the same elements, names, values, links and
// branches, wherever and however those were written.
func SameStages(a, b []Stage) bool {
	return slices.EqualFunc(a, b, func(a, b Stage) bool {
		return a.Name == b.Name && sameElement(a, b) && sameLinks(a, b) && changedValues(a, b) == nil && slices.EqualFunc(a.Branches, b.Branches, SameStages)
	})
}

func sameElement(a, b Stage) bool { return a.Element.Name == b.Element.Name }

// sameName reports whether the config gives two stages of one element the same name.
func sameName(a, b Stage) bool { return a.named && b.named && a.Name == b.Name && sameElement(a, b) }

// sameWork reports whether two stages differ in nothing but their names.
func sameWork(a, b Stage) bool {
	return sameElement(a, b) && changedValues(a, b) == nil &&
		slices.EqualFunc(a.Branches, b.Branches, func(a, b []Stage) bool { return slices.EqualFunc(a, b, sameWork) })
}

// changedValues names the properties in which two stages of one element differ. Setting one of
// our elements' properties to its default is no change, but a stock element may notice that it was set.
func changedValues(a, b Stage) (names []string) {
	both := Stage{Values: slices.Concat(b.Values, a.Values), rowValues: slices.Concat(b.rowValues, a.rowValues)}
	for _, name := range both.setNames() {
		spec, _ := a.Element.Property(name)
		sameRow := !a.fromRow(name) && !b.fromRow(name) || a.marked(name) == b.marked(name)
		if !sameRow || !spec.Same(a.Value(name), b.Value(name)) || a.Element.Stock && a.sets(name) != b.sets(name) {
			names = append(names, name)
		}
	}
	return names
}
