package records

import (
	"bytes"
	"context"
	"slices"

	"github.com/framepipe/framepipe/internal/store"
)

// Written returns what tells, by their absolute paths or URLs, the files that the records of some
// folders list, and those outside the run's own output folder that its records do. What cannot be
// read as records lists none.
func Written(ctx context.Context, output string, folders []string) func(path string) bool {
	var files store.Claims
	all := func(Task) bool { return true }
	for _, folder := range folders {
		_ = newBook(folder, Whole).addWritten(ctx, &files, all, false)
	}
	if output != "" {
		_ = newBook(output, Whole).addWritten(ctx, &files, all, true)
	}
	return files.Has
}

func (b *Book) written(ctx context.Context, wanted func(Task) bool) (*store.Claims, error) {
	files := &store.Claims{}
	return files, b.addWritten(ctx, files, wanted, false)
}

func (b *Book) addWritten(ctx context.Context, files *store.Claims, wanted func(Task) bool, onlyOutside bool) error {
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
