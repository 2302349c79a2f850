package records

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// Entry is as much of a Record as is kept in memory.
type Entry struct {
	inputs.Known
	Status Status
	// HasOutput is set where it must be retired before it is redone.
	HasOutput bool
	JPEG      bool
	Config    string
	Size      int64
	Modified  time.Time
	Shards    []string
	// Witnesses are some of its files, by which to tell that the user has not removed them.
	Witnesses []string

	// leftovers are the files of a pending one.
	leftovers []Series
	// holder has the line, whose hash tells it from others of the same input.
	holder Task
	hash   uint64
	// listed is set once the input is known to be one of this run's, and doomed once it is to be redone.
	listed, doomed bool
}

var lineSeed = maphash.MakeSeed()

func newEntry(r *Record, line []byte, holder Task) *Entry {
	e := &Entry{
		Known:  inputs.Known{Name: string(r.Name), Source: string(r.Source), Key: r.URLHash, Labels: inputs.HashLabels(r.Labels)},
		Status: Status(shared(Text(r.Status))), HasOutput: r.hasOutput(), JPEG: r.JPEG, Config: shared(Text(r.Config)), Size: r.Size, Modified: r.Modified,
		holder: holder, hash: maphash.Bytes(lineSeed, line),
	}
	for _, shard := range r.Shards {
		e.Shards = append(e.Shards, shared(shard))
	}
	if r.Status == Pending {
		e.leftovers = r.Files
	} else if len(r.Files) > 0 {
		e.Witnesses = slices.Compact([]string{r.Files[0].last(), r.Files[len(r.Files)-1].last()})
	}
	return e
}

func shared(text Text) string { return unique.Make(string(text)).Value() }

// rank orders the lines of one input, of which a killed run can leave several.
func (e *Entry) rank() int {
	switch {
	case e.HasOutput:
		return 2
	case e.Status == Failed:
		return 1
	}
	return 0
}

// Index is the records of a folder, as they were read.
type Index struct {
	entries map[Text]map[Text]*Entry
	// locations has those of each pipeline's last line.
	locations map[Text][]Text
	// shards are those that some line names.
	shards map[string]bool
	// outdated are the inputs of which a file has a line that another has replaced.
	outdated map[Task]map[Key]bool
}

func newIndex() *Index {
	return &Index{map[Text]map[Text]*Entry{}, map[Text][]Text{}, map[string]bool{}, map[Task]map[Key]bool{}}
}

// Read reads a folder's records, and changes nothing there.
func Read(ctx context.Context, folder string) (*Index, error) {
	x := newIndex()
	if folder == "" {
		return x, nil
	}
	return x, x.load(ctx, folder, func(Task) bool { return true })
}

func holders(ctx context.Context, folder string) ([]Task, error) {
	names, err := storage.List(ctx, folder, "inputs")
	return tasksOf(names, "", Task.inputs), err
}

func (x *Index) load(ctx context.Context, folder string, wanted func(Task) bool) error {
	tasks, err := holders(ctx, folder)
	for _, t := range tasks {
		if err == nil && wanted(t) {
			_, err = eachLine(ctx, storage.Join(folder, t.inputs()), func(line []byte) error {
				r, err := parseRecord(line)
				if err != nil {
					return err
				}
				if e, old := newEntry(r, line, t), x.entry(r.Key); old == nil || e.rank() >= old.rank() {
					x.replace(r, e)
				} else {
					x.outdate(r.Key, t)
				}
				return nil
			})
		}
	}
	return err
}

func (x *Index) entry(key Key) *Entry { return x.entries[key.Pipeline][key.Name] }

func (x *Index) hasOnly(pipeline Text) bool {
	return len(x.entries) == 0 || len(x.entries) == 1 && x.entries[pipeline] != nil
}

// replace takes a new line of an input, and notes that any earlier one is to be dropped.
func (x *Index) replace(r *Record, e *Entry) {
	if old := x.entry(r.Key); old != nil {
		x.outdate(r.Key, old.holder)
	} else if x.entries[r.Pipeline] == nil {
		x.entries[r.Pipeline] = map[Text]*Entry{}
	}
	x.entries[r.Pipeline][r.Name], x.locations[r.Pipeline] = e, r.Locations
	for _, shard := range e.Shards {
		x.shards[shard] = true
	}
}

func (x *Index) outdate(key Key, holder Task) {
	if x.outdated[holder] == nil {
		x.outdated[holder] = map[Key]bool{}
	}
	x.outdated[holder][key] = true
}

// Pipeline returns the name that a pipeline's records go by. A new one takes over those of
// one that is not in use, and that wrote to the same locations.
func (x *Index) Pipeline(name string, locations []Text, inUse func(name string) bool) Text {
	if x.entries[Text(name)] == nil && locations != nil {
		for _, other := range slices.Sorted(maps.Keys(x.locations)) {
			if !inUse(string(other)) && slices.Equal(x.locations[other], locations) {
				return other
			}
		}
	}
	return Text(name)
}

// Known returns the names that a pipeline's records reserve. An input that failed and left
// nothing keeps its name only while it is listed: its path may have been mistyped.
func (x *Index) Known(pipeline Text, listed []*inputs.Input) (known []inputs.Known) {
	type source struct{ path, key string }
	unproven := map[source][]inputs.Known{}
	for _, e := range x.entries[pipeline] {
		if from := (source{e.Source, e.Key}); e.Status == Failed && !e.HasOutput {
			unproven[from] = append(unproven[from], e.Known)
		} else {
			known = append(known, e.Known)
		}
	}
	for _, in := range listed {
		if len(unproven) == 0 {
			break
		}
		var from source
		from.path, from.key = in.Recorded()
		known = append(known, unproven[from]...)
		delete(unproven, from)
	}
	return known
}
