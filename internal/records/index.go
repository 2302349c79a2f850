package records

import (
	"context"
	"hash/maphash"
	"slices"
	"time"
	"unique"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// entry is as much of a Record as is kept in memory.
type entry struct {
	inputs.Known
	status   Status
	config   string
	size     int64
	modified time.Time
	content  inputs.Content
	// locations is shared by the entries that have the same.
	locations *[]Text
	shards    []string
	witnesses []witness
	// holder has the line, whose hash tells it from others of the same input.
	holder                  Task
	hash                    uint64
	hasOutput, jpeg, warned bool
	// listed is set once the input is known to be one of this run's, and stale while the run means to replace it.
	listed, stale bool
}

// witness is a file by which to tell that an input's output has not been removed or cut. Its size is 0 if unknown.
type witness struct {
	path    string
	size    int64
	isShard bool
}

var lineSeed = maphash.MakeSeed()

func (x *index) newEntry(r *Record, line []byte, holder Task) *entry {
	if x.lastLocations == nil || !slices.Equal(*x.lastLocations, r.Locations) {
		x.lastLocations = new(r.Locations)
	}
	e := &entry{
		Known:  inputs.Known{Name: string(r.Name), Source: string(r.Source), Key: r.URLHash, Labels: inputs.HashLabels(r.Labels)},
		status: Status(shared(Text(r.Status))), config: shared(Text(r.Config)), size: r.Size, modified: r.Modified, content: r.Content,
		locations: x.lastLocations, holder: holder, hash: maphash.Bytes(lineSeed, line),
		hasOutput: r.hasOutput(), jpeg: r.JPEG, warned: r.Warnings != nil,
	}
	for _, shard := range r.Shards {
		e.shards, e.witnesses = append(e.shards, shared(shard)), append(e.witnesses, witness{path: shared(shard), isShard: true})
	}
	witnessOf := func(path string) *witness {
		i := slices.IndexFunc(e.witnesses, func(w witness) bool { return w.path == path })
		if i < 0 {
			i, e.witnesses = len(e.witnesses), append(e.witnesses, witness{path: path})
		}
		return &e.witnesses[i]
	}
	for _, file := range r.Sizes {
		witnessOf(string(file.Path)).size = file.Size
	}
	if len(r.Files) > 0 {
		witnessOf(r.Files[0].last())
		witnessOf(r.Files[len(r.Files)-1].last())
	}
	return e
}

func shared(text Text) string { return unique.Make(string(text)).Value() }

// follow notes where the source is now, so that it need not be read again in this run. The line stays as it is.
func (e *entry) follow(in *inputs.Input, info storage.Info) {
	e.Source, e.Key = in.Recorded()
	e.modified = info.Modified
}

// rank orders the lines of one input, of which a killed run can leave several.
func (e *entry) rank() int {
	switch {
	case e.status == Pending:
		return 1
	case e.hasOutput:
		return 2
	}
	return 0
}

// index is the records of a folder.
type index struct {
	pipelines map[Text]*pipeline
	// shards has those that some line names.
	shards map[string]shardUse
	// outdated are the inputs of which a file has a line that another has replaced.
	outdated      map[Task]map[Key]bool
	lastLocations *[]Text
}

// pipeline is the records under one pipeline's name.
type pipeline struct {
	entries map[Text]*entry
	// locations counts the entries with output at each, and example is a file of one of them.
	locations map[Text]int
	example   string
}

func (p *pipeline) writesTo(l Location) bool {
	return p.locations[l.Recorded]+p.locations[l.written] > 0
}

// shardUse counts the inputs in a shard, and the stale ones among them.
type shardUse struct {
	holder        Task
	inputs, stale int
}

func newIndex() *index {
	return &index{pipelines: map[Text]*pipeline{}, shards: map[string]shardUse{}, outdated: map[Task]map[Key]bool{}}
}

func holders(ctx context.Context, folder string) ([]Task, error) {
	names, err := storage.List(ctx, folder, "inputs")
	return tasksOf(names, "", Task.inputs), err
}

func (x *index) load(ctx context.Context, folder string, wanted func(Task) bool) error {
	tasks, err := holders(ctx, folder)
	for _, t := range tasks {
		if err == nil && wanted(t) {
			err = eachRecord(ctx, folder, t, func(r *Record, line []byte) {
				if e, old := x.newEntry(r, line, t), x.entry(r.Key); old == nil || e.rank() >= old.rank() {
					x.replace(r.Key, e)
				} else {
					x.outdate(r.Key, t)
				}
			})
		}
	}
	return err
}

func (x *index) entry(key Key) *entry {
	if p := x.pipelines[key.Pipeline]; p != nil {
		return p.entries[key.Name]
	}
	return nil
}

// replace takes a new line of an input, and notes that any earlier one is to be dropped.
func (x *index) replace(key Key, e *entry) {
	if old := x.entry(key); old != nil {
		x.outdate(key, old.holder)
		x.drop(key)
	}
	if x.pipelines[key.Pipeline] == nil {
		x.pipelines[key.Pipeline] = &pipeline{entries: map[Text]*entry{}, locations: map[Text]int{}}
	}
	x.pipelines[key.Pipeline].entries[key.Name] = e
	x.count(key.Pipeline, e, +1)
}

func (x *index) drop(key Key) {
	if e := x.entry(key); e != nil {
		x.count(key.Pipeline, e, -1)
		delete(x.pipelines[key.Pipeline].entries, key.Name)
	}
}

// count adds an entry to the counts of its locations and shards, or with a sign of -1 takes it out.
func (x *index) count(pipeline Text, e *entry, sign int) {
	if !e.hasOutput {
		return
	}
	p := x.pipelines[pipeline]
	for _, location := range *e.locations {
		if p.locations[location] += sign; p.locations[location] == 0 {
			delete(p.locations, location)
		}
	}
	if sign > 0 && e.witnesses != nil {
		p.example = e.witnesses[0].path
	}
	for _, path := range e.shards {
		use := x.shards[path]
		if use.holder, use.inputs = e.holder, use.inputs+sign; e.stale {
			use.stale += sign
		}
		if x.shards[path] = use; use.inputs == 0 {
			delete(x.shards, path)
		}
	}
}

func (x *index) outdate(key Key, holder Task) {
	if x.outdated[holder] == nil {
		x.outdated[holder] = map[Key]bool{}
	}
	x.outdated[holder][key] = true
}
