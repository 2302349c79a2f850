package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"unique"

	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/report/events"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/storage"
)

// item is one file of one pipeline, from its start until it is recorded. It keeps the pass that it started under.
type item struct {
	batch             *Batch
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
	work    store.Work
	// attempt is the latest one, and nil for an input that could not be started.
	attempt *store.Attempt
	outcome *worker.Outcome
	// placed has the shards that the samples of its spools went to, in order within a sink.
	placed []placement
	// The batch's lock guards progress.
	progress worker.Progress
}

func (it *item) run() {
	q, b := it.queue, it.batch
	err := it.play(b.ctx)
	sharded := err == nil && it.outcome.Error == "" && it.outcome.Spools != nil
	if err == nil && !sharded {
		// It keeps its slot meanwhile, so that new output cannot pile up beside the old.
		it.commit(b.ctx)
	}
	b.locked(func() {
		delete(b.playing, it)
		q.playing--
		b.endedWeight += weight(it.input)
		addOutput(&b.ended, it.progress, it.outcome)
		b.dispatch()
	})
	switch {
	case err != nil:
		b.haltOn(it.input, err)
		it.abandon()
	case sharded:
		q.sharder.deposit(it.sequence, it)
	default:
		q.sharder.deposit(it.sequence, nil)
	}
}

// play sets the outcome. An error stops the whole batch.
func (it *item) play(ctx context.Context) (err error) {
	reading := storage.WithCertificate(ctx, it.pass.source.Certificate)
	if err := it.check(reading); err != nil {
		it.outcome = &worker.Outcome{Result: worker.Result{Error: err.Error()}}
		return ctx.Err()
	}
	if it.info.Size > 0 && it.work.Locations != nil {
		// Without a hash, as with a server that serves no ranges, the input is identified by its path, size and time.
		it.content, _ = it.input.Content(reading, it.info.Size)
	}
	if it.outcome, err = it.batch.do(ctx, it); err != nil {
		return err
	} else if it.outcome.Unwritable {
		return errors.New(it.outcome.Error)
	}
	it.pass.OnResult(&it.outcome.Result)
	it.jpeg = slices.ContainsFunc(it.outcome.Decodings, func(d element.Decoding) bool { return d.JPEG })
	if it.jpeg {
		it.fingerprint = it.stages.JPEGFingerprint(it.fingerprint)
	}
	defer it.shrink()
	return it.keepOrDiscard()
}

// check returns why the input cannot be started. It looks at the records again, since the scan may be hours old.
func (it *item) check(ctx context.Context) (err error) {
	p, b, in := it.pass, it.batch, it.input
	it.fingerprint = p.fingerprint
	if it.info, err = in.Stat(ctx); err != nil {
		return err
	} else if it.stages, it.fingerprint, err = p.resolve(in); err != nil {
		return err
	}
	prior := p.checker.Prior(in.Name)
	if err := p.checker.Check(ctx, prior, in, it.info, nil); err != nil {
		return err
	}
	step := plan.Decide(plan.Input{Prior: prior, Redo: true}, b.Force)
	it.work = store.Work{
		Key: p.key(in), Source: in.Identity(), Locations: fileTemplates(it.stages), Replaces: step.Replaces, Force: b.Force,
		IsInput: func(path string) bool { return b.isInput(p, path) },
	}
	return step.Refusal
}

// keepOrDiscard fails an input whose output must not be kept, and discards that output.
func (it *item) keepOrDiscard() error {
	result := &it.outcome.Result
	// A muxer writes its header even if it gets no frame, so a file does not prove that there were frames.
	empty := slices.ContainsFunc(result.Decodings, func(d element.Decoding) bool { return d.Empty })
	if empty && result.Error == "" && it.startsPastEnd() {
		result.Error = "the row's start is past the end of the video"
	}
	// Frames that were looked at and dropped are a result too.
	gaveFrames := !empty && (result.Files != nil || it.outcome.Entries.Frames > 0 || result.Dropped != nil)
	if it.outcome.Crashed || plan.MayKeep(it.attempt.ReplacesFiles, result.Error != "", gaveFrames) {
		return nil
	}
	result.Error = cmp.Or(result.Error, "it gives no frames with these settings")
	err := it.Discard()
	it.outcome.Entries, result.Files, result.Spools, result.Staged = output.Entries{}, nil, nil, false
	result.StockFrames, result.StockBytes = 0, 0
	return err
}

