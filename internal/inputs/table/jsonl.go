package table

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
)

// JSONLines reads a table with an object on each line, each of which must have the
// needed keys. The file's name goes into errors.
func JSONLines(file string, from io.Reader, needs Needs) ([]*Row, error) {
	t := &jsonTable{lines: newLines(file, from), needs: needs, headers: map[string]*header{}}
	var rows []*Row
	for t.next() {
		if line := bytes.TrimSpace(t.scanner.Bytes()); len(line) > 0 {
			row, err := t.readRow(line)
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	return rows, t.err
}

type jsonTable struct {
	*lines
	needs Needs
	// headers caches a header for each sequence of keys.
	headers map[string]*header

	compact      bytes.Buffer
	keys, values []string
}

func (t *jsonTable) readRow(line []byte) (*Row, error) {
	const form = `each line must be one whole object, such as {"path": "a.mp4"}`
	t.compact.Reset()
	if err := json.Compact(&t.compact, line); err != nil {
		return nil, t.problem(t.number, "not valid JSON: %v; %s", err, form)
	} else if line[0] != '{' {
		return nil, t.problem(t.number, form)
	}
	t.split(t.compact.String())
	h, err := t.header()
	if err != nil {
		return nil, err
	}
	return t.row(h)
}

// row makes a row of the values.
func (t *jsonTable) row(h *header) (*Row, error) {
	path := strings.TrimSpace(textOfJSON(t.values[h.path]))
	if t.values[h.path][0] != '"' || path == "" || strings.Contains(path, cellSeparator) {
		return nil, t.problem(t.number, "the row's %s must be a path or a URL, as a string", quoted(h.columns[h.path]))
	}
	t.values[h.path] = path
	return newRow(h, t.number, t.values), nil
}

// split finds the members of a valid, compact object. json.Decoder could also give them in
// order, but would make reading a table several times slower.
func (t *jsonTable) split(object string) {
	t.keys, t.values = t.keys[:0], t.values[:0]
	start, depth, inString := 1, 0, false
	for i := 1; i < len(object); i++ {
		switch c := object[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case depth == 0 && c == ':':
			t.keys, start = append(t.keys, object[start:i]), i+1
		case depth == 0 && (c == ',' || c == '}'):
			t.values, start = append(t.values, object[start:i]), i+1
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
}

func (t *jsonTable) header() (*header, error) {
	keys := strings.Join(t.keys, ",")
	if h := t.headers[keys]; h != nil {
		return h, nil
	}
	names := make([]string, len(t.keys))
	for i, key := range t.keys {
		names[i] = textOfJSON(key)
	}
	h, err := newHeader(t.lines, t.number, names, t.needs.NameWillDo)
	if err != nil {
		return nil, err
	}
	h.isJSON, t.headers[keys] = true, h
	return h, h.require(t.needs.Columns)
}
