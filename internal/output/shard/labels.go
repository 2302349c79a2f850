package shard

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Label is one cell of an input's row in a table.
type Label struct {
	Name string
	// Text is what a sidecar holds.
	Text string
	// JSON is what a sample's .json holds. If it is empty, Text is written as a string.
	JSON json.RawMessage
}

// labels marshal as a JSON object whose members are in the table's order.
type labels []Label

func (l labels) MarshalJSON() ([]byte, error) {
	members := make([]string, len(l))
	for i, label := range l {
		name, _ := json.Marshal(label.Name)
		if len(label.JSON) == 0 {
			label.JSON, _ = json.Marshal(label.Text)
		}
		members[i] = fmt.Sprintf("%s:%s", name, label.JSON)
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// Sidecar is a column that is written as a file.
type Sidecar struct {
	// Extension has its dot.
	Extension, Column string
	// Text is set by Fill.
	Text string
}

var extensionForm = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`)

// ParseSidecars reads pairs of an extension and a column, such as "txt=caption,cls=label".
func ParseSidecars(text string) (sidecars []Sidecar, err error) {
	if text == "" {
		return nil, nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		extension, column, _ := strings.Cut(pair, "=")
		extension, column = strings.TrimPrefix(strings.TrimSpace(extension), "."), strings.TrimSpace(column)
		if !extensionForm.MatchString(extension) || column == "" {
			return nil, fmt.Errorf("%q is not an extension and a column, such as txt=caption", pair)
		} else if Uses(sidecars, "."+extension) {
			return nil, fmt.Errorf("the extension %s is given twice", extension)
		}
		sidecars = append(sidecars, Sidecar{Extension: "." + extension, Column: column})
	}
	return sidecars, nil
}

// Uses reports whether a sidecar has an extension. webdataset ignores their case.
func Uses(sidecars []Sidecar, extension string) bool {
	return slices.ContainsFunc(sidecars, func(s Sidecar) bool { return strings.EqualFold(s.Extension, extension) })
}

// Fill gives each sidecar the text of its column, which may be spelt in another case.
func Fill(sidecars []Sidecar, row []Label) error {
	for i, s := range sidecars {
		at := slices.IndexFunc(row, func(l Label) bool { return l.Name == s.Column })
		if at < 0 {
			at = slices.IndexFunc(row, func(l Label) bool { return strings.EqualFold(l.Name, s.Column) })
		}
		if at < 0 {
			return fmt.Errorf("the %s sidecar needs the column %q, %s", s.Extension, s.Column, columnsOf(row))
		}
		sidecars[i].Text = row[at].Text
	}
	return nil
}

func columnsOf(row []Label) string {
	if len(row) == 0 {
		return "but the input has no columns; give pipeline run its inputs as a table, such as @videos.csv"
	}
	names := make([]string, len(row))
	for i, label := range row {
		names[i] = label.Name
	}
	return "but the input has only " + strings.Join(names, ", ")
}
