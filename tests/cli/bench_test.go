package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/bench"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/outcome"
)

// benchRun is 'pipeline bench --json' in a working directory, and with a scratch place, of its own.
type benchRun struct {
	*exec.Cmd
	scratch        string
	stdout, stderr strings.Builder
}

func newBench(t *testing.T, config string, arguments ...string) *benchRun {
	b := &benchRun{scratch: filepath.Join(t.TempDir(), "{name} 100%d")}
	fixtures.Check(t, os.Mkdir(b.scratch, 0o777))
	b.Cmd = fixtures.PipelineCommand(t, nil,
		append([]string{"bench", config, "--json", "--duration", "0", "--scratch", b.scratch}, arguments...)...)
	b.Dir, b.Stdout, b.Stderr = t.TempDir(), &b.stdout, &b.stderr
	return b
}

// finish also checks what holds for every report, and that nothing is left in the scratch place.
func (b *benchRun) finish(t *testing.T, status int, phrases ...string) (report bench.Report) {
	t.Helper()
	if b.Process == nil {
		fixtures.Check(t, b.Start())
	}
	_ = b.Wait()
	fixtures.Result{Status: b.ProcessState.ExitCode(), Output: b.stderr.String()}.Expect(t, status, phrases...)
	if left, err := os.ReadDir(b.scratch); err != nil || len(left) > 0 {
		t.Errorf("left %v: %v", left, err)
	}
	if status == 2 {
		return report
	}
	fixtures.Check(t, json.Unmarshal([]byte(b.stdout.String()), &report))
	shares := report.Runner.Share + report.Unsplit.Share
	for _, stage := range report.Stages {
		shares += stage.Share
	}
	if math.Abs(shares-1) > 1e-6 || (report.Bottleneck == nil) != (report.Written == 0) {
		t.Errorf("the shares add up to %v in %s", shares, &b.stdout)
	}
	return report
}

func TestBenchReportsAndLeavesTheOutputAlone(t *testing.T) {
	folder := t.TempDir()
	output := filepath.Join(folder, "frames")
	fixtures.Write(t, clip(t), folder, "a.mp4")
	fixtures.Pipeline(t, nil, "run", fixtures.DecodeConfig, folder, "-o", output).Expect(t, 0)
	before, temporary := outcome.Read(t, folder), t.TempDir()
	// The input is complete, and the JPEGs in the output are no inputs.
	fixtures.Pipeline(t, []string{"TMPDIR=" + temporary}, "bench", fixtures.DecodeConfig, folder, "-o", output, "--set", "nvjpegenc.quality=5", "-j", "1", "--duration", "0").
		Expect(t, 0, "frames/s (5 in ", "Inputs 1 done First frame after ", "Peak memory", "Scratch in "+temporary, "nvjpegenc 5 ", "% cpu: ", "(runner)", "Bottleneck: ")
	if left, _ := os.ReadDir(temporary); !maps.EqualFunc(outcome.Read(t, folder), before, bytes.Equal) || len(left) > 0 {
		t.Errorf("the output has changed, or %v was left", left)
	}
}

func TestBenchCountsWhatIsDecodedAndWritten(t *testing.T) {
	report := newBench(t, fixtures.DecodeConfig, "--set", "nvdecsrc.frames=3,50").finish(t, 0)
	fixtures.DecodeOnly(t, nil, "--set", "nvdecsrc.frames=3,50").Expect(t, 0, fmt.Sprintf("Decoded %d packets", report.Decoded))
	if report.Written != 2 || report.Ended != "finished" || report.Inputs != (bench.Inputs{Done: 1}) || *report.FirstFrame > report.Seconds || report.PeakBytes < 10e6 {
		t.Errorf("got %+v", report)
	}
	for i, stage := range report.Stages {
		if stage.Frames != 2 || stage.CPUSeconds <= 0 || stage.Backend != []string{"cpu", "cpu", "cpu", ""}[i] {
			t.Errorf("got %+v", stage)
		}
	}
}

func TestBenchDoesNotTakeWaitingForWork(t *testing.T) {
	config := fixtures.Config(t, "nvdecsrc, identity: {sleep-time: 100000}, fakesink")
	sleeper := newBench(t, config, fixtures.Path("h264-530.mp4")).finish(t, 0).Stages[1]
	if sleeper.BusySeconds < 0.5 || sleeper.CPUSeconds > sleeper.BusySeconds/10 {
		t.Errorf("got %+v", sleeper)
	}
}

