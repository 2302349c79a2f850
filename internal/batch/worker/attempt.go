package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/records"
)

// Order is the runner's side of a job.
type Order interface {
	// Prepare returns the job for one attempt. Alone, it has the machine to itself.
	Prepare(alone bool) (*Job, error)
	// Discard removes what the last attempt wrote.
	Discard() error
	// Claim is that of a records.Attempt.
	Claim(path string, use output.Use) (exists bool, err error)
	// Progressed hears how far the attempt has come.
	Progressed(Progress)
	// Stdout is nil unless the job writes there. Such a job runs alone, and its frames cannot be taken back.
	Stdout() io.Writer
}

// Ending is a job's result, and its hold on the paths that it wrote.
type Ending struct {
	Result
	// Lost is set where the job has crashed its worker, or hung.
	Lost bool
	// Release is called once the records know the files.
	Release func()
}

// loss is an attempt that ended with its worker.
type loss struct {
	cause string
	blame blame
}

type blame int

const (
	// bystander is a job that was ended for another's sake.
	bystander blame = iota
	// suspect is a job that may be the cause.
	suspect
	guilty
)

// Do does a job. When a worker dies or hangs, each job that may be the cause is tried again
// alone, and fails only if it happens again. The error is no fault of the input's.
func (p *Pool) Do(ctx context.Context, order Order) (*Ending, error) {
	for suspected := false; ; {
		a := &attempt{pool: p, order: order}
		ending, lost, err := a.run(ctx, suspected || order.Stdout() != nil)
		if lost == nil {
			return ending, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err := order.Discard(); err != nil {
			return nil, err
		}
		if lost.blame == guilty || lost.blame == suspect && suspected || a.wroteStdout {
			return &Ending{Result{Error: lost.cause}, true, func() {}}, nil
		}
		suspected = suspected || lost.blame == suspect
	}
}

type attempt struct {
	pool        *Pool
	order       Order
	wroteStdout bool
	// mayWait is set where a stock sink can hold the job up for as long as its reader likes.
	mayWait bool

	client *client
	call   *call
	id     int64
	// These count ticks, so that neither a suspended run nor a slow reader is taken for a hang.
	seen         Progress
	idle, played time.Duration
}

// cancelDeadline is how long a job gets to stop by itself.
const cancelDeadline = time.Second

func (a *attempt) run(ctx context.Context, alone bool) (*Ending, *loss, error) {
	gate := a.pool.company.RLocker()
	if alone {
		gate = &a.pool.company
	}
	gate.Lock()
	defer gate.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	job, err := a.order.Prepare(alone)
	if err == nil {
		a.client, err = a.pool.client()
	}
	if err != nil {
		return nil, nil, err
	}
	for stage := range (&config.Pipeline{Stages: job.Stages}).All() {
		a.mayWait = a.mayWait || play.IsSink(stage) && stage.Element.Stock && stage.Element.Factory != "fakesink"
	}
	var hangUp func()
	a.id = a.pool.lastID.Add(1)
	a.call, hangUp = a.client.begin(request{ID: a.id, Job: job})
	defer hangUp()
	return a.follow(ctx)
}

func (a *attempt) follow(ctx context.Context) (*Ending, *loss, error) {
	tick := time.NewTicker(pulseEvery)
	defer tick.Stop()
	for {
		select {
		case r := <-a.call.reports:
			if r.Result != nil {
				c, id := a.client, a.id
				return &Ending{*r.Result, false, func() { go c.out.send(request{ID: id, Release: true}) }}, nil, nil
			} else if err := a.answer(r); err != nil {
				a.cancel()
				return nil, nil, err
			}
		case <-tick.C:
			if lost := a.watch(); lost != nil {
				a.client.kill()
				return nil, lost, nil
			}
		case <-a.client.dead:
			if len(a.call.reports) > 0 {
				continue
			} else if a.client.wasKilled() {
				return nil, &loss{"the worker process was stopped", bystander}, nil
			}
			return nil, &loss{a.client.cause, suspect}, nil
		case <-ctx.Done():
			a.cancel()
			return nil, nil, ctx.Err()
		}
	}
}

func (a *attempt) answer(question report) error {
	var reply answer
	if question.Claim != "" {
		var err error
		reply.Exists, err = a.order.Claim(question.Claim, question.Use)
		if refusal, is := errors.AsType[records.Refusal](err); is {
			reply.Refusal = refusal.Error()
		} else if err != nil {
			return err
		}
	} else if question.Stream != nil {
		if err := a.pool.JoinStream(*question.Stream); err != nil {
			reply.Refusal = err.Error()
		}
	} else if err := a.passFrame(question.Frame); err != nil {
		return err
	}
	a.idle = 0
	a.client.out.send(request{ID: a.id, Answer: &reply})
	return nil
}

func (a *attempt) passFrame(size int) error {
	w := a.client.frames
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.client.isDead() {
		return nil
	}
	frame, err := w.view(size)
	if err == nil {
		a.wroteStdout = true
		_, err = a.order.Stdout().Write(frame)
	}
	if err != nil {
		return fmt.Errorf("cannot write to standard output: %w", err)
	}
	return nil
}

func (a *attempt) watch() *loss {
	a.idle, a.played = a.idle+pulseEvery, a.played+pulseEvery
	if now := *a.call.progress.Load(); now != a.seen {
		a.seen, a.idle = now, 0
		a.order.Progressed(now)
	}
	switch p := a.pool; {
	case p.Timeout > 0 && a.played > p.Timeout:
		return &loss{fmt.Sprintf("it was not done within the timeout of %v", p.Timeout), guilty}
	case p.Stall == 0 || a.mayWait || a.idle <= p.Stall:
		return nil
	}
	lost := &loss{fmt.Sprintf("it hung: nothing was read or written for %v", a.pool.Stall), guilty}
	if a.call.accompanied.Load() { // it may only have been waiting for one that hung
		lost.blame = suspect
	}
	return lost
}

// cancel returns once the job can write nothing more.
func (a *attempt) cancel() {
	go a.client.out.send(request{ID: a.id, Cancel: true})
	for deadline := time.After(cancelDeadline); ; {
		select {
		case r := <-a.call.reports:
			if r.Result != nil {
				go a.client.out.send(request{ID: a.id, Release: true})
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
