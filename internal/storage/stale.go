package storage

import (
	"errors"
	"hash/crc32"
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

var checksums = crc32.MakeTable(crc32.Castagnoli)

// reopeningFile opens a file again after ESTALE, and continues if the new file starts with the
// bytes that were already read. Otherwise it fails with ErrChanged, as an S3 object does.
type reopeningFile struct {
	fs.File
	name string
	open func() (fs.File, error)
	// size is the file's size when it was opened. checksum covers the bytes before offset.
	size, offset int64
	checksum     uint32
}

func openReopening(name string, open func() (fs.File, error)) (io.ReadCloser, error) {
	f := &reopeningFile{name: name, open: open}
	if err := RetryStale(f.reopen); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *reopeningFile) Read(to []byte) (int, error) {
	n, err := f.File.Read(to)
	if errors.Is(err, syscall.ESTALE) && f.offset > 0 && f.offset == f.size {
		return 0, io.EOF
	} else if errors.Is(err, syscall.ESTALE) {
		err = RetryStale(func() (err error) {
			if err = f.reopen(); errors.Is(err, fs.ErrNotExist) {
				return &fs.PathError{Op: "read", Path: f.name, Err: ErrChanged}
			} else if err == nil {
				n, err = f.File.Read(to)
			}
			return err
		})
	}
	f.offset, f.checksum = f.offset+int64(n), crc32.Update(f.checksum, checksums, to[:n])
	return n, err
}

func (f *reopeningFile) reopen() error {
	file, err := f.open()
	if err != nil {
		return err
	}
	info, err := file.Stat()
	start := crc32.New(checksums)
	if err == nil && f.offset > 0 {
		_, err = io.CopyN(start, file, f.offset)
	}
	if errors.Is(err, io.EOF) || err == nil && start.Sum32() != f.checksum {
		err = &fs.PathError{Op: "read", Path: f.name, Err: ErrChanged}
	}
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
