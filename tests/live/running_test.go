// Package live tests bin/pipeline while it runs: edits, cameras and the live view.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu.
package live

import (
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// running is a `pipeline run` in a folder of its own, which holds config.yaml.
type running struct{ *fixtures.Running }

// stages is a config of one pipeline, p, with those inputs if any.
func stages(inputs string, list ...string) string {
	return "pipelines:\n" + pipeline("p", inputs, list...)
}

func pipeline(name, inputs string, list ...string) string {
	text := "  " + name + ":\n"
	if inputs != "" {
		text += "    inputs: [" + inputs + "]\n"
	}
	return text + "    stages:\n      - " + strings.Join(list, "\n      - ") + "\n"
}

func start(t testing.TB, config string, arguments ...string) *running {
	return startIn(t, folderWith(t, config), "config.yaml", arguments...)
}

func folderWith(t testing.TB, config string) string {
	return filepath.Dir(fixtures.Write(t, []byte(config), t.TempDir(), "config.yaml"))
}

func startIn(t testing.TB, folder, config string, arguments ...string) *running {
	// Users will have the plugin on their path, and the runner must not load it.
	command := fixtures.PipelineCommand(t, fixtures.PluginEnv(), append([]string{"run", config, "--backend", fixtures.Backend}, arguments...)...)
	return &running{fixtures.Start(t, fixtures.In(folder, command))}
}

// awaitFrames waits until a folder holds that many more frames than it does now.
func (r *running) awaitFrames(folder string, more int) {
	r.T.Helper()
	want := len(r.frames(folder)) + more
	r.Await("frames in "+folder, func() bool { return len(r.frames(folder)) >= want })
}

// frames lists the numbers of the files in a folder.
func (r *running) frames(folder string) (numbers []int) {
	entries, _ := os.ReadDir(r.File(folder))
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (r *running) picture(parts ...string) image.Image {
	r.T.Helper()
	return fixtures.Picture(r.T, r.File(parts...))
}

const (
	applied = "reloaded "
	refused = "error: the edit was refused"
)

var outcome = regexp.MustCompile(`(?m)^(?:` + applied + `|` + refused + `).*\n(?:  .*\n)+`)

// after returns what is logged of the reload that an action causes.
func (r *running) after(action func()) (logged string) {
	r.T.Helper()
	from := len(r.Log())
	action()
	r.Await("a reload", func() bool {
		logged = outcome.FindString(r.Log()[from:])
		return logged != ""
	})
	return logged
}

// save writes the config in place, and expects the log of that to hold the phrases.
func (r *running) save(config string, phrases ...string) {
	r.T.Helper()
	expect(r.T, r.after(func() { fixtures.Write(r.T, []byte(config), r.File("config.yaml")) }), phrases...)
}

func expect(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

// stop interrupts the run, and expects its whole log to hold the phrases.
func (r *running) stop(phrases ...string) {
	r.T.Helper()
	fixtures.Check(r.T, r.Process.Signal(syscall.SIGINT))
	r.End().Expect(r.T, 130, phrases...)
}

func (r *running) awaitHealth(want int) (reasons string) {
	r.T.Helper()
	r.Await(fmt.Sprint("a health of ", want), func() bool {
		var status int
		status, reasons = r.Get("healthz")
		return status == want
	})
	return reasons
}

type stageStatus struct {
	Name, From, Backend string
	Frames              int
	BusySeconds         float64 `json:"busy_seconds"`
}

// firstStages are the stages of the first pipeline, as the status route has them.
func (r *running) firstStages() []stageStatus {
	r.T.Helper()
	var status struct {
		Pipelines []struct{ Stages []stageStatus }
	}
	_, body := r.Get("status")
	fixtures.Check(r.T, json.Unmarshal([]byte(body), &status))
	if len(status.Pipelines) == 0 {
		return nil
	}
	return status.Pipelines[0].Stages
}

// expectOnceEach fails unless the folders, between them, hold each frame from 0 on once.
func (r *running) expectOnceEach(folders ...string) (frames int) {
	r.T.Helper()
	var all []int
	for _, folder := range folders {
		all = append(all, r.frames(folder)...)
	}
	slices.Sort(all)
	for i, number := range all {
		if number != i {
			r.T.Fatalf("frame %d stands where %d should: one was lost or doubled", number, i)
		}
	}
	if len(all) == 0 {
		r.T.Fatal("there are no frames")
	}
	return len(all)
}

// writes is a framesink that names each frame in a folder by its index.
func writes(folder string) string { return `framesink: {location: "` + folder + `/{frame}.jpg"}` }

// lineOf returns the first line of the log that starts so.
func (r *running) lineOf(start string) string {
	return regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `.*`).FindString(r.Log())
}

func hasLine(text, ending string) bool { return strings.Contains(text, ending+"\n") }
