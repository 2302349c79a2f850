// Package decode reads a video file's frames in order, with NVDEC or libavcodec.
// Both give the same frames, with the same samples, indices and times.
package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// Frame is a picture and its place in the video. The caller releases the picture.
type Frame struct {
	Picture *frame.Picture
	Video   frame.Video
	Index   int64
	Time    time.Duration
}

// decoder turns packets into frames in display order.
type decoder interface {
	// Send feeds a packet, or with nil ends the stream. Receive must have run dry.
	Send(*libav.Packet) error
	Receive() (f libav.Frame, ready bool, err error)
	Close()
}

// Reader decodes one file.
type Reader struct {
	// Canceled, if set, lets Next return context.Canceled from a long stretch of
	// frames that it has returned before. Next may be called again.
	Canceled func() bool

	path    string
	stage   *backend.Stage
	threads int

	pass   *pass
	clock  clock
	index  int64
	stream libav.Stream
	damage error
	// delivered is the first index that Next has not returned yet.
	delivered int64
}

// Open starts on the first video stream of a local file. The software decoder
// uses that many threads.
func Open(path string, stage *backend.Stage, threads int) (*Reader, error) {
	if err := checkFile(path); err != nil {
		return nil, err
	}
	r := &Reader{path: path, stage: stage, threads: threads}
	if err := r.Rewind(); err != nil {
		return nil, err
	}
	return r, nil
}

// checkFile names the plain causes, and keeps a pipe from blocking a run.
func checkFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	defer func() { _ = file.Close() }()
	switch info, err := file.Stat(); {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("not a regular file")
	case info.Size() == 0:
		return errors.New("the file is empty")
	}
	return nil
}

// Duration is the length that the file's header claims, or zero.
func (r *Reader) Duration() time.Duration { return r.stream.Duration }

// Damage returns the first damage that decoding has passed over, if any.
func (r *Reader) Damage() error { return r.damage }

// Rewind goes back to frame 0.
func (r *Reader) Rewind() error {
	r.delivered = 0
	return r.restart()
}

func (r *Reader) restart() error {
	r.Close()
	demuxer, err := libav.Open(r.path)
	if err != nil {
		return err
	}
	p := &pass{demuxer: demuxer, backend: backend.CPU}
	if r.stage.WantsGPU() {
		if p.decoder, err = newHardwareDecoder(demuxer, r.stage.Device); err == nil {
			p.backend = backend.GPU
		} else {
			err = r.stage.LeaveGPU(err)
		}
	}
	if err == nil && p.backend == backend.CPU {
		p.decoder, err = demuxer.NewDecoder(r.threads)
	}
	if err != nil {
		demuxer.Close()
		return err
	}
	r.pass, r.stream, r.index, r.clock = p, demuxer.Stream, 0, newClock(demuxer.Stream.Video.Rate)
	return nil
}

// Next returns the next frame, or io.EOF after the last. Where NVDEC gives up,
// the software decoder starts over and passes the frames already returned.
func (r *Reader) Next() (Frame, error) {
	for r.pass != nil {
		decoded, err := r.pass.next()
		switch {
		case err == nil:
			if f := r.place(decoded); f.Index >= r.delivered {
				r.delivered++
				r.stage.Used(r.pass.backend)
				return f, nil
			}
			decoded.Picture.Release()
			if r.Canceled != nil && r.Canceled() {
				return Frame{}, context.Canceled
			}
		case errors.Is(err, io.EOF) && r.index > 0, errors.Is(err, libav.ErrRead):
			return Frame{}, err
		case r.pass.backend == backend.GPU:
			if err := r.leaveGPU(err); err != nil {
				return Frame{}, err
			}
		case errors.Is(err, io.EOF) && r.damage != nil:
			return Frame{}, fmt.Errorf("%w: %w", errNoFrames, r.damage)
		case errors.Is(err, io.EOF):
			return Frame{}, errNoFrames
		case errors.Is(err, libav.ErrDamaged):
			r.noteDamage(err)
		default:
			return Frame{}, err
		}
	}
	return Frame{}, fs.ErrClosed
}

var errNoFrames = errors.New("no frame can be decoded")

func (r *Reader) leaveGPU(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = errors.New("NVDEC decoded no frame")
	}
	if err := r.stage.LeaveGPU(cause); err != nil {
		return err
	}
	return r.restart()
}

func (r *Reader) place(decoded libav.Frame) Frame {
	if decoded.Concealed {
		r.noteDamage(libav.ErrDamaged)
	}
	r.index++
	return Frame{decoded.Picture, decoded.Video, r.index - 1, r.clock.next(decoded.Timestamp)}
}

func (r *Reader) noteDamage(err error) {
	if r.damage == nil {
		r.damage = fmt.Errorf("%w near frame %d", err, r.index)
	}
}

// Close closes the file. Pictures already returned stay valid.
func (r *Reader) Close() {
	if r.pass != nil {
		r.pass.close()
		r.pass = nil
	}
}

// Threads is how many threads the software decoder should have when that many
// inputs are decoded at once. Frame threads wait on each other, so a decoder that
// has several cores gets one more.
func Threads(inputs int) int {
	if share := (backend.Cores + inputs - 1) / inputs; share > 1 {
		return min(share+1, 16)
	}
	return 1
}
