package output

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// ErrPipeClosed says that the reader of the process's own standard output wants no more, as with "| head".
var ErrPipeClosed = errors.New("the pipe is closed")

// StdoutPath is the Path of an Entry for standard output.
const StdoutPath = "-"

// stdout writes each frame with one Write, or gives it to the job's Receiver.
type stdout struct {
	*destination
	to io.Writer
}

// processStdout duplicates the descriptor, since Go kills a process that writes to a closed pipe on
// descriptor 1. A File serialises its Writes, so the frames of several sinks do not mix.
var processStdout = sync.OnceValues(func() (io.Writer, error) {
	descriptor, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	return PipeWriter(os.NewFile(uintptr(descriptor), "standard output")), err
})

func newStdout(d *destination) (writer, error) {
	if d.job.DryRun || d.job.Receiver != nil {
		return stdout{d, io.Discard}, nil
	} else if d.job.Stdout != nil {
		return stdout{d, d.job.Stdout}, nil
	}
	file, err := processStdout()
	if err != nil {
		return nil, errors.New("standard output is closed")
	}
	return stdout{d, file}, nil
}

func (s stdout) Write(f Frame) (Entry, error) {
	entry := Entry{Path: StdoutPath, Row: -1}
	if s.job.Receiver != nil {
		d := Delivery{
			Identity: f.Identity, Entry: entry.of(f, s.stage.Name), Pipeline: s.stage.Pipeline,
			Labels: s.job.LabelsJSON, Format: f.Format, Data: f.Data,
		}
		if f.Array.Format != nil {
			d.DType, d.Axes = f.Array.DType.String(), f.Array.Axes()
		}
		if err := s.job.Receiver(d); err != nil {
			return Entry{}, err
		}
	}
	_, err := s.to.Write(f.Data)
	if s.job.Stdout == nil && errors.Is(err, unix.EPIPE) {
		return Entry{}, ErrPipeClosed
	}
	if err == nil {
		s.announcer.add(f, entry)
		s.announcer.closed()
	}
	return entry, s.cannotWrite("standard output", err)
}

func (stdout) End() error { return nil }
func (stdout) Close()     {}

// PipeWriter returns a writer that enlarges a pipe's buffer at the first frame of a megabyte or more. With
// the usual 64 kB, both ends take turns a hundred times for each 1080p frame. Smaller frames leave
// the buffer alone, so that stale camera frames do not queue up for a slow reader.
func PipeWriter(file *os.File) io.Writer { return &pipeWriter{file: file} }

type pipeWriter struct {
	file    *os.File
	widened sync.Once
}

// pipeSize is the most that Linux grants by default.
const pipeSize = 1 << 20

func (p *pipeWriter) Write(frame []byte) (int, error) {
	if len(frame) >= pipeSize {
		p.widened.Do(func() { _, _ = unix.FcntlInt(p.file.Fd(), unix.F_SETPIPE_SZ, pipeSize) })
	}
	return p.file.Write(frame)
}
