package datasets

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// probe returns the standard output of pipeline probe.
func (j *job) probe(status int, arguments ...string) string {
	j.t.Helper()
	command := fixtures.In(j.folder, fixtures.PipelineCommand(j.t, j.env, append([]string{"probe", "--backend", "cpu"}, arguments...)...))
	printed, err := command.Output()
	if failure, failed := errors.AsType[*exec.ExitError](err); failed && failure.ExitCode() != status {
		j.t.Fatalf("%v: %s", err, failure.Stderr)
	} else if !failed && (err != nil || status != 0) {
		j.t.Fatalf("got %v, want status %d", err, status)
	}
	return string(printed)
}

// cells returns some columns of a table, as a line for each row.
func cells(t *testing.T, table string, columns ...string) (lines []string) {
	t.Helper()
	rows := fixtures.Must(csv.NewReader(strings.NewReader(table)).ReadAll())
	for _, row := range rows[1:] {
		var picked []string
		for _, column := range columns {
			i := slices.Index(rows[0], column)
			if i < 0 {
				t.Fatalf("there is no %s among %q", column, rows[0])
			}
			picked = append(picked, row[i])
		}
		lines = append(lines, strings.Join(picked, "|"))
	}
	return lines
}

func TestProbeGivesALineForEveryInputInOrder(t *testing.T) {
	j := newJob(t, 5, toFiles)
	j.write("videos/v02-empty.mp4", "")
	j.write("list.txt", "absent.mp4\n")
	var got []string
	for line := range strings.Lines(j.probe(1, "videos", "@list.txt", "none/*.mp4", "--json", "-j", "4")) {
		var found struct {
			Source, Error string
			Streams       []struct{ Frames int }
		}
		fixtures.Check(t, json.Unmarshal([]byte(line), &found))
		got = append(got, fmt.Sprint(found.Source, found.Streams, found.Streams != nil, found.Error != ""))
	}
	outcome.Same(t, got, []string{
		"videos/v00.mp4[{60}] true false", "videos/v01.mp4[{5}] true false", "videos/v02-empty.mp4[] true true", "videos/v02.mp4[{39}] true false",
		"videos/v03.mp4[{5}] true false", "videos/v04.mp4[{60}] true false", "absent.mp4[] true true", "none/*.mp4[] true true",
	})
	outcome.Same(t, cells(t, j.probe(1, "videos/v02*", "@list.txt", "--csv"), "name", "bytes", "frames", "error"), []string{
		"v02-empty|0||the file is empty", fmt.Sprintf("v02|%d|39|", len(fixtures.Read(t, j.folder, "videos/v02.mp4"))), "absent|||no such file or directory",
	})
}

func TestACrashOrAHangCostsOneLineOfAProbe(t *testing.T) {
	for variable, cause := range map[string]string{"FAULTY_CRASH_WIDTH": "the worker process crashed", "FAULTY_HANG_WIDTH": "it hung"} {
		t.Run(variable, func(t *testing.T) {
			j := withBadVideo(t, toFiles, variable)
			got := cells(t, j.probe(1, "videos", "--csv", "--decode", "-j", "3", "--stall-timeout", "2s"), "name", "frames", "error")
			if !strings.HasPrefix(got[3], "v03-bad||"+cause) {
				t.Errorf("got %q", got)
			}
			outcome.Same(t, slices.Delete(got, 3, 4), strings.Fields("v00|60| v01|5| v02|39| v03|5| v04|60| v05|5| v06|39| v07|5|"))
		})
	}
}

const withLabels = `nvjpegenc, tee: [[framesink: {location: "${output}/{name}/{frame}.jpg", sidecars: cls=label}],
      [framesink: {location: "${output}/{shard}.tar", sidecars: cls=label}]]`

func TestAClassReachesSidecarsShardsAndTheManifest(t *testing.T) {
	j := newJob(t, 0, withLabels)
	j.add("cats/young/a.mp4", "h264-530.mp4")
	j.run().Expect(t, 0)
	out := j.read()
	members := out.Members(t, "0.tar")
	got := []string{string(out["cats/young/a/0.cls"]), string(members["cats/young/a_000000.cls"]), string(out.Inputs(t)["cats/young/a"].Labels["label"])}
	for _, frame := range out.Manifest(t) {
		got = append(got, string(frame.Labels["label"]))
	}
	outcome.Same(t, got, strings.Fields(`cats cats "cats" "cats" "cats" "cats" "cats"`))
	if about := members["cats/young/a_000000.json"]; !bytes.Contains(about, []byte(`"labels":{"label":"cats"}`)) {
		t.Errorf("got %s", about)
	}
}

