package runner

import (
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/live"
)

// pipelineState is the running state of one of the config's pipelines, across edits.
type pipelineState struct {
	// generation is nil until the pipeline's first plan is committed.
	*generation
	// history has the versions to roll back through, oldest first. It starts with the last one that is known to work.
	history []version
	// displaced are the live pipelines that were removed by the edit that added this one.
	displaced []version
	// tables are the lists and tables that name its live inputs, and notedLabels the columns that noteLabels has told of.
	tables      inputs.Lists
	notedLabels []string

	queue *batch.Queue
	// files are the inputs that the queue was last given.
	files []*inputs.Input
	// knownFiles has the keys of the URLs that were tried as cameras and turned out to be files.
	knownFiles map[string]bool
	// hasEmpty says that a folder or list gave no input in the last search, and searchProblem is why that search failed.
	hasEmpty      bool
	searchProblem string

	live  []*live.Input
	stock *live.StockRun
}

// version is what it takes to run a pipeline again as it was.
type version struct {
	config.Pipeline
	tables inputs.Lists
}

func (p *pipelineState) version() version { return version{*p.Pipeline, p.tables} }

// generation is a pipeline and its inputs as one save of the config has them. It does not change once it is committed.
type generation struct {
	live.Generation
	listing *listing
	// isLive tells which of the listed inputs are tried as live ones.
	isLive func(*inputs.Input) bool
	// resolved keeps what camera has worked out.
	resolved map[*inputs.Input]camera
}

func (g *generation) setListing(l *listing) {
	g.listing, g.isLive, g.resolved = l, live.Detector(g.Pipeline, l.Inputs), map[*inputs.Input]camera{}
}

// playsLive reports whether an input of a generation is one for package live, and not for the batch.
func (p *pipelineState) playsLive(g *generation, in *inputs.Input) bool {
	return g.isLive(in) && !p.knownFiles[in.Key()]
}

func (p *pipelineState) liveInput(name string) *live.Input {
	if i := slices.IndexFunc(p.live, func(in *live.Input) bool { return in.Listed.Name == name }); i >= 0 {
		return p.live[i]
	}
	return nil
}

// saveVersion adds the current version to the history, before an edit. Earlier ones are needed only while it is on trial.
func (p *pipelineState) saveVersion(onTrial bool) {
	const mostKept = 8
	if !onTrial {
		p.history = nil
	} else if len(p.history) == mostKept {
		p.history = slices.Delete(p.history, 1, 2)
	}
	p.history = append(p.history, p.version())
}
