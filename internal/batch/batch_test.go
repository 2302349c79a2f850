package batch

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

// rig is a batch over real files and records, in which the test stands in for the worker.
type rig struct {
	*testing.T
	*Batch
	folder string
	// started gets each job as it starts.
	started chan *fakeJob
	idle    chan struct{}
}

type fakeJob struct {
	*worker.Job
	handler worker.Handler
	result  chan worker.Outcome
}

func (r *rig) Log(*inputs.Input, string, string)    {}
func (r *rig) Failed(string, *inputs.Input, string) {}

func (r *rig) Wake() {
	select {
	case r.idle <- struct{}{}:
	default:
	}
}

func newRig(t *testing.T, folder string, options Options) *rig {
	r := &rig{T: t, folder: folder, started: make(chan *fakeJob, 99), idle: make(chan struct{}, 1)}
	r.Batch = New(t.Context(), options, r)
	r.do = func(ctx context.Context, handler worker.Handler) (*worker.Outcome, error) {
		job, err := handler.Prepare(false)
		if err != nil {
			return nil, err
		}
		j := &fakeJob{job, handler, make(chan worker.Outcome, 1)}
		r.started <- j
		select {
		case result := <-j.result:
			return &result, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return r
}

// work returns a pipeline with a sink's location, over files of 100 bytes that are made if need be.
func (r *rig) work(name, location string, names ...string) Work {
	text := fmt.Sprintf(`pipelines: {%s: {stages: [nvdecsrc, nvjpegenc, framesink: {location: "%s"}]}}`, name, location)
	var overrides config.Overrides
	if location != "-" {
		overrides.Vars = []string{"output=" + r.folder + "/out"}
	}
	c, err := config.Parse("c.yaml", []byte(text), elements.Catalog(), overrides)
	r.must(err)
	var paths []string
	for _, name := range names {
		path := filepath.Join(r.folder, name+".mp4")
		if _, err := os.Stat(path); err != nil {
			r.must(os.WriteFile(path, bytes.Repeat([]byte(name), 100), 0o666))
		}
		paths = append(paths, path)
	}
	found, err := inputs.Find(r.Context(), inputs.Entries(paths...), inputs.Options{})
	r.must(err)
	inputs.Name(found.Inputs, nil, nil)
	return Work{Pipeline: &c.Pipelines[0], Config: c, Files: found.Inputs, RecordedAs: records.Text(name), OnResult: func(*worker.Result) {}}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// expect returns the next jobs by "pipeline/name". They may start in any order, and no other job may be playing.
func (r *rig) expect(want ...string) map[string]*fakeJob {
	r.Helper()
	jobs := map[string]*fakeJob{}
	for range want {
		select {
		case j := <-r.started:
			jobs[fmt.Sprint(j.Key.Pipeline, "/", j.Key.Name)] = j
		case <-time.After(time.Minute):
			r.Fatalf("of %v, only %v started", want, jobs)
		}
	}
	var playing int
	r.locked(func() { playing = len(r.playing) })
	if got := slices.Sorted(maps.Keys(jobs)); !slices.Equal(got, want) || playing != len(want) {
		r.Fatalf("%v started and %d play, want %v", got, playing, want)
	}
	return jobs
}

// succeed expects some jobs one after another, and ends each at once.
func (r *rig) succeed(names ...string) {
	r.Helper()
	for _, name := range names {
		r.expect(name)[name].result <- worker.Outcome{}
	}
}

// finish waits until the batch is idle, and closes it.
func (r *rig) finish() report.Totals {
	r.Helper()
	for r.Busy() {
		select {
		case <-r.idle:
		case j := <-r.started:
			r.Fatalf("%v started too", j.Key)
		}
	}
	totals := r.Totals()
	r.must(r.Close())
	return totals
}

const perFrame = "${output}/{name}/{n}.jpg"

func TestFilesStartInListOrderAndPipelinesInTurn(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 1})
	first, second := r.NewQueue(), r.NewQueue()
	first.Set(r.work("p", perFrame, "c", "a", "b"))
	second.Set(r.work("q", "${output}/q/{name}.jpg", "a"))
	r.succeed("p/c", "p/a", "p/b", "q/a")
	if totals := r.finish(); totals.Done != 4 || !first.AtRest() || second.Counts() != (Counts{Done: 1, Begun: 1}) {
		t.Errorf("%+v and %+v", totals, second.Counts())
	}
}

func TestFilesTakeTurnsOnStandardOutput(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 4})
	r.NewQueue().Set(r.work("p", "-", "a", "b", "c"))
	r.succeed("p/a", "p/b", "p/c")
	r.finish()
}

