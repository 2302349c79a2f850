package demux

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/wait"
)

// stdinTaken is set once standard input has a reader. Another would get only some of its bytes.
var stdinTaken atomic.Bool

var errStdinTaken = errors.New("standard input can be read only once, and it has been; use a tee to share its frames")

// CheckStdin says why standard input cannot be opened, and reads none of it.
func CheckStdin() error {
	if stdinTaken.Load() {
		return errStdinTaken
	} else if _, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS); err == nil {
		return errors.New("standard input is a terminal; pipe a video into it")
	}
	return nil
}

func (in *Input) openStdin() (*libav.Demuxer, error) {
	if stdinTaken.Swap(true) {
		return nil, errStdinTaken
	}
	// A file that is redirected can be read in any order, as some MP4 files must be.
	info, err := os.Stdin.Stat()
	if offset, _ := os.Stdin.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() && info.Size() > 0 && offset == 0 {
		return libav.OpenSource(localSource{localFile{os.Stdin}, info.Size()}, "", in.Stream)
	}
	body := bufio.NewReader(stdinReader{&in.Interrupt})
	if _, err := body.Peek(1); errors.Is(err, io.EOF) {
		return nil, errors.New("standard input is empty")
	} else if err != nil {
		return nil, err
	} else if endsInIndex(body) {
		return nil, errors.New("this MP4 has its index at the end, so it cannot be read from a pipe; give its path, or write it with -movflags faststart or as Matroska")
	}
	return libav.OpenStream(body, "", "", in.Stream, false)
}

// stdinReader can be interrupted. It leaves the descriptor blocking, since other processes may share it.
type stdinReader struct{ interrupt *wait.Interrupt }

func (r stdinReader) Read(to []byte) (int, error) {
	const checkMilliseconds = 50
	for !r.interrupt.IsSet() {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, checkMilliseconds)
		if err == nil && n == 0 {
			continue
		} else if err == nil {
			n, err = unix.Read(unix.Stdin, to)
		}
		switch {
		case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
		case err != nil:
			return 0, fmt.Errorf("standard input cannot be read: %w", err)
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
	return 0, errInterrupted
}
