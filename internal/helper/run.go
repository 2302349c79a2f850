package helper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/runner"
)

// stopDeadline is how long a run gets to finish its files once Python has left it.
const stopDeadline = runner.StopDeadline + time.Second

// runRequest has the arguments of 'pipeline run'. Its texts need not be UTF-8.
type runRequest struct {
	Config             records.Text
	Inputs, Vars, Sets []records.Text
	Backend            string
	Jobs               int
	Force              bool
	Stall              time.Duration
}

// runFrame describes the array that comes with it.
type runFrame struct {
	Pipeline records.Text `json:"pipeline"`
	Name     records.Text `json:"name"`
	Source   records.Text `json:"source"`
	Format   string       `json:"format"`
	// Captured is in microseconds since 1970.
	Captured int64           `json:"captured,omitempty"`
	Labels   json.RawMessage `json:"labels,omitempty"`
	// Record is passed on whole, so that Python gets any field that the manifest gains.
	Record records.Frame `json:"record"`
}

// configRun is the one run of a config that a helper serves. As under 'pipeline run', a worker process plays its files.
type configRun struct {
	// replies is closed when the run is over.
	replies chan reply
	cancel  context.CancelFunc
	stopped chan struct{}
}

// startRun answers once the config has been checked.
func (s *server) startRun(_ context.Context, r request, _ *reply) error {
	options := runner.Options{Options: batch.Options{Jobs: r.Run.Jobs, Force: r.Run.Force, Stall: r.Run.Stall, Launch: worker.Process()}}
	overrides := config.Overrides{Inputs: asStrings(r.Run.Inputs), Vars: asStrings(r.Run.Vars), Sets: asStrings(r.Run.Sets), Backend: r.Run.Backend}
	c, err := config.Load(string(r.Run.Config), s.catalog, overrides)
	if err == nil {
		err = options.Prepare(c, s.checkConfig)
	}
	if err != nil {
		return mistake{errors.New(address.RedactText(err.Error()))}
	}
	inbox := runner.NewInbox(s.share)
	options.Log = warningLog{inbox}
	options.Failed = func(_ string, in frame.Input, cause string) {
		inbox.Post(reply{Failure: report.Sanitize(cmp.Or(in.Source, in.Name)) + ": " + cause})
	}
	left, cancel := context.WithCancel(context.Background())
	run := &configRun{replies: make(chan reply), cancel: cancel, stopped: make(chan struct{})}
	s.run.Store(run)
	// A scheduler signals every process of a job.
	ctx, ignore := signal.NotifyContext(left, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		defer ignore()
		defer close(run.replies)
		err := inbox.Run(ctx, c, options, func(r reply) bool { return run.pass(ctx, r) })
		close(run.stopped)
		if ctx.Err() != nil {
			run.pass(left, reply{Error: "the run was stopped by a signal"})
		} else if err != nil {
			run.pass(left, reply{Error: address.RedactText(err.Error())})
		}
	}()
	return nil
}

func asStrings(texts []records.Text) (all []string) {
	for _, text := range texts {
		all = append(all, string(text))
	}
	return all
}

func (s *server) checkConfig(c *config.Config) error {
	if !slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool { return batch.WritesStdout(&p) }) {
		return errors.New(`no framesink of the config has the location "-", so there are no frames to yield; add one, or pass sets={"framesink.location": "-"}`)
	} else if err := s.registerElements(); err != nil {
		return err
	}
	return runner.CheckForInbox(c)
}

// share copies a frame to a block.
func (s *server) share(d output.Delivery) reply {
	b, err := s.memory.allocate(host, max(1, len(d.Data)))
	if err != nil {
		return reply{Error: err.Error()}
	}
	copy(b.bytes(), d.Data)
	if d.Axes == nil {
		d.Axes, d.DType = []int{len(d.Data)}, frame.Uint8.String()
	}
	f := &runFrame{
		Pipeline: records.Text(d.Pipeline), Name: records.Text(d.Identity.Name), Source: records.Text(d.Identity.Source),
		Format: d.Format, Labels: d.Labels, Record: records.NewFrame(d.Entry),
	}
	if d.Identity.Live() {
		f.Captured = d.Identity.Captured.UnixMicro()
	}
	return reply{Frame: f, Array: &array{Block: b.number, Segment: b.segment.number, Offset: b.offset, Size: b.size, Shape: d.Axes, DType: d.DType}}
}

// pass waits until Python asks for a reply, and reports whether it did.
func (r *configRun) pass(ctx context.Context, answer reply) bool {
	select {
	case r.replies <- answer:
		return true
	case <-ctx.Done():
		return false
	}
}

// receive waits for the run's next frame, warning or failure. An empty reply says that the run is over.
func (s *server) receive(_ context.Context, _ request, answer *reply) error {
	*answer = <-s.run.Load().replies
	return nil
}

// stopRun stops the run, if there is one, as Ctrl-C stops 'pipeline run'.
func (s *server) stopRun() {
	if run := s.run.Load(); run != nil {
		run.cancel()
		select {
		case <-run.stopped:
		case <-time.After(stopDeadline):
		}
	}
}

// warningLog posts the lines of a run's log that tell of trouble. An error there is one that the run outlives, such as a camera's.
type warningLog struct{ inbox *runner.Inbox[reply] }

func (l warningLog) Write(line []byte) (int, error) {
	if level, text, _ := strings.Cut(strings.TrimSpace(string(line)), ": "); level == "warning" || level == "error" {
		l.inbox.Post(reply{Warnings: []string{text}})
	}
	return len(line), nil
}
