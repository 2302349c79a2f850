package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/records"
)

// These tests only plan. They start no pipeline, so nothing connects to the URLs or reads the files.
const (
	door = "rtsp://camera.invalid/door"
	yard = "rtsp://camera.invalid/yard"

	jpegs   = "nvdecsrc, nvjpegenc, framesink: {location: '${output}/{name}/{frame}.jpg'}"
	smaller = "nvdecsrc, nvjpegenc: {quality: 50}, framesink: {location: '${output}/{name}/{frame}.jpg'}"
	others  = "nvdecsrc, nvjpegenc, framesink: {location: '${output}/others/{name}/{frame}.jpg'}"
)

func yamlOf(name, inputs, stages string) string {
	return fmt.Sprintf("  %s: {inputs: [%s], stages: [%s]}\n", name, inputs, stages)
}

func parse(t *testing.T, pipelines string) *config.Config {
	t.Helper()
	c, err := config.Parse("c.yaml", []byte("version: 1\nvars: {output: out}\npipelines:\n"+pipelines), elements.Catalog(), config.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// pretendToRun returns a runner that has taken a config, in a folder with a.mp4 and b.mp4, and has started nothing.
func pretendToRun(t *testing.T, pipelines string) *Runner {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range []string{"a.mp4", "b.mp4"} {
		if err := os.WriteFile(name, []byte(name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r := New(parse(t, pipelines), Options{Log: io.Discard})
	r.batch = batch.New(t.Context(), r.options.Options, listener{r})
	t.Cleanup(func() {
		r.host.Stop(r.liveInputs())
		_ = r.batch.Close()
	})
	plans, err := r.planEdit(t.Context(), r.config, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range plans {
		p.install()
		r.pipelines = append(r.pipelines, p.pipeline)
	}
	return r
}

// describePlan says which pipeline a plan continues, and what it does with each input.
func describePlan(p *plan) string {
	words := []string{"new:"}
	if p.pipeline.generation != nil {
		words[0] = p.pipeline.Name + ":"
	}
	if p.untouched() {
		return words[0] + " untouched"
	}
	for _, in := range p.live {
		verb := "keeps"
		for _, swap := range p.swaps {
			if swap.Input == in && slices.Contains(p.pipeline.live, in) {
				verb = "swaps"
			} else if swap.Input == in {
				verb = "starts"
			}
		}
		words = append(words, verb, in.Listed.Name)
	}
	for _, in := range p.files {
		words = append(words, "queues", in.Name)
	}
	return strings.Join(words, " ")
}

func TestWhatAnEditDoes(t *testing.T) {
	cameras, files := yamlOf("cams", door, jpegs), yamlOf("files", "a.mp4", others)
	for name, c := range map[string]struct{ edit, want string }{
		"nothing":           {cameras + files, "cams: untouched; files: untouched"},
		"another order":     {files + cameras, "files: untouched; cams: untouched"},
		"a default spelled": {yamlOf("cams", door, strings.Replace(jpegs, "nvdecsrc", "nvdecsrc: {transport: tcp}", 1)), "cams: untouched"},
		"a renaming":        {yamlOf("renamed", door, jpegs) + files, "cams: untouched; files: untouched"},
		"a stage":           {yamlOf("cams", door, smaller) + files, "cams: swaps door; files: untouched"},
		"another camera":    {yamlOf("cams", door+", "+yard, jpegs), "cams: keeps door starts yard"},
		"a new password":    {yamlOf("cams", "'rtsp://user:new@camera.invalid/door'", jpegs), "cams: swaps door"},
		"a file beside it":  {yamlOf("cams", door+", b.mp4", jpegs), "cams: keeps door queues b"},
		"all replaced":      {yamlOf("renamed", yard, jpegs), "new: starts yard"},
		"a file's stage":    {yamlOf("files", "a.mp4", smaller), "files: queues a"},
		"a file made live":  {yamlOf("files", "a.mp4", strings.Replace(others, "nvdecsrc", "nvdecsrc: {loop: true}", 1)), "files: starts a"},
	} {
		t.Run(name, func(t *testing.T) {
			plans, err := pretendToRun(t, cameras+files).planEdit(t.Context(), parse(t, c.edit), nil)
			defer abandon(plans)
			var got []string
			for _, p := range plans {
				got = append(got, describePlan(p))
			}
			if err != nil || strings.Join(got, "; ") != c.want {
				t.Errorf("got %q and error %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestEditsThatAreRefusedBeforeAnyFrame(t *testing.T) {
	looped := strings.Replace(jpegs, "nvdecsrc", "nvdecsrc: {loop: true}", 1)
	for want, edit := range map[string]string{
		"would no longer be live":          yamlOf("p", "a.mp4", jpegs),
		"would both be written to all.jpg": yamlOf("p", door+", "+yard, "nvdecsrc, nvjpegenc, filesink: {location: all.jpg}"),
		"would write over the input b.mp4": yamlOf("p", "b.mp4", "nvdecsrc, nvjpegenc, filesink: {location: '{name}.mp4'}"),
		"missing.mp4: ":                    yamlOf("p", "a.mp4, missing.mp4", looped),
	} {
		t.Run(want, func(t *testing.T) {
			r := pretendToRun(t, yamlOf("p", "a.mp4", looped))
			before := r.config
			r.reload(t.Context(), Edit{Config: parse(t, edit)})
			if got := r.Snapshot(); got.ReloadsRefused != 1 || r.config != before || !strings.Contains(got.LastReload.Lines[0], want) {
				t.Errorf("got %+v", got.LastReload)
			}
		})
	}
}

func versioned(name, version string) *pipelineState {
	p := &pipelineState{generation: &generation{}}
	p.Pipeline = &config.Pipeline{Name: name, Place: version}
	return p
}

func versions(pipelines ...config.Pipeline) (all []version) {
	for _, p := range pipelines {
		all = append(all, version{Pipeline: p})
	}
	return all
}

func versionsOf(pipelines []version) string {
	var words []string
	for _, p := range pipelines {
		words = append(words, p.Name+p.Place)
	}
	return strings.Join(words, " ")
}

func TestARollbackTouchesOnlyThePipelinesThatFailed(t *testing.T) {
	good, edited, added := versioned("good", "2"), versioned("renamed", "3"), versioned("added", "1")
	good.history = versions(config.Pipeline{Name: "good", Place: "1"})
	edited.history = versions(config.Pipeline{Name: "old", Place: "1"}, config.Pipeline{Name: "old", Place: "2"})
	added.displaced = versions(config.Pipeline{Name: "gone", Place: "1"}, config.Pipeline{Name: "good", Place: "0"})
	running := []*pipelineState{good, edited, added}
	if got, want := versionsOf(popVersions(running, []failedEdit{{pipeline: edited}, {pipeline: added}})), "good2 renamed2 gone1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := versionsOf(popVersions(running, []failedEdit{{pipeline: edited}})), "good2 renamed1 added1"; got != want {
		t.Errorf("after a second failure got %s, want %s", got, want)
	}
}

func TestHistoryKeepsTheLastVersionThatWorked(t *testing.T) {
	p := versioned("v", "")
	for version := range 12 {
		p.Place = fmt.Sprint(version)
		p.saveVersion(version > 1)
	}
	if got, want := versionsOf(p.history), "v1 v5 v6 v7 v8 v9 v10 v11"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyAFailingOutputHaltsARunThatCannotStart(t *testing.T) {
	for _, c := range []struct {
		cause error
		halts bool
	}{
		{errors.New("no such column"), false},
		{context.Canceled, false},
		{&outputError{os.ErrPermission}, true},
		{&outputError{records.ErrBusy}, false},
		{&outputError{records.ErrUnreadable}, false},
	} {
		summary, err := refuse(c.cause)
		if halted := summary != nil && summary.Failed(); halted != c.halts || (err == nil) != c.halts {
			t.Errorf("%v: got %v and error %v", c.cause, summary, err)
		}
	}
}
