package records

import (
	"bytes"
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/output"
)

// Written returns what tells, by their absolute paths or URLs, the files that the records of some
// folders list, and those outside the run's own output folder that its records do. What cannot be
// read as records lists none.
func Written(ctx context.Context, outputDir string, folders []string) func(path string) bool {
	var files output.Claims
	all := func(Task) bool { return true }
	for _, folder := range folders {
		_ = newBook(folder, Whole).addWritten(ctx, &files, all, false)
	}
	if outputDir != "" {
		_ = newBook(outputDir, Whole).addWritten(ctx, &files, all, true)
	}
	return files.Has
}

func (b *Book) written(ctx context.Context, wanted func(Task) bool) (*output.Claims, error) {
	files := &output.Claims{}
	return files, b.addWritten(ctx, files, wanted, false)
}

func (b *Book) addWritten(ctx context.Context, files *output.Claims, wanted func(Task) bool, onlyOutside bool) error {
	tasks, err := holders(ctx, b.folder)
	if err != nil {
		return err
	}
	for _, t := range slices.DeleteFunc(tasks, func(t Task) bool { return !wanted(t) }) {
		if err := eachInputLine(ctx, b.folder, t, func(line []byte) error {
			// Hardly any line has such a file, and to parse them all would double the time that it takes to skip a finished job.
			if onlyOutside && !bytes.Contains(line, []byte(`"prefix":"/`)) && !bytes.Contains(line, []byte(`"prefix":"s3:`)) {
				return nil
			}
			r, err := parseRecord(line)
			if err != nil {
				return err
			}
			for path := range Expand(r.Files) {
				files.Claim(b.absolute(path))
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
