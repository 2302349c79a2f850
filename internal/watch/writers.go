package watch

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// writerState says whether some process has a file open for writing.
type writerState int

const (
	writerUnknown writerState = iota
	writerAbsent
	writerPresent
)

// IsBeingWritten reports whether some process is known to have a file open for writing.
func IsBeingWritten(path string) bool { return writerOf(path) == writerPresent }

// writerOf asks the kernel by taking a lease, which only the file's owner or a process with
// CAP_LEASE may do.
func writerOf(path string) writerState {
	file, err := openRegular(path)
	if err != nil {
		return writerUnknown
	}
	defer func() { _ = file.Close() }()
	fd := int(file.Fd())
	if isRemote(fd) {
		return writerUnknown
	}
	switch err := tryLease(fd); {
	case err == nil:
		return writerAbsent
	case errors.Is(err, unix.EAGAIN):
		return writerPresent
	}
	return writerUnknown
}

// tryLease takes a read lease, which is refused while there is a writer. It releases
// the lease at once, because that would block the next writer.
func tryLease(fd int) error {
	// A writer that opens the file meanwhile raises a signal. The usual SIGIO would kill the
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
	remote := []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.V9FS_MAGIC}
	return unix.Fstatfs(fd, &system) == nil && slices.Contains(remote, uint32(system.Type))
}
