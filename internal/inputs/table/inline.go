package table

import (
	"fmt"
	"slices"
	"strings"
)

// Inline is a row that a config writes out, as in {path: a.mp4, label: cat}.
type Inline struct {
	File string
	Line int
	// Columns are its keys, and Values has the compact JSON of each.
	Columns, Values []string
}

// OfPath returns a row that has nothing but a path.
func OfPath(path string) *Inline {
	return &Inline{Columns: []string{pathColumn}, Values: []string{Quote(path)}}
}

// Quote returns the JSON of a text.
func Quote(text string) string { return string(appendString(nil, text)) }

// Equal reports whether two rows have the same cells, wherever they stand. Either may be nil.
func (w *Inline) Equal(other *Inline) bool {
	if w == nil || other == nil {
		return w == other
	}
	return slices.Equal(w.Columns, other.Columns) && slices.Equal(w.Values, other.Values)
}

// Has reports whether the row has a column, in any letter case.
func (w *Inline) Has(column string) bool {
	return slices.ContainsFunc(w.Columns, func(own string) bool { return Fold(own) == Fold(column) })
}

// Row returns the row as one of JSON Lines. The needed columns that it lacks are empty.
func (w *Inline) Row(needs Needs) (*Row, error) {
	t := &jsonTable{lines: &lines{file: w.File, number: w.Line}, values: slices.Clone(w.Values)}
	if !slices.ContainsFunc(w.Columns, NamesPaths) {
		switch {
		case !w.Has(nameColumn):
			return nil, t.problem(w.Line, `the row has no "path"; write it as {path: a.mp4, label: cat}`)
		case !needs.NameWillDo || slices.Contains(needs.Columns, pathColumn):
			return nil, t.problem(w.Line, `the row has a name, but no "path"; add one`)
		}
	}
	h, err := newHeader(t.lines, w.Line, w.Columns, needs.NameWillDo)
	if err != nil {
		return nil, err
	}
	h.isJSON, h.index[pathColumn] = true, h.path
	for _, column := range needs.Columns {
		if _, found := h.find(column); !found {
			h.index[Fold(column)] = len(h.columns)
			h.columns, t.values = append(h.columns, column), append(t.values, "null")
		}
	}
	// YAML makes a number of a path or a name such as 2024.
	if value := t.values[h.path]; strings.ContainsAny(value[:1], "0123456789") {
		t.values[h.path] = `"` + value + `"`
	}
	return t.row(h)
}

// Lacking returns an error for the first needed column that none of the rows has. Every input has a path.
func Lacking(rows []*Inline, columns []string) error {
	for _, column := range columns {
		if Fold(column) == pathColumn || slices.ContainsFunc(rows, func(w *Inline) bool { return w.Has(column) }) {
			continue
		}
		var all []string
		for _, w := range rows {
			all = append(all, w.Columns...)
		}
		slices.Sort(all)
		return fmt.Errorf("%s:%d: %w", rows[0].File, rows[0].Line, missingColumn(column, slices.Compact(all)))
	}
	return nil
}
