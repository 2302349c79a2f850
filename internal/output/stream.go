package output

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/output/shard"
)

// Roomy returns a writer to a file which, if it is a pipe, is made to hold a megabyte of frames that
// are larger than that. The usual 64 kB has both ends take turns a hundred times for each 1080p frame.
// Smaller frames leave the pipe as it is, so that a slow reader of a camera gets none that is stale.
func Roomy(file *os.File) io.Writer { return &roomy{file: file} }

type roomy struct {
	file    *os.File
	widened sync.Once
}

// pipeSize is the most that Linux grants by default.
const pipeSize = 1 << 20

func (r *roomy) Write(frame []byte) (int, error) {
	if len(frame) >= pipeSize {
		r.widened.Do(func() { _, _ = unix.FcntlInt(r.file.Fd(), unix.F_SETPIPE_SZ, pipeSize) })
	}
	return r.file.Write(frame)
}

type stream struct {
	*Destination
	to     io.Writer
	closed error
}

// Stream returns a writer of frames to standard output, each in one Write. If closed is
// set, a closed pipe gives that error and is no failure.
func (d *Destination) Stream(stdout io.Writer, closed error) FrameWriter {
	return stream{d, stdout, closed}
}

func (s stream) Write(f shard.Frame) (Place, error) {
	_, err := s.to.Write(f.Data)
	if s.closed != nil && errors.Is(err, syscall.EPIPE) {
		return Place{}, s.closed
	}
	return Place{Path: "-", Row: -1}, s.cannotWrite("standard output", err)
}

func (stream) End() error { return nil }
func (stream) Close()     {}
