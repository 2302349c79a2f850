package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/property"
)

// Columns returns the columns that the pipeline reads as ${row.x}, once each and in lower case.
func (p *Pipeline) Columns() (columns []string) {
	for stage := range p.All() {
		for _, f := range stage.rowValues {
			for _, column := range f.columns() {
				columns = appendNew(columns, column)
			}
		}
	}
	return columns
}

// ListsInputs reports whether the pipeline is played once for each of its inputs. A stock source is, if a stage reads a row.
func (p *Pipeline) ListsInputs() bool { return p.TakesInputs() || p.Columns() != nil }

func (p *Pipeline) ignoresInputs() bool { return p.hasOwnSource() && !p.ListsInputs() }

func (l *loader) checkStockInputs(p *Pipeline) {
	if len(p.Inputs) > 0 && p.ignoresInputs() {
		l.Report(p.inputsPlace, p.readsNoInputs(fmt.Sprintf("only nvdecsrc reads inputs by itself; remove them, or give %s a property such as \"${row.path}\"", p.Stages[0].Element.Name)))
	}
}

// Needs returns what the pipeline asks of its rows.
func (p *Pipeline) Needs() table.Needs {
	return table.Needs{Columns: p.NeededColumns(), NameWillDo: !p.TakesInputs()}
}

// NeededColumns returns the Columns, and then those that the sinks write as sidecars.
func (p *Pipeline) NeededColumns() []string {
	columns := p.Columns()
	for _, settings := range p.Outputs() {
		columns = append(columns, settings.Columns()...)
	}
	return columns
}

// WithRow returns a checked copy with a row's cells filled in and its bounds set, or the pipeline
// itself if it takes nothing from the row. It is safe for concurrent use, and its error is one line.
func (p *Pipeline) WithRow(get func(column string) (table.Cell, bool)) (*Pipeline, error) {
	return p.withCells(get, p.bounds(get))
}

// WithLiveRow is WithRow for a live input, which has no bounds.
func (p *Pipeline) WithLiveRow(get func(column string) (table.Cell, bool)) (*Pipeline, error) {
	return p.withCells(get, nil)
}

func (p *Pipeline) withCells(get func(column string) (table.Cell, bool), bounds []rowValue) (*Pipeline, error) {
	if bounds == nil && p.Columns() == nil {
		return p, nil
	}
	filled, l := p.clone(), &loader{catalog: p.catalog}
	source := &filled.Stages[0]
	source.rowValues = slices.Concat(source.rowValues, bounds)
	readsStart := source.fromRow("start")
	for stage := range filled.All() {
		rowValues := stage.rowValues
		stage.Values, stage.rowValues = slices.Clone(stage.Values), nil
		for _, f := range rowValues {
			if err := stage.apply(f, get); err != nil {
				l.reportRowValue(stage, f, err)
			}
		}
	}
	if l.Reports == 0 {
		l.checkPipeline(filled)
	}
	if err := l.Err(); err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	filled.startsFromRow = readsStart && source.Value("start") != ""
	return filled, nil
}

// StartsFromRow reports whether WithRow made this pipeline, and a cell gave its source a start.
func (p *Pipeline) StartsFromRow() bool { return p.startsFromRow }

// bounds returns the values that a row's start and end columns imply, such as start: ${row.start}. It leaves
// out empty cells, and columns that the source uses otherwise, as in frames: ${row.start}-${row.end}.
func (p *Pipeline) bounds(get func(column string) (table.Cell, bool)) (rowValues []rowValue) {
	if !p.TakesInputs() {
		return nil
	}
	source := &p.Stages[0]
	for _, name := range table.Bounds {
		cell, _ := get(name)
		reads := func(f rowValue) bool { return slices.Contains(f.columns(), name) }
		if (cell.Text != "" || cell.Err != nil) && !source.Sets(name) && !slices.ContainsFunc(source.rowValues, reads) {
			spec, _ := source.Element.Property(name)
			rowValues = append(rowValues, rowValue{spec: spec, parts: []string{"", name, ""}, implied: true})
		}
	}
	return rowValues
}

func (l *loader) reportRowValue(stage *Stage, f rowValue, err error) {
	if f.implied {
		l.Report(fmt.Sprintf("the column %q bounds the row", f.spec.Name),
			fmt.Errorf("%w; to keep it as a label only, give --set %s.%s=", err, stage.Name, f.spec.Name))
		return
	}
	var references []string
	for _, column := range f.columns() {
		references = append(references, columnReference(column))
	}
	l.Report(fmt.Sprintf("%s.%s, from %s", stage.Name, f.spec.Name, strings.Join(references, " and ")), err)
}

func (s *Stage) apply(f rowValue, get func(column string) (table.Cell, bool)) (err error) {
	s.unset(f.spec.Name)
	text := f.with(func(column string) string {
		cell, found := get(column)
		if !found {
			err = fmt.Errorf("the row has no column %q", column)
		} else if cell.Err != nil {
			err = cell.Err
		} else if f.spec.IsTemplate && strings.HasPrefix(cell.Text, "/") {
			err = fmt.Errorf("%q would lead out of the folder", cell.Text)
		}
		return escapeIf(f.spec.IsTemplate, cell.Text)
	})
	if err != nil || text == "" {
		return err
	}
	if f.spec.IsTemplate {
		if err := checkFilledPath(text, f.withPlaceholders()); err != nil {
			return err
		}
	}
	parsed, err := f.parse(text, get)
	if err == nil {
		s.Values = append(s.Values, property.Value{Name: f.spec.Name, Text: parsed})
	}
	return err
}

// checkFilledPath checks the whole path, since a cell and the text beside it may together spell "..".
func checkFilledPath(filled, withPlaceholders string) error {
	count := func(path, segment string) int {
		return len(slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return s != segment }))
	}
	switch {
	case count(filled, "..") > count(withPlaceholders, "..") || filled == "-":
		return fmt.Errorf("%q would lead out of the folder", filled)
	case count(filled, "") > count(withPlaceholders, ""):
		return fmt.Errorf("%q lacks a name between slashes; the cell is empty, or has a slash too many", filled)
	}
	return nil
}
