package rolling

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// camera is a store named cam that writes below a folder.
type camera struct {
	*Store
	t        *testing.T
	folder   string
	warnings []string
	// frames counts what the writers have stored.
	frames atomic.Int64
}

func newCamera(t *testing.T, folder string) *camera {
	c := &camera{Store: NewStore("cam"), t: t, folder: folder}
	t.Cleanup(c.Close)
	return c
}

const day = 24 * time.Hour

// config is Settings with a location that is relative to the camera's folder.
type config struct {
	Location               string
	FirstNumber, ShardSize int64
	Update                 bool
	Sample                 shard.Unit
	Limits                 Limits
}

func (c *camera) parse(location string) *template.Template {
	c.t.Helper()
	t, err := template.Parse(location)
	check(c.t, err)
	return t
}

func (c *camera) at(location string) *template.Template {
	return c.parse(template.Escape(c.folder) + "/" + location)
}

func (c *camera) open(s config) *Writer {
	c.t.Helper()
	settings := Settings{Location: c.at(s.Location), FirstNumber: s.FirstNumber, Update: s.Update, ShardSize: s.ShardSize, Sample: s.Sample, Limits: s.Limits}
	w, err := c.Open(settings, func(text string) { c.warnings = append(c.warnings, text) }, func(frames, _ int64) { c.frames.Add(frames) })
	check(c.t, err)
	return w
}

var noon = time.Date(2030, 4, 5, 12, 0, 0, 0, time.UTC)

// shot is a frame of a camera that gives ten a second from noon.
func shot(index int64) frame.Identity {
	at := time.Duration(index) * 100 * time.Millisecond
	return frame.Identity{Index: index, Time: at, Captured: noon.Add(at)}
}

// content is the ten bytes that a frame's file holds.
func content(index int64) string { return strconv.FormatInt(1e9+index, 10) }

// picture is a frame with the content of that index.
func picture(id frame.Identity, index int64) shard.Frame {
	return shard.Frame{Identity: id, Extension: ".jpg", Data: []byte(content(index))}
}

// write gives a writer the frames from first to last.
func (c *camera) write(w *Writer, first, last int64) {
	c.t.Helper()
	for index := first; index <= last; index++ {
		c.writeFrame(w, shot(index), true)
	}
}

func (c *camera) writeFrame(w *Writer, id frame.Identity, identified bool) {
	c.t.Helper()
	check(c.t, w.Write(picture(id, id.Index), identified))
}

// plant makes files of ten bytes, the first of that age and each a second younger.
func (c *camera) plant(age time.Duration, paths ...string) {
	c.t.Helper()
	start := time.Now().Add(-age)
	for i, path := range paths {
		path = filepath.Join(c.folder, path)
		check(c.t, os.MkdirAll(filepath.Dir(path), 0o777))
		check(c.t, os.WriteFile(path, []byte("0123456789"), 0o666))
		check(c.t, os.Chtimes(path, time.Time{}, start.Add(time.Duration(i)*time.Second)))
	}
}

// list gives the files, and the empty folders with a slash, while some may be going.
func (c *camera) list(folder string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(c.folder, folder))
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, c.list(folder+entry.Name()+"/")...)
		} else {
			paths = append(paths, folder+entry.Name())
		}
	}
	if len(entries) == 0 && folder != "" {
		return []string{folder}
	}
	return paths
}

// await waits until the folder holds exactly these paths.
func (c *camera) await(want ...string) {
	c.t.Helper()
	want = slices.Sorted(slices.Values(want))
	if !eventually(func() bool { return slices.Equal(slices.Sorted(slices.Values(c.list(""))), want) }) {
		c.t.Fatalf("the folder holds %q, want %q", c.list(""), want)
	}
}

// settle lets retention do all that is due, however long that takes, and stops it.
func (c *camera) settle(w *Writer) {
	close(w.at.retention.ending)
	<-w.at.retention.ended
	c.Keep()
}

func (c *camera) expectFrame(path string, index int64) {
	c.t.Helper()
	if got := string(fixtures.Read(c.t, c.folder, path)); got != content(index) {
		c.t.Fatalf("%s holds %s, want %s", path, got, content(index))
	}
}

// expectWarnings wants one warning for each phrase.
func (c *camera) expectWarnings(phrases ...string) {
	c.t.Helper()
	if !slices.EqualFunc(c.warnings, phrases, strings.Contains) {
		c.t.Fatalf("warnings %q, want %q", c.warnings, phrases)
	}
	c.warnings = nil
}

// eventually has a limit only to end a hang.
func eventually(holds func() bool) bool {
	for limit := time.Now().Add(time.Minute); time.Now().Before(limit); time.Sleep(2 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
