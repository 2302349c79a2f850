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
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
)

// Edit is a saved config, or why the save is not a valid one.
type Edit struct {
	Config *config.Config
	Err    error
}

// failedEdit is a pipeline whose edit passed its dry run, and then failed.
type failedEdit struct {
	pipeline *pipelineState
	cause    error
}

// reload applies an edit, unless any part of it fails its dry run.
func (r *Runner) reload(ctx context.Context, edit Edit) {
	if edit.Err != nil {
		r.reportReload(false, edit.Err.Error())
		return
	}
	before := r.config
	plans, err := r.planEdit(ctx, edit.Config)
	if err == nil {
		err = r.dryRun(ctx, plans)
	}
	if err == nil && slices.ContainsFunc(plans, func(p *plan) bool { return len(p.files) > 0 }) {
		err = r.batch.OpenRecords(batch.Folder(edit.Config))
	}
	if err != nil || ctx.Err() != nil {
		abandon(plans)
		if ctx.Err() == nil {
			r.reportReload(false, err.Error())
		}
		return
	}
	r.commit(ctx, edit.Config, plans, true)
	switch failed := awaitStarts(ctx, plans); {
	case ctx.Err() != nil:
	case failed != nil:
		r.rollBack(ctx, failed)
		if kept := changes.Between(before, r.config); kept != nil {
			r.log.Line("the rest of the edit stays:\n  " + strings.Join(kept, "\n  "))
		}
	default:
		lines := append(changes.Between(before, edit.Config), r.redoNotes(plans)...)
		r.reportReload(true, cmp.Or(strings.Join(lines, "\n"), "nothing changed"))
	}
}

// redoNotes say what becomes of the files that were begun before an edit.
func (r *Runner) redoNotes(plans []*plan) (lines []string) {
	for _, p := range plans {
		switch begun := p.pipeline.queue.Counts().Begun; {
		case !p.newStages || begun == 0 || r.options.Watch:
		case batch.WritesStdout(p.next.Pipeline):
			lines = append(lines, fmt.Sprintf("%s: %s begun before the edit will not be redone", p.next.Name, report.Count(begun, "file")))
		default:
			lines = append(lines, p.next.Name+": what was done before the edit will be redone")
		}
	}
	return lines
}

func awaitStarts(ctx context.Context, plans []*plan) (failed []failedEdit) {
	deadline := time.Now().Add(live.StartDeadline)
	for _, p := range plans {
		for _, swap := range p.swaps {
			if err := swap.AwaitStart(ctx, deadline); err != nil {
				failed = append(failed, failedEdit{p.pipeline, p.next.Locate(err)})
			}
		}
	}
	return failed
}

// rollBack undoes the last edit of some pipelines, and does not touch the others.
func (r *Runner) rollBack(ctx context.Context, failed []failedEdit) {
	c := *r.config
	c.Pipelines = popVersions(r.pipelines, failed)
	plans, err := r.planEdit(ctx, &c)
	if err != nil {
		r.log.Error(err)
	}
	r.commit(ctx, &c, plans, false)
	var causes []string
	for _, f := range failed {
		causes = append(causes, f.cause.Error())
		if len(f.pipeline.history) == 0 {
			for _, in := range f.pipeline.live {
				in.OnTrial = false // there is no earlier version to go back to
			}
		}
	}
	r.reportReload(false, strings.Join(slices.Compact(causes), "\n"))
}

// popVersions returns the pipelines to run after a rollback. Each failed one goes back to the last
// version in its history, under its present name. One without any gives way to those that it displaced.
func popVersions(running []*pipelineState, failed []failedEdit) (pipelines []config.Pipeline) {
	var displaced []config.Pipeline
	for _, p := range running {
		switch last := len(p.history) - 1; {
		case !slices.ContainsFunc(failed, func(f failedEdit) bool { return f.pipeline == p }):
			pipelines = append(pipelines, *p.Pipeline)
		case last < 0:
			displaced = append(displaced, p.displaced...)
		default:
			p.history[last].Name = p.Name
			pipelines, p.history = append(pipelines, p.history[last]), p.history[:last]
		}
	}
	for _, p := range displaced {
		if !hasPipeline(pipelines, p.Name) {
			pipelines = append(pipelines, p)
		}
	}
	return pipelines
}

func (r *Runner) reportReload(applied bool, text string) {
	outcome := &report.Reload{Time: time.Now(), Applied: applied}
	for line := range strings.Lines(text) {
		outcome.Lines = append(outcome.Lines, report.Sanitize(strings.TrimSuffix(line, "\n")))
	}
	heading, counter := "reloaded "+report.Printable(r.options.ConfigPath)+":", &r.status.ReloadsApplied
	if !applied {
		heading, counter = "error: the edit was refused, and the old config runs on:", &r.status.ReloadsRefused
	}
	r.locked(func() {
		r.status.LastReload = outcome
		*counter++
	})
	r.log.Line(heading + "\n  " + strings.Join(outcome.Lines, "\n  "))
}
