package events

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/report"
)

// OpenFile opens a path for CopyTo. It appends to a file that exists, and makes the folder of one that does not.
func OpenFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		// As a reader of its own FIFO, the run waits for no other, and those may come and go.
		return os.OpenFile(path, os.O_RDWR, 0)
	} else if err == nil && info.Mode().IsRegular() && !holdsEvents(path) {
		return nil, fmt.Errorf("%s exists, and does not hold events", path)
	} else if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NOCTTY, 0o666)
}

// holdsEvents is false for a file that begins otherwise, such as the first video of "--events *.mp4".
func holdsEvents(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true // It may still be writable.
	}
	defer func() { _ = file.Close() }()
	// A log that was truncated under its writer begins with zeros, and so does an MP4 file.
	start, _ := io.ReadAll(io.LimitReader(file, 64))
	start = bytes.TrimLeft(start, "\x00")
	return len(start) == 0 || start[0] == '{'
}

// CopyTo writes all later events to a file, which may be a pipe or a terminal.
func (s *Stream) CopyTo(file *os.File) {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		s.add(&regularFile{to: file, warn: s.warn})
		return
	}
	p := &pipe{newQueue(), s.warn}
	p.makeRoom = func() { enlargePipe(file) }
	s.add(p)
	go func() {
		_ = p.drain(func(chunk []byte) error {
			_, err := file.Write(chunk)
			if err != nil {
				s.remove(p)
				s.warn(err.Error() + "; the run goes on without them")
			}
			return err
		}, nil)
	}()
}

// enlargePipe asks for the most that Linux grants by default.
func enlargePipe(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 2*lastBytes) })
	}
}

// pipe is a queue whose losses are logged too.
type pipe struct {
	*queue
	warn func(string)
}

func (p *pipe) finish() {
	p.queue.finish()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.allMissed > 0 {
		p.warn(fmt.Sprintf("the reader was too slow, and missed %s; a regular file misses none", report.Count(p.allMissed, "event")))
	}
}

// regularFile misses events only while it cannot be written, as on a full disk.
type regularFile struct {
	to     io.Writer
	warn   func(string)
	missed int64
	// rest is what a failed write has left of a line. It goes first, so that no line stays cut short.
	rest []byte
}

func (f *regularFile) take(line []byte) {
	err := f.catchUp()
	if err == nil {
		err = f.write(line)
	}
	if err == nil {
		return
	} else if f.missed == 0 {
		f.warn(err.Error() + "; events are left out until that works again")
	}
	f.missed++
}

// write fails only if nothing of the line was written.
func (f *regularFile) write(line []byte) error {
	written, err := f.to.Write(line)
	if written == 0 {
		return err
	}
	f.rest = line[written:]
	return nil
}

// catchUp writes what is owed from earlier failures.
func (f *regularFile) catchUp() error {
	for {
		switch {
		case len(f.rest) > 0:
			if err := f.write(f.rest); err != nil {
				return err
			}
		case f.missed > 0:
			if err := f.write(missedLine(f.missed)); err != nil {
				return err
			}
			f.missed = 0
		default:
			return nil
		}
	}
}

func (f *regularFile) finish() {
	if err := f.catchUp(); err != nil {
		f.warn(err.Error() + "; the last events are lost")
	}
}
