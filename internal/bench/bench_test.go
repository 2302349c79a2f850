package bench

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report"
)

func parse(t *testing.T, stages string) *config.Config {
	c, err := config.Parse("c.yaml", []byte("pipelines: {p: {stages: ["+stages+"]}}"), elements.Catalog(), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// run is ten seconds on four cores, of which the runner takes one second.
type run struct {
	stages string
	// busy and cpu are each stage's seconds, and worker those of the whole process.
	busy, cpu      [4]time.Duration
	worker, wall   time.Duration
	takenByOthers  float64
	onGPU, ofPaced bool
	failed         bool
	dropped        int64
}

func (r run) report(t *testing.T) *Report {
	if r.stages == "" {
		r.stages = "nvdecsrc, colorconv, nvjpegenc, framesink: {location: '{n}.jpg'}"
	}
	if r.wall == 0 {
		r.wall = 10 * time.Second
	}
	c, start, p := parse(t, r.stages), time.Now(), report.Pipeline{Name: "p", Done: 1}
	for i, stage := range c.Pipelines[0].Stages {
		p.Stages = append(p.Stages, report.Stage{
			Name: stage.Name, Element: stage.Element.Name, Frames: 100, FirstFrame: start,
			Busy: r.busy[i] * time.Second, CPU: r.cpu[i] * time.Second, OnGPU: r.onGPU && i < 3,
		})
	}
	if r.failed {
		p.Done, p.Failed = 0, 1
	}
	if r.ofPaced {
		p.Done, p.Live = 0, []report.LiveInput{{Paced: true, Frames: 100, Overloaded: r.dropped}}
	}
	return newReport(c, observation{
		Snapshot: report.Snapshot{Pipelines: []report.Pipeline{p}}, start: start, end: start.Add(r.wall), coresAllowed: 4, coresLeft: 4 - r.takenByOthers,
		runner: worker.Cost{CPU: time.Second}, worker: worker.Cost{CPU: r.worker * time.Second},
	}, "")
}

func TestBottlenecks(t *testing.T) {
	type seconds = [4]time.Duration
	for want, r := range map[string]run{
		"cpu nvdecsrc":     {busy: seconds{1, 9, 30, 1}, cpu: seconds{0, 4, 10, 1}, worker: 38},
		"cpu nvjpegenc":    {busy: seconds{9, 4, 20, 1}, cpu: seconds{0, 4, 20, 1}, worker: 38},
		"cpu colorconv":    {busy: seconds{9, 20, 4, 1}, cpu: seconds{0, 20, 4, 1}, worker: 38, failed: true},
		"other-programs ":  {busy: seconds{9, 4, 20, 1}, cpu: seconds{0, 1, 5, 1}, worker: 9, takenByOthers: 3},
		"serial nvdecsrc":  {busy: seconds{9, 1, 2, 1}, cpu: seconds{0, 1, 2, 1}, worker: 14},
		"serial framesink": {busy: seconds{1, 1, 12, 9}, cpu: seconds{0, 1, 12, 9}, worker: 24},
		"reading nvdecsrc": {busy: seconds{9, 1, 1, 1}, cpu: seconds{0, 1, 1, 1}, worker: 4},
		"writing framesink": {
			busy: seconds{1, 1, 2, 9}, cpu: seconds{0, 1, 2, 1}, worker: 6, ofPaced: true, dropped: 5,
		},
		"gpu nvjpegenc":    {busy: seconds{1, 2, 70, 2}, cpu: seconds{0, 1, 2, 2}, worker: 6, onGPU: true},
		"waiting identity": {stages: "nvdecsrc, identity, fakesink", busy: seconds{1, 9}, worker: 1},
		"source-rate ":     {busy: seconds{1, 1, 2, 1}, cpu: seconds{0, 1, 2, 1}, worker: 6, ofPaced: true},
		"start-up ":        {wall: 300 * time.Millisecond},
	} {
		if got := r.report(t).Bottleneck; got.Kind+" "+got.Stage != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestThreadsThatNoMeterSeesGoToTheirOnlyOwner(t *testing.T) {
	for stages, want := range map[string][3]float64{
		"nvdecsrc, videoconvert, fakesink":                 {0.7, 0.1, 0},
		"nvdecsrc, videoconvert: {n-threads: 4}, fakesink": {0, 0.1, 0.7},
	} {
		r := run{stages: stages, cpu: [4]time.Duration{0, 2}, worker: 9}.report(t)
		if got := [3]float64{r.Stages[0].Share, r.Runner.Share, r.Unsplit.Share}; got != want || r.Stages[1].Share != 0.2 {
			t.Errorf("%s: got %v, want %v", stages, got, want)
		}
	}
}

func TestEveryLocationEndsUpInTheScratchFolder(t *testing.T) {
	for _, location := range []string{"s3://bucket/{n}.raw", "/{n}.raw", "../../{n}.raw", "a/.../../../../{n}.raw", "{utc:../../%N}.raw", "../../${row.x}/{n}.raw"} {
		c := parse(t, "nvdecsrc, framesink: {location: '"+location+"'}")
		err := divert(c, "/scratch")
		if got := c.Pipelines[0].Stages[1].Written("location"); err != nil || !strings.HasPrefix(filepath.Clean(got), "/scratch/frames/") ||
			strings.Contains(got, "../") || strings.Contains(got, "${row.x}") != strings.Contains(location, "${row.x}") {
			t.Errorf("%s became %s: %v", location, got, err)
		}
	}
}
