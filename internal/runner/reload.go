package runner

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/status"
)

// Edit is a saved config, or why a save is not one.
type Edit struct {
	Config *config.Config
	Err    error
}

// reload takes all of an edit, or none of it.
func (r *Runner) reload(ctx context.Context, edit Edit) {
	if edit.Err != nil {
		r.report(false, edit.Err.Error())
		return
	}
	before, plans := r.config, r.planAll(edit.Config)
	if err := r.verify(ctx, plans); err != nil || ctx.Err() != nil {
		for _, p := range plans {
			p.abandon()
		}
		if ctx.Err() == nil {
			r.report(false, err.Error())
		}
		return
	}
	moved := r.commit(ctx, edit.Config, plans)
	if err := startErrors(ctx, moved); ctx.Err() != nil {
		return
	} else if err != nil {
		r.goBack(ctx, before, err)
		return
	}
	lines := config.Changes(before, edit.Config)
	if len(lines) == 0 {
		r.report(true, "nothing changed")
		return
	}
	r.locked(func() {
		r.before = before
		for _, l := range r.lanes() {
			l.edited = false
		}
		for _, l := range moved {
			l.edited = true
		}
		for _, p := range plans {
			if begun := len(p.track.begun); p.restaged && begun > 0 {
				lines = append(lines, fmt.Sprintf("%s: the edit is for %s; %d begun before it will not be redone", p.edition.Name, count(len(p.track.waiting), "file"), begun))
			}
		}
	})
	r.report(true, strings.Join(lines, "\n"))
}

// goBack returns to the config before an edit that has failed at work.
func (r *Runner) goBack(ctx context.Context, before *config.Config, cause error) {
	r.commit(ctx, before, r.planAll(before))
	r.locked(func() {
		for _, l := range r.lanes() {
			l.edited = false
		}
	})
	r.report(false, cause.Error())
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
