package worker

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/journal"
)

// runningJob is the worker's side of a job.
type runningJob struct {
	*Job
	server *server
	id     int64
	ctx    context.Context
	cancel context.CancelFunc
	// asking lets one sink at a time wait for an answer.
	asking  sync.Mutex
	answers chan answer
	// listening is set once the runner wants to hear of stored frames.
	listening atomic.Bool
	// delivering counts the sinks that wait for the Receiver.
	delivering atomic.Int32
	// probing is the activity of a probe.
	probing atomic.Int64

	mu sync.Mutex
	// playing is set while the pipeline may be asked for its progress.
	playing *pipeline.Pipeline
	// counted has all of the progress that does not come from the pipeline.
	counted Progress
	// waits counts the times that the job was seen delivering.
	waits  int64
	result Result
	unsent []output.Entry
	paths  records.Paths
	log    journal.WriteLog
	// updated are the paths that sinks with update have claimed.
	updated output.PathSet
	// stockFiles has the name under which each path of a stock sink is written.
	stockFiles map[string]string
}

func (s *server) newJob(ctx context.Context, id int64, job *Job) *runningJob {
	j := &runningJob{
		Job: job, server: s, id: id, answers: make(chan answer, 1), stockFiles: map[string]string{},
		log: journal.WriteLog{Scratch: job.Scratch, Mark: job.Mark, Key: job.Key},
	}
	j.ctx, j.cancel = context.WithCancel(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[id] = j
	return j
}

func (j *runningJob) play() error {
	if j.Probe != nil {
		return j.probe()
	}
	p := &config.Pipeline{Name: j.Pipeline, Stages: j.Stages}
	config.Restore(p.Stages)
	defer j.server.devices.release(j.server.devices.assign(p))
	b, err := play.BuildAll(p, j.DryRun)
	if err != nil {
		return err
	}
	defer b.Close()
	host := element.Host{IsFile: j.IsFile, InBatch: true}
	if j.DryRun { // The second frame shows whether each gets a path of its own.
		for _, n := range b.Stages {
			if n.Stage.Decodes() {
				pipeline.Set(n.Element, property.Value{Name: "num-buffers", Text: "2"})
			}
		}
	} else {
		b.Claim = j.claimForStockSink
		host.Job = output.Job{
			Claim: j.claim, Target: j.target, Wrote: j.wrote, Spooled: j.spooled, Failed: j.failed, Passed: j.passed,
			Mark: j.Mark, Scratch: j.Scratch, Source: j.Source, Labels: j.Labels, PathAndName: j.PathAndName,
			Stdout: stdout{j}, JoinStream: j.joinStream, Receiver: j.server.receiver, LabelsJSON: j.LabelsJSON,
		}
		if j.Delivers && j.server.receiver == nil {
			host.Job.Receiver = j.deliver
		}
		if j.Announces {
			host.Job.Stored, j.result.InPlace = j.stored, map[string]int{}
		}
	}
	b.Give(host)
	b.CountStockSinks(p, host.Job.Passed)
	if j.Meters != nil {
		b.Measure(func(stage string) *pipeline.Meter { return j.server.meter(j.Meters[stage]) })
	}
	j.locked(func() { j.playing = b.Pipeline })
	defer j.locked(func() { j.playing = nil })
	return b.Play(j.ctx, j)
}

// finish sends the result of a job whose pipeline has been closed.
func (j *runningJob) finish(err error) {
	defer j.cancel()
	s := j.server
	if err != nil {
		j.result.Error = err.Error()
		if failure, is := errors.AsType[*pipeline.Failure](err); is {
			j.result.Culprit = failure.Element
		}
	}
	j.log.Close()
	claimed := j.paths.Series()
	j.result.Files = claimed
	j.dropEmptyStockFiles()
	if err != nil && !j.result.Unwritable && !j.Replaces && j.ctx.Err() == nil {
		j.dropUnfinishedFiles()
	}
	s.mu.Lock()
	delete(s.jobs, j.id)
	if claimed != nil {
		s.ended[j.id] = claimed
	}
	s.mu.Unlock()
	last := report{ID: j.id, Result: &j.result, Entries: j.unsent}
	if j.Meters != nil {
		last.Heartbeat = s.heartbeat()
	}
	if !s.reportPoison() {
		s.send(last)
	}
}

func (j *runningJob) locked(work func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	work()
}

func (j *runningJob) progress() (now Progress, active bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.playing == nil {
		now.Activity = j.counted.Activity + j.probing.Load()
		return now, now.Activity > 0
	}
	// A job that waits behind another one's frame has not hung.
	if j.delivering.Load() > 0 {
		j.waits++
	}
	now = j.counted
	now.Share, now.Activity = j.playing.Progress(), j.playing.Activity()+j.waits
	return now, true
}

// recorded returns the path of an output.Entry as the records have it.
func (j *runningJob) recorded(path string) string {
	if path == "" || path == output.StdoutPath {
		return path
	}
	return records.Relative(j.Output, path)
}

func (j *runningJob) wrote(entry output.Entry) {
	entry.Path = j.recorded(entry.Path)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counted.Frames++
	j.counted.Bytes += entry.Bytes
	j.unsent = append(j.unsent, entry)
	if len(j.unsent) == entriesPerChunk {
		j.server.send(report{ID: j.id, Entries: j.unsent})
		j.unsent = j.unsent[:0]
	}
}

// stored passes on a file's frames, unless the file may be staged. Those are left to the runner, which moves it into place.
func (j *runningJob) stored(frames []output.Stored) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.result.Staged {
		return
	}
	j.result.InPlace[frames[0].Sink] += len(frames)
	if !j.listening.Load() {
		return
	}
	path := j.recorded(frames[0].Path)
	for chunk := range slices.Chunk(frames, entriesPerChunk) {
		chunk = slices.Clone(chunk)
		for i := range chunk {
			chunk[i].Path = path
		}
		j.server.send(report{ID: j.id, Stored: chunk})
	}
}

