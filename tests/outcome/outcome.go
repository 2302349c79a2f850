// Package outcome reads an output folder as a user would, so that two runs can be compared.
// It shares no code with the runner.
package outcome

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// Folder has the contents of every file, hidden ones too, by its relative path.
type Folder map[string][]byte

// Read reads a folder on disk.
func Read(t testing.TB, folder string) Folder {
	t.Helper()
	files := Folder{}
	for _, file := range fixtures.AllFiles(t, folder) {
		files[file] = fixtures.Read(t, folder, file)
	}
	return files
}

// Input is a line of inputs*.jsonl.
type Input struct {
	Version                                       int
	Pipeline, Name, Source, Status, Error, Config string
	Frames                                        int
	Backends                                      map[string][]string
	Labels                                        map[string]json.RawMessage
	Shards, Warnings                              []string
}

// Recorded returns the files and shards that the lines of every task name, each with its pipeline and input.
func (f Folder) Recorded(t testing.TB) map[string][]string {
	t.Helper()
	paths := map[string][]string{}
	for _, line := range f.lines("inputs") {
		var in struct {
			Pipeline, Name string
			Shards         []string
			Files          []struct{ Prefix, Numbers, Suffix string }
		}
		if err := json.Unmarshal([]byte(line), &in); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		for _, series := range in.Files {
			for _, number := range expand(series.Numbers) {
				in.Shards = append(in.Shards, series.Prefix+number+series.Suffix)
			}
		}
		for _, path := range in.Shards {
			paths[path] = append(paths[path], in.Pipeline+"/"+in.Name)
		}
	}
	return paths
}

// expand spells out numbers such as 000-090/10,095.
func expand(numbers string) (all []string) {
	for item := range strings.SplitSeq(numbers, ",") {
		from, rest, isRange := strings.Cut(item, "-")
		if !isRange {
			all = append(all, item)
			continue
		}
		to, by, _ := strings.Cut(rest, "/")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		step, _ := strconv.Atoi(by)
		for n := first; n <= last; n += max(step, 1) {
			all = append(all, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return all
}

// Frame is a line of manifest*.jsonl.
type Frame struct {
	Version, Frame, Width, Height              int
	Pipeline, Name, Source, Path, Sink, Member string
	Time                                       float64
	Row, Clip                                  *int
	Labels                                     map[string]json.RawMessage
}

func isRecord(file, kind string) bool {
	matches, _ := path.Match(kind+"*.jsonl", file)
	return matches
}

func (f Folder) lines(kind string) (lines []string) {
	for file, text := range f {
		if isRecord(file, kind) {
			lines = slices.AppendSeq(lines, strings.Lines(string(text)))
		}
	}
	slices.Sort(lines)
	return lines
}

func parse[T Input | Frame](t testing.TB, lines []string) []T {
	t.Helper()
	parsed := make([]T, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal([]byte(line), &parsed[i]); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
	}
	return parsed
}

// Inputs returns the lines of every task by name, and fails if a name has two.
func (f Folder) Inputs(t testing.TB) map[string]Input {
	t.Helper()
	byName := map[string]Input{}
	for _, in := range parse[Input](t, f.lines("inputs")) {
		if _, twice := byName[in.Name]; twice {
			t.Errorf("%s has two lines", in.Name)
		}
		byName[in.Name] = in
	}
	return byName
}

// Manifest returns the lines of every task.
func (f Folder) Manifest(t testing.TB) []Frame {
	t.Helper()
	return parse[Frame](t, f.lines("manifest"))
}

// Members returns those of a tar.
func (f Folder) Members(t testing.TB, file string) Folder {
	t.Helper()
	members := Folder{}
	for reader := tar.NewReader(bytes.NewReader(f[file])); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		} else if err == nil && members[header.Name] != nil {
			err = errors.New(header.Name + " is there twice")
		} else if err == nil {
			members[header.Name], err = io.ReadAll(reader)
		}
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
	}
}

func describe(name string, data []byte) string {
	return fmt.Sprintf("%s %x", name, sha256.Sum256(data))
}

// Exactly describes every file and line. Only the order of the lines, and which task has them, is left out.
func (f Folder) Exactly() []string {
	facts := slices.Concat(f.lines("inputs"), f.lines("manifest"))
	for _, file := range slices.Sorted(maps.Keys(f)) {
		if !isRecord(file, "inputs") && !isRecord(file, "manifest") {
			facts = append(facts, describe(file, f[file]))
		}
	}
	return facts
}

// IsIndex reports whether a file is an index of shards.
func (f Folder) IsIndex(file string) bool {
	return strings.HasSuffix(file, "index.json") && bytes.Contains(f[file], []byte(`"wids_version":1,`))
}

// Indexed returns the index that lists each shard. It fails if a count or a size is wrong.
func (f Folder) Indexed(t testing.TB) map[string]string {
	t.Helper()
	indexes := map[string]string{}
	for file, text := range f {
		if !f.IsIndex(file) {
			continue
		}
		var index struct {
			Shardlist []struct {
				URL                string
				Nsamples, Filesize int
			}
		}
		fixtures.Check(t, json.Unmarshal(text, &index))
		for _, listed := range index.Shardlist {
			shard, keys := path.Join(path.Dir(file), listed.URL), map[string]bool{}
			for member := range f.Members(t, shard) {
				key, _, _ := strings.Cut(member, ".")
				keys[key] = true
			}
			if listed.Nsamples != len(keys) || listed.Filesize != len(f[shard]) || indexes[shard] != "" {
				t.Errorf("%s has %+v, but the shard has %d samples in %d bytes, or is listed twice", file, listed, len(keys), len(f[shard]))
			}
			indexes[shard] = file
		}
	}
	return indexes
}

// CheckIndexes fails unless the indexes list exactly the recorded shards, and rightly.
func (f Folder) CheckIndexes(t testing.TB) {
	t.Helper()
	shards := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Recorded(t))), func(file string) bool { return path.Ext(file) != ".tar" })
	if indexed := slices.Sorted(maps.Keys(f.Indexed(t))); !slices.Equal(indexed, shards) {
		t.Errorf("the indexes list %q, and the records %q", indexed, shards)
	}
}

