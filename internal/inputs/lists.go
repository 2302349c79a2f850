package inputs

import (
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

// list is a file that names inputs: a plain list or a table.
type list struct {
	// file is the redacted location. Relative paths in the list start at folder.
	file, folder string
	// relative and absolute are the origins of its inputs.
	relative, absolute origin
}

func (f *finder) readList(file string) error {
	l := &list{file: address.Redact(file), folder: filepath.Dir(file)}
	l.relative, l.absolute = origin{list: l, besideList: true}, origin{list: l}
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
	from, err := storage.Open(f.ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", l.file, explainPath(file, cause(err)))
	}
	defer func() { _ = from.Close() }()
	count, err := read(l, from)
	if err == nil && count == 0 {
		f.failEmpty(file, errors.New("the file lists no inputs"))
	}
	return err
}

func (f *finder) listed(l *list, written string) *Input {
	from := &l.absolute
	if !filepath.IsAbs(written) && !address.IsURL(written) {
		written, from = storage.Join(l.folder, written), &l.relative
	}
	in := f.input(written)
	in.origin = from
	return in
}

func (f *finder) readLines(l *list, from io.Reader) (count int, err error) {
	if len(f.Columns) > 0 {
		return 0, f.lacksColumns(l.file)
	}
	return table.List(l.file, from, func(line string) { f.add(f.listed(l, line)) })
}

func (f *finder) tableReader(read func(string, io.Reader, []string) ([]*Row, error)) func(*list, io.Reader) (int, error) {
	return func(l *list, from io.Reader) (int, error) {
		rows, err := read(l.file, from, f.Columns)
		if err != nil {
			return 0, err
		}
		f.Inputs = slices.Grow(f.Inputs, len(rows))
		for _, row := range rows {
			if row.Path() == "" { // the row is cut off before it
				f.fail(row.Place(), errors.Unwrap(row.Check()))
				continue
			}
			in := f.listed(l, row.Path())
			in.setKey(row.Share(in.key))
			in.Row = row
			if in.Name, err = f.nameIn(row); err != nil {
				return 0, err
			}
			f.Inputs = append(f.Inputs, in)
		}
		return len(rows), nil
	}
}

// nameIn returns the name that a row asks for, if any.
func (f *finder) nameIn(row *Row) (string, error) {
	written := row.Name()
	if written == "" {
		return "", nil
	}
	switch name := path.Clean(written); {
	case address.IsURL(written) || strings.ContainsFunc(name, unicode.IsControl):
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
