package table

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

const separators = ",;\t|"

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"])"?[,;\t]*$`)

// CSV reads a table whose first row names the columns. The file's name goes into errors.
func CSV(file string, from io.Reader, needs Needs) ([]*Row, error) {
	l := newLines(file, from)
	separator, found := findHeader(l)
	if !found {
		return nil, l.err
	}
	t := &csvTable{lines: l, reader: newCSVReader(l, separator), skipped: l.number - 1}
	if err := t.readHeader(needs.NameWillDo); err != nil {
		return nil, err
	}
	if err := t.header.require(needs.Columns); err != nil {
		return nil, err
	}
	var rows []*Row
	for {
		row, err := t.readRow()
		if errors.Is(err, io.EOF) {
			return rows, t.checkThousands(rows, slices.Concat(needs.Columns, Bounds))
		} else if err != nil {
			return nil, err
		} else if row != nil {
			rows = append(rows, row)
		}
	}
}

func newCSVReader(from io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(from)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// findHeader skips to the header line, and queues it for the CSV reader.
func findHeader(l *lines) (separator rune, found bool) {
	for l.next() {
		line := l.scanner.Text()
		if declared := separatorLine.FindStringSubmatch(line); declared != nil {
			separator = []rune(declared[1])[0]
		} else if strings.Trim(line, separators+` "`) != "" {
			separator = cmp.Or(separator, separatorOf(line))
			if separator == '\t' {
				l.tabs = &tabQuotes{}
			}
			l.hold()
			return separator, true
		}
	}
	return 0, false
}

// separatorOf prefers a separator that gives a path column, and then the most columns.
func separatorOf(headerLine string) (best rune) {
	most := -1
	for _, separator := range separators {
		reader := newCSVReader(strings.NewReader(headerLine), separator)
		reader.LazyQuotes = true
		names, _ := reader.Read()
		score := len(names)
		if slices.ContainsFunc(names, NamesPaths) {
			score += len(headerLine)
		}
		if score > most {
			best, most = separator, score
		}
	}
	return best
}

type csvTable struct {
	*lines
	reader *csv.Reader
	// skipped counts the lines before the reader's first.
	skipped int
	header  *header
	// named says which of the file's columns have a name.
	named []bool
	cells []string
}

func (t *csvTable) read() (record []string, line int, err error) {
	record, err = t.reader.Read()
	if t.err != nil {
		return nil, 0, t.err
	} else if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, 0, t.problem(t.skipped+malformed.StartLine, `a quote in this row is not closed, or is inside a cell; put such a cell in quotes and double its own, as in "a 5"" disk"`)
	} else if err != nil {
		return nil, 0, err
	}
	line, _ = t.reader.FieldPos(0)
	if t.tabs != nil && slices.ContainsFunc(record, holdsRows) {
		return nil, 0, t.problem(t.skipped+line, "a quote in this row is not closed until a later row; close it, or use .csv or .jsonl if a cell has both line breaks and tabs")
	}
	for i := range record {
		record[i] = strings.TrimSpace(record[i])
	}
	return record, t.skipped + line, nil
}

func (t *csvTable) readHeader(nameWillDo bool) error {
	record, line, err := t.read()
	if err != nil {
		return err
	}
	var names []string
	for _, name := range record {
		t.named = append(t.named, name != "")
		if name != "" {
			names = append(names, name)
		}
	}
	if t.header, err = newHeader(t.lines, line, names, nameWillDo); err != nil {
		return err
	}
	for i, name := range names {
		t.header.columns[i] = Fold(name)
	}
	t.header.decimalCommas = t.reader.Comma == ';'
	return nil
}

// readRow returns no row for a blank one. Spreadsheets may leave out empty cells at a row's
// end, so a short row is an error only when one of its missing cells is used.
func (t *csvTable) readRow() (*Row, error) {
	record, line, err := t.read()
	if err != nil {
		return nil, err
	}
	cells, blank := t.cells[:0], true
	for i, cell := range record {
		if i < len(t.named) && t.named[i] {
			cells, blank = append(cells, unescape(cell)), blank && cell == ""
		} else if cell != "" && i > 0 { // pandas and R number the rows in a first column without a name
			return nil, t.problem(line, "cell %d is in no named column; name the column, or put quotes around a cell that has %q in it", i+1, t.reader.Comma)
		}
	}
	if blank {
		return nil, nil
	}
	if t.header.path < len(cells) && cells[t.header.path] == "" {
		return nil, t.problem(line, "the row's %s is empty; fill it in, or remove the row", quoted(t.header.columns[t.header.path]))
	}
	lacking := len(t.header.columns) - len(cells)
	t.cells = append(cells, make([]string, lacking)...)
	row := newRow(t.header, line, t.cells)
	row.lacking = int32(lacking)
	return row, nil
}

var withThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}([.\pZ]\d{3})+(,\d+)?$`)

// checkThousands keeps a config from reading 1.200 as 1.2 in a column that has decimal commas.
func (t *csvTable) checkThousands(rows []*Row, columns []string) error {
	for _, name := range columns {
		i, found := t.header.find(name)
		hasComma := func(r *Row) bool { return strings.Contains(r.cell(i), ",") }
		if !found || !t.header.decimalCommas || i == t.header.path || !slices.ContainsFunc(rows, hasComma) {
			continue
		}
		for _, row := range rows {
			if cell := row.cell(i); withThousands.MatchString(cell) {
				return t.problem(int(row.line), "%q seems to have a thousands separator; format the column %q without one", cell, name)
			}
		}
	}
	return nil
}
