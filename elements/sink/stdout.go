package sink

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
)

// processStdout has a descriptor of its own: a write to os.Stdout's closed pipe would kill
// the process. A File keeps each Write together, so frames of several sinks do not mix.
var processStdout = sync.OnceValues(func() (io.Writer, error) {
	descriptor, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	return output.Roomy(os.NewFile(uintptr(descriptor), "standard output")), err
})

// stdout returns the writer for "-".
func (s *sink) stdout(job *Job, to *output.Destination) (output.FrameWriter, error) {
	if s.rehearsal {
		return to.Stream(io.Discard, nil), nil
	} else if receiver := cmp.Or(job.Receiver, s.run.Receiver); receiver != nil {
		return handover{to.Stream(io.Discard, nil), s, s.element.PipelineName(), receiver}, nil
	}
	for _, given := range []io.Writer{job.Stdout, s.run.Stdout} {
		if given != nil {
			return to.Stream(given, nil), nil
		}
	}
	file, err := processStdout()
	if err != nil {
		return nil, errors.New("standard output is closed")
	}
	return to.Stream(file, gstx.ErrEnough), nil
}
