package report

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

func withLive(states ...State) []Pipeline {
	p := Pipeline{Name: "p"}
	for _, state := range states {
		p.Live = append(p.Live, LiveInput{Name: "door", State: state})
	}
	return []Pipeline{p}
}

func TestSummaryCountsEveryKindOfInput(t *testing.T) {
	for _, c := range []struct {
		run                Snapshot
		want               string
		failed, allSkipped bool
	}{
		{Snapshot{}, "0 inputs done", false, false},
		{Snapshot{Totals: Totals{Done: 1}}, "1 input done", false, false},
		{Snapshot{Totals: Totals{Skipped: 2}}, "0 inputs done, 2 already complete", false, true},
		{Snapshot{Totals: Totals{Skipped: 2, Done: 1}}, "1 input done, 2 already complete", false, false},
		{Snapshot{Totals: Totals{Skipped: 2, Failed: 1}}, "0 inputs done, 2 already complete, 1 failed", true, false},
		{Snapshot{Totals: Totals{Skipped: 2, Unfinished: 3}}, "0 inputs done, 2 already complete, 3 left unfinished", false, false},
		{Snapshot{Totals: Totals{Skipped: 2}, Pipelines: withLive(Running)}, "2 already complete, 1 live input stopped", false, false},
		{Snapshot{Pipelines: withLive(Running, Connecting)}, "2 live inputs stopped", false, false},
		{Snapshot{Pipelines: withLive(Ended, Failed)}, "1 input done, 1 failed", true, false},
		{Snapshot{StockRuns: []State{Ended, Ended, Failed, Running}}, "2 inputs done, 1 failed, 1 left unfinished", true, false},
	} {
		got := Summarize(c.run, time.Second)
		if !strings.HasPrefix(got.Text, c.want+": ") || got.Failed() != c.failed || got.AllSkipped != c.allSkipped {
			t.Errorf("got %+v, want %q with failed %v and all skipped %v", *got, c.want, c.failed, c.allSkipped)
		}
	}
}

func TestAHaltedRunHasFailed(t *testing.T) {
	if summary := (Summary{Halted: errors.New("disk full")}); !summary.Failed() {
		t.Error("it counts as a success")
	}
}

func TestWholeSummary(t *testing.T) {
	run := Snapshot{
		Output: "out", Packets: 900, Unplanned: map[string]int{"it is damaged": 1},
		Totals: Totals{Done: 3, Warned: 1, Frames: 100, Bytes: 2_500_000, Unlisted: 1, Pruned: 2, PrunedFiles: 7, Replaced: 4, Removed: 1},
		Pipelines: []Pipeline{
			{Name: "files", Ignored: 2, IgnoredExample: "a\nb.txt", StdoutVersions: 2, Stages: []Stage{
				{Name: "decode", Uses: []BackendUse{{"gpu", "", 2}, {"cpu", "NVDEC has no ProRes", 1}}}, {Name: "sink"},
			}},
			{Name: "yard", Ignored: 1, IgnoredExample: "c.txt", StdoutVersions: 1, Live: []LiveInput{
				{Name: "gate", State: Running, Frames: 40, Connects: 1, Overloaded: 5, Unwritten: 6},
			}},
		},
	}
	const want = `3 inputs done, 1 live input stopped: 100 frames (2.5 MB) in 4.00 s, 25 frames/s, under out
  files/decode  gpu  2 inputs
  files/decode  cpu  1 input: NVDEC has no ProRes
Replaced 5 files of earlier output: 4 written over, 1 removed
1 input done with warnings
Kept the output of 1 recorded input no longer listed; --prune removes it
Pruned 2 recorded inputs no longer listed: 7 files removed
Decoded 900 packets
  1 input from the start, because it is damaged
The standard output of files is mixed: its files were done under 2 versions of the config
yard/gate gave 40 frames in 1 connection; dropped: 5 under overload, 6 unwritten
Passed over 3 files without a video extension, such as "a\nb.txt"
`
	if got := Summarize(run, 4*time.Second).Text; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestProgressEstimatesTheTimeLeft(t *testing.T) {
	for want, totals := range map[string]Totals{
		"0/2 inputs, 0 frames, 0 frames/s, ? left":    {Unfinished: 2},
		"3/8 inputs, 50 frames, 5 frames/s, 30s left": {Done: 1, Skipped: 1, Failed: 1, Unfinished: 5, Frames: 50, Share: 0.25},
	} {
		if got := totals.progress(10 * time.Second); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLogNamesTheInputOnceAndHidesSecrets(t *testing.T) {
	var out strings.Builder
	log := NewLog(&out)
	log.About(frame.Input{Source: "a.mp4", Name: "a"}, "error", "a.mp4: no video")
	log.About(frame.Input{Name: "pattern"}, "warning", "two\nlines")
	if want := "error: a.mp4: no video\nwarning: pattern: \"two\\nlines\"\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
	log.Error(errors.New("cannot open rtsp://user:s3cret@camera.invalid/door"))
	if text := out.String(); strings.Contains(text, "s3cret") || !strings.Contains(text, "camera.invalid/door") {
		t.Errorf("got %q", text)
	}
}
