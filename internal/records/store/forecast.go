package store

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Forecast tells what a Store would do to an output folder. It takes no lock and changes nothing. It is safe for concurrent use.
type Forecast struct {
	Index *index.Index
	// Unfinished are the files of inputs that a run has not recorded. The next run removes them.
	Unfinished Files

	store      *Store
	unfinished map[string]bool
}

// Files counts some files, and names the first.
type Files struct {
	Count   int
	Example string
}

// Add adds other files.
func (f *Files) Add(other Files) {
	if f.Count == 0 || other.Count > 0 && other.Example < f.Example {
		f.Example = other.Example
	}
	f.Count += other.Count
}

// NewForecast reads the records of a folder, if there is one.
func NewForecast(ctx context.Context, folder string, task records.Task) (_ *Forecast, err error) {
	f := &Forecast{Index: index.New(folder, folder)}
	f.store = &Store{Folder: journal.Unlocked(folder, task), Index: f.Index}
	if folder == "" {
		return f, nil
	} else if err := f.Index.Load(ctx, nil); err != nil {
		return nil, err
	}
	f.unfinished, err = f.store.Folder.Unrecorded(ctx)
	for path := range f.unfinished {
		f.Unfinished.Add(Files{1, f.store.Folder.Resolve(path)})
	}
	return f, err
}

// Losses are the output that records would give up.
type Losses map[records.Key]plan.Loss

// Losses returns what some work would replace.
func (f *Forecast) Losses(w Work) Losses {
	losses := Losses{}
	if slices.Contains(w.Replaces, w.Key) {
		losses[w.Key] = plan.Loss{All: true}
	}
	for _, other := range f.store.Begin(w, 0).lossesOfOthers() {
		losses[other.key] = other.loss
	}
	return losses
}

// Cost returns the files and shards that would go with some losses, and the shards that would be rewritten for their other inputs.
func (f *Forecast) Cost(ctx context.Context, losses Losses) (gone, rewritten Files, err error) {
	if len(losses) == 0 {
		return gone, rewritten, nil
	}
	folder, old := f.store.Folder, map[records.Key]*records.Record{}
	tasks, err := records.Tasks(ctx, folder.Root, nil)
	if err != nil {
		return gone, rewritten, err
	}
	err = records.Each(ctx, folder.Root, tasks, func(r *records.Record, line []byte, _ records.Task) {
		if _, loses := losses[r.Key]; (loses || r.Shards != nil) && f.Index.Get(r.Key).Hash == records.LineHash(line) {
			old[r.Key] = r
		}
	})
	change := plan.NewChange(slices.Collect(maps.Values(old)), losses, func(records.Text) bool { return false })
	for path := range records.Expand(change.Files.Series()) {
		gone.Add(Files{1, folder.Resolve(path)})
	}
	for path, shard := range change.Shards {
		if one := (Files{1, folder.Resolve(string(path))}); shard.Staying == nil {
			gone.Add(one)
		} else {
			rewritten.Add(one)
		}
	}
	return gone, rewritten, err
}

// InTheWay looks at the files that some work could write through a sink, other than its own earlier output. Which of
// them it does write depends on its frames. The error is a plan.Refusal if it may not replace one.
func (f *Forecast) InTheWay(ctx context.Context, w Work, sink output.Settings) (replaced Files, _ error) {
	folder := f.store.Folder
	if folder.Output == "" || sink.Kind() == output.PooledTar || sink.Kind() == output.Stdout {
		return replaced, nil
	}
	paths, err := f.existing(ctx, sink.Location, string(w.Name))
	if err != nil || paths == nil {
		return replaced, err
	} else if err := f.store.loadOwners(ctx); err != nil {
		return replaced, err
	}
	a := f.store.Begin(w, 0)
	for _, path := range paths {
		recorded := records.Relative(folder.Output, path)
		key, owner := f.Index.Owner(recorded, func(key records.Key) bool { return a.replaced[key] == 0 })
		if there := a.occupant(recorded, owner); there != plan.StaleOutput && !f.unfinished[recorded] {
			if err := plan.MayOverwrite(path, there, key.Name, sink.Update, w.Force); err != nil {
				return Files{}, err
			}
			replaced.Add(Files{1, path})
		}
	}
	return replaced, nil
}

// existing returns the files that a template could give an input, in the deepest folder that they all share.
func (f *Forecast) existing(ctx context.Context, t *template.Template, name string) (paths []string, _ error) {
	const highest = math.MaxInt32
	input := frame.Input{Name: name}
	first, err := t.Path(frame.Identity{Input: input}, 0)
	if err != nil {
		return nil, err
	}
	last, _ := t.Path(frame.Identity{Input: input, Index: highest, Clip: highest, Measures: frame.Measures{Shot: highest}, Time: math.MaxInt64 / 2}, highest)
	if first == last {
		if exists, err := fileExists(ctx, first); !exists {
			return nil, err
		}
		return []string{first}, nil
	}
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	folder := first[:strings.LastIndex(first[:shared], "/")+1]
	list := sync.OnceValues(func() ([]string, error) {
		return storage.List(ctx, cmp.Or(strings.TrimSuffix(folder, "/"), folder, "."), "")
	})
	if folder == t.Root() {
		ofAllInputs, _ := f.store.listings.LoadOrStore(folder, list)
		list = ofAllInputs.(func() ([]string, error))
	}
	names, err := list()
	prefix, matcher := first[len(folder):shared], sync.OnceValue(func() *template.Matcher { return t.Matcher(name) })
	for i, _ := slices.BinarySearch(names, prefix); i < len(names) && strings.HasPrefix(names[i], prefix); i++ {
		if extension, fits := matcher().Match(records.Relative("", folder+names[i])); fits && extension == t.WrittenExtension() {
			paths = append(paths, folder+names[i])
		}
	}
	return paths, err
}
