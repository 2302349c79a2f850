package dryrun

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/preview"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/report"
)

// mostNamed is how many inputs each list names.
const mostNamed = 10

type text struct{ strings.Builder }

func (t *text) line(format string, arguments ...any) {
	fmt.Fprintf(&t.Builder, format+"\n", arguments...)
}

// files writes a line about some files, if there are any. The format has a %s for their count.
func (t *text) files(format, noun string, files store.Files) {
	if files.Count > 0 {
		t.line(format+", such as %s", report.Count(files.Count, noun), report.Printable(files.Example))
	}
}

// list writes a heading and the first items, if there are any.
func list[T any](t *text, heading string, items []T, describe func(T) string) {
	if len(items) == 0 {
		return
	}
	t.line("%s", heading)
	for _, item := range items[:min(len(items), mostNamed)] {
		t.line("  %s", describe(item))
	}
	if len(items) > mostNamed {
		t.line("  and %d more", len(items)-mostNamed)
	}
}

func (r *Report) String() string {
	t := &text{}
	for _, p := range r.pipelines {
		if len(r.pipelines) > 1 {
			t.line("The pipeline %s:", p.Pipeline.Name)
		}
		p.writeInputs(t)
		p.writeLosses(t, r.prune)
	}
	t.files("Would remove %s of a run that has not finished", "file", r.unfinished)
	if r.unwritable != nil {
		t.line("Would stop: %s", report.Sanitize(r.unwritable.Error()))
	}
	if r.output == "" {
		t.line("This was a dry run, and nothing was written")
	} else {
		t.line("This was a dry run, and nothing was written to %s", report.Printable(r.output))
	}
	return t.String()
}

func (p *pipelineReport) writeInputs(t *text) {
	toDo := slices.DeleteFunc(slices.Clone(p.Due), func(d *batch.Due) bool { return d.Failure != nil })
	if len(toDo)+len(p.Live) == 0 && !p.OwnSource {
		t.line("Would do 0 inputs")
	}
	list(t, "Would do "+report.Count(len(toDo), "input")+": "+p.amount(), toDo, func(d *batch.Due) string {
		if frames, counted := p.counts[d]; counted {
			return nameOf(d.Input) + ": " + p.bound("") + report.Count(frames, "frame")
		}
		return nameOf(d.Input)
	})
	if len(toDo) > 0 {
		p.writeMethod(t)
	}
	list(t, "Would play "+report.Count(len(p.Live), "live input")+", whose frames cannot be counted ahead", p.Live, nameOf)
	if p.OwnSource {
		t.line("Would play %s, whose frames cannot be counted ahead", p.Pipeline.Stages[0].Name)
	}
	list(t, "Would skip "+report.Count(len(p.Complete), "input")+", already complete", p.Complete, nameOf)
	failures := p.failures()
	list(t, "Would fail "+report.Count(len(failures), "input"), failures, func(d *batch.Due) string { return explain(d, d.Failure) })
	atRisk := slices.DeleteFunc(toDo, func(d *batch.Due) bool { return d.Risk == nil })
	list(t, "Would fail "+report.Count(len(atRisk), "input")+" on reaching a file that is in the way", atRisk, func(d *batch.Due) string { return explain(d, d.Risk) })
}

// bound returns the words before a figure that a stage may change, and otherwise those given.
func (p *pipelineReport) bound(otherwise string) string {
	switch selector := preview.Selector(p.Pipeline); {
	case selector == nil:
		return otherwise
	case selector.Element.Stock:
		return "perhaps "
	}
	return "at most " + otherwise
}

func (p *pipelineReport) amount() string {
	var about string
	if p.opened < p.all {
		about = "about "
	}
	amount := p.bound(about) + report.Count(int64(math.Round(p.frames)), "frame")
	if p.measured > 0 {
		amount += ", " + p.bound("about ") + size(p.bytes)
	}
	return amount
}

func (p *pipelineReport) writeMethod(t *text) {
	var notes []string
	if p.opened < p.all {
		notes = append(notes, fmt.Sprintf("the frames were counted in %d of the inputs", p.opened))
	}
	if p.measured > 0 {
		notes = append(notes, "the bytes were measured on "+report.Count(p.measured, "frame"))
	}
	if selector := preview.Selector(p.Pipeline); selector != nil && selector.Element.Stock {
		notes = append(notes, selector.Name+" may drop or add frames")
	} else if selector != nil {
		notes = append(notes, selector.Name+" may drop frames")
	}
	sinks := 0
	for stage := range p.Pipeline.All() {
		if stage.WritesFrames() {
			sinks++
		} else if stage.IsSink() {
			notes = append(notes, "what "+stage.Name+" writes is not measured")
		}
	}
	if sinks > 1 {
		notes = append(notes, fmt.Sprintf("each frame goes to %d framesinks", sinks))
	}
	if notes != nil {
		t.line("  (%s)", strings.Join(notes, "; "))
	}
}

func (p *pipelineReport) writeLosses(t *text, prune bool) {
	var inTheWay store.Files
	for _, d := range p.Due {
		if d.Failure == nil {
			inTheWay.Add(d.InTheWay)
		}
	}
	t.files("Would replace or remove %s of earlier output", "file", p.replaced)
	t.files("Would write over up to %s in the way", "other file", inTheWay)
	t.files("Would rewrite %s for the inputs that stay there", "shard", p.rewritten)
	unlisted := report.Count(len(p.Unlisted), "recorded input") + " no longer listed"
	heading := "Would keep the output of " + unlisted + "; --prune removes it"
	if prune && p.prunes() {
		heading = "Would prune " + unlisted + ", and remove " + report.Count(p.pruned.Count, "file")
	} else if prune {
		heading = "Would keep the output of " + unlisted + ", since nothing is pruned while an input fails"
	}
	slices.SortFunc(p.Unlisted, func(a, b records.Key) int { return cmp.Compare(a.Name, b.Name) })
	list(t, heading, p.Unlisted, func(key records.Key) string { return report.Printable(string(key.Name)) })
}

func nameOf(in *inputs.Input) string { return report.Printable(cmp.Or(in.Source(), in.Name)) }

func explain(d *batch.Due, err error) string {
	return nameOf(d.Input) + ": " + report.Cause(live.Identify(d.Input), err.Error())
}

// size rounds to the two digits that an estimate is good for.
func size(bytes float64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
	for bytes >= 995 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	switch {
	case bytes < 9.95:
		return fmt.Sprintf("%.1f %s", bytes, units[0])
	case bytes >= 100:
		bytes = 10 * math.Round(bytes/10)
	}
	return fmt.Sprintf("%.0f %s", bytes, units[0])
}
