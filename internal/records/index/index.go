// Package index holds the records of an output folder in memory. It tells which inputs have output, whether
// that output is still current, which input a file belongs to, and where recorded sources have moved.
package index

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/plan"
	"github.com/framepipe/framepipe/internal/storage"
)

// Entry is the part of a Record that is kept in memory.
type Entry struct {
	inputs.Known
	// ID is 0 where there is no entry. It stays when the record loses output, and changes when the input is redone.
	ID int64
	// Holder is the task whose file has the line, and Hash is the records.LineHash of that line.
	Holder records.Task
	Hash   uint64
	// Locations is shared by entries that have the same ones.
	Locations         *[]records.Text
	HasOutput, Warned bool
	// Listed is set for an input of this run, and Stale while the run intends to replace its output.
	Listed, Stale bool

	jpeg       bool
	status     records.Status
	config     string
	size       int64
	modified   time.Time
	content    inputs.Content
	shards     []string
	spotChecks []spotCheck
}

// spotCheck is a file that is looked at to tell whether an input's output has been removed or truncated.
type spotCheck struct {
	path string
	// size is 0 if it is unknown.
	size    int64
	isShard bool
}

// HasFiles reports whether the record lists any file or shard.
func (e Entry) HasFiles() bool { return e.spotChecks != nil }

// Line is a record with its stored form.
type Line struct {
	*records.Record
	JSON []byte
}

func (x *Index) newEntry(r Line, holder records.Task) *Entry {
	if x.lastLocations == nil || !slices.Equal(*x.lastLocations, r.Locations) {
		x.lastLocations = new(r.Locations)
	}
	x.lastID++
	e := &Entry{
		Known: inputs.Known{Name: string(r.Name), Source: string(r.Source), Key: r.URLHash, Labels: inputs.HashLabels(r.Labels)},
		ID:    x.lastID, Holder: holder, Hash: records.LineHash(r.JSON), Locations: x.lastLocations, HasOutput: r.HasOutput(), Warned: r.Warnings != nil,
		jpeg: r.JPEG, status: intern(r.Status), config: intern(r.Config), size: r.Size, modified: r.Modified, content: r.Content,
	}
	for _, shard := range r.Shards {
		path := intern(string(shard))
		e.shards, e.spotChecks = append(e.shards, path), append(e.spotChecks, spotCheck{path: path, isShard: true})
	}
	check := func(path string) *spotCheck {
		i := slices.IndexFunc(e.spotChecks, func(c spotCheck) bool { return c.path == path })
		if i < 0 {
			i, e.spotChecks = len(e.spotChecks), append(e.spotChecks, spotCheck{path: path})
		}
		return &e.spotChecks[i]
	}
	for _, file := range r.Sizes {
		check(string(file.Path)).size = file.Size
	}
	if len(r.Files) > 0 {
		check(r.Files[0].Last())
		check(r.Files[len(r.Files)-1].Last())
	}
	return e
}

func intern[S ~string](text S) S { return unique.Make(text).Value() }

// follow notes where the source is now, so that this run need not read it again. The stored line does not change.
func (e *Entry) follow(in *inputs.Input, info storage.Info) {
	e.Source, e.Key = in.Recorded()
	e.modified = info.Modified
}

// rank decides among the lines of one input, of which a killed run can leave several.
func (e *Entry) rank() int {
	switch {
	case e.status == records.Pending:
		return 1
	case e.HasOutput:
		return 2
	}
	return 0
}

// Index is safe for concurrent use, except that Load, LoadOwners, Apply and DropSuperseded must not overlap each other.
type Index struct {
	// output is what recorded paths are relative to. folder has the records, and differs only if there is no output.
	output, folder string
	// superseded has, for each task's file, the inputs with a line there that another line has replaced.
	superseded map[records.Task]map[records.Key]bool

	mu        sync.Mutex
	pipelines map[records.Text]*pipeline
	shards    map[string]ShardUse
	// owners is nil until LoadOwners.
	owners        *owners
	lastID        int64
	lastLocations *[]records.Text
}

// pipeline is the records under one pipeline's name.
type pipeline struct {
	entries map[records.Text]*Entry
	// locations counts the entries with output at each location, and example is a file of one of them.
	locations map[records.Text]int
	example   string
}

func (p *pipeline) writesTo(l records.Location) bool {
	return p.locations[l.Recorded]+p.locations[l.Legacy] > 0
}

// ShardUse counts the inputs in a shard, and the stale ones among them. Holder has their records.
type ShardUse struct {
	Holder        records.Task
	Inputs, Stale int
}

// New returns an empty index for the records in a folder, whose paths are relative to output.
func New(output, folder string) *Index {
	return &Index{
		output: output, folder: folder, superseded: map[records.Task]map[records.Key]bool{},
		pipelines: map[records.Text]*pipeline{}, shards: map[string]ShardUse{},
	}
}

