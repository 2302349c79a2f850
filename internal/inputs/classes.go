package inputs

import (
	"errors"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/inputs/table"
)

var errNoClass = errors.New(`the config needs the column "label", but the file is in no class folder`)

// Class returns the first folder of a file's path below the folder that was scanned, or "". A file that is
// listed alone keeps that of its recorded name, so that redoing it does not cost it its label.
func (in *Input) Class() string {
	if in.wasFound() {
		_, whole := in.plainNames()
		if class, _, found := strings.Cut(whole, "/"); found {
			return class
		}
	}
	if class, _, found := strings.Cut(in.Name, "/"); found && in.Row == nil && strings.Contains(in.key, "/"+in.Name+".") {
		return class
	}
	return ""
}

// Cells returns the Row, or else one with the Class as its label, or nil.
func (in *Input) Cells() *Row {
	if in.Row == nil {
		if class := in.Class(); class != "" {
			return table.OfClass(in.Location, class)
		}
	}
	return in.Row
}

// HasLabels reports whether a record's HashLabels is still right for the input. A Class comes and goes with
// the way in which a file is listed, and the first release recorded none, so only another Class is a change.
func (in *Input) HasLabels(recorded uint64) bool {
	labels := HashLabels(in.Cells().LabelsJSON())
	switch {
	case labels == recorded:
		return true
	case labels != 0:
		return recorded == 0 && in.Class() != ""
	}
	return slices.ContainsFunc(strings.Split(in.key, "/"), func(folder string) bool {
		return HashLabels(table.OfClass("", folder).LabelsJSON()) == recorded
	})
}

// requireClasses fails what an entry gave outside class folders, and returns an error if that is all.
func (f *finder) requireClasses(spec string, found []*Input) error {
	var inside, outside int
	for _, in := range found {
		if in.Class() != "" {
			inside++
		} else if in.Err == nil {
			in.Err = errNoClass
			outside++
		}
	}
	if inside == 0 && outside > 0 {
		return f.lacksColumns(spec)
	}
	return nil
}
