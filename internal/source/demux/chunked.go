package demux

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/framepipe/framepipe/internal/codec/libav"
)

// A chunked response is waited for this long. Each second of its video earns back half a second, so
// a camera runs out of time, and a file that comes at over twice its own pace does not.
const chunkedPatience = time.Second

// No camera has this much video in store for a new reader.
const longestBurst, longestBurstBytes = time.Minute, 32 << 20

// mayBeFile reports whether an endless response has a name that files have too, and can show a clean end.
func (in *Input) mayBeFile(r *response) bool {
	extension := in.Location.extension()
	return r.Chunked && r.multipart == "" && (extension == ".ts" || extension == ".flv")
}

// outrunsCamera reads ahead in a response, and reports whether it ends cleanly or runs far ahead
// of the clock. It fails if the response breaks off first. The body then begins again.
func (in *Input) outrunsCamera(r *response) (bool, error) {
	ahead, read := newTimedReader(r.body), new(bytes.Buffer)
	closeResponse := r.close
	r.body, r.close = bufio.NewReader(io.MultiReader(read, ahead)), func() {
		closeResponse()
		_ = ahead.near.Close()
	}
	defer ahead.stopTiming()
	demuxer, err := in.demuxStream(io.TeeReader(ahead, read), "", true)
	if err != nil {
		return ahead.outcome()
	}
	defer demuxer.Close()
	stream, err := demuxer.Describe()
	if err != nil {
		return false, err
	}
	defer stream.Close()
	for pacer := NewPacer(stream); pacer.Reached < longestBurst && read.Len() < longestBurstBytes; {
		var packet *libav.Packet
		if packet, _, err = demuxer.Next(); err != nil {
			return ahead.outcome()
		}
		// A leap in the timestamps is not video.
		step := pacer.Step(packet)
		packet.Free()
		if step > chunkedPatience {
			pacer.Reached, step = pacer.Reached-step, 0
		}
		ahead.left = min(chunkedPatience, ahead.left+step/2)
	}
	return true, nil
}

// timedReader fails once its reads have waited for too long in all, and loses no byte by that.
type timedReader struct {
	near  net.Conn
	left  time.Duration
	timed bool
	// cause is set before the pipe is closed. ended is the error that was last returned.
	cause, ended error
}

func newTimedReader(from io.Reader) *timedReader {
	near, far := net.Pipe()
	t := &timedReader{near: near, left: chunkedPatience, timed: true}
	go func() {
		_, t.cause = io.Copy(far, from)
		_ = far.Close()
	}()
	return t
}

func (t *timedReader) Read(to []byte) (n int, err error) {
	began := time.Now()
	if t.timed {
		_ = t.near.SetReadDeadline(began.Add(t.left))
	}
	n, t.ended = t.near.Read(to)
	if errors.Is(t.ended, io.EOF) && t.cause != nil {
		t.ended = t.cause
	}
	t.left -= time.Since(began)
	return n, t.ended
}

func (t *timedReader) stopTiming() {
	t.timed = false
	_ = t.near.SetReadDeadline(time.Time{})
}

// outcome reports whether the reading has come to a clean end, and fails if it broke off.
func (t *timedReader) outcome() (whole bool, err error) {
	whole = errors.Is(t.ended, io.EOF)
	if whole || errors.Is(t.ended, os.ErrDeadlineExceeded) {
		return whole, nil
	}
	return false, t.ended
}
