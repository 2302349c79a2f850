package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyFilesAndLinksToThemAreReplacedOrRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		unix.Mkfifo("pipe", 0o666), unix.Mknod("socket", unix.S_IFSOCK|0o666, 0), os.WriteFile("file", []byte("old"), 0o666), os.Mkdir("sub", 0o777),
		os.Symlink("../pipe", "sub/near"), os.Symlink("sub/near", "far"), os.Symlink("file", "plain"), os.Symlink("gone", "dangling"), os.Symlink("loop", "loop"),
	); err != nil {
		t.Fatal(err)
	}
	for name, what := range map[string]string{"pipe": "a pipe", "socket": "a socket", "sub/near": "a link to a pipe", "far": "a link to a pipe"} {
		err := Put(t.Context(), name, "", strings.NewReader("new"))
		if want := "it is " + what + `, which a file must not replace; standard output is written as "-"`; fmt.Sprint(err) != want || !errors.Is(err, unix.EINVAL) {
			t.Errorf("%s: %v", name, err)
		}
		removal := Remove(t.Context(), name)
		if info, err := os.Lstat(name); removal != nil || err != nil || info.Mode().IsRegular() {
			t.Errorf("%s is not as it was: %v, %v", name, removal, err)
		}
	}
	for _, name := range []string{"plain", "dangling", "loop"} {
		err := Put(t.Context(), name, "", strings.NewReader("new"))
		if text, _ := os.ReadFile(name); err != nil || string(text) != "new" {
			t.Errorf("%s holds %q: %v", name, text, err)
		}
	}
	if text, _ := os.ReadFile("file"); string(text) != "old" {
		t.Errorf("a link's file holds %q", text)
	}
}

type deviceInfo struct{ fs.FileInfo }

func (deviceInfo) Mode() fs.FileMode { return fs.ModeDevice | fs.ModeCharDevice }

// A folder stands in for /proc, and an answer of Lstat for a device, so that the real ones are never at stake.
func TestDevicesAndLinksIntoProcAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		os.Mkdir("proc", 0o777), os.WriteFile("log", nil, 0o666), os.Symlink("../log", "proc/1"),
		os.Symlink("proc/1", "stdout"), os.Symlink("stdout", "mine"), os.Symlink("proc/9", "closed"),
	); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"proc/1", "stdout", "mine", "closed"} {
		info, _ := os.Lstat(name)
		if err := checkReplaceable(name, info, func(folder string) bool { return folder == "proc/" }); !errors.Is(err, notAFile("a link into /proc")) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := CheckReplaceable("device", deviceInfo{}); !errors.Is(err, notAFile("a device")) {
		t.Error(err)
	}
	if !isInProc("/proc/self/fd/") || isInProc("proc/") || isInProc("") {
		t.Error("/proc is not told from other folders")
	}
}
