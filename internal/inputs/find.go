package inputs

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
)

// Listing is what Find has found.
type Listing struct {
	Inputs []*Input
	// Ignored counts the files that scans passed over for their extension.
	Ignored        int
	IgnoredExample string
	// HasEmpty says that a folder, a glob or a list gave no input, where that is no failure.
	HasEmpty bool
}

// Options are what Find needs to know of the run.
type Options struct {
	// Output is left out of scans and globs.
	Output string
	// Columns are those that every input must have.
	Columns []string
	// MayBeEmpty makes a folder, a glob or a list without inputs no failure.
	MayBeEmpty bool
	// Written, if set, returns what tells the files that framepipe has written by their absolute paths. It is given the folders that seem to hold records.
	Written func(folders []string) func(path string) bool
}

type finder struct {
	Listing
	Options
	ctx        context.Context
	workingDir string
	// outputInfo is nil unless the output folder exists on this host.
	outputInfo fs.FileInfo
	// seen has the sources outside tables and the lists, and named the rows by their names.
	seen  map[string]struct{}
	named map[string]*Row
}

// Find lists the inputs behind the specs, in order. Its error is for a list or a table that
// cannot be read or understood; any other spec that gives nothing becomes an Input with Err.
func Find(ctx context.Context, specs []string, options Options) (*Listing, error) {
	workingDir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the working directory: %w", cause(err))
	}
	f := &finder{Options: options, ctx: ctx, workingDir: workingDir, seen: map[string]struct{}{}, named: map[string]*Row{}}
	f.outputInfo, _ = os.Stat(options.Output)
	for _, spec := range specs {
		switch file, isList := strings.CutPrefix(spec, "@"); {
		case isList && !exists(spec):
			err = f.readList(file)
		case len(f.Columns) > 0:
			err = f.lacksColumns(spec)
		case storage.IsRemote(spec):
			f.findObjects(spec)
		case address.IsURL(spec):
			f.add(f.input(spec))
		default:
			f.findFiles(spec)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, err
		}
	}
	f.preferRows()
	listing := f.Listing // a pointer into the finder would keep its maps alive
	return &listing, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *finder) lacksColumns(spec string) error {
	return fmt.Errorf("%s: the config needs the column %q, so its inputs must come from a table, named as in @clips.csv or @clips.jsonl", address.RedactValue(spec), f.Columns[0])
}

func (f *finder) keyOf(location string) string {
	switch {
	case storage.IsRemote(location) && !strings.HasPrefix(location, "s3"):
		return address.WithoutLogin("s" + location[1:])
	case address.IsURL(location):
		return address.Unsigned(location)
	case filepath.IsAbs(location):
		return filepath.Clean(location)
	}
	return filepath.Join(f.workingDir, location)
}

func (f *finder) input(location string) *Input {
	in := &Input{Location: location}
	in.setKey(f.keyOf(location))
	return in
}

func (in *Input) setKey(key string) {
	if in.key = key; strings.HasSuffix(key, in.Location) {
		in.Location = key[len(key)-len(in.Location):]
	}
}

func (f *finder) add(in *Input) {
	if f.isNew(in.distinction()) {
		f.Inputs = append(f.Inputs, in)
	}
}

// distinction is the key, except for what may be a camera: on a recorder, what looks like
// a signature may choose one, as in ?token=profile1.
func (in *Input) distinction() string {
	if in.isServed() && in.key != in.Location {
		if _, whole := in.plainNames(); !isVideo(whole) && !isStill(whole) {
			return address.WithoutLogin(in.Location)
		}
	}
	return in.key
}

// preferRows takes a source that a table has only from there.
func (f *finder) preferRows() {
	isRow := func(in *Input) bool { return in.Row != nil }
	if !slices.ContainsFunc(f.Inputs, isRow) || !slices.ContainsFunc(f.Inputs, func(in *Input) bool { return !isRow(in) }) {
		return
	}
	inTables := map[string]bool{}
	for _, in := range f.Inputs {
		if isRow(in) {
			inTables[in.distinction()] = true
		}
	}
	f.Inputs = slices.DeleteFunc(f.Inputs, func(in *Input) bool { return !isRow(in) && inTables[in.distinction()] })
}

func (f *finder) isNew(source string) bool {
	before := len(f.seen)
	f.seen[source] = struct{}{}
	return len(f.seen) > before
}

// addFound adds a file, with its path below the folder that was scanned, if one was.
func (f *finder) addFound(location, below string, info storage.Info) {
	in := f.input(location)
	in.origin = &origin{found: info, below: len(below)}
	f.add(in)
}

func (f *finder) fail(location string, err error) { f.failBelow(location, "", err) }

func (f *finder) failBelow(location, below string, err error) {
	in := f.input(location)
	in.origin = &origin{below: len(below)}
	if in.Err = cause(err); f.isNew("\x00" + in.key) {
		f.Inputs = append(f.Inputs, in)
	}
}

// failEmpty is fail for what may get its files later.
func (f *finder) failEmpty(location string, err error) {
	if f.MayBeEmpty {
		f.HasEmpty = true
	} else {
		f.fail(location, err)
	}
}
