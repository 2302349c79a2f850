package batch

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/storage"
)

// Forecast is what a queue would do with some Work.
type Forecast struct {
	Due      []*Due
	Complete []*inputs.Input
	// Unlisted are the recorded inputs that the work does not have. MayPrune is false if an entry gave no input.
	Unlisted []records.Key
	MayPrune bool
}

// Due is a file that is not complete.
type Due struct {
	*inputs.Input
	// Stages have its row filled in.
	Stages *config.Pipeline
	// Failure is why it cannot be done. Risk is why it fails if it writes to the path of a file that is in the way.
	Failure, Risk error
	// Losses are the recorded output that it replaces, and InTheWay the other files that it may replace.
	Losses   store.Losses
	InTheWay store.Files
}

// Forecast makes the decisions that Set would lead to, and carries none out.
func (q *Queue) Forecast(ctx context.Context, w Work, folder *store.Forecast) (*Forecast, error) {
	p := newPass(w)
	ctx = storage.WithCertificate(ctx, p.source.Certificate)
	candidates := slices.DeleteFunc(slices.Clone(w.Files), func(in *inputs.Input) bool { return !q.batch.Task.Takes(nameOf(in)) })
	s, unlisted := q.decide(ctx, p, folder.Index, candidates)
	f := &Forecast{Unlisted: unlisted, MayPrune: p.listsAll()}
	for i, in := range candidates {
		if s.verdicts[i] == due {
			f.Due = append(f.Due, &Due{Input: in})
		} else {
			f.Complete = append(f.Complete, in)
		}
	}
	inputs.InParallel(ctx, len(f.Due), func(i int) {
		d := f.Due[i]
		it := &item{batch: q.batch, queue: q, pass: p, input: d.Input}
		if d.Failure = it.check(ctx); d.Failure != nil {
			return
		}
		d.Stages = it.stages
		if it.work.Replaces != nil {
			d.Losses = folder.Losses(it.work)
		}
		for _, sink := range it.stages.Outputs() {
			files, err := folder.InTheWay(ctx, it.work, sink)
			d.InTheWay.Add(files)
			d.Risk = cmp.Or(d.Risk, err)
		}
	})
	return f, ctx.Err()
}

// Losses returns what the files that do not fail would replace.
func (f *Forecast) Losses() store.Losses {
	all := store.Losses{}
	for _, d := range f.Due {
		if d.Failure == nil {
			maps.Copy(all, d.Losses)
		}
	}
	return all
}

// PlayAside plays a pipeline that reads one file and writes only to standard output. It does so in this process,
// and discards the frames.
func PlayAside(ctx context.Context, p *config.Pipeline) (*worker.Outcome, error) {
	pool := &worker.Pool{Launch: worker.InProcess(func(output.Delivery) error { return nil }), JoinStream: func(output.Stream) error { return nil }}
	defer pool.Close()
	return pool.Do(ctx, worker.ReadOnly(&worker.Job{Pipeline: p.Name, Stages: config.Portable(p.Stages), IsFile: true}))
}
