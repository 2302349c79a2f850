package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Editor returns the replacement for a line, or nil to drop it.
type Editor func(line []byte) ([]byte, error)

// CopyEdited writes the edited lines of a file to a second one, followed by the output of more, which
// may be nil. If that leaves no line, it writes no file.
func (f *Folder) CopyEdited(ctx context.Context, from, to string, edit Editor, more func(io.Writer) error) (empty bool, err error) {
	f.closeAppenders()
	var readErr error
	size, err := f.WriteFile(ctx, to, true, func(file io.Writer) (err error) {
		out := bufio.NewWriterSize(file, 256<<10)
		_, readErr = records.EachLine(ctx, from, func(line []byte) error {
			edited, err := edit(line)
			if edited != nil {
				_, _ = out.Write(edited)
				_ = out.WriteByte('\n')
			}
			return err
		})
		if readErr == nil && more != nil {
			err = more(out)
		}
		return cmp.Or(readErr, err, out.Flush())
	})
	return err == nil && size == 0, cmp.Or(readErr, storage.CannotWrite(from, err))
}

// Rewrite edits the lines of a records file in place. It does not touch a file that would not change, and
// removes one that would be empty. It may read the file twice, with a new editor each time.
func (f *Folder) Rewrite(ctx context.Context, name string, newEditor func() Editor) error {
	errChanges := errors.New("a line changes")
	path, edit := f.Path(name), newEditor()
	torn, err := records.EachLine(ctx, path, func(line []byte) error {
		edited, err := edit(line)
		if err == nil && !bytes.Equal(edited, line) {
			return errChanges
		}
		return err
	})
	if !torn && !errors.Is(err, errChanges) {
		return err
	}
	empty, err := f.CopyEdited(ctx, path, path, newEditor(), nil)
	if empty {
		return f.Remove(ctx, path)
	}
	return err
}

// Repair drops the torn lines of a killed task, and the manifest lines of inputs that it did not get to record.
func (f *Folder) Repair(ctx context.Context, t records.Task) error {
	recorded := map[records.Key]bool{}
	if err := f.Rewrite(ctx, t.InputsFile(), func() Editor {
		return func(line []byte) ([]byte, error) {
			r, err := records.Parse(line)
			recorded[r.Key] = recorded[r.Key] || r.HasOutput()
			return line, err
		}
	}); err != nil {
		return err
	}
	return f.Rewrite(ctx, t.ManifestFile(), func() Editor {
		var keys records.ManifestKeys
		return func(line []byte) ([]byte, error) {
			key, err := keys.Of(line)
			if !recorded[key] {
				line = nil
			}
			return line, err
		}
	})
}
