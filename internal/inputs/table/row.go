// Package table reads lists, and CSV and JSON Lines tables, as people and spreadsheets save them.
package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
)

// Row is a line of a table. It is safe for concurrent use.
type Row struct {
	header *header
	// cells are in one string, since there may be millions of rows: the path's text, and
	// then the other columns, each after a NUL. Those of JSON Lines are compact JSON.
	cells string
	line  int32
	// lacking counts the columns at the end that the line does not reach. Their cells are empty.
	lacking int32
}

// Label is a cell that goes into the records.
type Label struct {
	Name, Text string
	// JSON is the value with passwords and signatures redacted. Text is not redacted.
	JSON json.RawMessage
}

// Cell is a cell as it was written.
type Cell struct {
	Text string
	// MayBeDecimal is set for a cell such as 1,5 or 1:30,5 in a semicolon-separated table.
	MayBeDecimal bool
	// Err is set where the row ends before the column.
	Err error
}

// WithPoint returns the text, with a point for a comma that MayBeDecimal.
func (c Cell) WithPoint() string {
	if c.MayBeDecimal {
		return strings.Replace(c.Text, ",", ".", 1)
	}
	return c.Text
}

var commaNumber = regexp.MustCompile(`^-?[\d:]*,\d+$`)

const cellSeparator = "\x00"

func newRow(h *header, line int, cells []string) *Row {
	path := cells[h.path]
	copy(cells[1:], cells[:h.path])
	cells[0] = path
	return &Row{header: h, cells: strings.Join(cells, cellSeparator), line: int32(line)}
}

var classHeader = &header{columns: []string{pathColumn, LabelColumn}, index: map[string]int{pathColumn: 0, LabelColumn: 1}, name: -1}

// OfClass returns the row of a file in a class folder.
func OfClass(path, class string) *Row { return newRow(classHeader, 0, []string{path, class}) }

// IsTyped reports whether the JSON of each label has its true type. That of CSV is always a string.
func (r *Row) IsTyped() bool { return r.header.isJSON || r.header == classHeader }

// Path returns the cell of the path column.
func (r *Row) Path() string {
	path, _, _ := strings.Cut(r.cells, cellSeparator)
	return path
}

// HasPath is false for a row whose name stands in for its Path.
func (r *Row) HasPath() bool { return r.header.path != r.header.name }

// Share returns a string equal to location. If that ends in the row's Path, the result and the row
// share their memory. It changes the row, so it must be called before any concurrent use.
func (r *Row) Share(location string) string {
	prefix, found := strings.CutSuffix(location, r.Path())
	if !found {
		return location
	}
	both := prefix + r.cells
	r.cells = both[len(prefix):]
	return both[:len(location)]
}

// Name returns the cell of the name column, if there is one.
func (r *Row) Name() string {
	if r.header.name < 0 {
		return ""
	}
	return r.text(r.header.name)
}

// Place is file:line, or the path of a row that stands in no file.
func (r *Row) Place() string {
	if r.header.file == "" {
		return address.Redact(r.Path())
	}
	return fmt.Sprintf("%s:%d", r.header.file, r.line)
}

// Differences names the columns in which two rows have different cells. Either row may be nil.
func (r *Row) Differences(other *Row) (columns []string) {
	for _, row := range []*Row{r, other} {
		if row == nil {
			continue
		}
		for _, column := range row.header.columns {
			a, _ := r.Get(column)
			b, _ := other.Get(column)
			if (a.Text != b.Text || (a.Err == nil) != (b.Err == nil)) && !slices.Contains(columns, Fold(column)) {
				columns = append(columns, Fold(column))
			}
		}
	}
	return columns
}

// Get returns a cell by its column's name, in any letter case. JSON's null is empty, and
// its other values that are not strings come as they are written.
func (r *Row) Get(column string) (cell Cell, found bool) {
	if r == nil {
		return Cell{}, false
	}
	i, found := r.header.find(column)
	if !found {
		return Cell{}, false
	}
	text := r.text(i)
	return Cell{text, r.header.decimalCommas && commaNumber.MatchString(text), r.reaches(i)}, true
}

// Check fails for a row that ends before its path, its name or a required column.
func (r *Row) Check() error {
	if r == nil {
		return nil
	} else if err := r.reaches(r.header.lastRead); err != nil {
		return fmt.Errorf("%s: %w", r.Place(), err)
	}
	return nil
}

func (r *Row) reaches(column int) error {
	if column < len(r.header.columns)-int(r.lacking) {
		return nil
	}
	return fmt.Errorf("the row is cut off before the column %s; complete it, with a separator before each cell that is empty", quoted(r.header.columns[column]))
}

func (r *Row) cell(column int) string {
	if column < r.header.path {
		column++
	}
	rest := r.cells
	for range column {
		_, rest, _ = strings.Cut(rest, cellSeparator)
	}
	cell, _, _ := strings.Cut(rest, cellSeparator)
	return cell
}

func (r *Row) text(column int) string {
	if column == r.header.path {
		return r.Path()
	}
	return r.header.text(r.cell(column))
}

func (h *header) text(cell string) string {
	if h.isJSON {
		return textOfJSON(cell)
	}
	return cell
}

// Labels returns every column but those of the path and the name, in order.
func (r *Row) Labels() (labels []Label) {
	if r == nil {
		return nil
	}
	h, rest := r.header, r.cells[len(r.Path()):]
	for i, name := range h.columns {
		if i == h.path {
			continue
		}
		cell, _, _ := strings.Cut(rest[len(cellSeparator):], cellSeparator)
		rest = rest[len(cellSeparator)+len(cell):]
		if i == h.name {
			continue
		}
		label := Label{Name: name, Text: h.text(cell)}
		if h.isJSON {
			label.JSON = redactJSON(cell)
		} else {
			label.JSON = appendString(nil, address.RedactSigned(label.Text))
		}
		labels = append(labels, label)
	}
	return labels
}

// PathAndName returns the cells of the path and name columns, with secrets redacted.
func (r *Row) PathAndName() []Label {
	h := r.header
	cells := []Label{{Name: h.columns[h.path], Text: address.Redact(r.Path())}}
	if h.name >= 0 {
		cells = append(cells, Label{Name: h.columns[h.name], Text: r.Name()})
	}
	return cells
}

// LabelsJSON returns the labels as one compact object, or nil if there are none.
func (r *Row) LabelsJSON() []byte {
	labels := r.Labels()
	if labels == nil {
		return nil
	}
	object := append(make([]byte, 0, 2*len(r.cells)), '{')
	for _, label := range labels {
		object = append(appendString(object, label.Name), ':')
		object = append(append(object, label.JSON...), ',')
	}
	object[len(object)-1] = '}'
	return object
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// redactJSON unescapes each string before it redacts it, because JSON writers may escape / and &.
func redactJSON(value string) json.RawMessage {
	if !strings.Contains(value, `\`) && !strings.Contains(value, "://") {
		return []byte(value)
	}
	return jsonString.ReplaceAllFunc([]byte(value), func(found []byte) []byte {
		return appendString(nil, address.RedactSigned(textOfJSON(string(found))))
	})
}

func appendString(to []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(to, '"'), text...), '"')
	}
	buffer := bytes.NewBuffer(to)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func textOfJSON(value string) (text string) {
	switch {
	case value == "null":
	case value[0] != '"':
		text = value
	case !strings.Contains(value, `\`):
		text = value[1 : len(value)-1]
	default:
		_ = json.Unmarshal([]byte(value), &text)
	}
	return text
}
