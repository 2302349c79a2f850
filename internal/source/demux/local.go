package demux

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// localFile lets an Object read a file on a disk.
type localFile struct{ *os.File }

func (f localFile) ReadAt(_ context.Context, to []byte, offset int64) (int, error) {
	return f.File.ReadAt(to, offset)
}

// localSource is a libav.Source that keeps nothing.
type localSource struct {
	file localFile
	size int64
}

func (s localSource) Size() int64 { return s.size }

func (s localSource) ReadSome(to []byte, offset int64) (int, error) {
	n, err := s.file.File.ReadAt(to, offset)
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	return n, err
}

// Ranges gives any part of an input that has been opened. It returns nil for one that can only be read through.
func (in *Input) Ranges() *Object {
	if !in.Location.IsLocal() {
		return in.Object
	}
	if in.local == nil {
		opened, err := os.Open(string(in.Location))
		if err != nil {
			return nil
		}
		in.local = NewObject(in.Interrupt.Context(), localFile{opened}, in.Size)
		context.AfterFunc(in.local.ctx, func() { _ = opened.Close() })
	}
	return in.local
}

// check gives plain errors for a file that is missing or empty, and refuses a pipe, which could block for ever.
func (in *Input) check() error {
	opened, err := os.OpenFile(string(in.Location), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return withoutURL(err)
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode()&os.ModeNamedPipe != 0:
		return errors.New("not a regular file; to read a pipe, make it standard input and give - as the location")
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	case info.Size() == 0:
		return errEmpty
	}
	// Unlike the modification time, the change time cannot be set back.
	stat := info.Sys().(*syscall.Stat_t)
	if in.Version == "" {
		in.Size, in.Version = info.Size(), fmt.Sprint(stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim)
	}
	return nil
}
