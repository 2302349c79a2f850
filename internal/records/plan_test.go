package records

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// folder is an output folder in memory, to which the plans are applied.
type folder struct {
	*testing.T
	records map[Key]*Record
	// files has, for each path, the video and config that wrote it. A sample's path is its shard's, a space and its name.
	files  map[string]string
	shards int
}

// command writes each input's frames to one location, and a sample to a shard of all.
type command struct {
	location     string
	config       int
	videos       map[string]string
	force, fails bool
}

const usersOwn = "the user's own"

func (f *folder) listed(c command, name string) (in Listed) {
	if r := f.records[Key{Text(c.location), Text(name)}]; r != nil {
		e := Earlier{Key: r.Key, HasFiles: r.hasFiles(), Shards: []string{string(r.Shards[0])}, Current: r.Config == fmt.Sprint(c.config)}
		if string(r.Source) != c.videos[name] {
			e.Likeness = Different
		}
		in.Earlier = []Earlier{e}
	}
	in.Again = c.force
	return in
}

// attempt returns nil for an input that is to leave nothing.
func (f *folder) attempt(c command, name string, step Step) *Record {
	var paths Paths
	replacesFiles := step.Replaces != nil
	for frame := 0; frame < 6; frame += c.config {
		path := fmt.Sprintf("%s/%s/%d.jpg", c.location, name, frame)
		if content, exists := f.files[path]; exists {
			there := replaced
			if replacesFiles = true; content == usersOwn {
				there = user
			}
			if mayWriteOver(path, there, "", false, c.force) != nil {
				return nil
			}
		}
		paths.Add(path)
	}
	if c.fails {
		if mayKeep(replacesFiles, true, true) == replacesFiles || mayKeep(replacesFiles, false, false) == replacesFiles {
			f.Fatal("a failure is kept only where it replaces nothing")
		}
		return nil
	}
	shard := Text(fmt.Sprint(f.shards, ".tar"))
	return &Record{Key: Key{Text(c.location), Text(name)}, Source: Text(c.videos[name]), Status: Done, Config: fmt.Sprint(c.config), Files: paths.Series(), Shards: []Text{shard}}
}

// run returns the names of the inputs that were done.
func (f *folder) run(c command) (done []string) {
	names := slices.Sorted(maps.Keys(c.videos))
	var listed []Listed
	for _, name := range names {
		listed = append(listed, f.listed(c, name))
	}
	var added []*Record
	losses := map[Key]loss{}
	f.shards++
	for i, step := range Plan(listed, c.force) {
		if step.Skip || step.Refusal != nil {
			continue
		} else if r := f.attempt(c, names[i], step); r != nil {
			added, done = append(added, r), append(done, names[i])
			for _, key := range step.Replaces {
				losses[key] = loss{all: true}
			}
		}
	}
	f.apply(planChange(slices.Collect(maps.Values(f.records)), losses, nil))
	for _, r := range added {
		f.records[r.Key] = r
		for _, path := range pathsOf(r) {
			f.files[path] = string(r.Source) + " " + r.Config
		}
	}
	return done
}

func (f *folder) apply(c *change) {
	f.records = c.records
	maps.DeleteFunc(f.records, func(_ Key, r *Record) bool { return r == nil })
	for path := range Expand(c.files.Series()) {
		delete(f.files, path)
	}
	for path, shard := range c.shards {
		maps.DeleteFunc(f.files, func(sample, _ string) bool {
			name, inShard := strings.CutPrefix(sample, string(path)+" ")
			return inShard && (shard.staying == nil || shard.leaving[name])
		})
	}
}

func pathsOf(r *Record) []string {
	return append(slices.Collect(Expand(r.Files)), string(r.Shards[0]+" "+r.Name))
}

// check compares the folder with what it held before a command.
func (f *folder) check(c command, done []string, files map[string]string, records map[Key]*Record) {
	recorded := map[string]bool{}
	for _, r := range f.records {
		for _, path := range pathsOf(r) {
			if recorded[path] || f.files[path] != string(r.Source)+" "+r.Config {
				f.Fatalf("%s is recorded twice, or holds %q and not what %+v says", path, f.files[path], r)
			}
			recorded[path] = true
		}
	}
	for path, content := range f.files {
		if !recorded[path] && content != usersOwn {
			f.Fatalf("%s is in no record", path)
		}
	}
	for path, content := range files {
		if content == usersOwn && f.files[path] != content && (!c.force || !recorded[path]) {
			f.Fatalf("the user's %s is gone", path)
		}
	}
	for key, old := range records {
		if now := f.records[key]; string(key.Pipeline) != c.location || !slices.Contains(done, string(key.Name)) {
			if now == nil || !slices.Equal(pathsOf(now), pathsOf(old)) {
				f.Fatalf("%v has lost output with nothing in its place", key)
			}
		} else if now.Source != old.Source && !c.force {
			f.Fatalf("%v was replaced by another video", key)
		}
	}
}

func TestPlansForRandomCommandsLoseAndDoubleNothing(t *testing.T) {
	random, redone := rand.New(rand.NewPCG(3, 3)), 0
	for range 100 {
		f := &folder{T: t, records: map[Key]*Record{}, files: map[string]string{"A/a/3.jpg": usersOwn, "B/b/5.jpg": usersOwn}}
		for range 20 {
			c := command{location: string(rune('A' + random.IntN(2))), config: 1 + random.IntN(3), videos: map[string]string{}, force: random.IntN(6) == 0, fails: random.IntN(5) == 0}
			for range 3 {
				c.videos[string(rune('a'+random.IntN(4)))] = fmt.Sprint("video", random.IntN(8)/7)
			}
			files, records := maps.Clone(f.files), maps.Clone(f.records)
			done := f.run(c)
			f.check(c, done, files, records)
			redone += len(done)
			if !c.force && !c.fails && len(done) == len(c.videos) && f.run(c) != nil {
				t.Fatalf("%+v does work a second time", c)
			}
		}
	}
	if redone < 1000 {
		t.Errorf("only %d inputs were done", redone)
	}
}

func TestARecordThatLosesSomeOfItsOutputKeepsTheRest(t *testing.T) {
	key := Key{"p", "a"}
	whole := &Record{Key: key, Status: Done, Files: []Series{{Prefix: "A/", Numbers: "1-3"}, {Prefix: "B/a.npy"}}, Shards: []Text{"0.tar"}, Sizes: []SizedFile{{"B/a.npy", 9}}}
	c := planChange([]*Record{whole}, map[Key]loss{key: {paths: func(path string) bool { return strings.HasPrefix(path, "A/") }}}, nil)
	if got := fmt.Sprint(c.records[key].Status, c.records[key].Files, c.records[key].Shards, c.files.Series(), len(c.shards)); got != "pending[{B/a.npy  }] [0.tar] [{A/ 1-3 }] 0" {
		t.Error(got)
	}
}

func TestWhoseFileMayBeWrittenOver(t *testing.T) {
	// Without either, with force, and with update.
	for there, want := range map[occupant][3]bool{
		listedInput: {}, replaced: {true, true, true}, user: {false, true, true}, otherOutput: {false, true, true}, keptOutput: {false, false, true},
	} {
		for i, allowed := range want {
			if err := mayWriteOver("a.jpg", there, "a", i == 2, i == 1); (err == nil) != allowed {
				t.Errorf("occupant %d, case %d: %v", there, i, err)
			}
		}
	}
}
