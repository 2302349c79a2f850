package watch

import (
	"bytes"
	"encoding/binary"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// journal knows whether a file's last write has been followed by a close. It uses inotify
// directly, because fsnotify does not pass on closes. It is read in batches and wakes
// nobody, so a busy folder costs little.
type journal struct {
	writer presence

	fd   int
	path string
	// folder and file are watch descriptors, or negative.
	folder, file int
	buffer       []byte
}

// openJournal returns nil if inotify cannot be had.
func openJournal(path string) *journal {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	j := &journal{fd: fd, folder: -1, file: -1, buffer: make([]byte, 64<<10)}
	j.follow(path)
	j.writer = unknown
	return j
}

func (j *journal) follow(path string) {
	j.catchUp()
	const writes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE
	folder := j.rewatch(j.folder, filepath.Dir(path), writes|unix.IN_MOVED_TO|unix.IN_CREATE|unix.IN_EXCL_UNLINK)
	file := j.rewatch(j.file, path, writes)
	switch {
	case path != j.path: // a link is turned to a file once that is complete
		j.writer = absent
	case folder != j.folder, folder < 0 && file != j.file, file < 0:
		j.writer = unknown
	}
	j.path, j.folder, j.file = path, folder, file
}

func (j *journal) rewatch(old int, path string, mask uint32) int {
	watch, _ := unix.InotifyAddWatch(j.fd, path, mask) // -1 on failure
	if old >= 0 && old != watch {
		_, _ = unix.InotifyRmWatch(j.fd, uint32(old))
	}
	return watch
}

func (j *journal) catchUp() {
	base := filepath.Base(j.path)
	for {
		n, err := unix.Read(j.fd, j.buffer)
		if err != nil || n <= 0 {
			return
		}
		// Each is a struct inotify_event and a padded name.
		for rest := j.buffer[:n]; len(rest) > 0; {
			watch, mask := int(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			if watch == j.file || watch == j.folder && string(name) == base || mask&unix.IN_Q_OVERFLOW != 0 {
				j.note(mask)
			}
			rest = rest[end:]
		}
	}
}

func (j *journal) note(mask uint32) {
	switch {
	case mask&unix.IN_MODIFY != 0:
		j.writer = present
	case mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		j.writer = absent
	case mask&(unix.IN_CREATE|unix.IN_Q_OVERFLOW) != 0:
		j.writer = unknown
	}
}

func (j *journal) close() { _ = unix.Close(j.fd) }
