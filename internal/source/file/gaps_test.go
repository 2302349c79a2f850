package file

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// withLostPackets returns a copy of an MP4 file in which the start of some packets is overwritten.
func withLostPackets(t *testing.T, name string, numbers []int) string {
	t.Helper()
	r := openFile(t, fixtures.Path(name), Options{Sample: sample.Spec{Count: 1}, readsAll: true})
	take(t, r, all)
	data := fixtures.Read(t, fixtures.Path(name))
	for _, number := range numbers {
		copy(data[r.index.Packet(number).Position:], bytes.Repeat([]byte{0xff}, 6))
	}
	return fixtures.Write(t, data, t.TempDir(), name)
}

func TestALostPictureLeavesAGapInEveryReading(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, name := range []string{"gops.mp4", "gops-hevc.mp4", "hevc-open-gop.mp4", "h264-edit-list.mp4"} {
		sound := take(t, openFile(t, fixtures.Path(name), Options{}), all)
		tighten(t)
		for round := range 4 {
			lost := []int{len(sound)/3 + random.IntN(len(sound)/3), len(sound) - 1, 0, len(sound) / 2}[:1+round]
			path := withLostPackets(t, name, lost)
			whole := openFile(t, path, Options{Threads: 1 + round})
			full := map[int64]seen{}
			for _, f := range take(t, whole, all) {
				full[f.index] = f
				if f.time != sound[f.index].time {
					t.Fatalf("%s without packets %v: frame %d is at %v, and was at %v", name, lost, f.index, f.time, sound[f.index].time)
				}
			}
			if len(full) >= len(sound) || whole.index.Frames.Len() != len(sound) || whole.Damage() == nil {
				t.Fatalf("%s without packets %v: %d frames in %d places, of %d; %v", name, lost, len(full), whole.index.Frames.Len(), len(sound), whole.Damage())
			}
			for _, readsAll := range []bool{false, true} {
				spec := sample.Spec{Count: 1 + random.IntN(12)}
				picks, _ := spec.Picks(whole.index.Timeline(t.Context()))
				var want []seen
				for pick := range picks {
					if f, decodable := full[pick.Index]; decodable {
						want = append(want, f)
					}
				}
				if got := take(t, openFile(t, path, Options{Threads: 2, Sample: spec, readsAll: readsAll}), all); !slices.Equal(got, want) {
					t.Errorf("%s without packets %v, %+v:\n got %v\nwant %v", name, lost, spec, got, want)
				}
			}
		}
	}
}

func TestAClipKeepsItsLengthOverAGap(t *testing.T) {
	path := withLostPackets(t, "gops.mp4", []int{100})
	full := take(t, openFile(t, path, Options{}), all)
	gap := int64(slices.IndexFunc(full, func(f seen) bool { return f != full[min(int(f.index), len(full)-1)] }))
	clip := take(t, openFile(t, path, Options{Sample: sample.Spec{Frames: []sample.Span{{First: gap - 1, Last: gap - 1}}, ClipLength: 3}}), all)
	if want := []seen{full[gap-1], full[gap-1], full[gap]}; !slices.Equal(clip, want) {
		t.Errorf("got %v, want %v", clip, want)
	}
	_, err := openFile(t, path, Options{Sample: sample.Spec{Indices: []int64{gap}}}).Next(t.Context())
	if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("frame %d cannot be decoded", gap)) {
		t.Errorf("asked for by its index, the lost frame gives %v", err)
	}
}
