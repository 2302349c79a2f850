package records

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// Relative returns a path as it is recorded: relative to the output folder if it is inside, and otherwise absolute.
func Relative(output, path string) string {
	if rest, inside := strings.CutPrefix(path, strings.TrimSuffix(output, "/")); inside && output != "" && strings.HasPrefix(rest, "/") {
		rest = strings.TrimLeft(rest, "/")
		if filepath.IsLocal(rest) {
			return filepath.Clean(rest)
		}
	}
	if storage.IsRemote(path) {
		return path
	}
	absolute, _ := filepath.Abs(path)
	if output != "" && !storage.IsRemote(output) { // the folder may be spelt in another way
		folder, _ := filepath.Abs(output)
		if rest, err := filepath.Rel(folder, absolute); err == nil && filepath.IsLocal(rest) {
			return rest
		}
	}
	return absolute
}

// Resolve undoes Relative.
func Resolve(output, recorded string) string {
	if filepath.IsAbs(recorded) || storage.IsRemote(recorded) {
		return recorded
	}
	return storage.Join(output, recorded)
}

// Series is a set of paths that differ in one number. Without Numbers it is the single path Prefix.
type Series struct {
	Prefix Text `json:"prefix"`
	// Numbers is such as "000,007,010-290/10": numbers and ranges, padded as in the paths, with their steps.
	Numbers string `json:"numbers,omitempty"`
	Suffix  Text   `json:"suffix,omitempty"`
}

type span struct{ first, last, step uint64 }

func (s span) spelled(digits int) string {
	item := fmt.Sprintf("%0*d", digits, s.first)
	if s.last == s.first {
		return item
	}
	item += fmt.Sprintf("-%0*d", digits, s.last)
	if s.step > 1 {
		item += fmt.Sprint("/", s.step)
	}
	return item
}

func (s Series) spans() (spans []span, digits int) {
	for item := range strings.SplitSeq(s.Numbers, ",") {
		bounds, step, _ := strings.Cut(item, "/")
		first, last, _ := strings.Cut(bounds, "-")
		number := func(text string) uint64 {
			n, _ := strconv.ParseUint(text, 10, 63)
			return n
		}
		spans, digits = append(spans, span{number(first), number(cmp.Or(last, first)), max(1, number(step))}), len(first)
	}
	return spans, digits
}

// check refuses numbers that spell would not write. A lenient reading could name the wrong files, and delete them.
func (s Series) check() error {
	if s.Numbers == "" {
		return nil
	}
	spans, digits := s.spans()
	for i, item := range strings.Split(s.Numbers, ",") {
		span, spelled := spans[i], spans[i].spelled(digits)
		regular := span.first <= span.last && (span.last-span.first)%span.step == 0 && len(strconv.FormatUint(span.last, 10)) <= digits
		// A path that was given three times may stand as 005-005.
		if !regular || item != spelled && (span.first != span.last || item != spelled+"-"+spelled) {
			return fmt.Errorf("%.60q are not the numbers of files, such as 000-090/10,095", s.Numbers)
		}
	}
	return nil
}

func (s Series) path(digits int, number uint64) string {
	if s.Numbers == "" {
		return string(s.Prefix)
	}
	text := strconv.FormatUint(number, 10)
	return string(s.Prefix) + strings.Repeat("0", max(0, digits-len(text))) + text + string(s.Suffix)
}

// Last returns the path with the highest number.
func (s Series) Last() string {
	spans, digits := s.spans()
	return s.path(digits, spans[len(spans)-1].last)
}

// Expand returns every path of a list.
func Expand(list []Series) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, s := range list {
			spans, digits := s.spans()
			for _, span := range spans {
				for n := span.first; n <= span.last; n += span.step {
					if !yield(s.path(digits, n)) {
						return
					}
				}
			}
		}
	}
}

type family struct {
	before, after string
	digits        int
}

// Paths collects distinct paths into series. The zero value is empty.
type Paths struct{ numbers map[family][]uint64 }

// Add adds a path.
func (p *Paths) Add(path string) {
	if p.numbers == nil {
		p.numbers = map[family][]uint64{}
	}
	before, digits, number, after := output.SplitNumber(path)
	f := family{before, after, digits}
	p.numbers[f] = append(p.numbers[f], number)
}

// Series returns the paths in an order that does not depend on the order in which they were added.
func (p *Paths) Series() (list []Series) {
	for _, f := range slices.SortedFunc(maps.Keys(p.numbers), func(a, b family) int {
		return cmp.Or(cmp.Compare(a.before, b.before), cmp.Compare(a.after, b.after), cmp.Compare(a.digits, b.digits))
	}) {
		s := Series{Prefix: Text(f.before), Suffix: Text(f.after)}
		if f.digits > 0 {
			slices.Sort(p.numbers[f])
			s.Numbers = spell(p.numbers[f], f.digits)
		}
		list = append(list, s)
	}
	return list
}

func spell(numbers []uint64, digits int) string {
	var items []string
	for len(numbers) > 0 {
		length := min(2, len(numbers))
		step := numbers[length-1] - numbers[0]
		for length < len(numbers) && numbers[length]-numbers[length-1] == step {
			length++
		}
		if length < 3 {
			length = 1
		}
		items, numbers = append(items, span{numbers[0], numbers[length-1], step}.spelled(digits)), numbers[length:]
	}
	return strings.Join(items, ",")
}

// Location is a template that a pipeline writes to.
type Location struct {
	// Recorded does not depend on how the template's leading folder is spelt.
	Recorded Text
	// Legacy is the form that the first release recorded.
	Legacy Text
	// Folder is the absolute folder that the template starts with. It ends in a slash.
	Folder string
}

// NewLocation takes a template as it is written in the config.
func NewLocation(text, outputDir string) Location {
	written, inOutput := strings.CutPrefix(text, template.Escape(outputDir)+"/")
	if outputDir == "" {
		written, inOutput = text, false
	}
	fixed, _, _ := strings.Cut(written, "{")
	fixed = fixed[:strings.LastIndex(fixed, "/")+1]
	folder := cmp.Or(fixed, ".")
	if inOutput {
		folder = storage.Join(outputDir, folder)
	}
	l := Location{Recorded: Text(written), Legacy: Text(written), Folder: strings.TrimSuffix(Relative("", folder), "/") + "/"}
	if text != "-" && !storage.IsRemote(text) {
		l.Recorded = Text(filepath.Join(template.Escape(Relative(outputDir, folder)), written[len(fixed):]))
	}
	return l
}
