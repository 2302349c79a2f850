package inputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/unicode/norm"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/storage"
)

// explain adds the likely cause to "no such file".
func (in *Input) explain(err error) error {
	// A table's row with a caption is too long for a file's name.
	if !in.Listed() || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENAMETOOLONG) {
		return explainPath(in.Location, err)
	}
	l, written := in.origin.list, in.Location
	if in.origin.besideList {
		written, _ = filepath.Rel(l.folder, in.Location)
		if _, statErr := os.Stat(written); statErr == nil {
			return fmt.Errorf("%w; relative paths in %s start at its folder, and not at the working directory, which has %s", err, l.file, written)
		}
	}
	if in.Row == nil && l.hasColumns(written) {
		return fmt.Errorf("%w; %s looks like a table, but is read as a list with one path on each line; "+
			"a table ends in .csv, .tsv or .jsonl, and names its columns", err, l.file)
	}
	return explainPath(in.Location, err)
}

var (
	cellBreak = regexp.MustCompile(`\s*[,;|\t"]\s*`)
	// A path may have spaces, so a space separates cells only after an extension.
	extensionBeforeCell = regexp.MustCompile(`(\.\w+)[,;|" \t]`)
)

// hasColumns reports whether a line of a list looks like a table's header, or like a path with other cells.
func (l *list) hasColumns(line string) bool {
	for _, found := range extensionBeforeCell.FindAllStringSubmatch(line, -1) {
		if isVideo(found[1]) || isStill(found[1]) {
			return true
		}
	}
	cells := cellBreak.Split(line, -1)
	last := cells[len(cells)-1]
	if !filepath.IsAbs(last) {
		last = storage.Join(l.folder, last)
	}
	info, err := os.Stat(last)
	return err == nil && !info.IsDir() || slices.ContainsFunc(cells, table.NamesPaths)
}

var (
	driveLetter = regexp.MustCompile(`^[A-Za-z]:($|\\)`)
	homeFolder  = regexp.MustCompile(`^~[\w.-]*$`)
)

// explainPath adds a hint to "no such file". It examines the first missing component of the path,
// because the folder of a list or a config may have been prepended to what the user wrote.
func explainPath(location string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) || address.IsURL(location) {
		return err
	}
	missing := filepath.Clean(location)
	isLast := true
	for parent := filepath.Dir(missing); parent != missing && !exists(parent); parent = filepath.Dir(missing) {
		missing, isLast = parent, false
	}
	const accents = "%w; the accents in %q are %s, but seem to be %s on disk; copy the name from the folder"
	folder, name := filepath.Split(missing)
	switch {
	case exists(missing): // a link that leads nowhere
	case exists(folder + norm.NFC.String(name)):
		return fmt.Errorf(accents, err, name, "decomposed (Unicode NFD)", "composed (NFC)")
	case exists(folder + norm.NFD.String(name)):
		return fmt.Errorf(accents, err, name, "composed (Unicode NFC)", "decomposed (NFD)")
	case driveLetter.MatchString(name) || strings.HasPrefix(name, `\\`):
		return fmt.Errorf("%w; this is a Windows path; write the one that the file has on this machine, with / between folders", err)
	case strings.Contains(name, `\`):
		return fmt.Errorf(`%w; this looks like a Windows path; write / between folders, and not \`, err)
	case name == "~" || !isLast && homeFolder.MatchString(name):
		return fmt.Errorf("%w; only a shell expands %s, and only unquoted at the start of a word; write the home folder in full", err, name)
	}
	return err
}
