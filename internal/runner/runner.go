// Package runner runs a checked config, and takes edits to it while it runs. It hands the
// files to a batch, and the other inputs to package live.
//
// One loop makes every change. It plans an edit, tries it in a dry run beside the running
// stages, and only then commits it.
package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/stats"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/watch"
)

const (
	// pollEvery is how often the loop checks on the live inputs.
	pollEvery = 100 * time.Millisecond
	// StopDeadline is how long Run may take to finish the live inputs' files once it is stopped.
	StopDeadline = live.StopDeadline
)

// Options say how to run.
type Options struct {
	batch.Options
	// Log gets a line for each failure, warning and reload. With ShowProgress it also gets a progress bar.
	Log          io.Writer
	ShowProgress bool
	// Failed, if set, is told in place of Log of each input that has failed for good. It is called on any goroutine, and must not block.
	Failed func(pipeline string, in frame.Input, cause string)
	// Edits, if set, delivers the saves of the config at ConfigPath, if that is set.
	Edits      <-chan Edit
	ConfigPath string
	// Measure keeps each stage's frames, time and latest picture, for Snapshot and Picture.
	Measure bool
	// UsualOutput, if set, is the folder to leave out of the search for inputs, in place of the config's output.
	UsualOutput string
	// AlsoWrites is a file that the caller will write. The run is refused if that is an input.
	AlsoWrites string
	// Narrow, if set, returns the stages and the files to play in place of those of a pipeline.
	Narrow func(*config.Pipeline, []*inputs.Input) (*config.Pipeline, []*inputs.Input)
	// LiveFor, if set, is how long live inputs keep the run going.
	LiveFor time.Duration
}

// Runner is one run of a config.
type Runner struct {
	options Options
	log     *report.Log
	stats   *stats.Run
	stdout  stdout
	host    *live.Host
	// tables are the watched tables. awaitsTable is the last save of the config, if a save of one of them should try it again.
	tables      *watch.Set
	awaitsTable *config.Config
	// followed has what the events have said of each live input and stock source. Only the loop uses it.
	followed followed
	// woken tells the loop that a pipeline or the batch has ended.
	woken chan struct{}

	// mu guards the rest, with the pipelines and their live inputs. Only the loop changes the config,
	// the generations and the live inputs, so it reads them without the lock.
	mu        sync.Mutex
	batch     *batch.Batch
	config    *config.Config
	pipelines []*pipelineState
	stockRuns []*live.StockRun
	// hideProgress is set once there is a progress bar.
	hideProgress func()
	// status has the fields of a Snapshot that are kept, and not gathered each time.
	status report.Snapshot
}

// New prepares to run a config that has passed Check.
func New(c *config.Config, options Options) *Runner {
	r := &Runner{options: options, log: report.NewLog(options.Log), config: c, woken: make(chan struct{}, 1)}
	r.tables = watch.NewSet(inputs.MaxKeptList)
	r.status = report.Snapshot{Config: options.ConfigPath, Started: time.Now()}
	r.stats = stats.New(r.log, options.Measure)
	r.stdout.to, r.stdout.wake = options.Stdout, r.wake
	job := output.Job{Run: &output.Run{}, Stdout: &r.stdout, Receiver: options.Receiver}
	job.Passed = job.Run.Add
	if options.Events != nil {
		job.Stored = options.Events.Frames
	}
	r.options.Stdout, r.options.JoinStream = job.Stdout, job.Run.JoinStream
	r.host = &live.Host{Log: r.log, Job: job, Failed: r.failLive, Wake: r.wake}
	return r
}