// Samples is Exactly, less which shard a sample is in. It fails unless the records and any index tell that rightly.
func (f Folder) Samples(t testing.TB) (facts []string) {
	t.Helper()
	shards := map[string]Folder{}
	for file, data := range f {
		if path.Ext(file) == ".tar" {
			shards[file] = f.Members(t, file)
			for member, data := range shards[file] {
				facts = append(facts, describe(member, data))
			}
		} else if f.IsIndex(file) {
			f.CheckIndexes(t)
			facts = append(facts, file)
		} else if !isRecord(file, "inputs") && !isRecord(file, "manifest") {
			facts = append(facts, describe(file, data))
		}
	}
	inputs := f.Inputs(t)
	for _, frame := range f.Manifest(t) {
		if frame.Member != "" {
			if shards[frame.Path][frame.Member] == nil || !slices.Contains(inputs[frame.Name].Shards, frame.Path) {
				t.Errorf("%s is not in %s, or its input is not said to be", frame.Member, frame.Path)
			}
			frame.Path = ""
		}
		line, _ := json.Marshal(frame)
		facts = append(facts, string(line))
	}
	for _, in := range inputs {
		in.Shards = nil
		line, _ := json.Marshal(in)
		facts = append(facts, string(line))
	}
	slices.Sort(facts)
	return facts
}

// Same fails the test unless two descriptions are equal, and not empty.
func Same(t testing.TB, got, want []string) {
	t.Helper()
	if len(want) > 0 && slices.Equal(got, want) {
		return
	}
	surplus := map[string]int{}
	for _, fact := range got {
		surplus[fact]++
	}
	for _, fact := range want {
		surplus[fact]--
	}
	var differences []string
	for _, fact := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[fact] != 0 {
			differences = append(differences, fmt.Sprintf("%+d %s", surplus[fact], strings.TrimSpace(fact)))
		}
	}
	t.Fatalf("%d facts, want %d; %d differ:\n%s", len(got), len(want), len(differences), strings.Join(differences[:min(12, len(differences))], "\n"))
}
