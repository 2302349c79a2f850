package decode

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/framepipe/framepipe/internal/decode/libav"
)

// file is one video stream of a file.
type file struct {
	path string
	// remote, if set, stands in for the path. spool is the copy that the path leads to, if any.
	remote *libav.Remote
	spool  *os.File
	// object is set once a path that is an s3:// URL has been opened.
	object    *object
	stream    int
	interrupt *libav.Interrupt
	activity  *atomic.Int64
}

func newFile(path string, stream int) file {
	return file{path: path, stream: stream, interrupt: &libav.Interrupt{}, activity: new(atomic.Int64)}
}

func (o Options) newFile(path string) file {
	f := newFile(path, o.Stream)
	f.activity = cmp.Or(o.Activity, f.activity)
	return f
}

var errEmpty = errors.New("the file is empty")

func (f *file) open() (demuxer *libav.Demuxer, err error) {
	defer func() {
		if err == nil {
			demuxer.Activity = f.activity
		}
	}()
	if f.remote != nil {
		response, err := libav.Get(*f.remote, f.interrupt)
		if err != nil {
			return nil, err
		}
		return response.Demux(f.stream, false)
	} else if Location(f.path).IsS3() {
		return f.openObject()
	} else if err := f.check(); err != nil {
		return nil, err
	}
	return libav.Open(f.path, f.stream, f.interrupt)
}

func (f *file) openObject() (_ *libav.Demuxer, err error) {
	if f.object == nil {
		if f.object, err = openObject(f.path, f.interrupt, f.activity); err != nil {
			return nil, err
		}
	}
	return libav.OpenSource(&objectReader{object: f.object}, filepath.Ext(f.path), f.stream)
}

func (f *file) close() {
	if f.object != nil {
		f.object.cancel()
	}
	if f.spool != nil {
		_ = f.spool.Close()
	}
}

// check names the plain causes, and keeps a pipe from blocking a run.
func (f *file) check() error {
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
		return errEmpty
	}
	return nil
}
