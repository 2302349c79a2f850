package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records/plan"
)

// Handler is the runner's side of a job.
type Handler interface {
	// Prepare returns the job for one attempt. Alone means that no other job will run beside it.
	Prepare(alone bool) (*Job, error)
	// Discard removes what the last attempt wrote.
	Discard() error
	// Claim decides about a path that holds a file, or is remote. A plan.Refusal fails only this job.
	Claim(path string, use output.Use) (exists bool, err error)
	// Progressed is told how far the attempt has come.
	Progressed(Progress)
	// Listening reports whether Stored is to be called. That gets the frames of each file that is whole under its own name.
	Listening() bool
	Stored([]output.Stored)
	// Stdout is nil unless the job writes there. Such a job runs alone, and its frames cannot be taken back.
	Stdout() io.Writer
}

// ReadOnly returns the Handler of a job that writes nothing.
func ReadOnly(job *Job) Handler { return readOnly{job} }

type readOnly struct{ job *Job }

func (r readOnly) Prepare(bool) (*Job, error)           { return r.job, nil }
func (readOnly) Discard() error                         { return nil }
func (readOnly) Claim(string, output.Use) (bool, error) { return false, nil }
func (readOnly) Progressed(Progress)                    {}
func (readOnly) Listening() bool                        { return false }
func (readOnly) Stored([]output.Stored)                 {}
func (readOnly) Stdout() io.Writer                      { return nil }

// Outcome is a job's result. The worker keeps other jobs from its paths until Release.
type Outcome struct {
	Result
	// Entries say where each frame went.
	Entries output.Entries
	// Crashed is set if the job crashed its worker or hung.
	Crashed bool

	client *client
	id     int64
}

// Release is called once the records list the job's files.
func (o *Outcome) Release() {
	if o.client != nil {
		go o.client.send(request{ID: o.id, Release: true})
	}
}

// crash is why an attempt ended together with its worker.
type crash struct {
	cause string
	blame blame
}

type blame int

const (
	// innocent is a job whose worker was killed because of another job.
	innocent blame = iota
	// suspect is a job that may be the cause.
	suspect
	guilty
)