func TestAProbesTableGivesWhatItsFolderGave(t *testing.T) {
	j := newJob(t, 0, toFiles)
	j.edit(`.jpg"}`, `.jpg", sidecars: cls=label}`)
	for _, name := range []string{"cats/a.mp4", "cats/a.mkv", "a, \"b\"/line\n\nbreak.mp4", " caf\xe9/ \r%41 .mp4", "data:,x/-.mp4"} {
		j.add(name, "h264-530.mp4")
	}
	table := j.probe(0, "videos", "--csv")
	j.write("far/away.csv", table)
	frames := func(out outcome.Folder) []string {
		maps.DeleteFunc(out, func(file string, _ []byte) bool { return isRecords(file) })
		return out.Exactly()
	}
	want := frames(j.clean(0))
	if outcome.Same(t, frames(j.clean(0, "@far/away.csv")), want); len(want) != 20 {
		t.Errorf("got %q", want)
	}
	if again := j.probe(0, "@far/away.csv", "--csv"); again != table {
		t.Errorf("probing\n%sgives\n%s", table, again)
	}
}

func TestAProbesTableKeepsCellsAndNoSecret(t *testing.T) {
	j := newJob(t, 2, toFiles)
	url := strings.Replace(fixtures.ServeFolder(t, j.path("videos")), "://", "://me:secret@", 1)
	j.write("a.csv", "Video;start;Duration;note;end\nvideos/v00.mp4;0,5;long;\"a,\n\"\"b\"\"\";\nvideos/v00.mp4;1\n")
	j.write("b.jsonl", `{"path":"`+url+`/v01.mp4?sig=secret","name":"far","tags":["`+url+`"],"note":7}`+"\n"+`{"path":"`+url+`/absent.mp4?id=secret"}`)
	table := j.probe(1, "@a.csv", "@b.jsonl", "--csv")
	outcome.Same(t, cells(t, table, "name", "video", "start", "duration", "note", "probe_duration"), []string{
		"v00|videos/v00.mp4|0.5|long|a,\n\"b\"|2", "v00.mp4|videos/v00.mp4|1|||", "far||||7|" + cells(t, table, "probe_duration")[2], "|||||",
	})
	if failures := cells(t, table, "error"); strings.Contains(table, "secret") || !strings.Contains(failures[1], "cut off") || failures[2] != "" || failures[3] == "" {
		t.Errorf("got\n%s", table)
	}
}

func TestShuffleChangesOnlyTheOrder(t *testing.T) {
	j := newJob(t, 0, strings.Replace(toShards, "120kB", "20kB", 1))
	for i := range 12 {
		j.add(fmt.Sprintf("%c/%d.mp4", 'a'+i/6, i), "h264-530.mp4")
	}
	order := func(out outcome.Folder) (names []string) {
		for line := range strings.Lines(string(out["inputs.jsonl"])) {
			var in outcome.Input
			fixtures.Check(t, json.Unmarshal([]byte(line), &in))
			names = append(names, in.Name)
		}
		return names
	}
	shuffled := j.clean(0, "--shuffle", "0")
	whole := order(shuffled)
	if slices.IsSorted(whole) || slices.Equal(whole, order(j.clean(0, "--shuffle", "1"))) {
		t.Errorf("the order is %v", whole)
	}
	j.run("--shard", "0/2").Expect(t, 0)
	first := j.read().Inputs(t)
	outcome.Same(t, slices.Sorted(maps.Keys(j.clean(0, "--shard", "0/2", "--shuffle", "0").Inputs(t))), slices.Sorted(maps.Keys(first)))
	j.run("--shuffle", "0").Expect(t, 0, fmt.Sprint(len(first), " already complete"))
	outcome.Same(t, order(j.read()), slices.DeleteFunc(whole, func(name string) bool { return first[name].Name != "" }))
	outcome.Same(t, j.read().Samples(t), shuffled.Samples(t))
	j.run("--shuffle", "5").Expect(t, 0, "12 already complete")
	j.run("--shuffle", "videos").Expect(t, 2, "the seed is a whole number")
}