// startsPastEnd explains an input that gave no frame, unless its sampler can also find none within the video.
func (it *item) startsPastEnd() bool {
	spec := it.stages.Stages[0].Source().Sample
	return it.stages.StartsFromRow() && spec.Short != sample.Skip && !spec.Keyframes && spec.Frames == nil && spec.Times == nil
}

// shrink interns the strings that all inputs share, since thousands of items may wait for their shard.
func (it *item) shrink() {
	intern := func(text *string) { *text = unique.Make(*text).Value() }
	result := &it.outcome.Result
	for i := range result.Spools {
		intern(&result.Spools[i].Sink)
		intern(&result.Spools[i].Location)
	}
	for i := range result.Uses {
		intern(&result.Uses[i].Stage)
		result.Uses[i].Reason = ""
	}
	result.Decodings, result.Dropped = nil, nil
}

func newJob(p *config.Pipeline, in *inputs.Input, threads int) *worker.Job {
	return &worker.Job{Pipeline: p.Name, Stages: config.Portable(p.ForInput(in.Location, in.Name, threads).Stages)}
}

// Prepare and the next four methods, with Listening and Stored, implement worker.Handler.
func (it *item) Prepare(alone bool) (*worker.Job, error) {
	p, in, scratch := it.pass, it.input, it.pass.store.Folder.Scratch
	if alone {
		it.threads = codec.Threads(1)
	}
	it.Progressed(worker.Progress{})
	it.announce(events.Started, "")
	it.attempt = p.store.Begin(it.work, it.batch.attempts.Add(1))
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return nil, storage.CannotWrite(scratch, err)
	}
	job := newJob(it.stages, in, it.threads)
	job.Meters, job.Key, job.Output, job.Replaces = p.Meters, p.key(in), p.folder, it.attempt.ReplacesFiles
	job.Scratch, job.Mark, job.Source, job.IsFile = scratch, it.attempt.Mark, in.Published(), p.Finite[in.Key()]
	job.Announces = it.batch.Events != nil
	if job.Delivers = it.batch.Receiver != nil; job.Delivers {
		job.LabelsJSON = in.Cells().LabelsJSON()
	}
	if row := in.Cells(); row != nil {
		for _, label := range row.Labels() {
			job.Labels = append(job.Labels, shard.Label(label))
		}
		for _, cell := range row.PathAndName() {
			job.PathAndName = append(job.PathAndName, shard.Label(cell))
		}
	}
	return job, nil
}

func (it *item) Discard() error {
	it.removeSpools()
	return it.attempt.Discard(context.WithoutCancel(it.batch.ctx), it.outcome == nil)
}

func (it *item) Claim(recorded string, use output.Use) (exists bool, err error) {
	return it.attempt.Claim(it.batch.ctx, recorded, use)
}

func (it *item) Progressed(progress worker.Progress) {
	b := it.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	leftGPU := progress.LeftGPU && !it.progress.LeftGPU
	it.progress = progress
	if leftGPU && b.gpuJobs > 0 {
		b.dispatch()
	}
}

func (it *item) Stdout() io.Writer {
	if it.batch.needsStdout(it.pass) {
		return it.batch.Stdout
	}
	return nil
}

func (it *item) removeSpools() {
	if it.outcome == nil { // The worker has not listed them.
		_ = storage.Sweep(context.Background(), it.pass.store.Folder.Scratch, it.attempt.Mark)
		return
	}
	for _, spool := range it.outcome.Spools {
		_ = os.Remove(spool.File)
	}
}

// abandon leaves an input to the next run, which removes its files. They are removed at once if the
// batch has halted, because the records need the space, or if they were to replace other files.
func (it *item) abandon() {
	if it.attempt == nil {
		return
	}
	defer it.announceStop()
	if it.batch.Halted() != nil || it.attempt.ReplacesFiles {
		_ = it.Discard()
	}
	it.removeSpools()
}

// DryRun plays the first frames of a file, and writes nothing. It has a worker of its
// own, so that it neither waits for the batch nor harms it. A stage's error is a
// *pipeline.Failure. A crash is blamed on the file, and is not an error.
func (b *Batch) DryRun(ctx context.Context, p *config.Pipeline, in *inputs.Input) error {
	p, err := Resolve(p, in)
	if err != nil {
		return err
	}
	job := newJob(p, in, 1)
	job.DryRun = true
	pool := &worker.Pool{Launch: b.Launch}
	defer pool.Close()
	outcome, err := pool.Do(ctx, worker.ReadOnly(job))
	if err != nil || outcome.Error == "" || outcome.Crashed {
		return err
	}
	return &pipeline.Failure{Element: outcome.Culprit, Text: outcome.Error}
}
