package watch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// presence says whether a file is open for writing.
type presence int

const (
	unknown presence = iota
	absent
	present
)

// writers finds out whether a file is still being written. A lease tells, but only the
// file's owner may take one. Anyone else has to follow the writes and closes.
type writers struct {
	lease   func(fd int) error
	journal *journal
	tried   bool
}

func newWriters() *writers { return &writers{lease: tryLease} }

// follow is told the file's real path, or nothing, before each reading.
func (w *writers) follow(path string) {
	switch {
	case path == "":
	case w.journal != nil:
		w.journal.follow(path)
	case !w.tried: // if a journal is needed, it must be there before the first save
		w.tried = true
		w.ask(path)
	}
}

func (w *writers) ask(path string) presence {
	file, err := openRegular(path)
	if err != nil {
		return unknown
	}
	defer func() { _ = file.Close() }()
	fd := int(file.Fd())
	if isRemote(fd) {
		return unknown
	}
	switch err := w.lease(fd); {
	case err == nil:
		return absent
	case errors.Is(err, unix.EAGAIN):
		return present
	case w.journal == nil:
		w.journal = openJournal(path)
		return unknown
	}
	w.journal.catchUp()
	return w.journal.writer
}

func (w *writers) catchUp() {
	if w.journal != nil {
		w.journal.catchUp()
	}
}

func (w *writers) close() {
	if w.journal != nil {
		w.journal.close()
	}
}

// tryLease takes a read lease, which is refused while there is a writer, and gives it
// back at once, since it holds up the next.
func tryLease(fd int) error {
	// A writer that comes in between raises a signal. The usual SIGIO would kill the
	// process if it reached a thread that C started; SIGURG is ignored everywhere.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGURG)); err != nil {
		return err
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err
}

// isRemote reports whether writers may be on other hosts. Such file systems also refuse
// leases for reasons of their own.
func isRemote(fd int) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(fd, &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.V9FS_MAGIC:
		return true
	}
	return false
}

// IsBeingWritten reports whether some process has a file open for writing, where the kernel tells.
func IsBeingWritten(path string) bool {
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return !isRemote(int(file.Fd())) && errors.Is(tryLease(int(file.Fd())), unix.EAGAIN)
}
