package batch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"unique"

	"github.com/framepipe/framepipe/internal/assemble"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store/shard"
	"github.com/framepipe/framepipe/internal/worker"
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
	jpeg bool
	info storage.Info
	// mark is that of the latest attempt.
	mark   string
	ending *worker.Ending
	// progress is under the batch's lock.
	progress worker.Progress
}

func (t *task) run() {
	q, b := t.queue, t.queue.batch
	err := t.play(b.ctx)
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
	case t.ending.Error == "" && t.ending.Spools != nil:
		q.packer.deposit(t.sequence, t)
	default:
		if err := t.commit(b.ctx); err != nil {
			b.Halt(t.input, err)
			t.abandon()
		}
		q.packer.deposit(t.sequence, nil)
	}
}

// play sets the ending, unless the batch is to stop.
func (t *task) play(ctx context.Context) (err error) {
	p := t.pass
	t.fingerprint = p.fingerprint
	if t.info, err = t.queue.stat(ctx, p, t.input); err == nil {
		t.stages, t.fingerprint, err = p.resolve(t.input)
	}
	if err != nil {
		t.ending = &worker.Ending{Result: worker.Result{Error: err.Error()}, Release: func() {}}
		return ctx.Err()
	}
	if err := t.retire(ctx); err != nil {
		return err
	} else if err := p.book.RemoveLeftovers(ctx, p.key(t.input), t.input.Key()); err != nil {
		return err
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
	t.shrink()
	return nil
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

// firstWave is small, so that a run with a mistaken config can be stopped at little cost.
const firstWave = 16

// retire takes the input out of the records, with some of those that follow. Each time
// rewrites the records, so there are twice as many each time.
func (t *task) retire(ctx context.Context) error {
	q, p, key := t.queue, t.pass, t.pass.key(t.input)
	q.retiring.Lock()
	defer q.retiring.Unlock()
	// It may have been retired as a mate. No later wave must take its new record.
	delete(p.mayGo, t.input.Name)
	if entry, _ := p.book.List(key); !entry.HasOutput {
		return nil
	}
	var current bool
	q.batch.locked(func() { current = q.pass == p })
	if !current { // the others are no longer this pass's to decide on
		p.stale, p.mayGo, p.othersStale = nil, nil, nil
	}
	p.wave = min(max(firstWave, 2*p.wave), len(p.stale))
	wave := []records.Key{key}
	for _, next := range p.stale[:p.wave] {
		if p.mayGo[string(next.Name)] {
			wave = append(wave, next)
		}
	}
	p.stale = p.stale[p.wave:]
	return p.book.Retire(ctx, wave, func(name string) bool {
		if in := p.othersStale[name]; in != nil {
			_, err := q.stat(ctx, p, in)
			return err == nil
		}
		return p.mayGo[name]
	})
}

// SourceValues are the properties that the runner gives an input's source. With no threads, it chooses.
func SourceValues(in *inputs.Input, threads int) []property.Value {
	return []property.Value{{Name: "location", Text: in.Location}, {Name: "input-name", Text: in.Name}, {Name: "cpu-threads", Text: strconv.Itoa(threads)}}
}

func newJob(p *config.Pipeline, source []property.Value) *worker.Job {
	return &worker.Job{Pipeline: p.Name, Stages: worker.Portable(assemble.WithSource(p.Stages, source))}
}

// Prepare implements worker.Order.
func (t *task) Prepare(alone bool) (*worker.Job, error) {
	p, b := t.pass, t.queue.batch
	if alone {
		t.threads = decode.Threads(1)
	}
	b.locked(func() {
		b.attempts++
		t.mark, t.progress = fmt.Sprint(p.book.Mark(), b.attempts, "-"), worker.Progress{}
	})
	if err := os.MkdirAll(p.book.Scratch(), 0o777); err != nil {
		return nil, storage.CannotWrite(p.book.Scratch(), err)
	}
	job := newJob(t.stages, SourceValues(t.input, t.threads))
	job.Meters, job.Key, job.Output, job.Distinct = p.Meters, p.key(t.input), p.folder, p.distinct
	job.Scratch, job.Mark = p.book.Scratch(), t.mark
	job.Source, _ = t.input.Recorded()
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
	return t.pass.book.Discard(context.WithoutCancel(t.queue.batch.ctx), t.trail())
}

func (t *task) trail() string { return records.TrailPath(t.pass.book.Scratch(), t.mark) }

func (t *task) removeSpools() {
	if t.ending == nil { // the worker has not said which there are
		_ = storage.Sweep(context.Background(), t.pass.book.Scratch(), t.mark)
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

// abandon leaves an input to the next run, which removes its files. Where the batch has
// halted they go now, as the records need room.
func (t *task) abandon() {
	if t.mark == "" {
		return
	} else if t.queue.batch.Halted() != nil {
		_ = t.Discard()
	}
	t.removeSpools()
}
