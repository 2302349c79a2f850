package journal

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Append adds lines to the task's manifest, unless that function is nil, and then to its records. It first syncs
// the folders of the new output, and each step is on disk before the next. If it fails, nothing is added.
func (f *Folder) Append(ctx context.Context, written []string, manifest, inputs func(io.Writer) error) (err error) {
	if f.Output != "" && !f.undo.exists() { // Its presence has the next run look for torn lines.
		err = f.saveUndo(ctx, func() {})
	}
	if err == nil && written != nil {
		err = f.Sync(written...)
	}
	if err != nil {
		return err
	}
	addInputs := func() error { return f.appendTo(ctx, f.Task.InputsFile(), inputs, func() error { return nil }) }
	if manifest == nil || f.Output == "" {
		return addInputs()
	}
	return f.appendTo(ctx, f.Task.ManifestFile(), manifest, addInputs)
}

// appendTo adds lines to a file, stores them, and then calls next. If any of that fails, it takes the lines out again.
func (f *Folder) appendTo(ctx context.Context, name string, write func(io.Writer) error, next func() error) (err error) {
	file, size, err := f.openToAppend(ctx, name)
	if err != nil {
		return storage.CannotWrite(f.Path(name), err)
	}
	defer func() {
		if err != nil {
			_ = file.Truncate(size)
		}
		_ = file.Close()
	}()
	out, last := bufio.NewWriterSize(file, 32<<10), []byte{0}
	if _, err := file.ReadAt(last, size-1); err == nil && last[0] != '\n' { // An editor may have dropped the newline.
		_ = out.WriteByte('\n')
	}
	if err := cmp.Or(write(out), out.Flush()); err != nil || f.Output == "" {
		return storage.CannotWrite(file.Name(), err)
	} else if err := f.CheckLock(); err != nil {
		return err
	}
	if storage.IsRemote(f.Root) {
		err = storage.Put(ctx, f.Path(name), "", io.NewSectionReader(file, 0, math.MaxInt64))
	} else {
		err = file.Sync()
	}
	if err != nil {
		return storage.CannotWrite(f.Path(name), err)
	}
	return next()
}

// openToAppend opens a file of records. An object cannot grow, so for one it opens a local copy, which is then to be uploaded.
func (f *Folder) openToAppend(ctx context.Context, name string) (file *os.File, size int64, err error) {
	path, remote := f.Path(name), storage.IsRemote(f.Root)
	if remote {
		path = filepath.Join(f.Scratch, name)
	}
	if remote && !f.downloaded[name] {
		if err := storage.Write(ctx, path, "", func(to io.Writer) error {
			_, err := copyIfExists(ctx, to, f.Path(name))
			return err
		}); err != nil {
			return nil, 0, err
		}
		f.downloaded[name] = true
	}
	if file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return nil, 0, err
	}
	size, err = file.Seek(0, io.SeekEnd)
	return file, size, err
}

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
