package table

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/framepipe/framepipe/internal/address"
)

const (
	pathColumn = "path"
	nameColumn = "name"
	// LabelColumn is the one that class folders give.
	LabelColumn = "label"
)

// Bounds are the columns that give a row's part of its video.
var Bounds = []string{"start", "end"}

var (
	pathAliases = strings.Fields("source file filename filepath video videopath url location input")
	withoutGaps = strings.NewReplacer(" ", "", "_", "", "-", "")
)

// Needs is what a config asks of its rows.
type Needs struct {
	// Columns must all be there.
	Columns []string
	// NameWillDo lets a row have a name in place of a path, as for a source that opens a device or a port.
	NameWillDo bool
}

// header is what rows with the same columns share.
type header struct {
	file string
	line int
	// columns are in the file's order, and index finds them by their folded names.
	columns    []string
	index      map[string]int
	path, name int
	// lastRead is the highest index among the path, the name and the required columns.
	lastRead int
	isJSON   bool
	// decimalCommas is set if the separator is a semicolon, which spreadsheets use where 1.5 is written 1,5.
	decimalCommas bool
}

// Fold returns the form in which the names of columns are compared.
func Fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

func isPathAlias(name string) bool {
	return slices.Contains(pathAliases, withoutGaps.Replace(Fold(name)))
}

// NamesPaths reports whether a column of that name may hold a table's paths.
func NamesPaths(name string) bool { return Fold(name) == pathColumn || isPathAlias(name) }

func newHeader(l *lines, line int, names []string, nameWillDo bool) (*header, error) {
	h := &header{file: l.file, line: line, index: map[string]int{}, name: -1}
	var aliases []string
	for i, name := range names {
		if _, repeated := h.index[Fold(name)]; repeated {
			return nil, l.problem(line, "there are two columns called %s; rename one", quoted(name))
		}
		h.columns, h.index[Fold(name)] = append(h.columns, name), i
		if isPathAlias(name) {
			aliases, h.path = append(aliases, name), i
		}
	}
	if i, found := h.index[nameColumn]; found {
		h.name = i
	}
	switch i, found := h.index[pathColumn]; {
	case found:
		h.path = i
	case len(aliases) == 0 && nameWillDo && h.name >= 0:
		h.path = h.name
	case len(aliases) == 0:
		return nil, l.problem(line, `no column is called "path": this line has %s. A table's first row names its columns; a plain list ends in .txt`, quoted(names...))
	case len(aliases) > 1:
		return nil, l.problem(line, `any of the columns %s could hold the paths; call the right one "path"`, quoted(aliases...))
	}
	return h, nil
}

// require checks that the wanted columns exist. Its error names the first missing one and the closest match.
func (h *header) require(wanted []string) error {
	h.lastRead = max(h.path, h.name)
	for _, name := range wanted {
		if i, found := h.find(name); found {
			h.lastRead = max(h.lastRead, i)
			continue
		}
		return fmt.Errorf("%s:%d: %w", h.file, h.line, missingColumn(name, h.columns))
	}
	return nil
}

func missingColumn(name string, columns []string) error {
	distance := func(other string) int { return levenshtein.ComputeDistance(Fold(name), Fold(other)) }
	nearest := slices.MinFunc(columns, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Errorf("the config needs the column %q, which is missing; the nearest is %s, of %s", name, quoted(nearest), quoted(columns...))
}

func (h *header) find(name string) (int, bool) {
	i, found := h.index[name]
	if !found {
		i, found = h.index[Fold(name)]
	}
	return i, found
}

// quoted lists cells for a message. It shortens and redacts them, because a supposed header may be any line.
func quoted(cells ...string) string {
	const most = 12
	var shown []string
	for _, cell := range cells[:min(len(cells), most)] {
		shown = append(shown, fmt.Sprintf("%.60q", address.RedactValue(cell)))
	}
	if len(cells) > most {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}