// Load reads the records of the tasks that a filter accepts, or with nil those of all tasks.
func (x *Index) Load(ctx context.Context, filter func(records.Task) bool) error {
	tasks, err := records.Tasks(ctx, x.folder, filter)
	if err != nil {
		return err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return records.Each(ctx, x.folder, tasks, func(r *records.Record, line []byte, holder records.Task) {
		if e, old := x.newEntry(Line{r, line}, holder), x.entry(r.Key); old == nil || e.rank() >= old.rank() {
			x.put(r.Key, e)
		} else {
			x.supersede(r.Key, holder)
		}
	})
}

// Apply takes in a change that has been stored. Each old record becomes its value in changed, or is removed
// if that is nil. The added lines are in the file of a task.
func (x *Index) Apply(old []*records.Record, changed map[records.Key]*records.Record, added []Line, task records.Task) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, r := range old {
		e := x.entry(r.Key)
		if e == nil {
			continue
		}
		x.owners.remove(r, e)
		x.drop(r.Key)
		if after := changed[r.Key]; after != nil {
			line, _ := json.Marshal(after)
			rest := x.newEntry(Line{after, line}, e.Holder)
			rest.ID, rest.Known, rest.modified, rest.Listed, rest.Stale = e.ID, e.Known, e.modified, e.Listed, e.Stale
			*e = *rest
			x.put(r.Key, e)
			x.owners.add(after, e)
		}
	}
	for _, line := range added {
		e := x.newEntry(line, task)
		e.Listed = true
		x.put(line.Key, e)
		x.owners.add(line.Record, e)
	}
}

// Get returns a copy of an input's entry, or the zero Entry.
func (x *Index) Get(key records.Key) Entry {
	x.mu.Lock()
	defer x.mu.Unlock()
	if e := x.entry(key); e != nil {
		return *e
	}
	return Entry{}
}

// Shard tells which inputs are recorded in a shard.
func (x *Index) Shard(path string) ShardUse {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.shards[path]
}

// HasTars reports whether any recorded input has a shard, shared or its own.
func (x *Index) HasTars() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range x.pipelines {
		for _, e := range p.entries {
			if slices.ContainsFunc(e.spotChecks, func(c spotCheck) bool { return records.IsTar(c.path) }) {
				return true
			}
		}
	}
	return false
}

// Len returns the number of inputs in the largest pipeline.
func (x *Index) Len() (most int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range x.pipelines {
		most = max(most, len(p.entries))
	}
	return most
}

// SetStale says whether this run intends to replace some output, in which case other inputs may take its paths.
func (x *Index) SetStale(prior []plan.Prior, stale bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range prior {
		if e := x.entry(p.Key); e != nil && e.Stale != stale {
			x.count(p.Pipeline, e, -1)
			e.Stale = stale
			x.count(p.Pipeline, e, +1)
		}
	}
}

// DropSuperseded calls drop for each file that has superseded lines of a task's inputs, and then forgets those lines.
func (x *Index) DropSuperseded(task records.Task, drop func(holder records.Task, keys map[records.Key]bool) error) error {
	for holder, keys := range x.superseded {
		maps.DeleteFunc(keys, func(key records.Key, _ bool) bool { return !task.Takes(string(key.Name)) })
		if len(keys) > 0 {
			if err := drop(holder, keys); err != nil {
				return err
			}
		}
		delete(x.superseded, holder)
	}
	return nil
}

func (x *Index) entry(key records.Key) *Entry {
	if p := x.pipelines[key.Pipeline]; p != nil {
		return p.entries[key.Name]
	}
	return nil
}

// put sets an input's entry, which supersedes any line that it had.
func (x *Index) put(key records.Key, e *Entry) {
	if old := x.entry(key); old != nil {
		x.supersede(key, old.Holder)
		x.drop(key)
	}
	if x.pipelines[key.Pipeline] == nil {
		x.pipelines[key.Pipeline] = &pipeline{entries: map[records.Text]*Entry{}, locations: map[records.Text]int{}}
	}
	x.pipelines[key.Pipeline].entries[key.Name] = e
	x.count(key.Pipeline, e, +1)
}

// drop removes an entry that exists.
func (x *Index) drop(key records.Key) {
	x.count(key.Pipeline, x.entry(key), -1)
	delete(x.pipelines[key.Pipeline].entries, key.Name)
}

// count adds an entry to the counts of its locations and shards, or with a sign of -1 takes it out.
func (x *Index) count(pipeline records.Text, e *Entry, sign int) {
	if !e.HasOutput {
		return
	}
	p := x.pipelines[pipeline]
	for _, location := range *e.Locations {
		p.locations[location] += sign
		if p.locations[location] == 0 {
			delete(p.locations, location)
		}
	}
	if sign > 0 && e.HasFiles() {
		p.example = e.spotChecks[0].path
	}
	for _, path := range e.shards {
		use := x.shards[path]
		use.Holder, use.Inputs = e.Holder, use.Inputs+sign
		if e.Stale {
			use.Stale += sign
		}
		x.shards[path] = use
	}
}

func (x *Index) supersede(key records.Key, holder records.Task) {
	if x.superseded[holder] == nil {
		x.superseded[holder] = map[records.Key]bool{}
	}
	x.superseded[holder][key] = true
}
