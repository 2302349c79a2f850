package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/report/status"
)

// Edit is a saved config, or why a save is not one.
type Edit struct {
	Config *config.Config
	Err    error
}

// startDeadline is how long the stages of an edit get to start.
const startDeadline = 5 * time.Second

var errNoStart = fmt.Errorf("the stages did not start within %v", startDeadline)

// reload takes an edit, unless any part of it fails its rehearsal.
func (r *Runner) reload(ctx context.Context, edit Edit) {
	if edit.Err != nil {
		r.report(false, edit.Err.Error())
		return
	}
	before := r.config
	plans, err := r.planAll(ctx, edit.Config, false)
	if err == nil {
		err = r.verify(ctx, plans)
	}
	if err == nil && slices.ContainsFunc(plans, func(p *plan) bool { return len(p.files) > 0 }) {
		_, err = r.batch.Book(batch.Folder(edit.Config))
	}
	if err != nil || ctx.Err() != nil {
		for _, p := range plans {
			p.abandon()
		}
		if ctx.Err() == nil {
			r.report(false, err.Error())
		}
		return
	}
	r.commit(ctx, edit.Config, plans, true)
	if failed := awaitStarts(ctx, plans); ctx.Err() != nil {
		return
	} else if failed != nil {
		r.takeBack(ctx, failed)
		if kept := config.Changes(before, r.config); kept != nil {
			r.log.line("the rest of the edit stays:\n  " + strings.Join(kept, "\n  "))
		}
		return
	}
	lines := config.Changes(before, edit.Config)
	for _, p := range plans {
		if files := p.track.queue.Counts(); !p.restaged || files.Begun == 0 || r.options.Watch {
			continue
		} else if batch.WritesStdout(p.edition.Pipeline) {
			lines = append(lines, fmt.Sprintf("%s: %s begun before the edit will not be redone", p.edition.Name, count(files.Begun, "file")))
		} else {
			lines = append(lines, fmt.Sprintf("%s: what was done before the edit will be redone", p.edition.Name))
		}
	}
	r.report(true, cmp.Or(strings.Join(lines, "\n"), "nothing changed"))
}

// failedEdit is a pipeline whose edit has passed its rehearsal, and then failed at work.
type failedEdit struct {
	track *track
	cause error
}

func awaitStarts(ctx context.Context, plans []*plan) (failed []failedEdit) {
	deadline := time.Now().Add(startDeadline)
	for _, p := range plans {
		for _, m := range p.moves {
			err := m.lane.startErr
			if c := m.lane.chain; err == nil {
				if err = c.failsBefore(ctx, c.started, time.Until(deadline)); err == nil && !isClosed(c.started) {
					err = errNoStart
				}
			}
			if err != nil {
				failed = append(failed, failedEdit{p.track, p.edition.locate(err)})
			}
		}
	}
	return failed
}

// takeBack undoes the last edit of some pipelines. A new one gives way to those that it
// displaced. The others are not touched.
func (r *Runner) takeBack(ctx context.Context, failed []failedEdit) {
	c := *r.config
	c.Pipelines = nil
	var displaced []config.Pipeline
	for _, t := range r.tracks {
		switch last := len(t.earlier) - 1; {
		case !slices.ContainsFunc(failed, func(f failedEdit) bool { return f.track == t }):
			c.Pipelines = append(c.Pipelines, *t.Pipeline)
		case last < 0:
			displaced = append(displaced, t.displaced...)
		default:
			t.earlier[last].Name = t.Name
			c.Pipelines, t.earlier = append(c.Pipelines, t.earlier[last]), t.earlier[:last]
		}
	}
	for _, p := range displaced {
		if !slices.ContainsFunc(c.Pipelines, func(other config.Pipeline) bool { return other.Name == p.Name }) {
			c.Pipelines = append(c.Pipelines, p)
		}
	}
	plans, err := r.planAll(ctx, &c, false)
	if err != nil {
		r.log.line("error: " + shown(err.Error()))
	}
	r.commit(ctx, &c, plans, false)
	var causes []string
	r.locked(func() {
		for _, f := range failed {
			causes = append(causes, f.cause.Error())
			for _, l := range f.track.lanes {
				l.edited = l.edited && len(f.track.earlier) > 0
			}
		}
	})
	r.report(false, strings.Join(slices.Compact(causes), "\n"))
}

func (r *Runner) report(applied bool, text string) {
	outcome := &status.Reload{Time: time.Now(), Applied: applied}
	for line := range strings.Lines(text) {
		outcome.Lines = append(outcome.Lines, shown(strings.TrimSuffix(line, "\n")))
	}
	heading := "reloaded " + Printable(r.options.ConfigPath) + ":"
	r.locked(func() {
		if r.lastReload = outcome; applied {
			r.reloadsApplied++
		} else {
			r.reloadsRefused++
			heading = "error: the edit was refused, and the old config runs on:"
		}
	})
	r.log.line(heading + "\n  " + strings.Join(outcome.Lines, "\n  "))
}
