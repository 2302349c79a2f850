package endurance

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// caps bound a run of corruptions, two at a time. The times only end a hang.
type caps struct {
	stall, input, run time.Duration
	megabytes         float64
}

var usualCaps = caps{stall: 30 * time.Second, input: time.Minute, run: 8 * time.Minute, megabytes: 1000}

const corruptionsInRun = 100

// trial is a run of some corruptions.
type trial struct {
	records map[string]outcome.Input
	peakMB  float64
	// faults are of the whole run, and faultOf has those of one corruption, by its name.
	faults  []string
	faultOf map[string]string
}

// writeJob gives each sampler a pipeline.
func writeJob(t testing.TB, folder string, corruptions []corruption) {
	inputs := map[string][]string{}
	for _, c := range corruptions {
		inputs[c.sampler] = append(inputs[c.sampler], c.file())
		fixtures.Write(t, c.data, folder, c.file())
	}
	config := "pipelines:\n"
	for i, sampler := range slices.Sorted(maps.Keys(inputs)) {
		config += fmt.Sprintf(`  p%d:
    inputs: [%s]
    stages:
      - nvdecsrc: {%s}
      - colorconv: {width: 48, height: 32}
      - nvjpegenc
      - framesink: {location: "${output}/{name}.tar"}
`, i, strings.Join(inputs[sampler], ", "), sampler)
	}
	fixtures.Write(t, []byte(config), folder, "config.yaml")
}

// supervise ends a run that passes a cap. It counts the workers, because an input that
// crashes one only now and then is tried again, and leaves no trace in the records.
func (tr *trial) supervise(r *fixtures.Running, limits caps) {
	workers := map[int]bool{}
	for began := time.Now(); !r.HasExited(); time.Sleep(20 * time.Millisecond) {
		for _, worker := range fixtures.Children(r.Process.Pid) {
			workers[worker] = true
		}
		tr.peakMB = max(tr.peakMB, fixtures.TreePeakMB(r.Process.Pid))
		if tr.peakMB > limits.megabytes || time.Since(began) > limits.run {
			tr.faults = append(tr.faults, fmt.Sprintf("it passed a cap, with %.0f MB after %v", tr.peakMB, time.Since(began)))
			r.Stop(syscall.SIGKILL)
		}
	}
	if len(workers) > 1 {
		tr.faults = append(tr.faults, fmt.Sprintf("it took %d workers", len(workers)))
	}
}

var lostWorker = regexp.MustCompile(`worker process|it hung|within the timeout`)

func try(t testing.TB, corruptions []corruption, limits caps, env ...string) *trial {
	folder, tr := t.TempDir(), &trial{faultOf: map[string]string{}}
	writeJob(t, folder, corruptions)
	r := start(t, folder, env, "-j", "2", "--stall-timeout", limits.stall.String(), "--timeout", limits.input.String())
	tr.supervise(r, limits)
	if r.End().Status < 0 {
		tr.faults = append(tr.faults, "the runner ended with "+r.ProcessState.String())
		return tr
	}
	output, status := outcome.Read(t, r.File("out")), 0
	tr.records = output.Inputs(t)
	listed := map[string]int{}
	for _, frame := range output.Manifest(t) {
		listed[frame.Name]++
	}
	for _, c := range corruptions {
		record := tr.records[c.name()]
		switch {
		case lostWorker.MatchString(record.Error):
			tr.faultOf[c.name()] = record.Error
		case record.Status != "done" && (record.Status != "failed" || record.Error == ""):
			tr.faultOf[c.name()] = fmt.Sprintf("it is neither done nor failed with a cause: %+v", record)
		case listed[c.name()] != record.Frames:
			tr.faultOf[c.name()] = fmt.Sprintf("it gave %d frames, and the manifest has %d", record.Frames, listed[c.name()])
		}
		if record.Status == "failed" {
			status = 1
		}
	}
	if got := r.End().Status; got != status {
		tr.faults = append(tr.faults, fmt.Sprintf("its exit status is %d, and the records call for %d", got, status))
	}
	return tr
}

func outcomeOf(record outcome.Input) string {
	if record.Status == "done" && record.Warnings != nil {
		return "done with a warning"
	}
	return cmp.Or(record.Status, "unrecorded")
}

// CORRUPTIONS sets how many there are, and FIRST_SEED where they start.
func TestCorruptedVideosNeitherCrashNorHang(t *testing.T) {
	t.Parallel()
	count, first, originals := numberIn(t, "CORRUPTIONS", len(damages)*len(samplers)), numberIn(t, "FIRST_SEED", 0), originals(t)
	table, outcomes := []string{"seed\toriginal\tdamage\tsampler\toutcome\tframes\tdecoder\tmessage"}, map[string]int{}
	var peakMB float64
	for from := first; from < first+count; from += corruptionsInRun {
		var corruptions []corruption
		for seed := from; seed < min(from+corruptionsInRun, first+count); seed++ {
			corruptions = append(corruptions, corrupt(t, originals, seed))
		}
		t.Run(fmt.Sprint("from seed ", from), func(t *testing.T) {
			tr := try(t, corruptions, usualCaps)
			for _, fault := range tr.faults {
				t.Error(fault)
			}
			peakMB = max(peakMB, tr.peakMB)
			for _, c := range corruptions {
				if fault := tr.faultOf[c.name()]; fault != "" {
					t.Errorf("seed %d, %s in %s, {%s}: %s", c.seed, c.damage, c.original, c.sampler, fault)
					keep(t, c.file(), c.data)
				}
				record := tr.records[c.name()]
				outcomes[outcomeOf(record)]++
				table = append(table, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%d\t%s\t%q", c.seed, c.original, c.damage, c.sampler, outcomeOf(record),
					record.Frames, strings.Join(record.Backends["nvdecsrc"], "+"), cmp.Or(record.Error, strings.Join(record.Warnings, "; "))))
			}
		})
	}
	keepTable(t, "corruptions", table)
	t.Logf("%d corruptions of %d originals, in at most %.0f MB: %v", count, len(originals), peakMB, outcomes)
	if count >= len(damages)*len(samplers) && len(outcomes) < 3 {
		t.Error("the damage is too light or too heavy to bring about every outcome")
	}
}

func TestCrashesHangsAndGreedAreNoticed(t *testing.T) {
	t.Parallel()
	tiny := []corruption{{original: "h264-tiny.mp4", sampler: "every: 1", data: fixtures.Read(t, fixtures.Path("h264-tiny.mp4"))}}
	faulty := "LD_PRELOAD=" + fixtures.Root("build", "faulty-decoder.so")
	impatient, stingy := usualCaps, usualCaps
	impatient.stall, stingy.megabytes = 500*time.Millisecond, 1
	if tr := try(t, tiny, usualCaps, faulty, "FAULTY_CRASH_WIDTH=32"); len(tr.faultOf) != 1 || !slices.Contains(tr.faults, "it took 2 workers") {
		t.Errorf("a crash gave %+v", tr)
	}
	if tr := try(t, tiny, impatient, faulty, "FAULTY_HANG_WIDTH=32"); len(tr.faultOf) != 1 {
		t.Errorf("a hang gave %+v", tr)
	}
	if tr := try(t, tiny, stingy, faulty, "FAULTY_HANG_WIDTH=32"); len(tr.faults) == 0 {
		t.Errorf("too much memory gave %+v", tr)
	}
}
