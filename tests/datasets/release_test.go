package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// releaseFolder is where the first release ran, as its records have it. See the README in testdata/release-1.
const releaseFolder = "/tmp/release-1"

// releasedJob has the inputs, the config and the output folder of a job that the first release ran.
func releasedJob(t *testing.T, name string) *job {
	t.Parallel()
	stored := filepath.Join("testdata", "release-1")
	j := &job{t: t, folder: t.TempDir()}
	fixtures.Check(t, os.CopyFS(j.folder, os.DirFS(filepath.Join(stored, "inputs"))))
	fixtures.Check(t, os.CopyFS(j.path("out"), os.DirFS(filepath.Join(stored, name))))
	j.write("config.yaml", string(fixtures.Read(t, stored, name+".yaml")))
	for file, text := range j.read() {
		if !isRecords(file) {
			continue
		}
		text = bytes.ReplaceAll(text, []byte(`"source":"`+releaseFolder), []byte(`"source":"`+j.folder))
		fixtures.Write(t, text, j.path("out", file))
		for line := range bytes.Lines(text) {
			var recorded struct {
				Source string
				Mtime  time.Time
			}
			fixtures.Check(t, json.Unmarshal(line, &recorded))
			// Git keeps no times. A line of the manifest has none, and changes nothing.
			fixtures.Check(t, os.Chtimes(recorded.Source, recorded.Mtime, recorded.Mtime))
		}
	}
	return j
}

// stampsButIndex leaves out the one file that a run adds to the release's shards.
func (j *job) stampsButIndex() []string {
	return slices.DeleteFunc(j.stamps(), func(stamp string) bool { return strings.HasPrefix(stamp, shardIndex) })
}

func isRecords(file string) bool { return filepath.Ext(file) == ".jsonl" }

// runTasks runs those of a job one after another, and adds up their summaries.
func (j *job) runTasks(tasks int) (done, complete int) {
	j.t.Helper()
	for i := range tasks {
		var arguments []string
		if tasks > 1 {
			arguments = []string{"--shard", fmt.Sprint(i, "/", tasks)}
		}
		result := j.run(arguments...)
		result.Expect(j.t, 0)
		for line := range strings.Lines(result.Output) {
			var taskDone, taskComplete int
			var inputs string
			_, _ = fmt.Sscanf(line, "%d %s done, %d already complete", &taskDone, &inputs, &taskComplete)
			if strings.HasPrefix(inputs, "input") && strings.Contains(line, " done") {
				done, complete = done+taskDone, complete+taskComplete
			}
		}
	}
	return done, complete
}

func TestTheFirstReleasesOutputIsCompleteAndKept(t *testing.T) {
	const recorded = 3
	for _, c := range []struct {
		name          string
		tasks         int
		table, newRow string
	}{
		{name: "files", tasks: 1},
		{name: "arrays", tasks: 1, table: "clips.csv", newRow: "videos/new.mp4,0,0.1,resting\n"},
		{name: "shards", tasks: 1, table: "labels.csv", newRow: "videos/new.mp4,resting\n"},
		{name: "split", tasks: 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			j := releasedJob(t, c.name)
			old, stamps, frames := j.read(), j.stamps(), j.frames()
			if done, complete := j.runTasks(c.tasks); done != 0 || complete != recorded {
				t.Errorf("%d inputs were done, and %d were complete", done, complete)
			}
			indexed := j.read()
			indexed.CheckIndexes(t)
			delete(indexed, shardIndex)
			outcome.Same(t, j.stampsButIndex(), stamps)
			outcome.Same(t, indexed.Exactly(), old.Exactly())

			j.add("new.mp4", "h264-530.mp4")
			if c.table != "" {
				j.write(c.table, string(fixtures.Read(t, j.folder, c.table))+c.newRow)
			}
			if done, complete := j.runTasks(c.tasks); done != 1 || complete != recorded {
				t.Errorf("with a new input, %d were done, and %d were complete", done, complete)
			}
			now := j.read()
			if added := now.Inputs(t)["new"]; added.Status != "done" || added.Frames == 0 {
				t.Errorf("the new input is recorded as %+v", added)
			}
			// The records grow, so they are compared line by line.
			keeps(t, j.frames(), frames)
			keeps(t, now.Exactly(), old.Exactly())
			now.CheckIndexes(t)
			keeps(t, now.Samples(t), old.Samples(t))
		})
	}
}

func keeps(t *testing.T, now, before []string) {
	t.Helper()
	for _, fact := range before {
		if !slices.Contains(now, fact) {
			t.Errorf("this is gone or was written again: %s", fact)
		}
	}
}
