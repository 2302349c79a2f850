package storage

import (
	"errors"
	"io"
	"io/fs"
	"syscall"
	"time"
)

// staleTries bounds how often a file is opened again in a row. On NFS, a file that another host
// has replaced or removed gives ESTALE to those that still have it open.
const staleTries = 10

// RetryStale repeats work, which must open its file by name, for as long as it fails with ESTALE.
func RetryStale(work func() error) error {
	for try := 1; ; try++ {
		if err := work(); !errors.Is(err, syscall.ESTALE) || try == staleTries {
			return err
		}
		time.Sleep(time.Duration(try) * 10 * time.Millisecond)
	}
}

// localFile deals with ESTALE. It opens the file again if nothing has been read yet, and otherwise
// fails with ErrChanged, as an S3 object does.
type localFile struct {
	fs.File
	name         string
	open         func() (fs.File, error)
	size, offset int64
}

func openLocal(name string, open func() (fs.File, error)) (io.ReadCloser, error) {
	f := &localFile{name: name, open: open}
	if err := RetryStale(f.reopen); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *localFile) Read(to []byte) (int, error) {
	n, err := f.File.Read(to)
	if errors.Is(err, syscall.ESTALE) && f.offset == 0 {
		err = RetryStale(func() (err error) {
			if err = f.reopen(); err == nil {
				n, err = f.File.Read(to)
			}
			return err
		})
	}
	f.offset += int64(n)
	if errors.Is(err, syscall.ESTALE) && f.offset > 0 && f.offset == f.size {
		err = io.EOF
	} else if errors.Is(err, syscall.ESTALE) && f.offset > 0 || errors.Is(err, fs.ErrNotExist) {
		err = &fs.PathError{Op: "read", Path: f.name, Err: ErrChanged}
	}
	return n, err
}

func (f *localFile) reopen() error {
	file, err := f.open()
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return err
	}
	if f.File != nil {
		_ = f.Close()
	}
	f.File, f.size = file, info.Size()
	return nil
}
