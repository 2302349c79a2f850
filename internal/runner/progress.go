package runner

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/gstx"
)

const refreshEvery = 150 * time.Millisecond

// progress writes the log, and below it a bar on a terminal. It measures work in
// bytes of input, which are known without opening every file first.
type progress struct {
	log     io.Writer
	written *sink.Run
	started time.Time
	inputs  int
	total   int64

	bars    *mpb.Progress
	bar     *mpb.Bar
	closing chan struct{}

	mu           sync.Mutex
	active       map[*job]*gstx.Pipeline
	finished     int
	finishedSize int64
}

func newProgress(options Options, jobs []job, written *sink.Run) *progress {
	p := &progress{log: options.Log, written: written, started: time.Now(), inputs: len(jobs), active: map[*job]*gstx.Pipeline{}}
	for _, j := range jobs {
		p.total += j.size
	}
	if options.ShowProgress {
		p.bars = mpb.New(mpb.WithOutput(options.Log), mpb.WithRefreshRate(refreshEvery))
		// One more than the total, so that the bar lasts until close.
		p.bar = p.bars.AddBar(p.total+1,
			mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})), mpb.AppendDecorators(decor.Any(p.status)))
		p.log, p.closing = p.bars, make(chan struct{})
		go p.update()
	}
	return p
}

func (p *progress) update() {
	for tick := time.Tick(refreshEvery); ; {
		select {
		case <-p.closing:
			return
		case <-tick:
			p.bar.SetCurrent(p.done())
		}
	}
}

func (p *progress) done() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	done := p.finishedSize
	for j, pipeline := range p.active {
		done += int64(pipeline.Progress() * float64(j.size))
	}
	return done
}

func (p *progress) status(bar decor.Statistics) string {
	p.mu.Lock()
	finished := p.finished
	p.mu.Unlock()
	frames, elapsed, left := p.written.Frames.Load(), time.Since(p.started), "?"
	if bar.Current > 0 {
		left = time.Duration(float64(elapsed) * float64(p.total-bar.Current) / float64(bar.Current)).Round(time.Second).String()
	}
	return fmt.Sprintf("%d/%d inputs, %d frames, %.0f frames/s, %s left", finished, p.inputs, frames, float64(frames)/elapsed.Seconds(), left)
}

func (p *progress) watch(j *job, pipeline *gstx.Pipeline) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active[j] = pipeline
}

func (p *progress) forget(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.active, j)
}

func (p *progress) finish(j *job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.finished++
	p.finishedSize += j.size
}

func (p *progress) println(line string) { _, _ = io.WriteString(p.log, line+"\n") }

func (p *progress) close() {
	if p.bars != nil {
		close(p.closing)
		p.bar.Abort(true)
		p.bars.Wait()
	}
}
