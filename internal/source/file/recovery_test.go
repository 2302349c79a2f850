package file

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// expectExactFrames samples each frame by itself and some together, and returns the most packets that one frame took.
func expectExactFrames(t *testing.T, path string) (most int64) {
	t.Helper()
	full := take(t, openFile(t, path, Options{}), all)
	specs := []sample.Spec{{Every: 5}, {Every: 13}, {Count: 3, ClipLength: 4, ClipStride: 3}}
	for _, f := range full {
		specs = append(specs, frameAt(f.index))
	}
	for _, threads := range []int{1, 3} {
		r := openFile(t, path, Options{Threads: threads, Sample: specs[0]})
		for _, spec := range specs {
			fixtures.Check(t, r.Select(spec))
			before := r.Packets()
			got := take(t, r, all)
			if len(got) == 0 || slices.ContainsFunc(got, func(f seen) bool { return f != full[f.index] }) || r.Damage() != nil || r.Work().Unplanned != "" {
				t.Fatalf("%s, %+v: got %v; %+v, %v", filepath.Base(path), spec, got, r.Work(), r.Damage())
			} else if len(got) == 1 {
				most = max(most, r.Packets()-before)
			}
		}
	}
	return most
}

const openGOPs = "-f lavfi -i testsrc2=s=96x64:r=25:d=2 -c:v libx264 -x264-params open-gop=1:keyint=12:scenecut=0:"

func TestH264IsEnteredAtRecoveryPoints(t *testing.T) {
	for _, c := range []struct {
		name, parameters string
		enters           bool
	}{
		{"pyramid.mp4", "bframes=3:b-adapt=0:ref=3:weightp=2", true},
		{"temporal.mkv", "bframes=4:b-adapt=0:ref=16:direct=temporal:slices=2", true},
		{"flat.ts", "bframes=2:b-adapt=0:b-pyramid=none:ref=1:cabac=0", true},
		{"blu-ray.h264", "bluray-compat=1:bframes=3", true},
		{"refresh.mp4", "intra-refresh=1", false},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		fixtures.FFmpeg(t, "", append(strings.Fields(openGOPs+c.parameters), path)...)
		// A frame that leads a recovery point needs the references of the GOP before it.
		if most := expectExactFrames(t, path); (most <= 12) != c.enters {
			t.Errorf("%s: a frame takes %d packets", c.name, most)
		}
	}
}

// withRecoveryMessages puts one before every I-frame that is not an IDR picture, in a raw stream.
func withRecoveryMessages(stream []byte) []byte {
	const startCode, firstISlice = "\x00\x00\x01", "\x41\x88"
	return bytes.ReplaceAll(stream, []byte(startCode+firstISlice), []byte(startCode+"\x06\x06\x01\xc4\x80"+startCode+firstISlice))
}

func TestAFalseRecoveryPointIsNotBelieved(t *testing.T) {
	folder := t.TempDir()
	// A scene that comes soon after an IDR picture starts with a plain I-frame, and the one before it comes back.
	fixtures.FFmpeg(t, folder, strings.Fields(openGOPs+"open-gop=0:keyint=99:min-keyint=50:scenecut=100:ref=8 -vf negate=enable=lt(mod(n\\,14)\\,7) a.h264")...)
	honest := fixtures.Read(t, folder, "a.h264")
	marked := withRecoveryMessages(honest)
	if len(marked) == len(honest) {
		t.Fatal("there is no such I-frame")
	}
	expectExactFrames(t, fixtures.Write(t, marked, folder, "b.h264"))
}

func TestRecoveryPointsAreNotTakenFromASampleTable(t *testing.T) {
	tighten(t)
	if expectSameAsScanned(t, fixtures.Path("pyramid-open.mp4"), Options{Sample: frameAt(37)}) {
		t.Error("a packet before the frame was not read, though it could have left a long-term reference")
	}
}
