package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/report"
)

// folder is an output folder in which cameras are named, run after run.
type folder struct {
	*testing.T
	path     string
	running  []*Input
	recorded map[string]string
}

func newFolder(t *testing.T) *folder { return &folder{T: t, path: t.TempDir()} }

// expect names the inputs of one pipeline as the runner does, and returns their entries.
func (f *folder) expect(want string, locations ...string) (entries []*Name) {
	f.Helper()
	c := parse(f.T, fmt.Sprintf("pipelines: {p: {stages: [nvdecsrc, nvjpegenc, framesink: {location: '%s/{name}/{frame}.jpg'}]}}", f.path))
	var log strings.Builder
	n := Namer{
		Config: c, RecordsFolder: f.path, Running: f.running, Log: report.NewLog(&log), Takes: func(string) bool { return true },
		Recorded: func(*config.Pipeline) (map[string]string, error) { return f.recorded, nil },
	}
	found, err := inputs.Find(f.Context(), inputs.Entries(locations...), inputs.Options{})
	if err != nil {
		f.Fatal(err)
	}
	for _, in := range found.Inputs {
		n.Add(&c.Pipelines[0], in)
	}
	n.Recall()
	inputs.Name(found.Inputs, nil, StoredNames(f.path))
	assigned := n.Assign([][]*inputs.Input{found.Inputs})
	var names []string
	for _, in := range found.Inputs {
		names, entries = append(names, in.Name), append(entries, assigned[in])
	}
	if got := strings.Join(names, " "); got != want || log.Len() > 0 {
		f.Errorf("%v are named %q, want %q\n%s", locations, got, want, &log)
	}
	return entries
}

func (f *folder) write(path string) string {
	f.Helper()
	path = filepath.Join(f.path, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("x"), 0o644); err != nil {
		f.Fatal(err)
	}
	return path
}

const north, south = "rtsp://north.invalid/door", "rtsp://south.invalid/door"

func TestCamerasThatWouldShareANameBothGetLongerOnes(t *testing.T) {
	newFolder(t).expect("north.invalid-door south.invalid-door yard", north, south, "rtsp://south.invalid/yard")
}

func TestACameraKeepsItsNameAndNoOtherGetsIt(t *testing.T) {
	f := newFolder(t)
	f.expect("door", north)
	f.expect("south.invalid-door", south)
	f.expect("south.invalid-door door", south, north)
	f.expect("door", "rtsp://user:changed@north.invalid/door")
}

func TestARenewedSignatureKeepsTheName(t *testing.T) {
	f := newFolder(t)
	f.expect("door", north+"?token=first")
	f.expect("door", north+"?token=second")
}

func TestANameIsFreedUnlessTheCameraGaveAFrame(t *testing.T) {
	f := newFolder(t)
	f.expect("door", north)[0].Release()
	confirmed := f.expect("door", south)[0]
	confirmed.reserved = false
	confirmed.Release()
	f.expect("north.invalid-door", north)
}

func TestACorrectedURLGetsTheNameOfTheMistypedOne(t *testing.T) {
	f := newFolder(t)
	f.running = []*Input{{name: f.expect("door", "rtsp://nrth.invalid/door")[0]}}
	f.expect("door", north)
}

func TestACameraDoesNotTakeAFilesName(t *testing.T) {
	f := newFolder(t)
	f.recorded = map[string]string{"door": "/videos/door.mp4"}
	f.expect("north.invalid-door", north)

	f = newFolder(t)
	f.expect("door north.invalid-door", f.write("in/door.mp4"), north)
}

func TestUnclaimedOutputIsAdoptedOnlyByASoleCandidate(t *testing.T) {
	f := newFolder(t)
	f.write("door/000001.jpg")
	f.expect("door", north)

	f = newFolder(t)
	f.write("door/000001.jpg")
	f.expect("north.invalid-door south.invalid-door", north, south)
}
