package journal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/framepipe/framepipe/internal/storage"
)

// Append adds lines to the task's manifest, unless that function is nil, and then to its records. It first syncs
// the folders of the new output, and each step is on disk before the next. If it fails, nothing is added.
func (f *Folder) Append(ctx context.Context, written []string, manifest, inputs func(io.Writer) error) (err error) {
	var rollbacks []func()
	add := func(file *appender, write func(io.Writer) error) error {
		rollback, err := file.add(ctx, write)
		if err != nil || f.Output == "" {
			return err
		}
		rollbacks = append(rollbacks, rollback)
		if err := f.CheckLock(); err != nil {
			return err
		}
		return file.save(ctx)
	}
	if f.Output != "" && !f.undo.exists() { // Its presence has the next run look for torn lines.
		err = f.saveUndo(ctx, func() {})
	}
	if err == nil && written != nil {
		err = f.Sync(written...)
	}
	if err == nil && f.Output != "" && manifest != nil {
		err = add(&f.manifest, manifest)
	}
	if err == nil {
		err = add(&f.inputs, inputs)
	}
	if err != nil {
		for _, rollback := range rollbacks {
			rollback()
		}
	}
	return err
}

// appender appends to a file. An object cannot grow, so the appender extends a local copy and uploads that.
type appender struct {
	path, local string
	// file is nil until the first addition, and after the file was rewritten.
	file *os.File
	size int64
}

func (f *Folder) newAppender(name string) appender {
	if storage.IsRemote(f.Root) {
		return appender{path: f.Path(name), local: filepath.Join(f.Scratch, name)}
	}
	return appender{path: f.Path(name), local: f.Path(name)}
}

func (a *appender) open(ctx context.Context) error {
	file, err := os.OpenFile(a.local, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	a.file = file
	if a.local != a.path {
		err = a.download(ctx)
	}
	if err == nil {
		a.size, err = file.Seek(0, io.SeekEnd)
	}
	if last := []byte{0}; err == nil && a.size > 0 {
		_, err = file.ReadAt(last, a.size-1)
		if err == nil && last[0] != '\n' { // An editor may have dropped the newline.
			_, err = file.WriteString("\n")
			a.size++
		}
	}
	if err != nil {
		a.close()
	}
	return err
}

func (a *appender) download(ctx context.Context) error {
	if err := a.file.Truncate(0); err != nil {
		return err
	}
	remote, err := storage.Open(ctx, a.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = remote.Close() }()
	_, err = io.Copy(a.file, remote)
	return err
}

// add appends what write gives, and returns a function that rolls it back. If it fails, nothing was added.
func (a *appender) add(ctx context.Context, write func(io.Writer) error) (undo func(), err error) {
	if a.file == nil {
		if err := a.open(ctx); err != nil {
			return nil, storage.CannotWrite(a.local, err)
		}
	}
	before, out := a.size, bufio.NewWriterSize(a.file, 32<<10)
	undo = func() {
		_ = a.file.Truncate(before)
		a.size = before
	}
	err = write(out)
	if err == nil {
		err = out.Flush()
	}
	if err == nil {
		a.size, err = a.file.Seek(0, io.SeekEnd)
	}
	if err != nil {
		undo()
		return nil, storage.CannotWrite(a.local, err)
	}
	return undo, nil
}

// save returns once the additions are on the disk or in the bucket.
func (a *appender) save(ctx context.Context) error {
	if a.local == a.path {
		return storage.CannotWrite(a.path, a.file.Sync())
	}
	return storage.CannotWrite(a.path, storage.Put(ctx, a.path, "", io.NewSectionReader(a.file, 0, a.size)))
}

func (a *appender) close() {
	if a.file != nil {
		_ = a.file.Close()
		a.file = nil
	}
}

func (f *Folder) closeAppenders() {
	f.inputs.close()
	f.manifest.close()
}
