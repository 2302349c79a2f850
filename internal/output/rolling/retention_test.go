package rolling

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func numbered(format string, first, last int) (paths []string) {
	for i := first; i <= last; i++ {
		paths = append(paths, fmt.Sprintf(format, i))
	}
	return paths
}

func TestOnlyTheInputsOwnFilesAreDeleted(t *testing.T) {
	c := newCamera(t, t.TempDir())
	others := []string{
		"out/cam2/20200101/001.jpg", "out/cam/20200101/notes.txt", "out/cam/20200101/001.jpg.bak", "out/cam/20200101/0001.jpg",
		"out/cam/20200101/01.jpg", "out/cam/20200101/001xjpg", "out/cam/20200101/002.jpg/001.jpg", "out/cam/20201301/001.jpg",
		"out/cam/001.jpg", "elsewhere/001.jpg", "elsewhere/002.jpg",
	}
	c.plant(100*day, others...)
	c.plant(50*day, "out/cam/20200101/001.jpg", "out/cam/20200102/1003.jpg", "out/cam/20200103/004.jpg")
	check(t, os.Symlink("../../elsewhere", c.folder+"/out/cam/20200104"))
	check(t, os.Symlink("../../../elsewhere/001.jpg", c.folder+"/out/cam/20200101/003.jpg"))
	check(t, os.Mkdir(c.folder+"/out/cam/20200105", 0o777))
	c.settle(c.open(config{Location: "out/{name}/{utc:%Y%m%d}/{frame:03}.jpg", Limits: Limits{Age: day, Bytes: 1}}))
	c.await(append(others, "out/cam/20200104", "out/cam/20200101/003.jpg", "out/cam/20200105/", "out/cam/20200103/004.jpg")...)
}

func TestNothingIsDeletedThroughALinkBelowTheFixedFolder(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(day, "disk/0", "disk/1")
	check(t, os.Symlink("disk", filepath.Join(c.folder, "cam")))
	w, frames := c.open(config{Location: "{name}/{n}", Limits: Limits{Bytes: 1}}), 0
	eventually(func() bool {
		frames++
		c.write(w, 0, 0)
		return len(c.warnings) > 0
	})
	c.expectWarnings("name the real folder")
	c.settle(w)
	c.await(append(numbered("disk/%d", 0, frames+1), "cam")...)

	w = c.open(config{Location: "cam/{n}", Limits: Limits{Bytes: 1}})
	c.write(w, 0, 0)
	c.await("cam", fmt.Sprint("disk/", frames+2))
}

func TestMaxBytesKeepsExactlyTheNewest(t *testing.T) {
	for _, capacity := range []int{4, 16, defaultCapacity} {
		c := newCamera(t, t.TempDir())
		c.capacity = capacity
		c.plant(day, numbered("cam/%03d/x", 0, 199)...)
		settings := config{Location: "{name}/{n:03}/x", Limits: Limits{Bytes: 505}}
		w := c.open(settings)
		c.await(numbered("cam/%03d/x", 150, 199)...)
		for last := 202; last < 300; last += 3 {
			c.write(w, 0, 2)
			c.await(numbered("cam/%03d/x", last-49, last)...)
		}
		// The limits are the latest writer's, whoever writes.
		settings.Limits.Bytes = 30
		c.open(settings)
		c.await(numbered("cam/%03d/x", 296, 298)...)
		settings.Limits = Limits{}
		c.open(settings)
		c.write(w, 0, 1)
		c.settle(w)
		c.await(numbered("cam/%03d/x", 296, 300)...)
	}
}

func TestFilesWrittenDuringAScanAreCountedOnce(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(day, numbered("%d", 0, 1999)...)
	w := c.open(config{Location: "{n}", Limits: Limits{Bytes: 10000}})
	c.write(w, 0, 499)
	c.settle(w)
	c.await(numbered("%d", 1500, 2499)...)
}

func TestMaxAgeWorksWithoutFramesAndSparesTheNewest(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.capacity = 4
	// The times decide, not the names.
	old := numbered("%d", 10, 59)
	slices.Reverse(old)
	c.plant(2*day, old...)
	c.plant(time.Hour, "1", "2")
	w := c.open(config{Location: "{n}", Limits: Limits{Age: day}})
	c.await("1", "2")
	c.open(config{Location: "{n}", Limits: Limits{Age: 200 * time.Millisecond}})
	c.write(w, 0, 2)
	c.await("62")
	c.settle(w)
	c.await("62")
}

func TestReplacedFilesAreCountedOnce(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(config{Location: "{utc:%S}", Update: true, Limits: Limits{Bytes: 30}})
	c.write(w, 0, 59)
	c.settle(w)
	c.await("03", "04", "05")
	c.expectFrame("04", 49)
}

func TestALocationThatIsNotKeptIsLeftAlone(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(config{Location: "{n}", Limits: Limits{Bytes: 1}})
	r := w.at.retention
	c.Keep()
	c.write(w, 0, 2)
	<-r.ended
	c.await("0", "1", "2")
}

func TestTheInventoryIsBounded(t *testing.T) {
	l := inventory{capacity: 8}
	for i := range 1000 {
		l.add(file{fmt.Sprint(i), 1, int64(i)})
	}
	l.replaced("3", 1)
	l.replaced("500", 1)
	l.add(file{"3", 1, 1000})
	var paths []string
	for _, f := range l.oldest {
		paths = append(paths, f.path)
	}
	if got := strings.Join(paths, ""); got != "0124567" || l.bytes != 999 || !l.partial {
		t.Errorf("%s, %+v", got, l)
	}
}

func TestAScanOfManyFilesIsSmallAndRight(t *testing.T) {
	const files, capacity = 300000, 100
	c := newScan(capacity)
	for _, i := range rand.New(rand.NewPCG(4, 4)).Perm(files) {
		c.found(file{size: 10, modified: noon.Add(time.Duration(i) * time.Second).UnixNano()})
		if cap(c.oldest) > 4*capacity || len(c.histogram) > maxBins {
			t.Fatalf("%d files and %d bins are held", cap(c.oldest), len(c.histogram))
		}
	}
	c.trim()
	second := func(nanoseconds int64) int { return int(time.Unix(0, nanoseconds).Sub(noon).Seconds()) }
	for i, f := range c.oldest {
		if second(f.modified) != i {
			t.Fatalf("file %d is in place %d", second(f.modified), i)
		}
	}
	if len(c.oldest) != capacity || !c.partial || c.bytes != 10*files || second(c.newest.modified) != files-1 {
		t.Errorf("%d oldest, %d bytes, newest %d", len(c.oldest), c.bytes, second(c.newest.modified))
	}
	if cutoff := second(c.cutoff(10 * 200000)); cutoff >= 200000 || cutoff < 200000-4*files/maxBins {
		t.Errorf("the cutoff is at file %d", cutoff)
	}
}
