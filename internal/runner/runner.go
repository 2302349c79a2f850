// Package runner runs a checked config, and takes edits to it as it runs.
//
// Files go to a batch. A live input is a lane of two GStreamer pipelines: a head that
// stays connected, and a chain that an edit replaces.
package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report/status"
	"github.com/framepipe/framepipe/internal/storage"
)

// Options say how to run.
type Options struct {
	batch.Options
	// Log gets a line for each failure, warning and reload, and the bar if ShowProgress.
	Log          io.Writer
	ShowProgress bool
	// Failed, if set, hears of each input that has failed for good. It is called on any goroutine, and must not wait.
	Failed func(pipeline string, in frame.Input, cause string)
	// Edits, if set, brings the saves of the config at ConfigPath.
	Edits      <-chan Edit
	ConfigPath string
	// Measure keeps each stage's frames, time and latest picture, for Snapshot and Picture.
	Measure bool
	// UsualOutput, if set, is left out of the search for inputs in place of the config's output.
	UsualOutput string
}

// Prepare calls check, which registers the elements. Meanwhile the worker, if one may be needed, loads its libraries.
func (o *Options) Prepare(c *config.Config, check func(*config.Config) error) error {
	if mayPlayFiles(c) {
		o.StartWorker()
	}
	return check(c)
}

// Runner is one run of a config.
type Runner struct {
	options  Options
	started  time.Time
	log      logger
	progress *progress
	// batch is set as the run starts, before there is any track.
	batch *batch.Batch
	// written is shared by the sinks in this process.
	written sink.Run
	stdout  stdout
	// meters counts those that have been made.
	meters int
	// woken tells the loop that a pipeline or the batch has ended.
	woken chan struct{}
	// working counts the stock sources and the search for new files, and draining the replaced chains.
	working, draining sync.WaitGroup

	// mu guards the rest, and the tracks and lanes. The loop alone changes the config,
	// the editions and the lanes, so it reads them without.
	mu         sync.Mutex
	config     *config.Config
	tracks     []*track
	stockPlays []*stockPlay

	lastReload                     *status.Reload
	reloadsApplied, reloadsRefused int64
	packets                        int64
	// unplanned counts inputs by why they were decoded from their start.
	unplanned map[string]int
}

// New prepares to run a config that has passed Check.
func New(c *config.Config, options Options) *Runner {
	r := &Runner{options: options, started: time.Now(), config: c, woken: make(chan struct{}, 1), unplanned: map[string]int{}}
	r.stdout.to, r.stdout.wake = options.Stdout, r.wake
	r.written.Stdout, r.written.Receiver, r.options.Stdout = &r.stdout, options.Receiver, &r.stdout
	r.options.JoinStream = r.written.JoinStream
	r.log.to, r.progress = options.Log, &progress{run: r}
	return r
}

const (
	// tendEvery is how often the loop looks for a lane that is due or stuck.
	tendEvery = 100 * time.Millisecond
	// StopDeadline is how long live stages get to finish their files when the run is stopped.
	StopDeadline = 2 * time.Second
)

// Run works until every input has ended or ctx does. A failed input costs the others nothing.
// With an error, the run was refused and has written nothing.
func (r *Runner) Run(ctx context.Context) (*Summary, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.locked(func() { r.batch = batch.New(ctx, r.options.Options, listener{r}) })
	plans, err := r.planAll(ctx, r.config, true)
	if err != nil {
		_ = r.batch.Close()
		return refuse(err)
	}
	r.commit(ctx, r.config, plans, false)
	if r.options.Watch {
		r.working.Go(func() { r.watchInputs(ctx) })
		r.log.line("watching for new files; save " + Printable(r.options.ConfigPath) + " to change the run, and press Ctrl-C to stop it")
	} else if r.lanes() != nil && r.options.Edits != nil {
		r.log.line("running; save " + Printable(r.options.ConfigPath) + " to change the run, and press Ctrl-C to stop it")
	}
	tick := time.NewTicker(tendEvery)
	defer tick.Stop()
	for ctx.Err() == nil && r.tend(ctx) && !r.stdout.closed.Load() {
		select {
		case edit := <-r.options.Edits:
			r.reload(ctx, edit)
		case <-r.woken:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
	stop()
	closed := make(chan error)
	go func() { closed <- r.batch.Close() }()
	r.stopLanes()
	r.working.Wait()
	if err = <-closed; err != nil && r.batch.Halted() == nil {
		r.log.line("error: " + shown(err.Error()))
	}
	r.progress.close()
	if r.stdout.closed.Load() {
		return &Summary{failed: r.batch.Totals().Failed > 0}, nil
	}
	summary := r.summarize()
	summary.halted = cmp.Or(r.batch.Halted(), err)
	return summary, nil
}

// refuse tells a mistake of the user's from an output folder or a server that fails.
func refuse(err error) (*Summary, error) {
	_, ofOutput := errors.AsType[*outputError](err)
	if ofOutput && !errors.Is(err, records.ErrBusy) && !errors.Is(err, records.ErrUnreadable) || storage.MayPass(err) {
		return &Summary{text: "error: " + shown(err.Error()) + "\n", halted: err}, nil
	}
	return nil, err
}

func (r *Runner) fail(pipeline string, in input, cause string) {
	if r.log.about(in, "error", cause); r.options.Failed != nil {
		r.options.Failed(pipeline, in.Input, in.shown(cause))
	}
}

func (r *Runner) wake() {
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

func (r *Runner) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

func (r *Runner) lanes() (all []*lane) {
	for _, t := range r.tracks {
		all = append(all, t.lanes...)
	}
	return all
}

// stopLanes stops the sources, and lets the stages finish what those have given.
func (r *Runner) stopLanes() {
	lanes, deadline := r.lanes(), time.Now().Add(StopDeadline)
	for _, l := range lanes {
		if l.head != nil {
			l.head.stop()
		}
	}
	for _, l := range lanes {
		if l.chain != nil {
			// Half of the time goes to the frames that wait, and half to closing the files.
			await(context.Background(), l.chain.ended, deadline.Add(-StopDeadline/2))
		}
	}
	r.locked(func() {
		for _, l := range lanes {
			l.remove()
		}
	})
	drained := make(chan struct{})
	go func() {
		r.draining.Wait()
		close(drained)
	}()
	await(context.Background(), drained, deadline)
}
