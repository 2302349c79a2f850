package inputs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/storage"
)

// Lists has the texts of lists and tables, by their files.
type Lists map[string][]byte

// MaxKeptList is the size in bytes up to which Find keeps a list's text. That is thousands of cameras.
const MaxKeptList = 1 << 20

// list is a file that names inputs: a plain list, a table, or a config with inline rows.
type list struct {
	// location is empty for a config, and file is its redacted form. Relative paths in the list start at folder.
	location, file, folder string
	// relative and absolute are the origins of its inputs.
	relative, absolute origin
}

func newList(location, folder string) *list {
	l := &list{location: location, file: address.Redact(location), folder: folder}
	l.relative, l.absolute = origin{list: l, besideList: true}, origin{list: l}
	return l
}

func (f *finder) readList(file string) error {
	l := newList(file, filepath.Dir(file))
	switch {
	case file == "":
		return errors.New("@ needs a list or a table after it, as in @clips.csv")
	case storage.IsRemote(file):
		l.folder = file[:strings.LastIndex(file, "/")]
	case address.IsURL(file):
		return fmt.Errorf("%s: a list or a table must be a file or on s3://; download it first", l.file)
	case file == "/dev/stdin" || strings.HasPrefix(file, "/dev/fd/"): // a pipe, such as the shell's <(...), has no folder
		l.folder = "."
	}
	read := f.readLines
	switch strings.ToLower(path.Ext(file)) {
	case ".csv", ".tsv":
		read = f.tableReader(table.CSV)
	case ".jsonl", ".ndjson":
		read = f.tableReader(table.JSONLines)
	case ".json", ".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".gz", ".zip":
		return fmt.Errorf("%s: a table must be plain .csv, .tsv or .jsonl; save it as one of those", l.file)
	}
	if !f.seen.add("@" + f.keyOf(file)) {
		return nil
	}
	from, err := f.open(file)
	if err != nil {
		return fmt.Errorf("%s: %w", l.file, explainPath(file, cause(err)))
	}
	defer func() { _ = from.Close() }()
	text, err := io.ReadAll(io.LimitReader(from, MaxKeptList+1))
	if err != nil {
		return fmt.Errorf("%s: %w", l.file, err)
	}
	var whole io.Reader = bytes.NewReader(text)
	if len(text) <= MaxKeptList {
		f.Lists[file] = text
	} else {
		whole = io.MultiReader(whole, from)
	}
	count, err := read(l, whole)
	if err == nil && count == 0 {
		f.failEmpty(file, errors.New("the file lists no inputs"))
	}
	return err
}

func (f *finder) open(file string) (io.ReadCloser, error) {
	if text, saved := f.Saved[file]; saved {
		return io.NopCloser(bytes.NewReader(text)), nil
	}
	return storage.Open(f.ctx, file)
}

func (f *finder) listed(l *list, written string) *Input {
	written, from := address.Plain(written), &l.absolute
	if !filepath.IsAbs(written) && !address.IsURL(written) && written != address.Stdin {
		written, from = address.OfFile(storage.Join(l.folder, written)), &l.relative
	}
	in := f.input(written)
	in.origin = from
	return in
}

func (f *finder) readLines(l *list, from io.Reader) (count int, err error) {
	if f.lacking != "" {
		return 0, f.lacksColumns(l.file)
	}
	return table.List(l.file, from, func(line string) { f.add(f.listed(l, line)) })
}

func (f *finder) tableReader(read func(string, io.Reader, table.Needs) ([]*Row, error)) func(*list, io.Reader) (int, error) {
	return func(l *list, from io.Reader) (int, error) {
		rows, err := read(l.file, from, f.Needs)
		if err != nil {
			return 0, err
		}
		f.Inputs = slices.Grow(f.Inputs, len(rows))
		for _, row := range rows {
			if err := f.addRow(l, row); err != nil {
				return 0, err
			}
		}
		return len(rows), nil
	}
}

func (f *finder) addRow(l *list, row *Row) (err error) {
	if row.Path() == "" { // the row is cut off before it
		f.fail(row.Place(), errors.Unwrap(row.Check()))
		return nil
	}
	in := &Input{origin: &l.absolute}
	if row.HasPath() {
		in = f.listed(l, row.Path())
		in.setKey(row.Share(in.key))
	}
	in.Row = row
	in.Name, err = f.nameIn(row)
	f.Inputs = append(f.Inputs, in)
	return err
}

// nameIn returns the name that a row asks for, if any.
func (f *finder) nameIn(row *Row) (string, error) {
	written := row.Name()
	if written == "" {
		return "", nil
	}
	// A name may be as odd as the path that it was made from.
	isStray := func(r rune) bool {
		return unicode.IsControl(r) && (!row.HasPath() || !strings.ContainsRune(row.Path(), r))
	}
	switch name := path.Clean(written); {
	case address.IsURL(written) || strings.ContainsFunc(name, isStray):
		return "", fmt.Errorf("%s: the name %q cannot be a file's; change it, or rename the column", row.Place(), address.Redact(written))
	case !filepath.IsLocal(name) || name == ".":
		return "", fmt.Errorf("%s: the name %q would lead out of the output folder", row.Place(), written)
	case f.named[name] != nil:
		return "", fmt.Errorf("%s: the name %q is also that of %s; give each row its own, or rename the column if it is a label", row.Place(), name, f.named[name].Place())
	default:
		f.named[name] = row
		return name, nil
	}
}
