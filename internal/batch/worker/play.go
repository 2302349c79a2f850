package worker

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/records"
)

// playback is a job in the worker.
type playback struct {
	*Job
	server *server
	id     int64
	ctx    context.Context
	cancel context.CancelFunc
	// asking lets one sink at a time wait for an answer.
	asking  sync.Mutex
	answers chan answer

	mu sync.Mutex
	// pipeline is set while it may be asked how far it is.
	pipeline      *gstx.Pipeline
	result        Result
	frames, bytes int64
	leftGPU       bool
	unsent        []sink.Entry
	paths         records.Paths
	trail         *records.Trail
	// updated are the paths that sinks with update have claimed.
	updated output.Claims
	// stockFiles has the name that each path of a stock sink is written under.
	stockFiles map[string]string
	// looked counts the files that were checked after a failure.
	looked int64
}

func (s *server) newPlay(ctx context.Context, id int64, job *Job) *playback {
	p := &playback{Job: job, server: s, id: id, answers: make(chan answer, 1), stockFiles: map[string]string{}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plays[id] = p
	return p
}

func (p *playback) run() {
	defer p.cancel()
	if err := p.playToEnd(); err != nil {
		p.result.Error = err.Error()
		if failure, is := errors.AsType[*gstx.Failure](err); is {
			p.result.Culprit = failure.Element
		}
	}
	if p.trail != nil {
		p.trail.Close()
	}
	p.result.Files = p.paths.Series()
	p.result.Batches = [][]sink.Entry{p.unsent}
	claimed := p.result.Files
	p.keepWrittenStockFiles()
	if p.result.Error != "" && !p.result.Unwritable && !p.Stage && p.ctx.Err() == nil {
		p.keepWholeFiles(p.ctx)
	}
	p.server.mu.Lock()
	if delete(p.server.plays, p.id); claimed != nil {
		p.server.ended[p.id] = claimed
	}
	p.server.mu.Unlock()
	if p.server.reportPoison() {
		return
	}
	if p.Meters != nil {
		p.server.out.send(report{Pulse: p.server.pulse()})
	}
	p.server.out.send(report{ID: p.id, Result: &p.result})
}

func (p *playback) playToEnd() error {
	stages := &config.Pipeline{Name: p.Pipeline, Stages: p.Stages}
	defer p.server.devices.assign(stages)()
	b, err := play.Whole(stages, nil, p.Rehearsal)
	if err != nil {
		return err
	}
	defer b.Close()
	if p.IsFile {
		nvdecsrc.ReadAsFile(b.Stages[0].Element)
	}
	if !p.Rehearsal {
		b.Claim = p.claimForStockSink
		b.EachFramesink((&sink.Job{
			Claim: p.claim, Target: p.target, Wrote: p.wrote, Spooled: p.spooled, Failed: p.failed,
			Mark: p.Mark, Scratch: p.Scratch, Source: p.Source, Labels: p.Labels, PathAndName: p.PathAndName,
			Stdout: stdout{p}, JoinStream: p.joinStream, Receiver: p.server.receiver,
		}).Join)
	}
	if p.Meters != nil {
		b.Measure(func(stage string) *gstx.Meter { return p.server.meter(p.Meters[stage]) })
	}
	p.locked(func() { p.pipeline = b.Pipeline })
	defer p.locked(func() { p.pipeline = nil })
	return b.Play(p.ctx, p)
}

func (p *playback) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

func (p *playback) progress() (_ Progress, playing bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pipeline == nil {
		return Progress{Activity: p.looked}, p.looked > 0
	}
	return Progress{Share: p.pipeline.Progress(), Frames: p.frames, Bytes: p.bytes, Activity: p.pipeline.Activity(), LeftGPU: p.leftGPU}, true
}

func (p *playback) wrote(entry sink.Entry) {
	if entry.Path != "" {
		entry.Path = records.Relative(p.Output, entry.Path)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frames, p.bytes = p.frames+1, p.bytes+entry.Bytes
	if p.unsent = append(p.unsent, entry); len(p.unsent) == entriesAtOnce {
		p.server.out.send(report{ID: p.id, Entries: p.unsent})
		p.unsent = p.unsent[:0]
	}
}

func (p *playback) spooled(spool sink.Spool) {
	p.locked(func() { p.result.Spools = append(p.result.Spools, spool) })
}

func (p *playback) joinStream(stream sink.Stream) error {
	_, err := p.ask(report{Stream: &stream})
	return err
}

// ofOnePath are the failures to write that another input need not meet.
var ofOnePath = []error{syscall.ENAMETOOLONG, syscall.EISDIR, syscall.ENOTDIR, syscall.EEXIST, syscall.ENOTEMPTY, syscall.EINVAL, syscall.EILSEQ, syscall.EFBIG, os.ErrNotExist, context.Canceled}

func (p *playback) failed(err error) {
	if !slices.ContainsFunc(ofOnePath, func(cause error) bool { return errors.Is(err, cause) }) {
		p.locked(func() { p.result.Unwritable = true })
	}
}

// ask waits for the runner's answer.
func (p *playback) ask(question report) (answer, error) {
	p.asking.Lock()
	defer p.asking.Unlock()
	if err := p.ctx.Err(); err != nil {
		return answer{}, err
	}
	question.ID = p.id
	p.server.out.send(question)
	select {
	case a := <-p.answers:
		if a.Refusal != "" {
			return a, errors.New(a.Refusal)
		}
		return a, nil
	case <-p.ctx.Done():
		return answer{}, p.ctx.Err()
	}
}

// Used implements gstx.Observer.
func (p *playback) Used(element string, use backend.Use) {
	p.result.Uses = append(p.result.Uses, Use{element, use})
	if element == p.Stages[0].Name && use.Backend == backend.CPU {
		p.locked(func() { p.leftGPU = true })
	}
}

// Decoded implements gstx.Observer.
func (p *playback) Decoded(d gstx.Decoding) { p.result.Decodings = append(p.result.Decodings, d) }

// Warned implements gstx.Observer. A stock element may warn of every frame.
func (p *playback) Warned(text string) {
	const mostWarnings = 10
	if len(p.result.Warnings) < mostWarnings && !slices.Contains(p.result.Warnings, text) {
		p.result.Warnings = append(p.result.Warnings, text)
	}
}

// Informed implements gstx.Observer. Only a live input's trouble passes.
func (*playback) Informed(string) {}
