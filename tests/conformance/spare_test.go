package conformance

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// A frame that is asked for alone is decoded from the fewest others, so any that it lacks shows.
func TestSpareReferenceFramesChangeNoFrame(t *testing.T) {
	var checked int
	for _, video := range fixtures.Videos(t) {
		if !strings.HasPrefix(video.File, "pyramid-") {
			continue
		}
		checked++
		t.Run(video.File, func(t *testing.T) {
			full := fullDecode(video)
			for index := range int64(len(full)) {
				spec := sample.Spec{Frames: []sample.Span{{First: index, Last: index}}}
				r := checkSampled(t, video, full, stages.Options{Threads: 1 + int(index%2)*2, Sample: spec})
				if r.Unplanned != "" || r.Damage != nil {
					t.Fatalf("frame %d: %+v, and the damage is %v", index, r.Work, r.Damage)
				}
			}
		})
	}
	if checked == 0 {
		t.Error("there are no such videos")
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
		{"pyramid-temporal.mp4", "32", 1 + 4, 1 + 4 + 3},
		{"pyramid-strict.mkv", "36", 1 + 6, 1 + 6 + 5},
		// Frame 15 leads the second key frame, and needs the reference B-frame 14.
		{"pyramid-layers.hevc", "15", 1 + 4 + 2, 1 + 4 + 2},
		{"pyramid-short-counts.hevc", "20", 1 + 5, 1 + 5},
		// Here the P-frames list the reference B-frames.
		{"pyramid-listed.ts gops-hevc.mp4", "20", 1 + 5 + 4, 1 + 5 + 4},
	} {
		for file := range strings.FieldsSeq(c.files) {
			video := videoNamed(t, file)
			for _, threads := range []int{1, 4} {
				r := checkSampled(t, video, fullDecode(video), stages.Options{Threads: threads, Sample: only(c.frames)})
				if want := r.byBackend(c.cpu, c.gpu); r.realPackets() != want || r.Packets != c.gpu {
					t.Errorf("%s, frames %s on %d threads: %+v, want %d packets, and %d with stand-ins", file, c.frames, threads, r.Work, want, c.gpu)
				}
			}
		}
	}
}

func TestOnlyTheCPUStartsAtARecoveryPoint(t *testing.T) {
	video := videoNamed(t, "pyramid-open.mp4")
	if r := checkSampled(t, video, fullDecode(video), stages.Options{Sample: only("36")}); r.Packets != r.byBackend(1, 1+9+8) {
		t.Errorf("the I-frame of the fourth open GOP takes %+v", r.Work)
	}
	// Frame 23 leads the third I-frame. The reference B-frame that leads the second is stood in for.
	r := checkSampled(t, video, fullDecode(video), stages.Options{Sample: only("23")})
	if r.Packets != r.byBackend(1+3+4+1, 1+6+6+1) || r.StandIns != r.byBackend(1, 0) {
		t.Errorf("frame 23 takes %+v", r.Work)
	}
}

// A long GOP can take many stand-ins in a row, which must not look like a stall.
func TestStandInsCountAsActivity(t *testing.T) {
	video := videoNamed(t, "pyramid-open.mp4")
	activityFor := func(frames string) int64 {
		var activity atomic.Int64
		checkSampled(t, video, fullDecode(video), stages.Options{Sample: only(frames), Activity: &activity})
		return activity.Load()
	}
	if more := activityFor("23") - activityFor("12"); more != 3+4+1 {
		t.Errorf("the packets from frame 12 to frame 23 add %d", more)
	}
}

func (r reading) byBackend(cpu, gpu int64) int64 {
	if r.uses[len(r.uses)-1].Backend == backend.GPU {
		return gpu
	}
	return cpu
}

// realPackets leaves out the stand-ins.
func (r reading) realPackets() int64 { return r.Packets - r.StandIns }