func (j *runningJob) passed(frames, bytes int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counted.Frames, j.counted.Bytes = j.counted.Frames+frames, j.counted.Bytes+bytes
	j.result.StockFrames, j.result.StockBytes = j.result.StockFrames+frames, j.result.StockBytes+bytes
}

func (j *runningJob) spooled(spool output.Spool) {
	j.locked(func() { j.result.Spools = append(j.result.Spools, spool) })
}

func (j *runningJob) joinStream(stream output.Stream) error {
	_, err := j.ask(report{Stream: &stream})
	return err
}

// pathErrors are the write errors that concern one path, so that the next input need not meet them.
var pathErrors = []error{syscall.ENAMETOOLONG, syscall.EISDIR, syscall.ENOTDIR, syscall.EEXIST, syscall.ENOTEMPTY, syscall.EINVAL, syscall.EILSEQ, syscall.EFBIG, os.ErrNotExist, context.Canceled}

func (j *runningJob) failed(err error) {
	if !slices.ContainsFunc(pathErrors, func(cause error) bool { return errors.Is(err, cause) }) {
		j.locked(func() { j.result.Unwritable = true })
	}
}

// ask waits for the runner's answer.
func (j *runningJob) ask(question report) (answer, error) {
	j.asking.Lock()
	defer j.asking.Unlock()
	if err := j.ctx.Err(); err != nil {
		return answer{}, err
	}
	question.ID = j.id
	j.server.send(question)
	select {
	case a := <-j.answers:
		if a.Refusal != "" {
			return a, errors.New(a.Refusal)
		}
		return a, nil
	case <-j.ctx.Done():
		return answer{}, j.ctx.Err()
	}
}

// Used and the methods below implement pipeline.Observer.
func (j *runningJob) Used(stage string, use backend.Use) {
	j.result.Uses = append(j.result.Uses, Use{stage, use})
	if stage == j.Stages[0].Name && use.Backend == backend.CPU {
		j.locked(func() { j.counted.LeftGPU = true })
	}
}

func (j *runningJob) Decoded(d element.Decoding) { j.result.Decodings = append(j.result.Decodings, d) }

func (j *runningJob) Dropped(cause string, frames int64) {
	if j.result.Dropped == nil {
		j.result.Dropped = map[string]int64{}
	}
	j.result.Dropped[cause] += frames
}

// Warned keeps only a few warnings, since a stock element may warn about every frame.
func (j *runningJob) Warned(text string) {
	const maxWarnings = 10
	if len(j.result.Warnings) < maxWarnings && !slices.Contains(j.result.Warnings, text) {
		j.result.Warnings = append(j.result.Warnings, text)
	}
}

// Informed does nothing, since only live inputs send such messages.
func (*runningJob) Informed(string) {}
