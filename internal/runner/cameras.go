package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/report"
)

// camera is a generation as one live input plays it, with the cells of its row. With err, it has no cells and must not play.
type camera struct {
	live.Generation
	err error
}

// camera resolves the generation for a live input. Only the loop may call it.
func (g *generation) camera(in *inputs.Input) camera {
	own, known := g.resolved[in]
	if !known {
		if own.Pipeline, own.err = live.Resolve(g.Pipeline, in); own.err != nil {
			own.Pipeline = g.Pipeline
		}
		g.resolved[in] = own
	}
	own.Stats = g.Stats
	return own
}

// badRow is a live input that fails in place of starting.
type badRow struct {
	input *live.Input
	name  *live.Name
	cause error
}

// addLive plans a live input. One that is running plays on untouched, unless its own stages or its location change.
func (p *plan) addLive(host *live.Host, listed *inputs.Input, name *live.Name) {
	in, own := p.pipeline.liveInput(listed.Name), p.next.camera(listed)
	wasBad := in != nil && p.pipeline.camera(in.Listed).err != nil
	sameRow := in != nil && changedCells(in.Listed, listed) == nil
	switch {
	case own.err != nil && wasBad && sameRow: // it has failed already, and must not hold up other edits
	case own.err != nil:
		in = host.NewInput(listed)
		p.badRows = append(p.badRows, badRow{in, name, own.err})
	case in == nil:
		in = host.NewInput(listed)
		p.swaps = append(p.swaps, in.NewSwap(own.Generation, listed, name))
	case wasBad || in.Listed.Location != listed.Location || !config.SameStages(in.Generation.Stages, own.Stages),
		!in.Active() && (p.newStages || !sameRow):
		p.swaps = append(p.swaps, in.NewSwap(own.Generation, listed, name))
	}
	p.live, p.listed[in] = append(p.live, in), listed
}

// checkRows refuses an edit that has a bad cell for a live input.
func checkRows(plans []*plan) error {
	var problems []error
	for _, p := range plans {
		for _, row := range p.badRows {
			problems = append(problems, row.cause)
		}
	}
	return errors.Join(problems...)
}

// changedCells names the columns in which two listings of an input differ.
func changedCells(before, after *inputs.Input) []string {
	if before.Row != nil && after.Row != nil {
		if columns := before.Row.Differences(after.Row); columns != nil {
			return columns
		}
	}
	if before.Location != after.Location {
		return []string{"path"}
	}
	return nil
}

// describeRows says which rows the plan adds, removes and changes. It shows no cell but the
// path, since any may be a secret. It leaves out plain entries, and tables that have only files.
func (p *plan) describeRows() []string {
	if !p.searched {
		return nil
	}
	var lines []string
	add := func(g *generation, in *inputs.Input, what string) {
		kind := "input"
		if p.pipeline.playsLive(g, in) {
			kind = "camera"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %s %s", p.next.Name, kind, report.Printable(in.Name), what))
	}
	before, beforeByName := p.pipeline.watchedRows(p.pipeline.generation)
	after, afterByName := p.pipeline.watchedRows(p.next)
	for _, in := range before {
		if afterByName[in.Name] == nil && in.Listed() {
			add(p.pipeline.generation, in, "removed")
		}
	}
	for _, in := range after {
		switch old := beforeByName[in.Name]; {
		case !in.Listed():
		case old == nil:
			add(p.next, in, strings.TrimSuffix("added: "+report.Printable(in.Source()), ": "))
		case changedCells(old, in) != nil:
			add(p.next, in, "changed: "+report.Printable(strings.Join(changedCells(old, in), ", ")))
		}
	}
	const most = 40
	if len(lines) > most {
		lines = append(lines[:most], fmt.Sprintf("%s: and %d more", p.next.Name, len(lines)-most))
	}
	return lines
}

// watchedRows returns the live inputs, the inline rows and the rows of the tables of cameras. The generation may be nil.
func (p *pipelineState) watchedRows(g *generation) (rows []*inputs.Input, byName map[string]*inputs.Input) {
	if g == nil {
		return nil, nil
	}
	tables, byName := p.cameraTables(g), map[string]*inputs.Input{}
	for _, in := range g.listing.Inputs {
		if _, watched := tables[in.List()]; watched || in.Listed() && in.List() == "" || p.playsLive(g, in) {
			rows, byName[in.Name] = append(rows, in), in
		}
	}
	return rows, byName
}

// noteLabels points out, once, a column that is named like a property of the source and that no
// stage reads. A live input has no record, so such a label does nothing at all.
func (r *Runner) noteLabels(p *pipelineState) {
	source, read := p.Stages[0], slices.Concat(p.Columns(), table.Bounds)
	for _, in := range p.live {
		for _, label := range in.Listed.Row.Labels() {
			column := strings.ToLower(label.Name)
			isProperty := func(spec property.Spec) bool { return spec.Name == column && spec.Effect != property.DecidesLive }
			if source.ReadsInputs() && !slices.Contains(read, column) && !slices.Contains(p.notedLabels, column) &&
				slices.ContainsFunc(config.Settable(source.Element), isProperty) {
				p.notedLabels = append(p.notedLabels, column)
				r.log.Line(fmt.Sprintf(`note: %s: the column %q is only a label; to use it, give %s %[2]s: "${row.%[2]s}"`, p.Name, column, source.Name))
			}
		}
	}
}
