package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/watch"
)

// Edit is a saved config, or why the save is not a valid one.
type Edit struct {
	Config *config.Config
	Err    error
	// Forced is set if a signal asked for the edit, which then reads the tables of cameras again too.
	Forced bool
}

// failedEdit is a pipeline whose edit passed its dry run, and then failed.
type failedEdit struct {
	pipeline *pipelineState
	cause    error
}

// reload takes a save of the config.
func (r *Runner) reload(ctx context.Context, edit Edit) {
	r.awaitsTable = nil
	if edit.Err != nil {
		r.reportReload(false, "", edit.Err.Error())
		return
	}
	if edit.Forced {
		r.tables.Reread(ctx)
	}
	saves, _ := r.tables.Take()
	r.apply(ctx, edit.Config, saves, r.options.ConfigPath)
}

// planSaves plans a config with the last saves of its tables.
func (r *Runner) planSaves(ctx context.Context, c *config.Config, saves map[string]watch.Save) ([]*plan, error) {
	tables, err := r.savedTables(c, saves)
	if err != nil {
		return nil, err
	}
	plans, err := r.planEdit(ctx, c, slices.Repeat([]inputs.Lists{tables}, len(c.Pipelines)))
	for _, p := range plans {
		p.rowChanges = p.describeRows()
	}
	return plans, errors.Join(err, checkRows(plans))
}

// apply makes the edit that the save of a file asks for, unless any part of it fails its dry run.
func (r *Runner) apply(ctx context.Context, c *config.Config, saves map[string]watch.Save, file string) {
	before := r.config
	plans, err := r.planSaves(ctx, c, saves)
	r.awaitsTable = nil
	if c != before && (err != nil || slices.ContainsFunc(plans, func(p *plan) bool { return p.newlyMissing() != nil })) {
		r.awaitTables(ctx, c)
	}
	if err == nil {
		err = r.dryRun(ctx, plans)
	}
	if err == nil && slices.ContainsFunc(plans, func(p *plan) bool { return len(p.files) > 0 }) {
		err = r.batch.OpenRecords(batch.Folder(c))
	}
	if err != nil || ctx.Err() != nil {
		abandon(plans)
		if ctx.Err() == nil {
			r.reportReload(false, "", err.Error())
		}
		return
	}
	r.commit(ctx, c, plans, true)
	switch failed := awaitStarts(ctx, plans); {
	case ctx.Err() != nil:
	case failed != nil:
		r.rollBack(ctx, failed)
		if kept := append(changes.Between(before, r.config), rowChanges(plans, failed)...); kept != nil {
			r.log.Line("the rest of the edit stays:\n  " + strings.Join(kept, "\n  "))
		}
	default:
		r.dropTables()
		lines := slices.Concat(changes.Between(before, c), rowChanges(plans, nil), r.redoNotes(plans))
		r.reportReload(true, file, cmp.Or(strings.Join(lines, "\n"), "nothing changed"))
	}
}

// rowChanges says what has become of the rows of the pipelines that have not failed.
func rowChanges(plans []*plan, failed []failedEdit) (lines []string) {
	for _, p := range plans {
		if !hasFailed(failed, p.pipeline) {
			lines = append(lines, p.rowChanges...)
		}
	}
	return lines
}

func hasFailed(failed []failedEdit, p *pipelineState) bool {
	return slices.ContainsFunc(failed, func(f failedEdit) bool { return f.pipeline == p })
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
	c.Pipelines = nil
	var tables []inputs.Lists
	for _, v := range popVersions(r.pipelines, failed) {
		c.Pipelines, tables = append(c.Pipelines, v.Pipeline), append(tables, v.tables)
	}
	plans, err := r.planEdit(ctx, &c, tables)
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
	r.reportReload(false, "", strings.Join(slices.Compact(causes), "\n"))
}

// popVersions returns the pipelines to run after a rollback. Each failed one goes back to the last
// version in its history, under its present name. One without any gives way to those that it displaced.
func popVersions(running []*pipelineState, failed []failedEdit) (pipelines []version) {
	var displaced []version
	for _, p := range running {
		switch last := len(p.history) - 1; {
		case !hasFailed(failed, p):
			pipelines = append(pipelines, p.version())
		case last < 0:
			displaced = append(displaced, p.displaced...)
		default:
			p.history[last].Name = p.Name
			pipelines, p.history = append(pipelines, p.history[last]), p.history[:last]
		}
	}
	for _, p := range displaced {
		if !slices.ContainsFunc(pipelines, func(v version) bool { return v.Name == p.Name }) {
			pipelines = append(pipelines, p)
		}
	}
	return pipelines
}

// reportReload tells the outcome of an edit. One that was applied is named by the file that was saved.
func (r *Runner) reportReload(applied bool, file, text string) {
	outcome := &report.Reload{Time: time.Now(), Applied: applied}
	for line := range strings.Lines(text) {
		outcome.Lines = append(outcome.Lines, report.Sanitize(strings.TrimSuffix(line, "\n")))
	}
	heading, counter := "reloaded "+report.Printable(file)+":", &r.status.ReloadsApplied
	if !applied {
		heading, counter = "error: the edit was refused, and the old config runs on:", &r.status.ReloadsRefused
	}
	r.locked(func() {
		r.status.LastReload = outcome
		*counter++
	})
	r.options.Events.Reload(file, outcome)
	r.log.Line(heading + "\n  " + strings.Join(outcome.Lines, "\n  "))
}
