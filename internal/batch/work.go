package batch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// Work is the files of one pipeline, as one save of the config has it. It does not change.
type Work struct {
	*config.Pipeline
	Config *config.Config
	// Files are those of every task.
	Files []*inputs.Input
	// HasEmpty says that a folder or list that is watched gives no input now.
	HasEmpty bool
	// Live are the names of the pipeline's other inputs.
	Live []string
	// Finite has the keys of the Files that were tried as cameras, and are not.
	Finite map[string]bool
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
	// fingerprint is that of the stages, before any row fills them in, and jpegFingerprint that for JPEG inputs.
	fingerprint, jpegFingerprint string
	kinds                        map[string]sink.Kind
	locations                    []records.Text
	folder                       string
	// sources is called only where a file is in the way, or is to be removed.
	sources func() map[fileID]bool

	// The survey sets these.
	book     *records.Book
	examiner *records.Examiner
}

func newPass(w Work) *pass {
	p := &pass{Work: w, fingerprint: w.Fingerprint(w.Config.Output), kinds: map[string]sink.Kind{}}
	for _, location := range Locations(w.Pipeline, w.Config.Output) {
		p.locations = append(p.locations, location.Recorded)
	}
	slices.Sort(p.locations)
	p.jpegFingerprint, p.folder, p.sources = p.JPEGFingerprint(p.fingerprint), Folder(w.Config), sync.OnceValue(p.findSources)
	for _, stage := range framesinks(w.Pipeline) {
		p.kinds[stage.Name] = sink.KindOf(stage.Values)
	}
	return p
}

// ownLocations are those that no other pipeline of the config has.
func (p *pass) ownLocations() []records.Location {
	own := Locations(p.Pipeline, p.Config.Output)
	for i := range p.Config.Pipelines {
		if other := &p.Config.Pipelines[i]; other.Name != p.Name {
			own = Without(own, Locations(other, p.Config.Output))
		}
	}
	return own
}

// Folder returns where a config's records go: ${output}, unless that is no folder to it, but a file
// or the start of a name. A run that writes no frame to any file, such as a preview, has none.
func Folder(c *config.Config) string {
	writesFiles := slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool { return fileSinks(&p) != nil })
	if WritesInFolder(c) || writesFiles && namesOutputFolder(c, func(stage *config.Stage) []property.Value { return stage.Values }) {
		return c.Output
	}
	return ""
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
				return strings.Contains(v.Text, inside) || strings.Contains(v.Text, output.Escape(inside))
			}) {
				return true
			}
		}
	}
	return false
}

func framesinks(p *config.Pipeline) (sinks []*config.Stage) {
	for stage := range p.All() {
		if play.IsFramesink(stage) {
			sinks = append(sinks, stage)
		}
	}
	return sinks
}

// fileSinks returns the stages whose files are recorded.
func fileSinks(p *config.Pipeline) (sinks []*config.Stage) {
	for stage := range p.All() {
		if stage.IsRecorded() || play.IsFramesink(stage) && !isStdout(stage) {
			sinks = append(sinks, stage)
		}
	}
	return sinks
}

func isStdout(stage *config.Stage) bool { return sink.KindOf(stage.Values) == sink.Stdout }

// WritesStdout reports whether any of a pipeline's frames go to standard output.
func WritesStdout(p *config.Pipeline) bool { return slices.ContainsFunc(framesinks(p), isStdout) }

// Locations returns those of a pipeline's stages that are recorded.
func Locations(p *config.Pipeline, output string) (locations []records.Location) {
	for stage := range p.All() {
		if play.IsFramesink(stage) || stage.IsRecorded() {
			locations = append(locations, records.NewLocation(stage.Written("location"), output))
		}
	}
	return locations
}

// Without returns the locations that are not among some others.
func Without(locations, others []records.Location) []records.Location {
	return slices.DeleteFunc(locations, func(l records.Location) bool {
		return slices.ContainsFunc(others, func(other records.Location) bool { return other.Recorded == l.Recorded })
	})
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

// trusting returns a context in which a pipeline's inputs are looked at with the certificate that nvdecsrc is given.
func trusting(ctx context.Context, p *config.Pipeline) context.Context {
	return storage.WithCertificate(ctx, p.Stages[0].Value("tls-certificate"))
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
