// Package live tests bin/pipeline while it runs: edits, cameras and the live view.
//
// FRAMEPIPE_TEST_BACKEND is cpu (the default) or gpu.
package live

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

var backend = cmp.Or(os.Getenv("FRAMEPIPE_TEST_BACKEND"), "cpu")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// running is a `pipeline run` in a folder of its own, which holds config.yaml.
type running struct {
	t      testing.TB
	folder string
	*fixtures.Running
}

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
	folder := t.TempDir()
	fixtures.Write(t, []byte(config), folder, "config.yaml")
	return startIn(t, folder, "config.yaml", arguments...)
}

func startIn(t testing.TB, folder, config string, arguments ...string) *running {
	// Users will have the plugin on their path, and the runner must not load it.
	command := fixtures.Command(t, []string{"GST_PLUGIN_PATH=" + fixtures.Root("bin")}, fixtures.Root("bin", "pipeline"),
		append([]string{"run", config, "--backend", backend}, arguments...)...)
	command.Dir = folder
	return &running{t, folder, fixtures.Start(t, command)}
}

func (r *running) path(parts ...string) string {
	return filepath.Join(append([]string{r.folder}, parts...)...)
}

func (r *running) await(what string, done func() bool) {
	r.t.Helper()
	camera.Await(r.t, what, r.WhileAlive(r.t, what, done))
}

func (r *running) awaitLog(phrase string) {
	r.t.Helper()
	r.await(strconv.Quote(phrase), func() bool { return strings.Contains(r.Log(), phrase) })
}

// awaitFrames waits until a folder holds that many more frames than it does now.
func (r *running) awaitFrames(folder string, more int) {
	r.t.Helper()
	want := len(r.frames(folder)) + more
	r.await("frames in "+folder, func() bool { return len(r.frames(folder)) >= want })
}

// frames lists the numbers of the files in a folder.
func (r *running) frames(folder string) (numbers []int) {
	entries, _ := os.ReadDir(r.path(folder))
	for _, entry := range entries {
		if number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (r *running) picture(parts ...string) image.Image {
	r.t.Helper()
	picture, _, err := image.Decode(bytes.NewReader(fixtures.Read(r.t, r.path(parts...))))
	check(r.t, err)
	return picture
}

const (
	applied = "reloaded "
	refused = "error: the edit was refused"
)

var outcome = regexp.MustCompile(`(?m)^(?:` + applied + `|` + refused + `).*\n(?:  .*\n)+`)

// after returns what is logged of the reload that an action causes.
func (r *running) after(action func()) (logged string) {
	r.t.Helper()
	from := len(r.Log())
	action()
	r.await("a reload", func() bool {
		logged = outcome.FindString(r.Log()[from:])
		return logged != ""
	})
	return logged
}

// save writes the config in place, and expects the log of that to hold the phrases.
func (r *running) save(config string, phrases ...string) {
	r.t.Helper()
	expect(r.t, r.after(func() { fixtures.Write(r.t, []byte(config), r.path("config.yaml")) }), phrases...)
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
	r.t.Helper()
	check(r.t, r.Process.Signal(syscall.SIGINT))
	r.End().Expect(r.t, 130, phrases...)
}

var listening = regexp.MustCompile(`live view on (\S+)`)

// view is the address of a run that was started with --listen.
func (r *running) view() string {
	r.t.Helper()
	r.await("the live view", func() bool { return listening.MatchString(r.Log()) })
	return listening.FindStringSubmatch(r.Log())[1]
}

func (r *running) get(route string) (status int, body string) {
	r.t.Helper()
	response, err := http.Get(r.view() + route)
	check(r.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(r.t, err)
	return response.StatusCode, string(text)
}

func (r *running) awaitHealth(want int) (reasons string) {
	r.t.Helper()
	r.await(fmt.Sprint("a health of ", want), func() bool {
		var status int
		status, reasons = r.get("healthz")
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
	r.t.Helper()
	var status struct {
		Pipelines []struct{ Stages []stageStatus }
	}
	_, body := r.get("status")
	check(r.t, json.Unmarshal([]byte(body), &status))
	if len(status.Pipelines) == 0 {
		return nil
	}
	return status.Pipelines[0].Stages
}

// expectOnceEach fails unless the folders, between them, hold each frame from 0 on once.
func (r *running) expectOnceEach(folders ...string) (frames int) {
	r.t.Helper()
	var all []int
	for _, folder := range folders {
		all = append(all, r.frames(folder)...)
	}
	slices.Sort(all)
	for i, number := range all {
		if number != i {
			r.t.Fatalf("frame %d stands where %d should: one was lost or doubled", number, i)
		}
	}
	if len(all) == 0 {
		r.t.Fatal("there are no frames")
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