// Run works until every input has ended or ctx does. One input's failure does not affect the others.
// With an error, the run was refused and has written nothing.
func (r *Runner) Run(ctx context.Context) (*report.Summary, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r.locked(func() { r.batch = batch.New(ctx, r.options.Options, listener{r}) })
	plans, err := r.planStart(ctx)
	if err != nil {
		_ = r.batch.Close()
		return refuse(err)
	}
	r.commit(ctx, r.config, plans, false)
	var background sync.WaitGroup
	howTo := "press Ctrl-C to stop it"
	if r.options.ConfigPath != "" {
		howTo = "save " + report.Printable(r.options.ConfigPath) + " to change the run, and " + howTo
	}
	if r.options.Watch {
		background.Go(func() { r.watchInputs(ctx) })
		r.log.Line("watching for new files; " + howTo)
	} else if r.liveInputs() != nil && r.options.Edits != nil {
		r.log.Line("running; " + howTo)
	}
	r.loop(ctx)

	stop()
	background.Go(func() { err = r.batch.Close() })
	r.host.Stop(r.liveInputs())
	background.Wait()
	r.announceStopped(r.liveInputs())
	r.locked(r.announceChanges)
	if err != nil && r.batch.Halted() == nil {
		r.log.Error(err)
	}
	if r.hideProgress != nil {
		r.hideProgress()
	}
	return r.summarize(cmp.Or(r.batch.Halted(), err)), nil
}

func (r *Runner) loop(ctx context.Context) {
	for tick := time.Tick(pollEvery); ctx.Err() == nil; {
		r.pollLive(ctx)
		if !r.busy() || r.stdout.closed.Load() {
			return
		}
		select {
		case edit := <-r.options.Edits:
			r.reload(ctx, edit)
		case <-r.tables.Changed:
			r.reloadTables(ctx)
		case <-r.woken:
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// pollLive does what the live inputs cannot do for themselves.
func (r *Runner) pollLive(ctx context.Context) {
	var failed []failedEdit
	r.locked(func() {
		now := time.Now()
		for _, p := range r.pipelines {
			for _, in := range slices.Clone(p.live) {
				switch action, cause := in.Poll(now); action {
				case live.PlayAsFile:
					r.unfollow(in)
					r.playAsFile(p, in)
				case live.RollBack:
					failed = append(failed, failedEdit{p, p.Locate(cause)})
				}
			}
		}
		r.announceChanges()
	})
	if failed != nil {
		r.rollBack(ctx, failed)
	}
}

func (r *Runner) busy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	timeIsUp := r.options.LiveFor > 0 && time.Since(r.status.Started) > r.options.LiveFor
	return r.batch.Busy() || r.options.Watch && r.batch.Halted() == nil ||
		slices.ContainsFunc(r.stockRuns, (*live.StockRun).Playing) || !timeIsUp && slices.ContainsFunc(r.liveInputs(), (*live.Input).Active)
}

// outputError is why the output folder's records could not be opened.
type outputError struct{ error }

func (e *outputError) Unwrap() error { return e.error }

// refuse ends a run that could not start. A mistake of the user's is returned as an error,
// while a failing output folder or server gives a halted run.
func refuse(err error) (*report.Summary, error) {
	_, ofOutput := errors.AsType[*outputError](err)
	if ofOutput && !errors.Is(err, records.ErrBusy) && !errors.Is(err, records.ErrUnreadable) || storage.IsTransient(err) {
		return &report.Summary{Text: "error: " + report.Sanitize(err.Error()) + "\n", Halted: err}, nil
	}
	return nil, err
}

func (r *Runner) fail(pipeline string, in frame.Input, cause string) {
	if r.options.Failed != nil {
		r.options.Failed(pipeline, in, report.Cause(in, cause))
	} else {
		r.log.About(in, "error", cause)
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

func (r *Runner) liveInputs() (all []*live.Input) {
	for _, p := range r.pipelines {
		all = append(all, p.live...)
	}
	return all
}

// stdout is the standard output that all sinks of a run share. It writes one whole frame
// at a time. Once the reader has gone, it drops the frames and ends the run.
type stdout struct {
	mu     sync.Mutex
	to     io.Writer
	closed atomic.Bool
	wake   func()
}

func (s *stdout) Write(frame []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	written, err := s.to.Write(frame)
	if !errors.Is(err, syscall.EPIPE) {
		return written, err
	}
	s.closed.Store(true)
	s.wake()
	return len(frame), nil
}
