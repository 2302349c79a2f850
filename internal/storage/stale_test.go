package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/iotest"

	"golang.org/x/sys/unix"
)

// staleFile gives so many bytes, as if another host then replaced it.
type staleFile struct {
	fs.File
	left int
}

func (f *staleFile) Read(to []byte) (int, error) {
	if f.left == 0 {
		return 0, &fs.PathError{Op: "read", Err: syscall.ESTALE}
	}
	n, err := f.File.Read(to[:min(len(to), f.left)])
	f.left -= n
	return n, err
}

func TestAStaleFileGivesOneWholeVersionOrFails(t *testing.T) {
	for _, c := range []struct {
		staleAfter int
		next, want string
	}{
		{0, "other", "other"}, {2, "abcdef", "abcdef"}, {4, "other", "abcd"},
		{2, "aXcd", ""}, {2, "a", ""}, {2, "", ""},
	} {
		files, opens := fstest.MapFS{"old": {Data: []byte("abcd")}}, 0
		if c.next != "" {
			files["new"] = &fstest.MapFile{Data: []byte(c.next)}
		}
		file, err := openReopening("name", func() (fs.File, error) {
			opens++
			switch opens {
			case 1, 3:
				return nil, syscall.ESTALE
			case 2:
				old, err := files.Open("old")
				return &staleFile{old, c.staleAfter}, err
			}
			return files.Open("new")
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(iotest.OneByteReader(file)); c.want == "" && !errors.Is(err, ErrChanged) || c.want != "" && (err != nil || string(got) != c.want) {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
}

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
	held, err := Lock(t.Context(), name, false)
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
	first, err := Lock(t.Context(), name, true)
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
		second, _ := Lock(t.Context(), name, true)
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