// Do runs a job. When a worker dies or hangs, each job that may be the cause is tried again
// alone, and fails only if that happens again. An error is never the input's fault.
func (p *Pool) Do(ctx context.Context, handler Handler) (*Outcome, error) {
	delivered := map[string]int{}
	for suspected := false; ; {
		a := &attempt{pool: p, handler: handler, id: p.lastID.Add(1), delivered: delivered, offered: map[string]int{}}
		outcome, crashed, err := a.run(ctx, suspected || handler.Stdout() != nil)
		if crashed == nil {
			return outcome, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err := handler.Discard(); err != nil {
			return nil, err
		}
		if crashed.blame == guilty || crashed.blame == suspect && suspected || a.wroteStdout {
			return &Outcome{Result: Result{Error: crashed.cause}, Crashed: true}, nil
		}
		suspected = suspected || crashed.blame == suspect
	}
}

type attempt struct {
	pool        *Pool
	handler     Handler
	id          int64
	client      *client
	call        *call
	wroteStdout bool
	// offered counts each sink's frames for the Receiver in this attempt, and delivered those that it has had from any.
	offered, delivered map[string]int
	// mayBlock is set if a stock sink can hold the job up for as long as its reader likes.
	mayBlock bool
	// listening is what the job has been told.
	listening bool

	seen Progress
	// idle and played count ticks and not the clock, so that neither a suspended run nor a slow reader looks like a hang.
	idle, played time.Duration
}

// cancelDeadline is how long a job gets to stop before its worker is killed.
const cancelDeadline = time.Second

func (a *attempt) run(ctx context.Context, alone bool) (*Outcome, *crash, error) {
	gate := a.pool.exclusive.RLocker()
	if alone {
		gate = &a.pool.exclusive
	}
	gate.Lock()
	defer gate.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	job, err := a.handler.Prepare(alone)
	if err == nil {
		a.client, err = a.pool.client()
	}
	if err != nil {
		return nil, nil, err
	}
	for stage := range (&config.Pipeline{Stages: job.Stages}).All() {
		a.mayBlock = a.mayBlock || stage.IsSink() && stage.Element.Stock && stage.Element.Factory != "fakesink"
	}
	a.listening = a.handler.Listening()
	a.call = a.client.begin(request{ID: a.id, Job: job, Listening: a.listening}, a.handler.Stored)
	defer a.client.end(a.id)
	return a.follow(ctx)
}

func (a *attempt) follow(ctx context.Context) (*Outcome, *crash, error) {
	for tick := time.Tick(heartbeatInterval); ; {
		select {
		case r := <-a.call.reports:
			if r.Result != nil {
				return &Outcome{Result: *r.Result, Entries: a.call.entries, client: a.client, id: a.id}, nil, nil
			} else if err := a.answer(r); err != nil {
				a.cancel()
				return nil, nil, err
			}
		case <-tick:
			a.checkListening()
			if hang := a.checkProgress(); hang != nil {
				a.client.kill()
				return nil, hang, nil
			}
		case <-a.client.dead:
			if len(a.call.reports) > 0 {
				continue
			} else if a.client.killed.Load() {
				return nil, &crash{"the worker process was stopped", innocent}, nil
			}
			return nil, &crash{a.client.cause, suspect}, nil
		case <-ctx.Done():
			a.cancel()
			return nil, nil, ctx.Err()
		}
	}
}

func (a *attempt) answer(question report) (err error) {
	var reply answer
	switch {
	case question.Claim != "":
		reply.Exists, err = a.handler.Claim(question.Claim, question.Use)
		if refusal, is := errors.AsType[plan.Refusal](err); is {
			reply.Refusal, err = refusal.Error(), nil
		}
	case question.Stream != nil:
		if refusal := a.pool.JoinStream(*question.Stream); refusal != nil {
			reply.Refusal = refusal.Error()
		}
	default:
		err = a.writeFrame(question.Frame, question.Delivery)
	}
	if err == nil {
		a.idle = 0
		a.client.send(request{ID: a.id, Answer: &reply})
	}
	return err
}

// checkListening tells the job of a reader that has come since its start.
func (a *attempt) checkListening() {
	if !a.listening && a.handler.Listening() {
		a.listening = true
		go a.client.send(request{ID: a.id, Listening: true})
	}
}

// checkProgress is called at each tick, and reports a timeout or a hang.
func (a *attempt) checkProgress() *crash {
	a.idle += heartbeatInterval
	a.played += heartbeatInterval
	if now := *a.call.progress.Load(); now != a.seen {
		a.seen, a.idle = now, 0
		a.handler.Progressed(now)
	}
	switch p := a.pool; {
	case p.Timeout > 0 && a.played > p.Timeout:
		return &crash{fmt.Sprintf("it was not done within the timeout of %v", p.Timeout), guilty}
	case p.Stall == 0 || a.mayBlock || a.idle <= p.Stall:
		return nil
	}
	hang := &crash{fmt.Sprintf("it hung: nothing was read or written for %v", a.pool.Stall), guilty}
	if a.call.overlapped.Load() { // It may only have been waiting for another job that hung.
		hang.blame = suspect
	}
	return hang
}

// cancel returns once the job can write nothing more.
func (a *attempt) cancel() {
	go a.client.send(request{ID: a.id, Cancel: true})
	for deadline := time.After(cancelDeadline); ; {
		select {
		case r := <-a.call.reports:
			if r.Result != nil {
				go a.client.send(request{ID: a.id, Release: true})
				return
			}
		case <-a.client.dead:
			return
		case <-deadline:
			a.client.kill()
			return
		}
	}
}
