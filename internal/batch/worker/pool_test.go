package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records/plan"
)

// fakeWorker is the far end of a Link. Each job's pipeline name picks the script that plays it.
type fakeWorker struct {
	out *gob.Encoder
	net.Conn
	frames *sharedMemory
	// answers and controls get the requests that are not jobs.
	answers, controls chan request
	stopped           chan struct{}
}

func (w *fakeWorker) send(r report) { _ = w.out.Encode(r) }

// script plays one attempt at a job. Attempts count from 0.
type script func(w *fakeWorker, id int64, attempt int)

func succeeds(w *fakeWorker, id int64, _ int) { w.send(report{ID: id, Result: &Result{}}) }
func crashes(w *fakeWorker, _ int64, _ int)   { _ = w.Close() }
func hangs(*fakeWorker, int64, int)           {}

// inTurn plays each attempt with the next script.
func inTurn(scripts ...script) script {
	return func(w *fakeWorker, id int64, attempt int) { scripts[attempt](w, id, attempt) }
}

func fakePool(t *testing.T, scripts map[string]script) *Pool {
	p := &Pool{Launch: func(frames *os.File) (*Link, error) {
		ours, theirs := net.Pipe()
		w := &fakeWorker{gob.NewEncoder(theirs), theirs, &sharedMemory{file: frames}, make(chan request, 9), make(chan request, 9), make(chan struct{})}
		go func() {
			defer close(w.stopped)
			for decoder := gob.NewDecoder(theirs); ; {
				var r request
				switch err := decoder.Decode(&r); {
				case err != nil:
					return
				case r.Job != nil:
					attempt, _ := strconv.Atoi(r.Job.Mark)
					go scripts[r.Job.Pipeline](w, r.ID, attempt)
				case r.Answer != nil:
					w.answers <- r
				default:
					w.controls <- r
				}
			}
		}()
		return &Link{ours, func() string { return "exit status 2" }}, nil
	}}
	t.Cleanup(p.Close)
	return p
}

// handler notes what the pool asks of it.
type handler struct {
	name     string
	stages   []config.Stage
	stdout   io.Writer
	claimErr error
	attempts int
	calls    []string
}

func (h *handler) Prepare(alone bool) (*Job, error) {
	h.calls = append(h.calls, map[bool]string{false: "shared", true: "alone"}[alone])
	h.attempts++
	return &Job{Pipeline: h.name, Stages: h.stages, Mark: strconv.Itoa(h.attempts - 1)}, nil
}

func (h *handler) Discard() error {
	h.calls = append(h.calls, "discard")
	return nil
}

func (h *handler) Claim(string, output.Use) (bool, error) { return true, h.claimErr }
func (h *handler) Listening() bool                        { return false }
func (h *handler) Stored([]output.Stored)                 {}
func (h *handler) Progressed(Progress)                    {}
func (h *handler) Stdout() io.Writer                      { return h.stdout }

// do returns the calls that the pool made, and how the job ended.
func (h *handler) do(ctx context.Context, p *Pool) string {
	outcome, err := p.Do(ctx, h)
	ending := "done"
	switch {
	case err != nil:
		ending = "error: " + err.Error()
	case outcome.Crashed:
		ending = "crashed: " + outcome.Error
	case outcome.Error != "":
		ending = "failed: " + outcome.Error
	}
	return strings.Join(append(h.calls, ending), ", ")
}

// busyFor makes progress for some seconds, and then succeeds.
func busyFor(seconds int64) script {
	return func(w *fakeWorker, id int64, attempt int) {
		for second := range seconds {
			w.send(report{Heartbeat: &heartbeat{Jobs: map[int64]Progress{id: {Activity: second + 1}}}})
			select {
			case <-time.After(time.Second):
			case <-w.stopped:
				return
			}
		}
		succeeds(w, id, attempt)
	}
}

func TestWhatFollowsACrashOrAHang(t *testing.T) {
	const crashed, hung = "crashed: the worker process crashed (exit status 2)", "crashed: it hung: nothing was read or written for 5s"
	poisoned := func(w *fakeWorker, _ int64, _ int) { w.send(report{Fatal: "a GPU fault"}) }
	fails := func(w *fakeWorker, id int64, _ int) { w.send(report{ID: id, Result: &Result{Error: "no video"}}) }
	for name, c := range map[string]struct {
		script script
		want   string
	}{
		"a failure is not retried":      {fails, "shared, failed: no video"},
		"one crash is forgiven":         {inTurn(crashes, succeeds), "shared, discard, alone, done"},
		"a second crash is not":         {crashes, "shared, discard, alone, discard, " + crashed},
		"the worker names the cause":    {poisoned, "shared, discard, alone, discard, crashed: a GPU fault"},
		"a lone hang is not retried":    {hangs, "shared, discard, " + hung},
		"slow progress is no hang":      {busyFor(30), "shared, done"},
		"progress does not buy time":    {busyFor(90), "shared, discard, crashed: it was not done within the timeout of 1m0s"},
		"a result outranks a late exit": {func(w *fakeWorker, id int64, _ int) { succeeds(w, id, 0); crashes(w, id, 0) }, "shared, done"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := fakePool(t, map[string]script{"a": c.script})
				p.Stall, p.Timeout = 5*time.Second, time.Minute
				if got := (&handler{name: "a"}).do(t.Context(), p); got != c.want {
					t.Errorf("got %q, want %q", got, c.want)
				}
			})
		})
	}
}

