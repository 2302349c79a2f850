package rolling

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// failWrites makes each write stop halfway while the error is set.
func (c *camera) failWrites(err *error) {
	c.Store.write = func(file *os.File, data []byte) (int, error) {
		if *err == nil {
			return file.Write(data)
		}
		n, _ := file.Write(data[:len(data)/2])
		return n, *err
	}
}

func TestAnOutageDropsFramesAndEnds(t *testing.T) {
	c := newCamera(t, t.TempDir())
	var failure error = unix.EDQUOT
	c.failWrites(&failure)
	w := c.open(config{Location: "{name}/{frame}/{n}"})
	for i, cause := range []error{unix.EDQUOT, unix.ENOSPC, unix.EROFS} {
		first := int64(10 * i)
		failure = cause
		c.write(w, first, first+4)
		if !strings.Contains(c.Problem(), cause.Error()) || c.Unwritten() != int64(5*i+5) {
			t.Fatalf("%d dropped: %s", c.Unwritten(), c.Problem())
		}
		failure = nil
		c.write(w, first+5, first+5)
		if c.Problem() != "" {
			t.Fatal(c.Problem())
		}
		c.expectWarnings(cause.Error(), "dropped meanwhile: 5")
	}
	c.await("cam/5/0", "cam/15/1", "cam/25/2")

	for i := range int64(200) {
		failure = []error{unix.ENOSPC, nil}[i%2]
		c.write(w, 100+i, 100+i)
	}
	if len(c.warnings) > 2*outagesPerHour {
		t.Errorf("%d warnings about a disk that is nearly full", len(c.warnings))
	}
}

func TestAFullDiskKeepsTheLatestAndRetentionGoesOn(t *testing.T) {
	c := newCamera(t, t.TempDir())
	var failure error
	c.failWrites(&failure)
	latest, kept := c.open(config{Location: "latest", Update: true}), c.open(config{Location: "{n}"})
	c.write(latest, 0, 0)
	c.write(kept, 0, 2)
	failure = unix.ENOSPC
	c.write(latest, 3, 3)
	c.write(kept, 3, 3)
	c.open(config{Location: "{n}", Limits: Limits{Age: time.Millisecond}})
	c.await("2", "latest")
	c.expectFrame("latest", 0)
}

// rerunWithOwnMounts runs a test that could not mount a file system again, in a namespace where it may.
func rerunWithOwnMounts(t *testing.T, cause error) {
	const inside, failure = "FRAMEPIPE_TEST_OWN_MOUNTS", "cannot mount a tmpfs"
	if os.Getenv(inside) != "" {
		t.Fatalf("%s: %v", failure, cause)
	}
	test := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	test.Env = append(os.Environ(), inside+"=1")
	log, err := test.CombinedOutput()
	mounted := strings.Contains(string(log), "=== RUN") && !strings.Contains(string(log), failure)
	if !mounted && os.Getenv("FRAMEPIPE_TEST_ALL") == "" {
		t.Skipf("%s: %v; with unshare: %v %s", failure, cause, err, log)
	} else if !mounted || err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
}

func TestAReallyFullFileSystem(t *testing.T) {
	folder := t.TempDir()
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size=256k"); err != nil {
		rerunWithOwnMounts(t, err)
		return
	}
	t.Cleanup(func() { check(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	c, filler := newCamera(t, folder), filepath.Join(folder, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o666); !isFull(err) {
		t.Fatal(err)
	}
	w := c.open(config{Location: "{name}/{frame}"})
	c.write(w, 0, 2)
	c.await("filler")
	check(t, os.Remove(filler))
	c.write(w, 3, 4)
	c.expectWarnings("no space left on device", "dropped meanwhile: 3")

	if !eventually(func() bool { return unix.Mount("", folder, "", unix.MS_REMOUNT|unix.MS_RDONLY, "") == nil }) {
		t.Fatal("the file system stays busy")
	}
	c.write(c.open(config{Location: "{name}/{frame}"}), 5, 6)
	if _, err := c.Prepare(c.at("other/{frame}")); err == nil {
		t.Error("a new location on a read-only file system was taken")
	}
	check(t, unix.Mount("", folder, "", unix.MS_REMOUNT, ""))
	c.write(w, 7, 7)
	c.expectWarnings("read-only file system", "dropped meanwhile: 2")
	c.await("cam/3", "cam/4", "cam/7")
}

func TestADeletedFolderIsMadeAgain(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(config{Location: "out/{name}/{frame}"})
	c.write(w, 0, 1)
	check(t, os.RemoveAll(c.folder+"/out"))
	c.write(w, 2, 2)
	c.await("out/cam/2")
	c.expectWarnings()
}

func TestOnlyAbandonedTemporaryFilesAreRemoved(t *testing.T) {
	for _, limits := range []Limits{{}, {Bytes: 1e6}} {
		c := newCamera(t, t.TempDir())
		// Only live writers lock their files, so those of others are left alone.
		others := []string{"cam/.framepipe-0123456789abcdef.tmp", "other/.framepipe-live-0123456789abcdef.tmp"}
		c.plant(0, append(others, "cam/.framepipe-live-0123456789abcdef.tmp")...)
		writes := 0
		c.Store.write = func(file *os.File, data []byte) (int, error) {
			writes++
			neighbour := newCamera(t, c.folder)
			neighbour.settle(neighbour.open(config{Location: "{name}/{n}.png", Limits: limits}))
			if _, err := os.Stat(file.Name()); err != nil {
				t.Error(err)
			}
			return file.Write(data)
		}
		w := c.open(config{Location: "{name}/{n}.jpg"})
		c.settle(w)
		c.plant(0, "cam/.framepipe-live-fedcba9876543210.tmp")
		c.write(w, 0, 0)
		c.await(append(others, "cam/0.jpg")...)
		if writes != 1 {
			t.Errorf("written %d times", writes)
		}
	}
}

func TestAFrameWhoseTemporaryFileGoesIsWrittenAgain(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.Store.write = func(file *os.File, data []byte) (int, error) {
		if _, err := os.Stat(c.folder + "/moved"); err != nil {
			if err := os.Rename(file.Name(), c.folder+"/moved"); err != nil {
				t.Error(err) // Fatal would leave the location locked
			}
		}
		return file.Write(data)
	}
	w := c.open(config{Location: "{n}"})
	c.settle(w) // or the first tidying could take the file before the test does
	c.write(w, 0, 0)
	c.await("0", "moved")
}
