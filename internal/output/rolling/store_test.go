package rolling

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestARestartGoesOnAfterEarlierOutput(t *testing.T) {
	for location, want := range map[string][]string{
		"{name}/{frame:02}": {"cam/00", "cam/01", "cam/02", "cam/03"},
		"{n}/x":             {"8/x", "9/x", "10/x", "11/x"},
		"{time}":            {"0.000", "0.100", "0.101", "0.201"},
		"{clip}/{n}":        {"0/8", "0/9", "1/8", "1/9"},
	} {
		for _, identified := range []bool{true, false} {
			folder := t.TempDir()
			var c *camera
			for run := range int64(2) {
				c = newCamera(t, folder)
				w := c.open(config{Location: location, FirstNumber: 8})
				for i := range int64(2) {
					check(t, w.Write(picture(shot(i), 2*run+i), identified))
				}
			}
			for i, path := range want {
				c.expectFrame(path, int64(i))
			}
			c.await(want...)
		}
	}
}

func TestPrepareScansOnceAndChangesNothing(t *testing.T) {
	c := newCamera(t, t.TempDir())
	planted := []string{
		"cam/7/0041_2.500.jpg", "cam/2/0009_9.000.jpg", "cam/7/.framepipe-live-0123456789abcdef.tmp",
		"cam2/9/0099_99.000.jpg", "cam/99/notes.txt", "cam/7/00999_1.000.jpg", "cam/7/9999999999999999999999_1.000.jpg",
	}
	c.plant(time.Hour, planted...)
	location := c.at("{name}/{clip}/{frame:04}_{time}.jpg")
	expect := func(location *template.Template, want frame.Position) {
		t.Helper()
		if got, err := c.Prepare(location); got != want || err != nil {
			t.Fatalf("%+v, %v; want %+v", got, err, want)
		}
	}
	want := frame.Position{Index: 42, Clip: 8, Time: 9001 * time.Millisecond}
	expect(location, want)
	expect(c.at("new/{name}/{frame}.jpg"), frame.Position{})
	c.await(planted...)

	c.plant(0, "cam/7/0100_0.000.jpg")
	c.Keep(location)
	expect(location, want)
	c.Keep()
	want.Index = 101
	expect(location, want)
}

func TestALocationThatCannotBeWrittenIsAnError(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(0, "file", "latest.jpg/x")
	for location, want := range map[*template.Template]string{
		c.at("file/a/{frame}.jpg"): "not a directory", c.at("latest.jpg"): "is a directory", c.parse("/proc/{name}/{frame}.jpg"): "permission denied",
	} {
		if _, err := c.Prepare(location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", location, err)
		}
	}
	if _, err := NewStore("../x").Prepare(c.at("{name}/{n}")); err == nil {
		t.Error("a name may lead out of its folder")
	}
	w := c.open(config{Location: "new/{frame}" + strings.Repeat("x", 300)})
	if err := w.Write(picture(shot(0), 0), true); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("the first frame: %v", err)
	}
	c.await("file", "latest.jpg/x")
}

func TestATakenPathDropsTheFrame(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(config{Location: "{utc:%H%M%S}"})
	c.write(w, 0, 19)
	if c.Unwritten() != 18 || !strings.Contains(c.Problem(), "120001 exists") {
		t.Errorf("%d dropped: %s", c.Unwritten(), c.Problem())
	}
	c.write(w, 20, 20)
	if c.Problem() != "" {
		t.Error(c.Problem())
	}
	c.expectWarnings("a finer {utc}")
	c.expectFrame("120001", 10)
	c.await("120000", "120001", "120002")
}

func TestCountingGetsPastATakenPath(t *testing.T) {
	c := newCamera(t, t.TempDir())
	w := c.open(config{Location: "{n}"})
	c.plant(0, "1")
	c.write(w, 0, 2)
	c.expectFrame("2", 2)
}

func TestUpdateNeverGoesBack(t *testing.T) {
	for _, identified := range []bool{true, false} {
		c := newCamera(t, t.TempDir())
		settings := config{Location: "latest", Update: true}
		old, current := c.open(settings), c.open(settings)
		write := func(w *Writer, index, want int64) {
			t.Helper()
			id := shot(index)
			id.Captured = noon.Add(-id.Time) // the clock runs backwards
			c.writeFrame(w, id, identified)
			c.expectFrame("latest", want)
		}
		write(old, 0, 0)
		write(old, 1, 1)
		write(current, 4, 4)
		write(old, 2, 4)
		// An edit leaves the location, and the next one comes back.
		c.Keep()
		current.Close()
		write(c.open(settings), 5, 5)
		write(old, 3, 5)
		c.await("latest")
		if c.Unwritten() != 0 {
			t.Errorf("%d dropped", c.Unwritten())
		}
	}
}

func TestAnOvertakenWriterStillWritesPathsOfItsOwn(t *testing.T) {
	c := newCamera(t, t.TempDir())
	settings := config{Location: "{frame}", Update: true}
	old, current := c.open(settings), c.open(settings)
	c.write(current, 1, 1)
	c.write(old, 0, 0)
	c.await("0", "1")
}

func TestOverlappingWritersCountEachClip(t *testing.T) {
	c := newCamera(t, t.TempDir())
	for _, location := range []string{"{clip}-{n}", "all{n}"} {
		writers := []*Writer{c.open(config{Location: location}), c.open(config{Location: location})}
		for _, step := range [][2]int64{{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}} {
			c.writeFrame(writers[step[0]], frame.Identity{Clip: step[1]}, true)
		}
	}
	c.await("0-0", "0-1", "0-2", "1-0", "1-1", "all0", "all1", "all2", "all3", "all4")
}

func TestReloadsLoseNoFrameAndLeaveNothingBehind(t *testing.T) {
	c := newCamera(t, t.TempDir())
	var writing sync.WaitGroup
	for edit := range int64(60) {
		settings := config{Location: fmt.Sprint(edit%3, "/{n}"), Limits: Limits{Bytes: edit % 2 * 1e9}}
		w := c.open(settings)
		c.Keep(c.at(settings.Location))
		writing.Go(func() {
			defer w.Close()
			for i := range int64(10) {
				if err := w.Write(picture(shot(10*edit+i), 10*edit+i), edit%4 > 0); err != nil || c.Unwritten() > 0 {
					t.Errorf("not written: %v, %s", err, c.Problem())
				}
			}
		})
	}
	writing.Wait()
	seen := map[string]bool{}
	for _, path := range c.list("") {
		seen[string(fixtures.Read(t, c.folder, path))] = true
	}
	if len(seen) != 600 || c.frames.Load() != 600 || len(c.known) != 1 {
		t.Errorf("%d frames; %d locations are remembered", len(seen), len(c.known))
	}
}

func TestEarlierOutputIsFoundThroughALink(t *testing.T) {
	c := newCamera(t, t.TempDir())
	c.plant(0, "disk/5")
	check(t, os.Symlink("disk", filepath.Join(c.folder, "cam")))
	c.write(c.open(config{Location: "{name}/{frame}"}), 0, 0)
	c.await("cam", "disk/5", "disk/6")
}
