package store

import (
	"errors"
	"io"
	"syscall"

	"github.com/framepipe/framepipe/internal/store/shard"
)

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
