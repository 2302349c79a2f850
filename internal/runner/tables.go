package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/watch"
)

// cameraTables returns the lists and tables that name a live input, as a generation has read them.
func (p *pipelineState) cameraTables(g *generation) inputs.Lists {
	tables := inputs.Lists{}
	for i := 0; i < len(g.listing.Inputs) && len(tables) < len(g.listing.Lists); i++ {
		in := g.listing.Inputs[i]
		if text, kept := g.listing.Lists[in.List()]; kept && p.playsLive(g, in) {
			tables[in.List()] = text
		}
	}
	return tables
}

// follow watches a table from a text on, if the run takes edits. One on a server is read again at each edit instead.
func (r *Runner) follow(ctx context.Context, file string, text []byte) {
	if r.options.Edits != nil && !address.IsURL(file) {
		r.tables.Follow(ctx, file, text)
	}
}

// dropTables stops watching the tables that name no live input.
func (r *Runner) dropTables() { r.tables.Keep(r.namesCameras) }

func (r *Runner) namesCameras(file string) bool {
	return slices.ContainsFunc(r.pipelines, func(p *pipelineState) bool { return p.tables[file] != nil })
}

// awaitTables keeps a config that was refused for its inputs, since mending a table may be all that it takes.
func (r *Runner) awaitTables(ctx context.Context, c *config.Config) {
	if r.options.Edits == nil || r.liveInputs() == nil {
		return
	}
	r.awaitsTable = c
	running := listsOf(r.config)
	for _, file := range listsOf(c) {
		if !slices.Contains(running, file) && !address.IsURL(file) {
			r.tables.FollowFromNow(ctx, file)
		}
	}
}

func listsOf(c *config.Config) (files []string) {
	for _, p := range c.Pipelines {
		for _, entry := range p.Inputs {
			if file, isList := entry.List(); isList && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// reloadTables takes the save of a table as an edit.
func (r *Runner) reloadTables(ctx context.Context) {
	saves, fresh := r.tables.Take()
	c := r.config
	if r.awaitsTable != nil {
		c = r.awaitsTable
	}
	listed := listsOf(c)
	switch fresh = slices.DeleteFunc(fresh, func(file string) bool { return !slices.Contains(listed, file) }); {
	case len(fresh) == 0:
	case r.batch.Task.Count > 1: // the tasks of a job see a save at different times
		r.log.Line("note: a table has changed; a task of a split job takes an edit only on SIGHUP")
	case c == r.config:
		r.apply(ctx, c, saves, strings.Join(fresh, ", "))
	default:
		r.apply(ctx, c, saves, r.options.ConfigPath)
	}
}

// savedTables returns the texts that an edit reads in place of the watched tables, which may be half written by now.
func (r *Runner) savedTables(c *config.Config, saves map[string]watch.Save) (inputs.Lists, error) {
	tables := inputs.Lists{}
	var problems []error
	for _, file := range listsOf(c) {
		switch save, watched := saves[file]; {
		case save.Err != nil:
			problems = append(problems, save.Err)
		case watched && len(save.Text) == 0 && r.namesCameras(file): // which --watch would take for a list of none
			problems = append(problems, fmt.Errorf("%s is empty", file))
		case watched && len(save.Text) <= inputs.MaxKeptList:
			tables[file] = save.Text
		}
	}
	return tables, errors.Join(problems...)
}

// tablesChange reports whether the saved tables may differ from those that the pipeline has read.
func (p *plan) tablesChange() bool {
	for file, read := range p.pipeline.listing.Lists {
		text, saved := p.saved[file]
		if saved && !bytes.Equal(text, read) || !saved && p.pipeline.tables[file] != nil {
			return true
		}
	}
	return false
}
