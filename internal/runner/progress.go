package runner

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	refreshEvery = 150 * time.Millisecond
	barSteps     = 10_000
)

// progress draws a bar below the log on a terminal, once there are files to work on.
// It measures work in bytes of input, which are known without opening every file first.
type progress struct {
	run  *Runner
	bars *mpb.Progress
	text atomic.Pointer[string]
	// closing asks the bar to go, and closed says that it has.
	closing, closed chan struct{}
}

// show may be called again and again, under the runner's lock.
func (p *progress) show() {
	if p.bars != nil || !p.run.options.ShowProgress {
		return
	}
	p.text.Store(new(""))
	p.bars = mpb.New(mpb.WithOutput(p.run.options.Log), mpb.WithRefreshRate(refreshEvery))
	// One more than the steps, so that the bar lasts until close.
	bar := p.bars.AddBar(barSteps+1, mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *p.text.Load() })))
	p.run.log.redirect(p.bars)
	p.closing, p.closed = make(chan struct{}), make(chan struct{})
	go p.update(bar)
}

func (p *progress) update(bar *mpb.Bar) {
	defer close(p.closed)
	for tick := time.Tick(refreshEvery); ; {
		select {
		case <-p.closing:
			bar.Abort(true)
			return
		case <-tick:
			share, text := p.measure()
			p.text.Store(&text)
			bar.SetCurrent(int64(share * barSteps))
		}
	}
}

func (p *progress) measure() (share float64, text string) {
	r := p.run
	r.mu.Lock()
	defer r.mu.Unlock()
	done, total := r.batch.finishedSize, r.batch.finishedSize
	for _, j := range r.batch.jobs {
		if total += j.size; j.pipeline != nil {
			done += int64(j.pipeline.Progress() * float64(j.size))
		}
	}
	for _, t := range r.tracks {
		total += t.waitingSize
	}
	frames, elapsed, left := r.written.Frames.Load(), time.Since(r.started), "?"
	if done > 0 {
		share = float64(done) / float64(total)
		left = time.Duration(float64(elapsed) * (1 - share) / share).Round(time.Second).String()
	}
	finished := r.batch.done + r.batch.failed
	return share, fmt.Sprintf("%d/%d inputs, %d frames, %.0f frames/s, %s left",
		finished, finished+len(r.batch.jobs)+r.waiting(), frames, float64(frames)/elapsed.Seconds(), left)
}

func (p *progress) close() {
	if p.bars != nil {
		close(p.closing)
		<-p.closed
		p.bars.Wait()
		p.run.log.redirect(p.run.options.Log)
	}
}
