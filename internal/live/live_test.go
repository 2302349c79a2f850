package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/report"
)

// No test here starts a pipeline, so nothing connects to these URLs.
const door = "rtsp://camera.invalid/door"

const ownStages = "colorconv, nvjpegenc, framesink: {location: 'out/{name}/{frame}.jpg'}"

func parse(t *testing.T, yaml string) *config.Config {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte("version: 1\n"+yaml), elements.Catalog(), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func pipelineOf(t *testing.T, stages string) *config.Pipeline {
	t.Helper()
	return &parse(t, "pipelines: {p: {stages: ["+stages+"]}}").Pipelines[0]
}

func TestWhichEditsKeepTheConnection(t *testing.T) {
	running := newSource(pipelineOf(t, "nvdecsrc, "+ownStages), &inputs.Input{Location: door, Name: "door"})
	for _, c := range []struct {
		source, location string
		keeps            bool
	}{
		{"nvdecsrc", door, true},
		{"nvdecsrc: {name: renamed}", door, true},
		{"nvdecsrc: {fps: 2, start: 1, end: 9}", door, true},
		{"nvdecsrc: {timeout: 3, on-error: fail}", door, true},
		{"nvdecsrc: {backend: cpu, threads: 2}", door, true},
		{"nvdecsrc", "rtsp://user:new@camera.invalid/door", false},
		{"nvdecsrc: {transport: udp}", door, false},
		{"nvdecsrc: {tls-certificate: any}", door, false},
		{"nvdecsrc: {stream: 1}", door, false},
		{"nvdecsrc: {realtime: true}", door, false},
		{"nvdecsrc: {loop: true}", door, false},
		{"videotestsrc", "", false},
	} {
		next := newSource(pipelineOf(t, c.source+", "+ownStages), &inputs.Input{Location: c.location, Name: "door"})
		if got := running.canBecome(next); got != c.keeps {
			t.Errorf("%s at %s keeps the connection: %v, want %v", c.source, c.location, got, c.keeps)
		}
	}
}

func TestWhichEditsKeepAStockSource(t *testing.T) {
	running := newSource(pipelineOf(t, "videotestsrc, caps: 'video/x-raw,width=64', videoflip, fakesink"), &inputs.Input{})
	for stages, keeps := range map[string]bool{
		"videotestsrc, caps: 'video/x-raw,width=64', jpegenc, fakesink":                    true,
		"videotestsrc, caps: 'video/x-raw,width=32', videoflip, fakesink":                  false,
		"videotestsrc: {pattern: ball}, caps: 'video/x-raw,width=64', videoflip, fakesink": false,
	} {
		if got := running.canBecome(newSource(pipelineOf(t, stages), &inputs.Input{})); got != keeps {
			t.Errorf("%s keeps the source: %v, want %v", stages, got, keeps)
		}
	}
}

func TestWhereAPipelineIsSplit(t *testing.T) {
	for stages, want := range map[string]int{
		"nvdecsrc, videoflip, fakesink":                                           1,
		"videotestsrc, videoflip, caps: video/x-raw, fakesink":                    1,
		"videotestsrc, caps: video/x-raw, videoflip, fakesink":                    2,
		"videotestsrc, jpegenc, jpegdec, fakesink":                                1,
		"filesrc, queue, jpegdec, videoflip, fakesink":                            3,
		"filesrc, matroskademux, jpegdec, caps: video/x-raw, videoflip, fakesink": 4,
	} {
		if upstream, _ := split(pipelineOf(t, stages).Stages); len(upstream) != want {
			t.Errorf("%s: the source pipeline has %d stages, want %d", stages, len(upstream), want)
		}
	}
}

func TestWhichInputsAreTriedAsLive(t *testing.T) {
	const unknown = "http://camera.invalid/stream"
	for _, c := range []struct {
		source, location string
		copies           int
		live             bool
	}{
		{"nvdecsrc", "a.mp4", 1, false},
		{"nvdecsrc: {realtime: true}", "a.mp4", 1, true},
		{"nvdecsrc: {loop: true}", "a.mp4", 1, true},
		{"nvdecsrc", door, maxUncertain + 1, true},
		{"nvdecsrc", "http://camera.invalid/a.mp4", 1, false},
		{"nvdecsrc", unknown, maxUncertain, true},
		{"nvdecsrc", unknown, maxUncertain + 1, false},
		{"nvdecsrc: {count: 3}", unknown, 1, false},
	} {
		listed := slices.Repeat([]*inputs.Input{{Location: c.location}}, c.copies)
		if got := Detector(pipelineOf(t, c.source+", "+ownStages), listed)(listed[0]); got != c.live {
			t.Errorf("%s with %d of %s: live is %v, want %v", c.source, c.copies, c.location, got, c.live)
		}
	}
}

// stoppedInput returns an input whose stages could not be started, and the text that it has logged.
func stoppedInput(t *testing.T, cause error) (*Input, *strings.Builder) {
	log := &strings.Builder{}
	host := &Host{Log: report.NewLog(log), Failed: func(pipeline string, in frame.Input, cause string) {
		fmt.Fprintf(log, "%s/%s failed: %s\n", pipeline, in.Name, cause)
	}}
	in := host.NewInput(&inputs.Input{Location: door, Name: "door"})
	t.Cleanup(in.output.Close)
	in.Generation.Pipeline, in.startErr = &config.Pipeline{Name: "p"}, cause
	return in, log
}

func TestWhatFollowsAFailure(t *testing.T) {
	cause := errors.New("port in use")
	for _, c := range []struct {
		onTrial, hasWorked bool
		action             Action
		state              report.State
		logged             string
	}{
		{false, false, None, report.Failed, "p/door failed: port in use\n"},
		{false, true, None, report.Connecting, "error: " + door + ": port in use; trying again until it works\n"},
		{true, false, RollBack, report.Connecting, ""},
		{true, true, RollBack, report.Connecting, ""},
	} {
		in, log := stoppedInput(t, cause)
		in.OnTrial, in.hasWorked = c.onTrial, c.hasWorked
		action, _ := in.Poll(time.Now())
		if state := in.Status().State; action != c.action || state != c.state || log.String() != c.logged {
			t.Errorf("got action %d, state %s and log %q, want %+v", action, state, log, c)
		}
	}
}

func TestTheEndOfAStreamIsNeitherRetriedNorRolledBack(t *testing.T) {
	in := &Input{OnTrial: true, hasWorked: true}
	if action := in.afterStop(time.Now(), nil); action != None || in.final != report.Ended {
		t.Errorf("got action %d and state %q", action, in.final)
	}
}

func TestRetryDelaysDoubleUpToHalfAMinute(t *testing.T) {
	in, log := stoppedInput(t, nil)
	now := time.Now()
	var delays []time.Duration
	for range 9 {
		in.retryLater(now, errors.New("refused"))
		delays = append(delays, in.retryAt.Sub(now))
		if stopped, _ := in.advance(in.retryAt.Add(-time.Millisecond)); stopped || in.source != nil {
			t.Fatal("it was tried again too early")
		}
	}
	if got, want := fmt.Sprint(delays), "[250ms 500ms 1s 2s 4s 8s 16s 30s 30s]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	in.retryLater(now, errors.New("timed out"))
	if lines := strings.Count(log.String(), "\n"); lines != 2 {
		t.Errorf("want a line for each of two causes, got:\n%s", log)
	}
}
