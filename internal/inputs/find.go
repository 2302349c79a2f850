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
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/storage"
)

// Listing is what Find has found.
type Listing struct {
	Inputs []*Input
	// Ignored counts the files that scans skipped because of their extension.
	Ignored        int
	IgnoredExample string
	// HasEmpty is set if a folder, a glob or a list gave no input and MayBeEmpty allowed that.
	HasEmpty bool
	// Lists has what was read of the lists and tables, but for those longer than MaxKeptList.
	Lists Lists
}

// Options are the settings of the run that affect Find.
type Options struct {
	// Output is the output folder, which scans and globs skip.
	Output string
	// Needs is what every row must have.
	table.Needs
	// Saved has the texts to read in place of some lists and tables.
	Saved Lists
	// MayBeEmpty allows a folder, a glob or a list to have no inputs.
	MayBeEmpty bool
	// Written, if set, is given the folders that seem to hold records. It returns a function that
	// reports whether framepipe wrote the file at an absolute path.
	Written func(folders []string) func(path string) bool
}

type finder struct {
	Listing
	Options
	ctx        context.Context
	workingDir string
	// outputInfo is nil unless the output folder exists on this host.
	outputInfo fs.FileInfo
	// seen has the keys of the lists and of the inputs that are not table rows, to drop duplicates.
	seen stringSet
	// named maps each value of a name column to its row.
	named map[string]*Row
	// config is the list of the inline rows, and lacking is a needed column that plain entries do not have.
	config  *list
	lacking string
}

// Find lists the inputs behind the entries, in order. Its error is for a list or a table that
// cannot be read or understood; any other entry that gives nothing becomes an Input with Err.
func Find(ctx context.Context, entries []Entry, options Options) (*Listing, error) {
	workingDir, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("the working directory: %w", cause(err))
	}
	f := &finder{Options: options, ctx: ctx, workingDir: workingDir, seen: stringSet{}, named: map[string]*Row{}}
	f.outputInfo, _ = os.Stat(options.Output)
	if err := f.checkColumns(entries); err != nil {
		return nil, err
	}
	f.Lists = Lists{}
	for _, entry := range entries {
		spec, first := address.Plain(entry.Location), len(f.Inputs)
		file, isList := entry.List()
		switch {
		case entry.Row != nil:
			err = f.addInline(entry.Row)
		case isList:
			err = f.readList(file)
		case f.lacking != "" && !f.needsClasses():
			err = f.lacksColumns(spec)
		case storage.IsRemote(spec):
			f.findObjects(spec)
		case address.IsURL(spec) || spec == address.Stdin:
			f.add(f.input(spec))
		default:
			f.findFiles(spec)
		}
		if f.needsClasses() && !isList {
			err = f.requireClasses(spec, f.Inputs[first:])
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, err
		}
	}
	f.preferRows()
	f.giveRows()
	listing := f.Listing // a pointer into the finder would keep its maps alive
	return &listing, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f *finder) lacksColumns(spec string) error {
	var orFolders string
	if f.needsClasses() {
		orFolders = ", or be a folder that has a folder for each class"
	}
	return fmt.Errorf("%s: the config needs the column %q, so its inputs must come from a table, named as in @clips.csv or @clips.jsonl, or be rows such as {path: a.mp4, %[2]s: ...}%s",
		address.RedactValue(spec), f.lacking, orFolders)
}

func (f *finder) keyOf(location string) string {
	switch {
	case storage.IsRemote(location) && !strings.HasPrefix(location, "s3"):
		return address.WithoutLogin("s" + location[1:])
	case address.IsURL(location) || location == address.Stdin:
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

// setKey makes Location share the key's memory where it can.
func (in *Input) setKey(key string) {
	in.key = key
	if strings.HasSuffix(key, in.Location) {
		in.Location = key[len(key)-len(in.Location):]
	}
}

func (f *finder) add(in *Input) {
	if f.seen.add(in.duplicateKey()) {
		f.Inputs = append(f.Inputs, in)
	}
}

// duplicateKey is equal for inputs that are duplicates. It is the key, except that a URL which may
// be a camera keeps its whole query: on a video recorder, ?token=profile1 chooses a camera.
func (in *Input) duplicateKey() string {
	if in.isServed() && in.key != in.Location {
		if _, whole := in.plainNames(); !isVideo(whole) && !isStill(whole) {
			return address.WithoutLogin(in.Location)
		}
	}
	return in.key
}

// preferRows drops the inputs that were found outside a table if a table also lists them.
func (f *finder) preferRows() {
	isRow := func(in *Input) bool { return in.Row != nil }
	if !slices.ContainsFunc(f.Inputs, isRow) || !slices.ContainsFunc(f.Inputs, func(in *Input) bool { return !isRow(in) }) {
		return
	}
	inTables := map[string]bool{}
	for _, in := range f.Inputs {
		if isRow(in) {
			inTables[in.duplicateKey()] = true
		}
	}
	f.Inputs = slices.DeleteFunc(f.Inputs, func(in *Input) bool { return !isRow(in) && inTables[in.duplicateKey()] })
}

type stringSet map[string]struct{}

// add reports whether the string was new.
func (s stringSet) add(text string) bool {
	before := len(s)
	s[text] = struct{}{}
	return len(s) > before
}

// addFound adds a file. below is its path relative to the scanned folder, or "" if it was named directly.
func (f *finder) addFound(location, below string, info storage.Info) {
	in := f.input(address.OfFile(location))
	in.origin = &origin{found: info, below: len(below)}
	f.add(in)
}

func (f *finder) fail(location string, err error) { f.failBelow(location, "", err) }

func (f *finder) failBelow(location, below string, err error) {
	in := f.input(location)
	in.origin, in.Err = &origin{below: len(below)}, cause(err)
	if f.seen.add("\x00" + in.key) {
		f.Inputs = append(f.Inputs, in)
	}
}

// failEmpty is like fail, for a folder, a glob or a list that may get its files later.
func (f *finder) failEmpty(location string, err error) {
	if f.MayBeEmpty {
		f.HasEmpty = true
	} else {
		f.fail(location, err)
	}
}
