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
	files := r.batch.Totals()
	frames, elapsed, left := files.Frames+r.written.Frames.Load(), time.Since(r.started), "?"
	if files.Share > 0 {
		left = time.Duration(float64(elapsed) * (1 - files.Share) / files.Share).Round(time.Second).String()
	}
	finished := files.Done + files.Skipped + files.Failed
	return files.Share, fmt.Sprintf("%d/%d inputs, %d frames, %.0f frames/s, %s left",
		finished, finished+files.Unfinished, frames, float64(frames)/elapsed.Seconds(), left)
}

func (p *progress) close() {
	if p.bars != nil {
		close(p.closing)
		<-p.closed
		p.bars.Wait()
		p.run.log.redirect(p.run.options.Log)
	}
}
