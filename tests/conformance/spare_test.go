package conformance

import (
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// A frame that is asked for alone is decoded from the fewest others, so any that it lacks shows.
func TestSpareReferenceFramesChangeNoFrame(t *testing.T) {
	var checked int
	for _, video := range fixtures.Videos(t) {
		if !strings.HasPrefix(video.File, "spare-") && !strings.HasPrefix(video.File, "pyramid-") {
			continue
		}
		checked++
		t.Run(video.File, func(t *testing.T) {
			full := fullDecode(video)
			for index := range int64(len(full)) {
				spec := sample.Spec{Frames: []sample.Span{{First: index, Last: index}}}
				r := checkSampled(t, video, full, decode.Options{Threads: 1 + int(index%2)*2, Sample: spec})
				if r.work.Unplanned != "" || r.damage != nil {
					t.Fatalf("frame %d: %+v, and the damage is %v", index, r.work, r.damage)
				}
			}
		})
	}
	if checked < 15 {
		t.Errorf("only %d videos", checked)
	}
}

// H.264 needs stand-ins, which NVDEC is not given. There it takes every reference frame.
func TestSpareReferenceFramesAreNotDecoded(t *testing.T) {
	for _, c := range []struct {
		files, frames string
		cpu, gpu      int64
	}{
		// Seven groups, each of a P-frame and a reference B-frame, and one more P-frame.
		{"gops.mp4 gops.mkv gops.ts gops.flv gops.h264", "299", 1 + 7 + 1, 1 + 7*2 + 1},
		// Frame 9 needs the reference B-frame 10.
		{"gops.mp4", "9,28", 1 + 7 + 2, 1 + 7*2},
		// The I-frame of an open GOP, with no B-frames.
		{"spare-02.ts", "28", 1, 29},
		{"spare-hevc-0.hevc", "36", 1 + 9, 1 + 9},
		{"spare-hevc-1.hevc", "15", 1 + 4 + 2, 1 + 4 + 2},
		{"spare-hevc-2.hevc", "20", 1 + 5, 1 + 5},
		// Here the P-frames list the reference B-frames.
		{"pyramid-03.mp4", "20", 1 + 5 + 4, 1 + 5 + 4},
		{"gops-hevc.mp4", "20", 1 + 5 + 4, 1 + 5 + 4},
	} {
		for file := range strings.FieldsSeq(c.files) {
			video := videoNamed(t, file)
			for _, threads := range []int{1, 4} {
				r := checkSampled(t, video, fullDecode(video), decode.Options{Threads: threads, Sample: only(c.frames)})
				if want := r.byBackend(c.cpu, c.gpu); r.work.Packets != want {
					t.Errorf("%s, frames %s on %d threads: %+v, want %d packets", file, c.frames, threads, r.work, want)
				}
			}
		}
	}
}

func (r reading) byBackend(cpu, gpu int64) int64 {
	if r.uses[len(r.uses)-1].Backend == backend.GPU {
		return gpu
	}
	return cpu
}
