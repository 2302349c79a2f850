package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"unique"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// task is one file of one pipeline. It ends under the pass that it began with.
type task struct {
	queue             *Queue
	pass              *pass
	input             *inputs.Input
	threads, sequence int

	stages      *config.Pipeline
	fingerprint string
	// jpeg is set once the input has turned out to be JPEG pictures.
	jpeg    bool
	info    storage.Info
	content inputs.Content
	work    records.Work
	// attempt is the latest, and nil for an input that could not be begun.
	attempt *records.Attempt
	ending  *worker.Ending
	// progress is under the batch's lock.
	progress worker.Progress
}

func (t *task) run() {
	q, b := t.queue, t.queue.batch
	err := t.play(b.ctx)
	pooled := err == nil && t.ending.Error == "" && t.ending.Spools != nil
	if err == nil && !pooled {
		// It keeps its place meanwhile, so that new output cannot pile up beside the old.
		t.commit(b.ctx)
	}
	b.locked(func() {
		delete(b.playing, t)
		q.counts.playing--
		b.totals.add(t)
		b.dispatch()
	})
	switch {
	case err != nil:
		b.Halt(t.input, err)
		t.abandon()
	case pooled:
		q.packer.deposit(t.sequence, t)
	default:
		q.packer.deposit(t.sequence, nil)
	}
}

// play sets the ending, unless the batch is to stop.
func (t *task) play(ctx context.Context) (err error) {
	p := t.pass
	if err := t.prepare(trusting(ctx, p.Pipeline)); err != nil {
		t.ending = &worker.Ending{Result: worker.Result{Error: err.Error()}, Release: func() {}}
		return ctx.Err()
	}
	switch t.ending, err = t.queue.batch.pool.Do(ctx, t); {
	case err != nil:
		return err
	case t.ending.Unwritable:
		return errors.New(t.ending.Error)
	}
	p.Heard(&t.ending.Result)
	if t.jpeg = slices.ContainsFunc(t.ending.Decodings, func(d gstx.Decoding) bool { return d.JPEG }); t.jpeg {
		t.fingerprint = t.stages.JPEGFingerprint(t.fingerprint)
	}
	defer t.shrink()
	return t.check()
}

// prepare returns why the input cannot be begun. It asks the records again, as the survey may be hours old.
func (t *task) prepare(ctx context.Context) (err error) {
	p, b, in := t.pass, t.queue.batch, t.input
	t.fingerprint = p.fingerprint
	if t.info, err = in.Stat(ctx); err != nil {
		return err
	} else if t.stages, t.fingerprint, err = p.resolve(in); err != nil {
		return err
	}
	listed := records.Listed{Earlier: p.examiner.List(in.Name), Again: true}
	if err := p.examiner.Examine(ctx, listed.Earlier, in, t.info, nil); err != nil {
		return err
	}
	step := records.Decide(listed, b.Force)
	t.work = records.Work{Key: p.key(in), Source: in.Identity(), Replaces: step.Replaces, Force: b.Force, IsInput: func(path string) bool { return b.isInput(p, path) }}
	for _, stage := range fileSinks(t.stages) {
		t.work.Locations = append(t.work.Locations, stage.Value("location"))
	}
	if t.info.Size > 0 && t.work.Locations != nil && step.Refusal == nil {
		// Without it, as from a server that gives no ranges, the input is known by its path, size and time.
		t.content, _ = in.Content(ctx, t.info.Size)
	}
	return step.Refusal
}

// check fails an input whose output is not to be kept, and discards that.
func (t *task) check() error {
	result := &t.ending.Result
	// A muxer writes its header also where it gets no frame.
	empty := slices.ContainsFunc(result.Decodings, func(d gstx.Decoding) bool { return d.Empty })
	if empty && result.Error == "" && t.startsPastEnd() {
		result.Error = "the row's start is past the end of the video"
	}
	gaveFrames := !empty && (result.Files != nil || slices.ContainsFunc(result.Batches, func(entries []sink.Entry) bool { return len(entries) > 0 }))
	if t.ending.Lost || t.attempt.MayKeep(result.Error != "", gaveFrames) {
		return nil
	}
	result.Error = cmp.Or(result.Error, "it gives no frames with these settings")
	err := t.Discard()
	result.Batches, result.Files, result.Spools, result.Staged = nil, nil, nil, false
	return err
}

