package decode

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/framepipe/framepipe/internal/decode/libav"
)

// file is one video stream of a local file.
type file struct {
	path      string
	stream    int
	interrupt *libav.Interrupt
}

func newFile(path string, stream int) file { return file{path, stream, &libav.Interrupt{}} }

func (f file) open() (*libav.Demuxer, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	return libav.Open(f.path, f.stream, f.interrupt)
}

// check names the plain causes, and keeps a pipe from blocking a run.
func (f file) check() error {
	opened, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	defer func() { _ = opened.Close() }()
	switch info, err := opened.Stat(); {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	case info.Size() == 0:
		return errors.New("the file is empty")
	}
	return nil
}
