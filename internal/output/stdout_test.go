package output

import (
	"bytes"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyLargeFramesWidenAPipe(t *testing.T) {
	for size, widened := range map[int]bool{pipeSize - 1: false, 3 * pipeSize: true} {
		reader, writer, err := os.Pipe()
		check(t, err)
		frame, read := bytes.Repeat([]byte{7}, size), make(chan []byte)
		go func() {
			all, _ := io.ReadAll(reader)
			read <- all
		}()
		_, err = PipeWriter(writer).Write(frame)
		check(t, err)
		room, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
		check(t, err)
		check(t, writer.Close())
		if whole := bytes.Equal(<-read, frame); !whole || (room == pipeSize) != widened {
			t.Errorf("a frame of %d bytes: the pipe holds %d, and the frame came whole: %t", size, room, whole)
		}
		check(t, reader.Close())
	}
}