// startsPastEnd is for an input that has given no frame. Some settings can have that effect within the video too.
func (t *task) startsPastEnd() bool {
	source := t.stages.Stages[0]
	return t.stages.StartsFromRow() && source.Value("short") != "skip" && source.Value("keyframes") != "true" && source.Value("frames")+source.Value("times") == ""
}

// shrink shares the texts that every input has, as thousands may wait for their shard.
func (t *task) shrink() {
	share := func(text *string) { *text = unique.Make(*text).Value() }
	result := &t.ending.Result
	for entry := range result.Entries() {
		share(&entry.Sink)
	}
	for i := range result.Spools {
		share(&result.Spools[i].Sink)
		share(&result.Spools[i].Location)
	}
	for i := range result.Uses {
		share(&result.Uses[i].Stage)
		result.Uses[i].Reason = ""
	}
	result.Decodings = nil
}

// SourceValues are the properties that the runner gives an input's source. With no threads, it chooses.
func SourceValues(in *inputs.Input, threads int) []property.Value {
	return []property.Value{{Name: "location", Text: in.Location}, {Name: "input-name", Text: in.Name}, {Name: "cpu-threads", Text: strconv.Itoa(threads)}}
}

func newJob(p *config.Pipeline, source []property.Value) *worker.Job {
	return &worker.Job{Pipeline: p.Name, Stages: worker.Portable(play.WithSource(p.Stages, source))}
}

// Prepare implements worker.Order.
func (t *task) Prepare(alone bool) (*worker.Job, error) {
	p, b := t.pass, t.queue.batch
	if alone {
		t.threads = decode.Threads(1)
	}
	var number int
	b.locked(func() {
		b.attempts++
		number, t.progress = b.attempts, worker.Progress{}
	})
	t.attempt = p.book.Begin(t.work, number)
	if err := os.MkdirAll(p.book.Scratch(), 0o777); err != nil {
		return nil, storage.CannotWrite(p.book.Scratch(), err)
	}
	job := newJob(t.stages, SourceValues(t.input, t.threads))
	job.Meters, job.Key, job.Output, job.Stage = p.Meters, p.key(t.input), p.folder, t.attempt.ReplacesFiles()
	job.Scratch, job.Mark, job.Source = p.book.Scratch(), t.attempt.Mark, t.input.Published()
	job.IsFile = p.Finite[t.input.Key()]
	if t.input.Row != nil {
		for _, label := range t.input.Row.Labels() {
			job.Labels = append(job.Labels, shard.Label(label))
		}
		for _, cell := range t.input.Row.PathAndName() {
			job.PathAndName = append(job.PathAndName, shard.Label(cell))
		}
	}
	return job, nil
}

// Discard implements worker.Order.
func (t *task) Discard() error {
	t.removeSpools()
	return t.attempt.Discard(context.WithoutCancel(t.queue.batch.ctx), t.ending == nil)
}

// Claim implements worker.Order.
func (t *task) Claim(recorded string, use output.Use) (exists bool, err error) {
	return t.attempt.Claim(t.queue.batch.ctx, recorded, use)
}

func (t *task) removeSpools() {
	if t.ending == nil { // the worker has not said which there are
		_ = storage.Sweep(context.Background(), t.pass.book.Scratch(), t.attempt.Mark)
		return
	}
	for _, spool := range t.ending.Spools {
		_ = os.Remove(spool.File)
	}
}

// Progressed implements worker.Order.
func (t *task) Progressed(progress worker.Progress) {
	b := t.queue.batch
	b.locked(func() {
		left := progress.LeftGPU && !t.progress.LeftGPU
		if t.progress = progress; left && b.gpuJobs > 0 {
			b.dispatch()
		}
	})
}

// Stdout implements worker.Order.
func (t *task) Stdout() io.Writer {
	if t.queue.writesStdout(t.pass) {
		return t.queue.batch.Stdout
	}
	return nil
}

// abandon leaves an input to the next run, which removes its files. They go now where the
// batch has halted, as the records need room, and where they were to replace others.
func (t *task) abandon() {
	if t.attempt == nil {
		return
	} else if t.queue.batch.Halted() != nil || t.attempt.ReplacesFiles() {
		_ = t.Discard()
	}
	t.removeSpools()
}
