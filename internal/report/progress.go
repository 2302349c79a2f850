package report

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

// ShowProgress draws a bar below the lines of a log that goes to a terminal. The returned function removes the bar.
func (l *Log) ShowProgress(started time.Time, totals func() Totals) (hide func()) {
	var text atomic.Pointer[string]
	text.Store(new(""))
	terminal := l.to
	bars := mpb.New(mpb.WithOutput(terminal), mpb.WithRefreshRate(refreshEvery))
	// The extra step keeps the bar from completing, and so vanishing, before it is hidden.
	bar := bars.AddBar(barSteps+1, mpb.PrependDecorators(decor.Percentage(decor.WC{W: 5})),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *text.Load() })))
	l.redirect(bars)
	stop := make(chan struct{})
	go func() {
		for tick := time.Tick(refreshEvery); ; {
			select {
			case <-stop:
				return
			case <-tick:
				now := totals()
				text.Store(new(now.progress(time.Since(started))))
				bar.SetCurrent(int64(now.Share * barSteps))
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		bar.Abort(true)
		bars.Wait()
		l.redirect(terminal)
	}
}

func (t Totals) progress(elapsed time.Duration) string {
	left := "?"
	if t.Share > 0 {
		left = time.Duration(float64(elapsed) * (1 - t.Share) / t.Share).Round(time.Second).String()
	}
	finished := t.Done + t.Skipped + t.Failed
	return fmt.Sprintf("%d/%d inputs, %d frames, %.0f frames/s, %s left",
		finished, finished+t.Unfinished, t.Frames, float64(t.Frames)/elapsed.Seconds(), left)
}
