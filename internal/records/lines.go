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

	"github.com/framepipe/framepipe/internal/storage"
)

// ErrUnreadable marks a file that has a record's name, and holds something else.
var ErrUnreadable = errors.New("mend or move the file, or choose another output folder")

// eachLine visits the lines of a file, if there is one. A last line that was cut short,
// by a kill or because it is being written, is left out and reported.
func eachLine(ctx context.Context, path string, visit func(line []byte) error) (torn bool, err error) {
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
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); last && !json.Valid(line) && startsLikeOurs(line) {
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

func parseRecord(line []byte) (*Record, error) {
	r := &Record{}
	err := json.Unmarshal(line, r)
	for _, s := range r.Files {
		err = cmp.Or(err, s.check())
	}
	return r, checkVersion(r.Version, err)
}

func checkVersion(version int, parseErr error) error {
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

// manifestKeys tells the inputs of manifest lines, and parses only the first line of each.
type manifestKeys struct {
	start []byte
	key   Key
}

func (m *manifestKeys) of(line []byte) (Key, error) {
	if m.start != nil && bytes.HasPrefix(line, m.start) {
		return m.key, nil
	}
	var parsed manifestStart
	err := json.Unmarshal(line, &parsed)
	m.start, m.key = nil, parsed.Key
	const afterKey = `,"source":`
	if end := bytes.Index(line, []byte(afterKey)); end > 0 && bytes.Contains(line[:end], []byte(`,"name":`)) {
		m.start = line[:end+len(afterKey)]
	}
	return m.key, checkVersion(parsed.Version, err)
}

// eachInputLine starts again if a task on another host replaces its file meanwhile, so a line may be visited twice.
func eachInputLine(ctx context.Context, folder string, holder Task, visit func(line []byte) error) error {
	for {
		if _, err := eachLine(ctx, storage.Join(folder, holder.inputs()), visit); !errors.Is(err, storage.ErrChanged) {
			return err
		}
	}
}

func eachRecord(ctx context.Context, folder string, holder Task, visit func(r *Record, line []byte)) error {
	return eachInputLine(ctx, folder, holder, func(line []byte) error {
		r, err := parseRecord(line)
		if err == nil {
			visit(r, line)
		}
		return err
	})
}

// editor returns what is to stand for a line, or nil.
type editor func(line []byte) ([]byte, error)

// copyEdited writes a file's lines, as edited, and then more to a second file. If that leaves no line, it writes none.
func (b *Book) copyEdited(ctx context.Context, from, to string, edit editor, more func(io.Writer) error) (empty bool, err error) {
	draft, err := storage.Create(ctx, to, b.Mark())
	if err != nil {
		return false, storage.CannotWrite(from, err)
	}
	defer draft.Abort()
	counted := &countingWriter{Writer: draft}
	out := bufio.NewWriterSize(counted, 256<<10)
	if _, err := eachLine(ctx, from, func(line []byte) error {
		edited, err := edit(line)
		if edited != nil {
			_, _ = out.Write(edited)
			_ = out.WriteByte('\n')
		}
		return err
	}); err != nil {
		return false, err
	}
	if more != nil {
		err = more(out)
	}
	if err = cmp.Or(err, out.Flush(), b.checkHeld()); err == nil && counted.size > 0 {
		err = storage.CommitDurably(draft)
	}
	return counted.size == 0, storage.CannotWrite(from, err)
}

type countingWriter struct {
	io.Writer
	size int64
}

func (c *countingWriter) Write(data []byte) (int, error) {
	n, err := c.Writer.Write(data)
	c.size += int64(n)
	return n, err
}

// rewrite edits a file's lines in place. A file that would not change is not touched, and one that
// would be empty is removed. The lines may be gone through twice, so newEditor starts afresh.
func (b *Book) rewrite(ctx context.Context, path string, newEditor func() editor) error {
	errChanges := errors.New("a line changes")
	edit := newEditor()
	torn, err := eachLine(ctx, path, func(line []byte) error {
		edited, err := edit(line)
		if err == nil && !bytes.Equal(edited, line) {
			return errChanges
		}
		return err
	})
	if !torn && !errors.Is(err, errChanges) {
		return err
	}
	b.inputs.close()
	b.manifest.close()
	empty, err := b.copyEdited(ctx, path, path, newEditor(), nil)
	if empty && err == nil {
		return b.remove(ctx, path)
	}
	return err
}
