package inputs

import (
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs/table"
)

// Entry is an item of a pipeline's inputs.
type Entry struct {
	// Location is a URL, or a file, a folder, a glob or an @list relative to the working directory.
	Location string
	// Row is set for an inline row. Location is then its path, or its name if it has none.
	Row *table.Inline
}

// Entries returns a plain entry for each location.
func Entries(locations ...string) (entries []Entry) {
	for _, location := range locations {
		entries = append(entries, Entry{Location: location})
	}
	return entries
}

// String returns the location with its secrets redacted.
func (e Entry) String() string { return address.RedactValue(e.Location) }

// List returns the file of an entry that is a list or a table.
func (e Entry) List() (file string, isList bool) {
	file, isList = strings.CutPrefix(e.Location, "@")
	return address.Plain(file), isList && e.Row == nil && !exists(e.Location)
}

// Equal reports whether two entries mean the same.
func (e Entry) Equal(other Entry) bool { return e.Location == other.Location && e.Row.Equal(other.Row) }

// checkColumns finds a column that no inline row has. It also decides whether plain entries will do:
// each is a row with only a path and perhaps a label, and a column that only some rows have is empty in the others.
func (f *finder) checkColumns(entries []Entry) error {
	var rows []*table.Inline
	for _, entry := range entries {
		if entry.Row != nil {
			rows = append(rows, entry.Row)
		}
	}
	if rows != nil {
		return table.Lacking(rows, f.Columns)
	}
	for _, column := range f.Columns {
		if column != "path" && (f.lacking == "" || f.needsClasses()) {
			f.lacking = column
		}
	}
	return nil
}

// needsClasses reports whether plain entries will do if they have class folders.
func (f *finder) needsClasses() bool { return strings.EqualFold(f.lacking, table.LabelColumn) }

// addInline adds an inline row, for which the config is the table.
func (f *finder) addInline(written *table.Inline) error {
	row, err := written.Row(f.Needs)
	if err != nil {
		return err
	}
	if f.config == nil {
		f.config = newList("", filepath.Dir(written.File))
	}
	return f.addRow(f.config, row)
}

// giveRows gives a row to each plain input, if the config reads any column. Beside inline rows, its other cells are empty.
func (f *finder) giveRows() {
	if len(f.Columns) == 0 {
		return
	}
	for _, in := range f.Inputs {
		if f.config == nil {
			in.Row = in.Cells()
		}
		if in.Row == nil && in.Err == nil {
			in.Row, in.Err = table.OfPath(in.Location).Row(f.Needs)
		}
	}
}
