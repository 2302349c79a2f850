package datasets

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// killTimes draws the times of the kills. KILL_SEED tries others.
func killTimes() *rand.Rand {
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("KILL_SEED"), "1"), 10, 64)
	return rand.New(rand.NewPCG(seed, 0))
}

// killAll starts a run for each list of arguments, and kills each within about the time
// that a few inputs take, once it has a worker. It returns how many had not ended by then.
func (j *job) killAll(random *rand.Rand, within time.Duration, runs ...[]string) (killed int) {
	var all []*fixtures.Running
	for _, arguments := range runs {
		all = append(all, j.start(arguments...))
	}
	for _, r := range all {
		if random.IntN(5) > 0 { // the others meet it while it mends what the last one left
			r.Await("there is a worker", func() bool { return r.HasExited() || fixtures.Children(r.Process.Pid) != nil })
		}
		time.Sleep(time.Duration(random.Int64N(int64(within))))
		if result := r.Stop(syscall.SIGKILL); result.Status < 0 {
			killed++
		} else {
			result.Expect(j.t, 0)
		}
	}
	return killed
}

func timed(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

func TestAKilledJobEndsAsACleanOne(t *testing.T) {
	j, random := newJob(t, 40, toAll), killTimes()
	var want outcome.Folder
	whole := timed(func() { want = j.clean(0) })
	killed := 0
	for range 12 {
		killed += j.killAll(random, whole/5, []string{"-j", fmt.Sprint(1 + random.IntN(4))})
	}
	j.run().Expect(t, 0)
	outcome.Same(t, j.read().Exactly(), want.Exactly())
	before := j.stamps()
	j.run().Expect(t, 0, "0 inputs done, 40 already complete")
	outcome.Same(t, j.stamps(), before)

	// Now there is old output to be replaced, and the config changes between kills.
	for round := range 8 {
		killed += j.killAll(random, whole/5, []string{"--set", fmt.Sprint("nvdecsrc.every=", 3+round%3*2)})
	}
	j.run().Expect(t, 0)
	outcome.Same(t, j.read().Samples(t), want.Samples(t))
	if killed < 3 {
		t.Errorf("only %d runs were killed", killed)
	}
}

func split(count int, arguments ...string) (runs [][]string) {
	for i := range count {
		runs = append(runs, append([]string{"--shard", fmt.Sprintf("%d/%d", i, count)}, arguments...))
	}
	return runs
}

// runAll returns what the runs have said.
func (j *job) runAll(runs ...[]string) (said string) {
	j.t.Helper()
	var all []*fixtures.Running
	for _, arguments := range runs {
		all = append(all, j.start(arguments...))
	}
	for _, r := range all {
		r.End().Expect(j.t, 0)
		said += r.Log()
	}
	return said
}

func TestASplitJobEndsAsAWholeOne(t *testing.T) {
	j := newJob(t, 16, toAll)
	j.add("v00.mkv", "h264-532.mp4")
	want := j.clean(0).Samples(t)
	if said := j.runAll(split(3)...); strings.Contains("\n"+said, "\n0 inputs done") {
		t.Errorf("a task had nothing to do:\n%s", said)
	}
	outcome.Same(t, j.read().Samples(t), want)
	before := j.stamps()
	j.runAll(split(2)...)
	j.run().Expect(t, 0, "17 already complete")
	outcome.Same(t, j.stamps(), before)

	// Under another split, a shard's inputs belong to several tasks.
	j.grow("v04.mp4")
	j.grow("v09.mp4")
	for _, arguments := range split(4) {
		j.runAll(arguments)
	}
	outcome.Same(t, j.read().Samples(t), j.clean(0).Samples(t))
}

func TestSplitsThatChangeAndAreKilled(t *testing.T) {
	j, random := newJob(t, 24, toAll), killTimes()
	var want outcome.Folder
	whole := timed(func() { want = j.clean(0) })
	for round := range 6 {
		j.killAll(random, whole/2, split(2+random.IntN(3), "--set", fmt.Sprint("nvdecsrc.every=", 4+round/2%2))...)
	}
	j.runAll(split(3)...)
	outcome.Same(t, j.read().Samples(t), want.Samples(t))
}

func TestAStoppedJobLeavesItsOpenShardToTheNextRun(t *testing.T) {
	j := newJob(t, 40, toAll)
	r := j.start("-j", "1")
	r.Await("the first shard", j.has("shard-000.tar"))
	if result := r.Stop(syscall.SIGTERM); result.Status != 0 {
		result.Expect(t, 143, "left unfinished")
	}
	j.run().Expect(t, 0)
	j.expectAsIfClean()
}

func TestWhichTaskThisIs(t *testing.T) {
	j := newJob(t, 8, toFiles)
	slurm := func(id, first, last, step, count int) string {
		return strings.ReplaceAll(fmt.Sprintf("_ID=%d _MIN=%d _MAX=%d _STEP=%d _COUNT=%d", id, first, last, step, count), "_", "SLURM_ARRAY_TASK_")
	}
	for _, c := range []struct {
		env, shard string
		status     int
		want       string
	}{
		{slurm(1, 1, 2, 1, 2), "auto", 0, "inputs-00001-of-00002.jsonl"},
		{slurm(20, 10, 20, 10, 2), "auto", 2, "have gaps"},
		{slurm(1, 1, 1, 1, 1), "auto/2", 0, "inputs-00001-of-00002.jsonl"},
		{"JOB_COMPLETION_INDEX=1 JOB_COMPLETION_COUNT=2", "auto", 0, "inputs-00001-of-00002.jsonl"},
		{slurm(3, 0, 7, 1, 3), "auto", 2, "have gaps"},
		{"JOB_COMPLETION_INDEX=1", "auto", 2, "set JOB_COMPLETION_COUNT"},
		{"", "auto", 2, "neither a task of a Slurm array nor a pod"},
		{"", "2/2", 2, "I from 0 to N-1"},
		{"", "1", 2, "I from 0 to N-1"},
	} {
		fixtures.Check(t, os.RemoveAll(j.path("out")))
		j.env = strings.Fields("SLURM_ARRAY_TASK_ID= JOB_COMPLETION_INDEX= " + c.env)
		result := j.run("--shard", c.shard)
		if c.status != 0 {
			result.Expect(t, c.status, c.want)
			continue
		}
		result.Expect(t, 0)
		if !j.has(c.want)() {
			t.Errorf("%s: there is no %s", c.env, c.want)
		}
	}
	j.run("--shard", "0/2", "--set", "framesink.location=${output}/all.tar").Expect(t, 2, "every shard of the job would write the same files")
}
