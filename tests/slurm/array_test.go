package slurm

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

const config = `vars: {output: out}
pipelines:
  p:
    inputs: ["@list.txt"]
    stages:
      - nvdecsrc: {every: 4}
      - colorconv: {width: 64}
      - nvjpegenc
      - tee:
          - - framesink: {location: "${output}/{name}/{frame:06}.jpg"}
          - - framesink: {location: "${output}/shard-{shard:03}.tar", shard-size: 120kB}
`

const (
	tasks = 3
	// victim is the task that is cancelled.
	victim = 1
)

// job has its last input of the victim's on a server, which can keep that task waiting.
type job struct {
	t              *testing.T
	config, output string
	victims        int
	holds, holding atomic.Bool
}

func newJob(t *testing.T) *job {
	folder := filepath.Join(t.TempDir(), "it's a $job *")
	j := &job{t: t, config: fixtures.Write(t, []byte(config), folder, "my config.yaml"), output: filepath.Join(folder, "the output")}
	server := fixtures.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if j.holds.Load() {
			j.holding.Store(true)
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		http.ServeFile(w, r, fixtures.Path("h264.mp4"))
	})
	var list []string
	for i := 0; j.victims < 8; i++ {
		name := fmt.Sprintf("v%02d", i)
		fixtures.Copy(t, []string{"h264.mp4", "h264-edit-list.mp4"}[i%2], folder, name+".mp4")
		list = append(list, name+".mp4")
		if inputs.ShardOf(name, tasks) == victim {
			j.victims++
		}
	}
	list[len(list)-1] = server + "/" + list[len(list)-1]
	fixtures.Write(t, []byte(strings.Join(list, "\n")), folder, "list.txt")
	return j
}

// clean returns what undisturbed runs give without Slurm, in a new folder.
func (j *job) clean(shards ...string) outcome.Folder {
	output := j.t.TempDir()
	for _, shard := range shards {
		fixtures.Pipeline(j.t, nil, "run", j.config, "--backend", "cpu", "-o", output, "--shard", shard).Expect(j.t, 0)
	}
	return outcome.Read(j.t, output)
}

func (j *job) victimsDone() int {
	text, _ := os.ReadFile(filepath.Join(j.output, fmt.Sprintf("inputs-%05d-of-%05d.jsonl", victim, tasks)))
	return strings.Count(string(text), `"status":"done"`)
}

// submit returns the array's id.
func (c *cluster) submit(indices string, arguments ...string) string {
	return c.run("sbatch", append([]string{"--parsable", "--array=" + indices, "--output=task-%A_%a.log", fixtures.Root("deploy", "slurm.sbatch")}, arguments...)...)
}

var (
	taskEnd = regexp.MustCompile(`JobState=(\w+) .* ExitCode=(\S+) `)
	active  = regexp.MustCompile(`JobState=(PENDING|RUNNING|COMPLETING)`)
)

// expect waits for a task to end in a state and with a status, and for its log to have the phrases.
func (c *cluster) expect(array string, index int, state string, status int, phrases ...string) {
	c.t.Helper()
	task, shown := fmt.Sprint(array, "_", index), ""
	c.await("task "+task+" ends", func() bool {
		shown = c.run("scontrol", "--oneliner", "show", "job", task)
		return !active.MatchString(shown)
	})
	if end := taskEnd.FindStringSubmatch(shown); end == nil || !slices.Equal(end[1:], []string{state, fmt.Sprint(status, ":0")}) {
		c.t.Fatalf("want %s with status %d: %s", state, status, shown)
	}
	fixtures.Result{Output: string(fixtures.Read(c.t, c.path("task-"+task+".log")))}.Expect(c.t, 0, phrases...)
}

func TestAnArrayWithARequeuedTaskEndsAsACleanRun(t *testing.T) {
	c, j := startCluster(t), newJob(t)
	arguments := []string{j.config, "--backend", "cpu", "-o", j.output, "--stall-timeout", "0"}
	j.holds.Store(true)
	array := c.submit("0-2", arguments...)
	c.await("the task is in mid-work", func() bool { return j.holding.Load() && j.victimsDone() > 0 })
	c.run("scancel", fmt.Sprint(array, "_", victim))
	c.expect(array, victim, "CANCELLED", 143, "left unfinished")
	done := j.victimsDone()
	t.Logf("the cancelled task has recorded %d of its %d inputs", done, j.victims)
	if done == j.victims {
		t.FailNow()
	}
	j.holds.Store(false)
	c.run("scontrol", "requeue", fmt.Sprint(array, "_", victim))

	whole, split := j.clean("0/1"), j.clean("0/3", "1/3", "2/3")
	c.expect(array, victim, "COMPLETED", 0, "left unfinished", fmt.Sprintf("done, %d already complete", done))
	for index := range tasks {
		c.expect(array, index, "COMPLETED", 0)
	}
	got := outcome.Read(t, j.output)
	outcome.Same(t, got.Samples(t), whole.Samples(t))
	outcome.Same(t, got.Exactly(), split.Exactly())

	before := fixtures.Stamps(t, j.output)
	again := c.submit("0-2", arguments...)
	one := c.submit(fmt.Sprint(victim), j.config, "--shard", "auto/3", "--set", "nvjpegenc.qality=1")
	for index := range tasks {
		c.expect(again, index, "COMPLETED", 0, "0 inputs done", "already complete")
	}
	c.expect(one, victim, "FAILED", 2, "qality")
	one = c.submit(fmt.Sprint(victim), append(arguments, "--shard", "auto/3")...)
	c.expect(one, victim, "COMPLETED", 0, fmt.Sprintf("0 inputs done, %d already complete", j.victims))
	outcome.Same(t, fixtures.Stamps(t, j.output), before)
}
