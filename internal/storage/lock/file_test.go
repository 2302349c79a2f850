package lock

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAStaleLockIsOpenedAgain(t *testing.T) {
	name, calls := t.TempDir()+"/lock", 0
	defer func() { fcntlLock = unix.FcntlFlock }()
	fcntlLock = func(file uintptr, command int, lock *unix.Flock_t) error {
		calls++
		if calls == 1 {
			return unix.ESTALE
		}
		return unix.FcntlFlock(file, command, lock)
	}
	held, err := Take(t.Context(), name, false)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Release()
	calls = 0
	if locked, err := IsLocked(t.Context(), name); !locked || err != nil {
		t.Errorf("IsLocked gives %v, %v", locked, err)
	}
}

func TestALockThatIsWaitedForKeepsItsFile(t *testing.T) {
	name := t.TempDir() + "/lock"
	first, err := Take(t.Context(), name, true)
	if err != nil {
		t.Fatal(err)
	}
	// While it is open, no other file can get its inode.
	before, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = before.Close() }()
	refused, taken := make(chan struct{}, 1), make(chan *Held)
	defer func() { fcntlLock = unix.FcntlFlock }()
	fcntlLock = func(file uintptr, command int, lock *unix.Flock_t) error {
		err := unix.FcntlFlock(file, command, lock)
		if err != nil && lock.Start == holderByte && len(refused) == 0 {
			refused <- struct{}{}
		}
		return err
	}
	go func() {
		second, _ := Take(t.Context(), name, true)
		taken <- second
	}()
	<-refused
	first.Release()
	second := <-taken
	opened, _ := before.Stat()
	if named, _ := os.Stat(name); second == nil || !os.SameFile(opened, named) {
		t.Fatal("the file was removed")
	}
	second.Release()
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after the last release, Stat gives %v", err)
	}
}
