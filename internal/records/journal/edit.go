package journal

import (
	"bufio"
	"cmp"
	"context"
	"io"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Editor returns the replacement for a line, or nil to drop it.
type Editor func(line []byte) ([]byte, error)

// CopyEdited writes the edited lines of a file to a second one, followed by the output of more, which
// may be nil. If that leaves no line, it writes no file.
func (f *Folder) CopyEdited(ctx context.Context, from, to string, edit Editor, more func(io.Writer) error) (empty bool, err error) {
	clear(f.downloaded)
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

// Rewrite edits the lines of a records file in place, and removes a file that would be empty.
func (f *Folder) Rewrite(ctx context.Context, name string, edit Editor) error {
	empty, err := f.CopyEdited(ctx, f.Path(name), f.Path(name), edit, nil)
	if empty {
		return f.Remove(ctx, f.Path(name))
	}
	return err
}

// Repair drops the torn lines of a killed task, and the manifest lines of inputs that it did not get to record.
func (f *Folder) Repair(ctx context.Context, t records.Task) error {
	recorded := map[records.Key]bool{}
	if err := f.repair(ctx, t.InputsFile(), func(line []byte) ([]byte, error) {
		r, err := records.Parse(line)
		recorded[r.Key] = recorded[r.Key] || r.HasOutput()
		return line, err
	}); err != nil {
		return err
	}
	var keys records.ManifestKeys
	return f.repair(ctx, t.ManifestFile(), func(line []byte) ([]byte, error) {
		key, err := keys.Of(line)
		if !recorded[key] {
			line = nil
		}
		return line, err
	})
}

// repair rewrites a file only if it is torn or has a line to drop.
func (f *Folder) repair(ctx context.Context, name string, edit Editor) error {
	drops := false
	torn, err := records.EachLine(ctx, f.Path(name), func(line []byte) error {
		edited, err := edit(line)
		drops = drops || edited == nil
		return err
	})
	if err != nil || !torn && !drops {
		return err
	}
	return f.Rewrite(ctx, name, edit)
}