func TestBenchDivertsEverySink(t *testing.T) {
	mine := t.TempDir()
	kept := fixtures.Write(t, []byte("mine"), mine, "kept.raw")
	sinks := []string{
		`framesink: {location: "` + mine + `/{frame}.jpg"}`,
		`framesink: {location: "` + strings.Repeat("../", 20) + mine + `/up/{frame}.jpg"}`,
		`framesink: {location: "here/${row.label}/{frame}.jpg"}`,
		`framesink: {location: "here/{shard}.tar"}`,
		`framesink: {location: "-"}`,
		`filesink: {location: "` + kept + `"}`,
		`multifilesink`,
	}
	table := fixtures.Write(t, []byte("path,label\n"+fixtures.Path("h264-530.mp4")+",cat\n"), t.TempDir(), "t.csv")
	b := newBench(t, fixtures.Config(t, "nvdecsrc, nvjpegenc, tee: [["+strings.Join(sinks, "], [")+"]]"), "@"+table)
	if report := b.finish(t, 0); report.Written != int64(5*len(sinks)) {
		t.Errorf("got %+v", report)
	}
	if files := slices.Concat(fixtures.AllFiles(t, mine), fixtures.AllFiles(t, b.Dir)); len(files) != 1 || string(fixtures.Read(t, kept)) != "mine" {
		t.Errorf("wrote %v", files)
	}
}

func TestBenchRefusals(t *testing.T) {
	newBench(t, fixtures.Config(t, "videotestsrc, fdsink")).finish(t, 2, "c.yaml:1:40: bench cannot keep what fdsink sends out", "put fakesink in its place")
	newBench(t, fixtures.Root("configs", "compress.yaml")).finish(t, 2, "has no inputs")
	newBench(t, fixtures.DecodeConfig, "--duration", "soon").finish(t, 2, "--duration: ")
	newBench(t, fixtures.DecodeConfig, "--scratch", "absent").finish(t, 2, "cannot make a scratch folder")
}

func TestBenchOfFailedAndEmptyInputs(t *testing.T) {
	const empty = "no frame was written, so there is nothing to measure"
	bad := fixtures.Path("audio-only.mp4")
	report := newBench(t, fixtures.DecodeConfig, bad, fixtures.Path("h264-530.mp4")).finish(t, 1, "audio-only.mp4: the file has no video stream")
	if report.Written != 5 || report.Inputs != (bench.Inputs{Done: 1, Failed: 1}) {
		t.Errorf("got %+v", report)
	}
	newBench(t, fixtures.DecodeConfig, bad).finish(t, 1, empty+" (inputs: 1 failed)")
	newBench(t, fixtures.DecodeConfig, t.TempDir()).finish(t, 1, "the folder holds no video files", empty)
	newBench(t, fixtures.DecodeConfig, "--set", "nvdecsrc.start=1000").finish(t, 1, "no frame fits", empty+" (inputs: 1 done)")
}

func TestBenchEndsAfterItsDuration(t *testing.T) {
	config := fixtures.Config(t, "videotestsrc: {is-live: true}, valve: {drop: true}, fakesink")
	if report := newBench(t, config, "--duration", "300ms").finish(t, 1, "give it a longer --duration"); report.Ended != "duration" || report.Seconds < 0.3 {
		t.Errorf("got %+v", report)
	}
}

// Neither input is near its end when the first file appears.
func TestBenchReportsAndTidiesUpAfterSignals(t *testing.T) {
	for signal, b := range map[syscall.Signal]*benchRun{
		syscall.SIGINT: newBench(t, fixtures.DecodeConfig, fixtures.Path("720p-9000.mp4")),
		syscall.SIGHUP: newBench(t, fixtures.DecodeConfig, "--set", "nvdecsrc.realtime=true", "--set", "nvdecsrc.loop=true"),
	} {
		fixtures.Check(t, b.Start())
		fixtures.Await(t, "a frame is written", func() bool {
			return fixtures.Must(filepath.Glob(filepath.Dir(b.scratch)+"/*/*/frames/out/*/*.jpg")) != nil
		})
		for range 2 {
			fixtures.Check(t, b.Process.Signal(signal))
		}
		report := b.finish(t, 128+int(signal))
		if report.Ended != "signal" || report.Written == 0 || report.Decoded == 0 || report.Stages[0].Backend != "cpu" || report.Inputs.Unfinished+report.Inputs.Live != 1 {
			t.Errorf("got %s", &b.stdout)
		}
	}
}
