package decode

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// MainStream stands for a stream's number, and means the one that the ffmpeg command takes, or a playlist's largest.
const MainStream = libav.MainStream

// file is one video stream of a file.
type file struct {
	path string
	// object or spool is set once a path that is a URL has been opened, unless it is a playlist's or has no length.
	object *object
	spool  *spool
	// certificate and patience are as in the storage package.
	certificate string
	patience    time.Duration
	// repeats is set once a response has been read as it came.
	repeats *repeats

	stream    int
	interrupt *libav.Interrupt
	activity  *atomic.Int64
}

func newFile(path string, stream int) file {
	return file{path: path, stream: stream, interrupt: &libav.Interrupt{}, activity: new(atomic.Int64)}
}

func (o Options) newFile(path string) file {
	f := newFile(path, o.Stream)
	f.activity, f.certificate = cmp.Or(o.Activity, f.activity), o.Certificate
	return f
}

func (f *file) location() Location { return Location(f.path) }

func (f *file) isRemote() bool { return f.location().IsHTTP() || f.location().IsS3() }

var errEmpty = errors.New("the file is empty")

func (f *file) open() (demuxer *libav.Demuxer, err error) {
	defer func() {
		if err == nil {
			demuxer.Activity = f.activity
		}
	}()
	if f.object == nil && f.location().IsS3() {
		if f.object, err = openObject(f.interrupt.Context(), f.path, f.activity); err != nil {
			return nil, err
		}
	}
	switch {
	case f.object != nil:
		return libav.OpenSource(&objectReader{object: f.object}, f.location().extension(), f.stream)
	case f.spool != nil:
		return libav.OpenSource(f.spool, f.location().extension(), f.stream)
	case f.location().IsHTTP():
		return f.download()
	}
	if err := f.check(); err != nil {
		return nil, err
	}
	return libav.Open(f.path, f.stream, f.interrupt)
}

func (f *file) close() {
	if f.object != nil {
		f.object.cancel()
	}
	if f.spool != nil {
		f.spool.close()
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
