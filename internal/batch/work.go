package batch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/storage"
)

// Work is the files of one pipeline under one version of the config. It does not change.
type Work struct {
	*config.Pipeline
	Config *config.Config
	// Files are all of the pipeline's files, including those of a split job's other tasks.
	Files []*inputs.Input
	// HasEmpty means that a watched folder or list has no input at present.
	HasEmpty bool
	// Live are the names of the pipeline's live inputs.
	Live []string
	// Finite has the keys of the Files that were tried as cameras and turned out to be files.
	Finite map[string]bool
	// RecordedAs is the pipeline's name in the records.
	RecordedAs records.Text
	// Meters, if set, has the number of each stage's meter, by stage name.
	Meters map[string]int
	// OnResult is called with the result of each file.
	OnResult func(*worker.Result)
}

// pass is one run of a queue through some Work, with what all its inputs share.
type pass struct {
	Work
	source source.Settings
	// fingerprint identifies the stages before any row fills them in. jpegFingerprint does so for JPEG inputs.
	fingerprint, jpegFingerprint string
	locations                    []records.Text
	folder                       string
	writesStdout                 bool
	// resumes is set if its output is still there in the next run.
	resumes bool
	// inputFiles is called only when a file is in the way, or is to be removed.
	inputFiles func() map[fileID]bool

	// The scan sets these.
	store   *store.Store
	checker *index.Checker
}

func newPass(w Work) *pass {
	p := &pass{Work: w, source: w.Stages[0].Source(), fingerprint: w.Fingerprint(w.Config.Output), folder: Folder(w.Config), writesStdout: WritesStdout(w.Pipeline)}
	p.jpegFingerprint, p.inputFiles = p.JPEGFingerprint(p.fingerprint), sync.OnceValue(p.findInputFiles)
	for range w.Outputs() {
		p.resumes = !p.writesStdout
	}
	for _, location := range Locations(w.Pipeline, w.Config.Output) {
		p.locations = append(p.locations, location.Recorded)
	}
	slices.Sort(p.locations)
	return p
}

// ownLocations returns the locations that no other pipeline of the config has.
func (p *pass) ownLocations() []records.Location {
	own := Locations(p.Pipeline, p.Config.Output)
	for i := range p.Config.Pipelines {
		if other := &p.Config.Pipelines[i]; other.Name != p.Name {
			own = Without(own, Locations(other, p.Config.Output))
		}
	}
	return own
}

// listsAll is false if an entry gave no input, as a folder that is not mounted would.
func (p *pass) listsAll() bool {
	return !p.HasEmpty && !slices.ContainsFunc(p.Files, func(in *inputs.Input) bool { return in.Err != nil })
}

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

// Folder returns where a config's records go. That is ${output}, unless the config uses it as a file name or
// as the start of one. A run that writes no frame to any file, such as a preview, has no folder.
func Folder(c *config.Config) string {
	writesFiles := slices.ContainsFunc(c.Pipelines, func(p config.Pipeline) bool { return fileTemplates(&p) != nil })
	if WritesInFolder(c) || writesFiles && namesOutputFolder(c, func(stage *config.Stage) []property.Value { return stage.Values }) {
		return c.Output
	}
	return ""
}

// WritesInFolder is false if --set has sent every sink elsewhere. The records then still go to the folder.
func WritesInFolder(c *config.Config) bool {
	return c.Output != "" && namesOutputFolder(c, (*config.Stage).Shown)
}

func namesOutputFolder(c *config.Config, values func(*config.Stage) []property.Value) bool {
	inside := strings.TrimSuffix(c.Output, "/") + "/"
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if slices.ContainsFunc(values(stage), func(v property.Value) bool {
				return strings.Contains(v.Text, inside) || strings.Contains(v.Text, template.Escape(inside))
			}) {
				return true
			}
		}
	}
	return false
}

// fileTemplates returns the locations of the stages whose files are recorded.
func fileTemplates(p *config.Pipeline) (locations []string) {
	for stage := range p.All() {
		if stage.IsRecorded() {
			locations = append(locations, stage.Value("location"))
		} else if out := stage.Output(); out.Location != nil && out.Kind() != output.Stdout {
			locations = append(locations, out.Location.String())
		}
	}
	return locations
}

// WritesStdout reports whether any of a pipeline's frames go to standard output.
func WritesStdout(p *config.Pipeline) bool {
	for _, out := range p.Outputs() {
		if out.Kind() == output.Stdout {
			return true
		}
	}
	return false
}

// Locations returns the locations that go into a pipeline's records, as the config writes them.
func Locations(p *config.Pipeline, outputDir string) (locations []records.Location) {
	for stage := range p.All() {
		if stage.WritesFrames() || stage.IsRecorded() {
			locations = append(locations, records.NewLocation(stage.Written("location"), outputDir))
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

// CheckSplit refuses a pipeline whose tasks would all write the same files.
func CheckSplit(p *config.Pipeline) error {
	for stage, out := range p.Outputs() {
		apart := len(p.Columns()) > 0 || out.Location.Has(template.Name, template.UTC)
		if p.TakesInputs() && !apart && out.Kind() != output.PooledTar && out.Kind() != output.Stdout && !out.Update {
			return fmt.Errorf("%s: every shard of the job would write the same files; put {name} in the location, or {shard} in that of a .tar", stage.Place)
		}
	}
	return nil
}

// fileID identifies a file by whatever path it is reached. Its time tells it from a later file that reuses its inode.
type fileID struct {
	storage.FileID
	modified int64
	url      string
}

func idOf(path string, stat func(string) (fs.FileInfo, error)) (id fileID, found bool) {
	if address.IsURL(path) {
		return fileID{url: path}, storage.IsRemote(path)
	}
	info, err := stat(path)
	if err != nil {
		return id, false
	}
	return fileID{FileID: storage.IDOf(info), modified: info.ModTime().UnixNano()}, true
}

// findInputFiles returns the files of a pass's inputs, and the symbolic links that name them.
func (p *pass) findInputFiles() map[fileID]bool {
	var mu sync.Mutex
	files := map[fileID]bool{}
	inputs.InParallel(context.Background(), len(p.Files), func(i int) {
		for _, stat := range []func(string) (fs.FileInfo, error){os.Stat, os.Lstat} {
			if id, found := idOf(p.Files[i].Key(), stat); found {
				mu.Lock()
				files[id] = true
				mu.Unlock()
			}
		}
	})
	return files
}

// isInput reports whether the file at a path is an input of a pass, or of any queue's current pass.
func (b *Batch) isInput(own *pass, path string) bool {
	id, found := idOf(path, os.Lstat)
	if !found {
		return false
	}
	passes := []*pass{own}
	b.locked(func() {
		for _, q := range b.queues {
			if q.pass != nil && q.pass != own {
				passes = append(passes, q.pass)
			}
		}
	})
	return slices.ContainsFunc(passes, func(p *pass) bool { return p.inputFiles()[id] })
}
