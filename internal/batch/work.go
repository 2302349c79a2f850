package batch

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/assemble"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/store"
	"github.com/framepipe/framepipe/internal/worker"
)

// Work is the files of one pipeline, as one save of the config has it. It does not change.
type Work struct {
	*config.Pipeline
	Config *config.Config
	// Files are those of every task.
	Files []*inputs.Input
	// RecordedAs is the pipeline's name in the records.
	RecordedAs records.Text
	// Meters is that of a worker.Job.
	Meters map[string]int
	// Heard is told how each file went.
	Heard func(*worker.Result)
}

// pass is Work as a queue goes through it once.
type pass struct {
	Work
	// fingerprint is that of the stages, before any row fills them in.
	fingerprint string
	kinds       map[string]sink.Kind
	locations   []records.Text
	distinct    bool
	folder      string
	listed      func() roster

	// The survey sets the rest. Then the queue's retiring guards it.
	book *records.Book
	// stale are the inputs that are yet to be retired, in order, and wave how many go next.
	stale []records.Key
	wave  int
	// mayGo are the inputs that need not be kept in a shard that is redone. Nor need those
	// of othersStale, which another task will redo, as long as their sources are there.
	mayGo       map[string]bool
	othersStale map[string]*inputs.Input
}

func newPass(w Work) *pass {
	p := &pass{Work: w, fingerprint: w.Fingerprint(w.Config.Output), kinds: map[string]sink.Kind{}, locations: Locations(w.Pipeline, w.Config.Output)}
	p.folder, p.listed = Folder(w.Config), sync.OnceValue(p.newRoster)
	for _, stage := range framesinks(w.Pipeline) {
		p.kinds[stage.Name] = sink.KindOf(stage.Values)
	}
	var all []*config.Stage
	for i := range w.Config.Pipelines {
		all = append(all, framesinks(&w.Config.Pipelines[i])...)
	}
	p.distinct = len(all) == 1 && strings.Contains(all[0].Value("location"), "{name}/")
	return p
}

// Folder returns where a config's records go: ${output}, unless that is no folder to it, but a file or the start of a name.
func Folder(c *config.Config) string {
	if !namesOutputFolder(c, func(stage *config.Stage) []property.Value { return stage.Values }) {
		return ""
	}
	return c.Output
}

// WritesInFolder is false where --set has sent every sink elsewhere, which leaves the records where they were.
func WritesInFolder(c *config.Config) bool {
	return c.Output != "" && namesOutputFolder(c, (*config.Stage).Shown)
}

func namesOutputFolder(c *config.Config, values func(*config.Stage) []property.Value) bool {
	inside := strings.TrimSuffix(c.Output, "/") + "/"
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if slices.ContainsFunc(values(stage), func(v property.Value) bool {
				return strings.Contains(v.Text, inside) || strings.Contains(v.Text, store.Escape(inside))
			}) {
				return true
			}
		}
	}
	return false
}

func framesinks(p *config.Pipeline) (sinks []*config.Stage) {
	for stage := range p.All() {
		if assemble.IsFramesink(stage) {
			sinks = append(sinks, stage)
		}
	}
	return sinks
}

// Locations returns a pipeline's templates as they are recorded.
func Locations(p *config.Pipeline, output string) (locations []records.Text) {
	for _, stage := range framesinks(p) {
		location := stage.Written("location")
		if output != "" {
			location = strings.TrimPrefix(location, store.Escape(output)+"/")
		}
		locations = append(locations, records.Text(location))
	}
	slices.Sort(locations)
	return locations
}

func (p *pass) has(kind sink.Kind) bool {
	for _, k := range p.kinds {
		if k == kind {
			return true
		}
	}
	return false
}

// resumes reports whether what was done is still there in the next run.
func (p *pass) resumes() bool { return len(p.kinds) > 0 && !p.has(sink.Stdout) }

func (p *pass) key(in *inputs.Input) records.Key {
	return records.Key{Pipeline: p.RecordedAs, Name: records.Text(in.Name)}
}

// resolve returns the stages for an input, and their fingerprint.
func (p *pass) resolve(in *inputs.Input) (*config.Pipeline, string, error) {
	resolved, err := Resolve(p.Pipeline, in)
	if err != nil || resolved == p.Pipeline {
		return resolved, p.fingerprint, err
	}
	return resolved, resolved.Fingerprint(p.Config.Output), nil
}

// recordedFingerprint returns the fingerprint that an input's record has if its stages are the same.
func (p *pass) recordedFingerprint(in *inputs.Input, entry records.Entry) (string, error) {
	stages, fingerprint, err := p.resolve(in)
	if err == nil && entry.JPEG {
		fingerprint = stages.JPEGFingerprint(fingerprint)
	}
	return fingerprint, err
}

// Resolve fills in an input's row.
func Resolve(p *config.Pipeline, in *inputs.Input) (*config.Pipeline, error) {
	if in.Row == nil {
		return p, nil
	}
	resolved, err := p.WithRow(in.Row.Get)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Row.Place(), err)
	}
	return resolved, nil
}

// Columns returns those that a pipeline needs of every input.
func Columns(p *config.Pipeline) []string {
	columns := slices.Clone(p.Columns())
	for _, stage := range framesinks(p) {
		columns = append(columns, sink.Columns(stage.Values)...)
	}
	return columns
}

// CheckSplit refuses a pipeline whose tasks would all write the same files.
func CheckSplit(p *config.Pipeline) error {
	for _, stage := range framesinks(p) {
		kind, location := sink.KindOf(stage.Values), stage.Value("location")
		apart := strings.Contains(location, "{name}") || strings.Contains(location, "{utc") || len(p.Columns()) > 0
		if p.TakesInputs() && !apart && kind != sink.PooledTar && kind != sink.Stdout && stage.Value("update") != "true" {
			return fmt.Errorf("%s: every shard of the job would write the same files; put {name} in the location, or {shard} in that of a .tar", stage.Place)
		}
	}
	return nil
}
