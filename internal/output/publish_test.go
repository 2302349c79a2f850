package output

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestNothingIsReplacedOnAnyFileSystem(t *testing.T) {
	noFlag, noLinks := realDisk, realDisk
	noFlag.renameIfNew = func(_, _ string) error { return unix.EINVAL }
	noLinks.renameIfNew, noLinks.link = noFlag.renameIfNew, func(_, _ string) error { return unix.EPERM }
	for _, d := range []disk{realDisk, noFlag, noLinks} {
		c := newCamera(t, t.TempDir())
		c.disk = d
		c.write(c.open(Output{Location: "{utc:%S}"}), 8, 11)
		c.expectFrame("00", 8)
		c.expectFrame("01", 10)
		if c.await("00", "01"); c.Unwritten() != 2 {
			t.Errorf("%d dropped", c.Unwritten())
		}
	}
}

// failWrites makes each write stop halfway while the error is set.
func (c *camera) failWrites(err *error) {
	c.disk.write = func(file *os.File, data []byte) (int, error) {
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
	w := c.open(Output{Location: "{name}/{frame}/{n}"})
	for i, cause := range []error{unix.EDQUOT, unix.ENOSPC, unix.EROFS} {
		first := int64(10 * i)
		failure = cause
		if c.write(w, first, first+4); !strings.Contains(c.Problem(), cause.Error()) || c.Unwritten() != int64(5*i+5) {
			t.Fatalf("%d dropped: %s", c.Unwritten(), c.Problem())
		}
		failure = nil
		if c.write(w, first+5, first+5); c.Problem() != "" {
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
	latest, kept := c.open(Output{Location: "latest", Update: true}), c.open(Output{Location: "{n}"})
	c.write(latest, 0, 0)
	c.write(kept, 0, 2)
	failure = unix.ENOSPC
	c.write(latest, 3, 3)
	c.write(kept, 3, 3)
	c.open(Output{Location: "{n}", Limits: Limits{Age: time.Millisecond}})
	c.await("2", "latest")
	c.expectFrame("latest", 0)
}

func TestAReallyFullFileSystem(t *testing.T) {
	folder := t.TempDir()
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size=256k"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	c, filler := newCamera(t, folder), filepath.Join(folder, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o666); !isFull(err) {
		t.Fatal(err)
	}
	w := c.open(Output{Location: "{name}/{frame}"})
	c.write(w, 0, 2)
	c.await("filler")
	check(t, os.Remove(filler))
	c.write(w, 3, 4)
	c.expectWarnings("no space left on device", "dropped meanwhile: 3")

	if !eventually(func() bool { return unix.Mount("", folder, "", unix.MS_REMOUNT|unix.MS_RDONLY, "") == nil }) {
		t.Fatal("the file system stays busy")
	}
	c.write(c.open(Output{Location: "{name}/{frame}"}), 5, 6)
	if _, err := c.Prepare(Output{Location: c.at("other/{frame}")}); err == nil {
		t.Error("a new location on a read-only file system was taken")
	}
	check(t, unix.Mount("", folder, "", unix.MS_REMOUNT, ""))
	c.write(w, 7, 7)
	c.expectWarnings("read-only file system", "dropped meanwhile: 2")
	c.await("cam/3", "cam/4", "cam/7")
}

func TestADeletedFolderIsMadeAgain(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(Output{Location: "out/{name}/{frame}"})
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
		c.disk.write = func(file *os.File, data []byte) (int, error) {
			writes++
			neighbour := newCamera(t, c.folder)
			neighbour.settle(neighbour.open(Output{Location: "{name}/{n}.png", Limits: limits}))
			if _, err := os.Stat(file.Name()); err != nil {
				t.Error(err)
			}
			return file.Write(data)
		}
		w := c.open(Output{Location: "{name}/{n}.jpg"})
		c.settle(w)
		c.plant(0, "cam/.framepipe-live-fedcba9876543210.tmp")
		c.write(w, 0, 0)
		if c.await(append(others, "cam/0.jpg")...); writes != 1 {
			t.Errorf("written %d times", writes)
		}
	}
}

func TestAFrameWhoseTemporaryFileGoesIsWrittenAgain(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.disk.write = func(file *os.File, data []byte) (int, error) {
		if _, err := os.Stat(c.folder + "/moved"); err != nil {
			if err := os.Rename(file.Name(), c.folder+"/moved"); err != nil {
				t.Error(err) // Fatal would leave the location locked
			}
		}
		return file.Write(data)
	}
	w := c.open(Output{Location: "{n}"})
	c.settle(w) // or the first tidying could take the file before the test does
	c.write(w, 0, 0)
	c.await("0", "moved")
}
