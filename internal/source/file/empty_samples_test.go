package file

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// withFiller returns a copy of an MP4 file in which the first disposable picture from a packet on
// has become filler data, and the index that the picture had.
func withFiller(t *testing.T, path string, from int, header ...byte) (string, int) {
	t.Helper()
	r := openFile(t, path, Options{Sample: sample.Spec{Count: 1}, readsAll: true})
	take(t, r, all)
	for !r.index.Packet(from).Picture.Disposable {
		from++
	}
	data := fixtures.Read(t, path)
	packet := data[r.index.Packet(from).Position:r.index.Packet(from+1).Position]
	size := len(packet) - 4
	binary.BigEndian.PutUint32(packet, uint32(size))
	copy(packet[4:], slices.Concat(header, bytes.Repeat([]byte{0xff}, size-len(header)-1), []byte{0x80}))
	return fixtures.Write(t, data, t.TempDir(), "a.mp4"), int(r.index.FrameOf(from))
}

// expectReadingsAgree compares sampled readings, of which some must skip packets, with a scan and with a full decode.
func expectReadingsAgree(t *testing.T, path string, full []seen) {
	t.Helper()
	last, skipped := full[len(full)-1], false
	for _, spec := range []sample.Spec{frameAt(last.index), {Count: 2}, {Every: 7}, {Count: 2, Start: big.NewRat(int64(last.time/3), 1e9)}} {
		skipped = expectSameAsScanned(t, path, Options{Threads: 2, Sample: spec}) || skipped
		got := take(t, openFile(t, path, Options{Sample: spec}), all)
		if len(got) == 0 || slices.ContainsFunc(got, func(f seen) bool { return !slices.Contains(full, f) }) {
			t.Errorf("%+v gives %v, which a full decode does not", spec, got)
		}
	}
	if !skipped {
		t.Error("every packet was read")
	}
}

func TestASampleThatIsNoFrameKeepsItsIndex(t *testing.T) {
	tighten(t)
	for name, filler := range map[string][]byte{"gops.mp4": {12}, "gops-hevc.mp4": {38 << 1, 1}} {
		t.Run(name, func(t *testing.T) {
			sound := take(t, openFile(t, fixtures.Path(name), Options{}), all)
			path, gap := withFiller(t, fixtures.Path(name), 95, filler...)
			whole := openFile(t, path, Options{Threads: 3})
			full := take(t, whole, all)
			if !slices.Equal(full, slices.Delete(sound, gap, gap+1)) || !errors.Is(whole.Damage(), libav.ErrDamaged) {
				t.Fatalf("without frame %d, a full decode gives %v, and the damage %v", gap, full, whole.Damage())
			}
			expectReadingsAgree(t, path, full)
		})
	}
}

func TestTheLeadingPicturesOfASpliceLeaveNoGap(t *testing.T) {
	tighten(t)
	path := filepath.Join(t.TempDir(), "a.mp4")
	fixtures.FFmpeg(t, "", append(strings.Fields("-f lavfi -i testsrc2=s=64x64:r=25:d=4 -c:v libx265 -x265-params keyint=20:scenecut=0:b-adapt=0:bframes=2:log-level=none"), path)...)
	r := openFile(t, path, Options{Sample: sample.Spec{Count: 1}, readsAll: true})
	take(t, r, all)
	leading := 30
	for !r.index.Packet(leading).Picture.Leading {
		leading++
	}
	// The CRA picture before it becomes a BLA picture, whose leading pictures no decoder gives.
	const lengthSize, brokenLink = 4, 16
	data := fixtures.Read(t, path)
	data[r.index.Packet(leading-1).Position+lengthSize] = brokenLink << 1
	path = fixtures.Write(t, data, t.TempDir(), "a.mp4")
	whole := openFile(t, path, Options{})
	full := take(t, whole, all)
	last := full[len(full)-1]
	if len(full) == 100 || last.index != int64(len(full)-1) || whole.Damage() != nil {
		t.Fatalf("%d frames, of which the last is %v; %v", len(full), last, whole.Damage())
	}
	if got := take(t, openFile(t, path, Options{Sample: frameAt(last.index)}), all); !slices.Equal(got, []seen{last}) {
		t.Errorf("got %v, want %v", got, last)
	}
}

// hiddenFrames writes VP9 whose hidden frames have samples of their own. It begins with so many key frames.
func hiddenFrames(t *testing.T, keys string) string {
	folder := t.TempDir()
	encode := "-f lavfi -i testsrc2=s=64x64:r=25:d=3 -c:v libvpx-vp9 -cpu-used 4 -b:v 50k -g 25 -auto-alt-ref 1 -force_key_frames expr:lt(n," + keys + ")"
	for _, arguments := range []string{
		encode + " -pass 1 -f null -", encode + " -pass 2 a.ivf", "-i a.ivf -c copy -fflags -autobsf -bsf:v vp9_superframe_split,setts=ts=N*512 a.mp4",
	} {
		fixtures.FFmpeg(t, folder, strings.Fields(arguments)...)
	}
	return filepath.Join(folder, "a.mp4")
}

func TestAHiddenFramesSampleKeepsItsIndex(t *testing.T) {
	tighten(t)
	path := hiddenFrames(t, "3")
	full := take(t, openFile(t, path, Options{}), all)
	if len(full) != 75 || full[74].index <= 74 {
		t.Fatalf("a full decode gives %v", full)
	}
	for _, f := range []seen{full[30], full[74]} {
		for _, readsAll := range []bool{false, true} {
			if got := take(t, openFile(t, path, Options{Sample: frameAt(f.index), readsAll: readsAll}), all); !slices.Equal(got, []seen{f}) {
				t.Errorf("got %v, want %v", got, f)
			}
		}
	}
}

func TestAFileThatEveryReadingScansNumbersOnlyItsFrames(t *testing.T) {
	expectNoGap := func(path string, frames int) {
		t.Helper()
		whole := openFile(t, path, Options{})
		full := take(t, whole, all)
		last := take(t, openFile(t, path, Options{Sample: frameAt(int64(frames - 1))}), all)
		if len(full) != frames || !slices.Equal(last, full[frames-1:]) || whole.Damage() != nil {
			t.Errorf("%d frames, of which the last is %v and not %v; %v", len(full), full[len(full)-1], last, whole.Damage())
		}
	}
	small, _ := withFiller(t, fixtures.Path("gops.mp4"), 95, 12)
	expectNoGap(small, 299)

	tighten(t)
	expectNoGap(hiddenFrames(t, "1"), 75)
	interlaced := filepath.Join(t.TempDir(), "a.mp4")
	fixtures.FFmpeg(t, "", append(strings.Fields("-f lavfi -i testsrc2=s=64x64:r=25:d=3 -c:v libx264 -g 12 -x264-params tff=1:b-adapt=0"), interlaced)...)
	interlaced, _ = withFiller(t, interlaced, 40, 12)
	expectNoGap(interlaced, 74)
}
