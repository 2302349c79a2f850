package records

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/storage"
)

// ErrUnreadable marks a file that has the name of a records file but holds something else.
var ErrUnreadable = errors.New("mend or move the file, or choose another output folder")

// ErrBusy marks a folder in which another run is doing the same work.
var ErrBusy = errors.New("wait for it to end, or choose another output folder")

// EachLine visits the lines of a file, if it exists. It skips a last line that a kill or a concurrent
// writer has cut short. Torn reports that the file does not end in a newline.
func EachLine(ctx context.Context, path string, visit func(line []byte) error) (torn bool, err error) {
	file, err := storage.Open(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	reader := bufio.NewReaderSize(file, 256<<10)
	for number := 1; ctx.Err() == nil; number++ {
		line, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		last := err != nil
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if last && !json.Valid(line) && startsLikeOurs(line) {
			return len(line) > 0, nil
		}
		if len(line) > 0 {
			if err := visit(line); errors.Is(err, ErrUnreadable) {
				return false, fmt.Errorf("%s:%d: %w", path, number, err)
			} else if err != nil {
				return false, err
			}
		}
		if last {
			return true, nil
		}
	}
	return false, ctx.Err()
}

func startsLikeOurs(line []byte) bool {
	start := []byte(`{"version":`)
	return bytes.HasPrefix(line, start) || bytes.HasPrefix(start, line)
}

// Parse reads a line of inputs*.jsonl. Its errors are ErrUnreadable.
func Parse(line []byte) (*Record, error) {
	r := &Record{}
	err := json.Unmarshal(line, r)
	for _, s := range r.Files {
		err = cmp.Or(err, s.check())
	}
	return r, CheckVersion(r.Version, err)
}

// CheckVersion returns the ErrUnreadable for a stored value that did not parse or has an unknown version.
func CheckVersion(version int, parseErr error) error {
	switch {
	case version > Version:
		return fmt.Errorf("the records have version %d, and this release reads version %d; use a later one, %w", version, Version, ErrUnreadable)
	case parseErr != nil:
		return fmt.Errorf("this is not a record (%v); %w", parseErr, ErrUnreadable) //nolint:errorlint // only the marker is for callers
	case version < 1:
		return fmt.Errorf("this is not one of framepipe's records; %w", ErrUnreadable)
	}
	return nil
}

// EachInputLine visits the lines of some tasks' records. It starts a file over if a task on another host
// replaces it meanwhile, so it may visit a line twice.
func EachInputLine(ctx context.Context, folder string, tasks []Task, visit func(holder Task, line []byte) error) error {
	for _, t := range tasks {
		err := storage.ErrChanged
		for errors.Is(err, storage.ErrChanged) {
			_, err = EachLine(ctx, storage.Join(folder, t.InputsFile()), func(line []byte) error { return visit(t, line) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Each visits the records of some tasks, with the task whose file holds each. It may visit a record twice.
func Each(ctx context.Context, folder string, tasks []Task, visit func(r *Record, line []byte, holder Task)) error {
	return EachInputLine(ctx, folder, tasks, func(holder Task, line []byte) error {
		r, err := Parse(line)
		if err == nil {
			visit(r, line, holder)
		}
		return err
	})
}

// Files returns the absolute paths or URLs of the files in the records of the tasks that a filter accepts.
func Files(ctx context.Context, folder string, filter func(Task) bool) (*output.PathSet, error) {
	files := &output.PathSet{}
	return files, addFiles(ctx, files, folder, filter, false)
}

// Written returns a function that reports whether an absolute path or URL is recorded output. It knows all
// files in the records of folders, and those that the records of outputDir list outside outputDir.
// Unreadable records list nothing.
func Written(ctx context.Context, outputDir string, folders []string) func(path string) bool {
	var files output.PathSet
	for _, folder := range folders {
		_ = addFiles(ctx, &files, folder, nil, false)
	}
	if outputDir != "" {
		_ = addFiles(ctx, &files, outputDir, nil, true)
	}
	return files.Has
}

func addFiles(ctx context.Context, files *output.PathSet, folder string, filter func(Task) bool, onlyOutside bool) error {
	tasks, err := Tasks(ctx, folder, filter)
	if err != nil {
		return err
	}
	absolute := Relative("", folder)
	return EachInputLine(ctx, folder, tasks, func(_ Task, line []byte) error {
		// Few lines have such a file, and parsing them all would double the time needed to skip a finished job.
		if onlyOutside && !bytes.Contains(line, []byte(`"prefix":"/`)) && !bytes.Contains(line, []byte(`"prefix":"s3:`)) {
			return nil
		}
		r, err := Parse(line)
		if err != nil {
			return err
		}
		for path := range Expand(r.Files) {
			files.Add(Resolve(absolute, path))
		}
		return nil
	})
}

// IsTar reports whether a path or a location is that of a shard.
func IsTar(path string) bool { return strings.EqualFold(filepath.Ext(path), ".tar") }

// EndsLikeTar reports whether a shard of unrecorded size has its trailer. One that cannot be read passes.
func EndsLikeTar(ctx context.Context, path string, size int64) bool {
	end := storage.Block{Offset: size - shard.TrailerSize, Data: make([]byte, shard.TrailerSize)}
	return end.Offset > 0 && size%shard.BlockSize == 0 && (storage.ReadBlocks(ctx, path, end) != nil || bytes.Equal(end.Data, shard.Trailer()))
}