func TestOnlyTheJobThatHangsIsRetriedAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fakePool(t, map[string]script{"hangs": inTurn(hangs, succeeds), "works": inTurn(busyFor(30), succeeds)})
		p.Stall = 5 * time.Second
		other := make(chan string)
		go func() { other <- (&handler{name: "works"}).do(t.Context(), p) }()
		if got := (&handler{name: "hangs"}).do(t.Context(), p); got != "shared, discard, alone, done" {
			t.Errorf("the job that hung: %s", got)
		}
		if got := <-other; got != "shared, discard, shared, done" {
			t.Errorf("the job beside it: %s", got)
		}
	})
}

func TestAStockSinkMayBlockForLongerThanTheStallLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fakePool(t, map[string]script{"a": func(w *fakeWorker, id int64, _ int) {
			time.Sleep(time.Minute)
			succeeds(w, id, 0)
		}})
		p.Stall = 5 * time.Second
		h := &handler{name: "a", stages: []config.Stage{{Element: property.Element{Factory: "fdsink", Stock: true}}}}
		if got := h.do(t.Context(), p); got != "shared, done" {
			t.Error(got)
		}
	})
}

func TestAJobThatHasWrittenToStdoutIsNotRetried(t *testing.T) {
	p := fakePool(t, map[string]script{"a": func(w *fakeWorker, id int64, _ int) {
		view, _ := w.frames.view(5)
		copy(view, "frame")
		w.send(report{ID: id, Frame: 5})
		<-w.answers
		crashes(w, id, 0)
	}})
	var written strings.Builder
	got := (&handler{name: "a", stdout: &written}).do(t.Context(), p)
	if !strings.HasPrefix(got, "alone, discard, crashed") || written.String() != "frame" {
		t.Errorf("%s, with %q written", got, &written)
	}
}

func TestARefusedClaimFailsTheJobAndAnyOtherErrorStopsIt(t *testing.T) {
	claims := func(w *fakeWorker, id int64, _ int) {
		w.send(report{ID: id, Claim: "a.jpg"})
		select {
		case r := <-w.answers:
			w.send(report{ID: id, Result: &Result{Error: r.Answer.Refusal}})
		case <-w.controls:
			succeeds(w, id, 0)
		}
	}
	for want, err := range map[string]error{
		"shared, failed: a.jpg exists": plan.MayOverwrite("a.jpg", plan.Unrecorded, "", false, false),
		"shared, error: no access":     errors.New("no access"),
	} {
		if got := (&handler{name: "a", claimErr: err}).do(t.Context(), fakePool(t, map[string]script{"a": claims})); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAWorkerThatIgnoresCancellationIsKilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := fakePool(t, map[string]script{"a": hangs}), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		got := (&handler{name: "a"}).do(ctx, p)
		if got != "shared, error: context deadline exceeded" || !p.running().isDead() || time.Since(start) != time.Minute+cancelDeadline {
			t.Errorf("%s after %v", got, time.Since(start))
		}
	})
}

func TestEntriesMetersAndCostAddUpAcrossMessagesAndWorkers(t *testing.T) {
	beat := func(w *fakeWorker, cpu time.Duration, frames int64) {
		w.send(report{Heartbeat: &heartbeat{Meters: map[int]pipeline.Reading{7: {Frames: frames}}, Cost: Cost{CPU: cpu, PeakBytes: frames}}})
	}
	p := fakePool(t, map[string]script{"a": inTurn(func(w *fakeWorker, id int64, _ int) {
		w.send(report{ID: id, Entries: []output.Entry{{Frame: 9}}})
		beat(w, 2, 20)
		crashes(w, id, 0)
	}, func(w *fakeWorker, id int64, _ int) {
		beat(w, 3, 5)
		beat(w, 1, 1) // This one was overtaken.
		w.send(report{ID: id, Entries: []output.Entry{{Frame: 1}, {Frame: 2}}})
		w.send(report{ID: id, Result: &Result{}, Entries: []output.Entry{{Frame: 3}}})
		w.send(report{ID: (<-w.controls).ID})
	})})
	outcome, err := p.Do(t.Context(), &handler{name: "a"})
	if err != nil {
		t.Fatal(err)
	}
	var frames []int64
	for entry := range outcome.Entries.Of("") {
		frames = append(frames, entry.Frame)
	}
	if cost := p.Cost(); !slices.Equal(frames, []int64{1, 2, 3}) || cost != (Cost{CPU: 5, PeakBytes: 20}) || p.Readings()[7].Frames != 25 {
		t.Errorf("frames %v, cost %+v, readings %+v", frames, cost, p.Readings())
	}
}