func TestAnEditRedoesTheActiveFileAfterTheOthers(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 1})
	q := r.NewQueue()
	q.Set(r.work("p", perFrame, "a", "b"))
	active := r.expect("p/a")["p/a"]
	q.Set(r.work("p", "${output}/{name}/new-{n}.jpg", "a", "b"))
	active.result <- worker.Outcome{}
	r.succeed("p/b", "p/a")
	if totals := r.finish(); totals.Done != 2 {
		t.Errorf("an input counts twice: %+v", totals)
	}
}

func TestTotalsAndWhatTheNextRunSkips(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 2})
	r.NewQueue().Set(r.work("p", perFrame, "a", "b", "c", "d"))
	jobs := r.expect("p/a", "p/b")
	jobs["p/a"].handler.Progressed(worker.Progress{Share: 0.5, Frames: 7, Bytes: 70})
	if got := r.Totals(); got != (report.Totals{Unfinished: 4, Frames: 7, Bytes: 70, Share: 0.125}) {
		t.Errorf("while playing: %+v", got)
	}
	warned := worker.Outcome{Result: worker.Result{Warnings: []string{"damaged"}}}
	warned.Entries.Add(output.Entry{Bytes: 5}, output.Entry{Bytes: 6})
	jobs["p/a"].result <- warned
	jobs["p/b"].result <- worker.Outcome{Result: worker.Result{Error: "no video", Warnings: []string{"damaged"}}}
	for range 2 {
		(<-r.started).result <- worker.Outcome{}
	}
	if got := r.finish(); got != (report.Totals{Done: 3, Failed: 1, Warned: 1, Frames: 2, Bytes: 11, Share: 1}) {
		t.Errorf("at the end: %+v", got)
	}

	r = newRig(t, r.folder, Options{Jobs: 2})
	r.NewQueue().Set(r.work("p", perFrame, "a", "b", "c"))
	r.succeed("p/b")
	if got := r.finish(); got != (report.Totals{Done: 1, Skipped: 2, Warned: 1, Share: 1}) {
		t.Errorf("in the next run: %+v", got)
	}
}

func TestAnUnwritableFolderHaltsTheBatch(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 1})
	r.NewQueue().Set(r.work("p", perFrame, "a", "b", "c"))
	r.expect("p/a")["p/a"].result <- worker.Outcome{Result: worker.Result{Error: "no space", Unwritable: true}}
	for r.Halted() == nil {
		<-r.idle
	}
	if got := r.Totals(); r.Halted().Error() != "no space" || got.Failed != 0 || got.Unfinished != 3 {
		t.Errorf("%v: %+v", r.Halted(), got)
	}
	r.must(r.Close())
}

func TestShardsFollowTheListWhicheverFileEndsFirst(t *testing.T) {
	r := newRig(t, t.TempDir(), Options{Jobs: 4})
	r.NewQueue().Set(r.work("p", "${output}/{shard}.tar", "a", "b", "c", "d"))
	jobs := r.expect("p/a", "p/b", "p/c", "p/d")
	// Each letter stands for a sample of one byte, and a shard is to hold four.
	for i, samples := range []string{"dddddddd", "cc", "bb", "aa"} {
		j := jobs["p/"+samples[:1]]
		spool := output.Spool{Sink: "framesink", Location: j.Output + "/{shard}.tar", ShardSize: 4, File: filepath.Join(j.Scratch, samples)}
		for end := range len(samples) {
			spool.Ends = append(spool.Ends, int64(end+1))
		}
		r.must(os.WriteFile(spool.File, []byte(samples), 0o666))
		j.result <- worker.Outcome{Result: worker.Result{Spools: []output.Spool{spool}}}
		for r.Totals().Share < float64(i+1)/4 {
			time.Sleep(time.Millisecond)
		}
	}
	r.finish()
	var got []string
	names, _ := filepath.Glob(r.folder + "/out/*.tar")
	for _, name := range names {
		data, _ := os.ReadFile(name)
		got = append(got, string(bytes.TrimSuffix(data, shard.Trailer())))
	}
	if want := []string{"aabb", "cc", "ddddd", "ddd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
