package records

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

// appender adds to a file. Objects cannot grow, so a remote one is added to in a local copy.
type appender struct {
	path, local string
	// file is nil until the first addition, and after the file was rewritten.
	file *os.File
	size int64
}

func (b *Book) newAppender(name string) appender {
	if storage.IsRemote(b.folder) {
		return appender{path: b.path(name), local: filepath.Join(b.scratch, name)}
	}
	return appender{path: b.path(name), local: b.path(name)}
}

func (a *appender) open(ctx context.Context) error {
	file, err := os.OpenFile(a.local, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	if a.file = file; a.local != a.path {
		err = a.download(ctx)
	}
	if err == nil {
		a.size, err = file.Seek(0, io.SeekEnd)
	}
	if last := []byte{0}; err == nil && a.size > 0 {
		if _, err = file.ReadAt(last, a.size-1); err == nil && last[0] != '\n' { // as an editor may leave it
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

// add appends what write gives, and returns what takes that back. If it fails, nothing was added.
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
	if err = write(out); err == nil {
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

// save returns once the additions would outlast this machine.
func (a *appender) save(ctx context.Context) error {
	if a.file == nil {
		return nil
	} else if a.local == a.path {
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
