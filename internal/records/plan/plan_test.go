package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/records"
)

// folder is an output folder in memory, to which the plans are applied.
type folder struct {
	*testing.T
	recorded map[records.Key]*records.Record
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

func noneMoves(records.Text) bool { return false }

const usersOwn = "the user's own"

func (f *folder) listed(c command, name string) (in Input) {
	if r := f.recorded[records.Key{Pipeline: records.Text(c.location), Name: records.Text(name)}]; r != nil {
		e := Prior{Key: r.Key, HasFiles: r.HasFiles(), Shards: []string{string(r.Shards[0])}, Current: r.Config == fmt.Sprint(c.config)}
		if string(r.Source) != c.videos[name] {
			e.Match = Different
		}
		in.Prior = []Prior{e}
	}
	in.Redo = c.force
	return in
}

// attempt returns nil for an input that is to leave nothing.
func (f *folder) attempt(c command, name string, step Step) *records.Record {
	var paths records.Paths
	replacesFiles := step.Replaces != nil
	for frame := 0; frame < 6; frame += c.config {
		path := fmt.Sprintf("%s/%s/%d.jpg", c.location, name, frame)
		if content, exists := f.files[path]; exists {
			there := StaleOutput
			replacesFiles = true
			if content == usersOwn {
				there = Unrecorded
			}
			if MayOverwrite(path, there, "", false, c.force) != nil {
				return nil
			}
		}
		paths.Add(path)
	}
	if c.fails {
		if MayKeep(replacesFiles, true, true) == replacesFiles || MayKeep(replacesFiles, false, false) == replacesFiles {
			f.Fatal("a failure is kept only where it replaces nothing")
		}
		return nil
	}
	shard := records.Text(fmt.Sprint(f.shards, ".tar"))
	return &records.Record{Key: records.Key{Pipeline: records.Text(c.location), Name: records.Text(name)}, Source: records.Text(c.videos[name]), Status: records.Done, Config: fmt.Sprint(c.config), Files: paths.Series(), Shards: []records.Text{shard}}
}

// run returns the names of the inputs that were done.
func (f *folder) run(c command) (done []string) {
	names := slices.Sorted(maps.Keys(c.videos))
	var listed []Input
	for _, name := range names {
		listed = append(listed, f.listed(c, name))
	}
	var added []*records.Record
	losses := map[records.Key]Loss{}
	f.shards++
	for i, step := range DecideAll(listed, c.force) {
		if step.Skip || step.Refusal != nil {
			continue
		} else if r := f.attempt(c, names[i], step); r != nil {
			added, done = append(added, r), append(done, names[i])
			for _, key := range step.Replaces {
				losses[key] = Loss{All: true}
			}
		}
	}
	f.apply(NewChange(slices.Collect(maps.Values(f.recorded)), losses, noneMoves))
	for _, r := range added {
		f.recorded[r.Key] = r
		for _, path := range pathsOf(r) {
			f.files[path] = string(r.Source) + " " + r.Config
		}
	}
	return done
}

func (f *folder) apply(c *Change) {
	f.recorded = c.Records
	maps.DeleteFunc(f.recorded, func(_ records.Key, r *records.Record) bool { return r == nil })
	for path := range records.Expand(c.Files.Series()) {
		delete(f.files, path)
	}
	for path, s := range c.Shards {
		maps.DeleteFunc(f.files, func(sample, _ string) bool {
			name, inShard := strings.CutPrefix(sample, string(path)+" ")
			return inShard && (s.Staying == nil || s.Leaving[name])
		})
	}
}

func pathsOf(r *records.Record) []string {
	return append(slices.Collect(records.Expand(r.Files)), string(r.Shards[0]+" "+r.Name))
}

// check compares the folder with what it held before a command.
func (f *folder) check(c command, done []string, files map[string]string, before map[records.Key]*records.Record) {
	recorded := map[string]bool{}
	for _, r := range f.recorded {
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
	for key, old := range before {
		if now := f.recorded[key]; string(key.Pipeline) != c.location || !slices.Contains(done, string(key.Name)) {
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
		f := &folder{T: t, recorded: map[records.Key]*records.Record{}, files: map[string]string{"A/a/3.jpg": usersOwn, "B/b/5.jpg": usersOwn}}
		for range 20 {
			c := command{location: string(rune('A' + random.IntN(2))), config: 1 + random.IntN(3), videos: map[string]string{}, force: random.IntN(6) == 0, fails: random.IntN(5) == 0}
			for range 3 {
				c.videos[string(rune('a'+random.IntN(4)))] = fmt.Sprint("video", random.IntN(8)/7)
			}
			files, before := maps.Clone(f.files), maps.Clone(f.recorded)
			done := f.run(c)
			f.check(c, done, files, before)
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
	key := records.Key{Pipeline: "p", Name: "a"}
	whole := &records.Record{Key: key, Status: records.Done, Files: []records.Series{{Prefix: "A/", Numbers: "1-3"}, {Prefix: "B/a.npy"}}, Shards: []records.Text{"0.tar"}, Sizes: []records.SizedFile{{Path: "B/a.npy", Size: 9}}}
	c := NewChange([]*records.Record{whole}, map[records.Key]Loss{key: {Paths: func(path string) bool { return strings.HasPrefix(path, "A/") }}}, noneMoves)
	if got := fmt.Sprint(c.Records[key].Status, c.Records[key].Files, c.Records[key].Shards, c.Files.Series(), len(c.Shards)); got != "pending[{B/a.npy  }] [0.tar] [{A/ 1-3 }] 0" {
		t.Error(got)
	}
}

func TestWhoseFileMayBeWrittenOver(t *testing.T) {
	// Without either, with force, and with update.
	for there, want := range map[Occupant][3]bool{
		InputFile: {}, StaleOutput: {true, true, true}, Unrecorded: {false, true, true}, OtherOutput: {false, true, true}, KeptOutput: {false, false, true},
	} {
		for i, allowed := range want {
			if err := MayOverwrite("a.jpg", there, "a", i == 2, i == 1); (err == nil) != allowed {
				t.Errorf("occupant %d, case %d: %v", there, i, err)
			}
		}
	}
}
