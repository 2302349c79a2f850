// Package events tests what bin/pipeline tells other programs: its events, framesink's messages, the log and the summary.
package events

import (
	"archive/tar"
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// video has 60 frames.
var video = fixtures.Root("samples", "sample.mp4")

type event struct {
	Event, At, Pipeline, Name, Source, State, Cause string
	Path, Sink, Member, Captured                    string
	Frame, Count                                    int
	Row                                             *int
	Time                                            float64
	Applied                                         bool
	Lines                                           []string
}

func parse(t *testing.T, text []byte) (all []event) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var e event
		fixtures.Check(t, json.Unmarshal(line, &e))
		all = append(all, e)
	}
	return all
}

// outline names the events, with one word for each stretch of frames.
func outline(all []event) string {
	var words []string
	for _, e := range all {
		words = append(words, strings.TrimSuffix(e.Event+":"+e.State, ":"))
	}
	return strings.Join(slices.CompactFunc(words, func(a, b string) bool { return a == b && a == "frame" }), " ")
}

func framesOf(all []event) []event {
	return slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.Event != "frame" })
}

func command(t *testing.T, folder, stages string, arguments ...string) *exec.Cmd {
	arguments = append([]string{"run", fixtures.Config(t, stages), "--backend", fixtures.BackendOrCPU}, arguments...)
	return fixtures.In(folder, fixtures.PipelineCommand(t, nil, arguments...))
}

// follow reads a run's events from a pipe, and checks that each frame is in its file by then.
func follow(t *testing.T, folder, stages string, arguments ...string) (all []event) {
	t.Helper()
	run, log := command(t, folder, stages, append(arguments, "--events", "-")...), &strings.Builder{}
	run.Stderr = log
	pipe := fixtures.Must(run.StdoutPipe())
	fixtures.Check(t, run.Start())
	seen := map[string][]byte{}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		e := parse(t, lines.Bytes())[0]
		if e.Event == "frame" && seen[e.Path] == nil {
			seen[e.Path] = fixtures.Read(t, folder, e.Path)
		}
		if e.Member != "" && !hasMember(seen[e.Path], e.Member) {
			t.Errorf("%s has no %s", e.Path, e.Member)
		}
		all = append(all, e)
	}
	if err := run.Wait(); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	for path, data := range seen {
		if !bytes.Equal(data, fixtures.Read(t, folder, path)) {
			t.Errorf("%s changed after its event", path)
		}
	}
	return all
}

func hasMember(shard []byte, name string) bool {
	for members := tar.NewReader(bytes.NewReader(shard)); ; {
		if header, err := members.Next(); err != nil || header.Name == name {
			return err == nil
		}
	}
}

func expectFrames(t *testing.T, all []event, want int) {
	t.Helper()
	frames := framesOf(all)
	for i, e := range frames {
		if e.Frame != i || e.Pipeline != "p" || e.Name == "" || e.At == "" || i > 0 && e.Time <= frames[i-1].Time || e.Row != nil && *e.Row != i {
			t.Fatalf("frame event %d is %+v", i, e)
		}
	}
	if got := outline(all); got != "input:started frame input:done" || len(frames) != want {
		t.Errorf("%d frames, in %s", len(frames), got)
	}
}

func TestEachFrameIsAnnouncedOnceItIsInPlace(t *testing.T) {
	for name, sink := range map[string]string{
		"files":         `nvjpegenc, framesink: {location: "${output}/{name}/{frame}.jpg"}`,
		"array":         `framesink: {location: "${output}/{name}.npy"}`,
		"own shards":    `nvjpegenc, framesink: {location: "${output}/{name}-{shard}.tar", shard-size: 50kB}`,
		"shared shards": `nvjpegenc, framesink: {location: "${output}/{shard}.tar", shard-size: 50kB}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			folder, stages := t.TempDir(), "nvdecsrc, colorconv: {width: 32}, "+sink
			expectFrames(t, follow(t, folder, stages, video), 60)
			// Other pictures replace those, so an event that came before the commit would find the old file.
			expectFrames(t, follow(t, folder, stages, video, "--set", "colorconv.width=48"), 60)
		})
	}
}

func TestFramesAreAnnouncedOnceWhenStagingBeginsMidway(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	fixtures.Write(t, []byte("in the way"), folder, "out", "30.jpg")
	expectFrames(t, follow(t, folder, `nvdecsrc, nvjpegenc, framesink: {location: "${output}/{frame}.jpg"}`, video, "--force"), 60)
}

func TestStockSourcesAndLiveInputsAnnounceTheirFrames(t *testing.T) {
	for _, source := range []string{"videotestsrc: {num-buffers: 12}", "videotestsrc: {num-buffers: 12, is-live: true}"} {
		for _, location := range []string{"{frame}.jpg", "{name}-{shard}.tar"} {
			t.Run(source+location, func(t *testing.T) {
				t.Parallel()
				stages := source + `, colorconv: {width: 32}, nvjpegenc, framesink: {location: "out/` + location + `"}`
				folder := t.TempDir()
				all := follow(t, folder, stages)
				if got := outline(all); got != "input:started frame input:done" {
					t.Errorf("the events are %s", got)
				}
				if frames := framesOf(all); frames[0].Member == "" && len(frames) != len(fixtures.Files(t, filepath.Join(folder, "out"))) {
					t.Errorf("%d events for %v", len(frames), fixtures.Files(t, folder))
				}
			})
		}
	}
}

const toFiles = `nvdecsrc, colorconv: {width: 32}, nvjpegenc, framesink: {location: "${output}/{name}/{frame}.jpg"}`

func TestAFileIsAppendedToAndHasEveryInput(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	broken := fixtures.Write(t, []byte("no video"), folder, "broken.mp4")
	for range 2 {
		fixtures.Run(t, command(t, folder, toFiles, video, broken, "--events", "logs/events.jsonl")).Expect(t, 1)
	}
	all := parse(t, fixtures.Read(t, folder, "logs/events.jsonl"))
	for name, want := range map[string]string{
		"sample": "input:started frame input:done input:skipped",
		"broken": "input:started input:failed input:started input:failed",
	} {
		if got := outline(slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.Name != name })); got != want {
			t.Errorf("%s has %s", name, got)
		}
	}
	for _, e := range all {
		if e.Event == "input" && (e.Source == "" || (e.State == "failed") != (e.Cause != "")) {
			t.Errorf("got %+v", e)
		}
	}
}

func TestEventsAndFramesCannotShareStandardOutput(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for _, sink := range []string{`framesink: {location: "-"}`, "fdsink", "filesink: {location: /dev/stdout}"} {
		fixtures.Run(t, command(t, folder, "nvdecsrc, nvjpegenc, "+sink, video, "--events", "-")).Expect(t, 2, "writes to standard output, and so would --events -")
	}
	fixtures.Run(t, command(t, folder, toFiles, video, "--events", ".")).Expect(t, 2, "--events: open .: is a directory")
	fixtures.Run(t, command(t, folder, `nvdecsrc, nvjpegenc, framesink: {location: "-"}`, video, "--events", "e")).Expect(t, 0)
	all := parse(t, fixtures.Read(t, folder, "e"))
	if expectFrames(t, all, 60); framesOf(all)[0].Path != "-" {
		t.Errorf("got %+v", framesOf(all)[0])
	}
}

func TestAFIFOThatNobodyReadsHoldsNeitherTheRunNorItsExit(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	fixtures.Check(t, syscall.Mkfifo(filepath.Join(folder, "fifo"), 0o600))
	const stages = `videotestsrc: {num-buffers: 6000}, capsfilter: {caps: "video/x-raw,format=GRAY8,width=4,height=4"}, framesink: {location: a.npy}`
	fixtures.Run(t, command(t, folder, stages, "--events", "fifo")).Expect(t, 0, "6000 frames", "the reader was too slow, and missed")
}

func TestTheRouteFollowsAFileThatIsUnderWay(t *testing.T) {
	t.Parallel()
	r := fixtures.Start(t, command(t, t.TempDir(), toFiles, fixtures.Path("720p-9000.mp4"), "--listen", "0"))
	r.Await("a frame", func() bool { _, err := os.Stat(r.File("out/720p-9000/0.jpg")); return err == nil })
	response := fixtures.Must(http.Get(r.View() + "events"))
	defer func() { _ = response.Body.Close() }()
	body := bufio.NewReader(response.Body)
	first := parse(t, fixtures.Must(body.ReadBytes('\n')))[0]
	fixtures.Picture(t, r.File(first.Path))

	foreign := fixtures.Must(http.NewRequest(http.MethodGet, r.View()+"events", nil))
	foreign.Host = "site.invalid"
	refusal := fixtures.Must(http.DefaultClient.Do(foreign))
	if _ = refusal.Body.Close(); refusal.StatusCode != http.StatusForbidden {
		t.Errorf("another host gets %s", refusal.Status)
	}
	fixtures.Check(t, r.Process.Signal(syscall.SIGTERM))
	rest := parse(t, fixtures.Must(io.ReadAll(body)))
	if got := outline(append([]event{first}, rest...)); got != "frame input:stopped" {
		t.Errorf("the events are %s", got)
	}
}

func TestACameraHasOutagesAndReloads(t *testing.T) {
	t.Parallel()
	const password = "s3cret"
	server := camera.NewServer(t, password)
	server.Start()
	server.Publish("door", camera.Stream{})
	r := fixtures.Start(t, command(t, t.TempDir(), toFiles, server.URL("door"), "--events", "e"))
	var all []event
	await := func(ending string) {
		t.Helper()
		r.Await(ending, func() bool {
			text, _ := os.ReadFile(r.File("e"))
			all = parse(t, text[:bytes.LastIndexByte(text, '\n')+1])
			return strings.Contains(outline(all), ending)
		})
	}
	await("frame")
	config := r.Args[2]
	fixtures.Write(t, bytes.Replace(fixtures.Read(t, config), []byte("32"), []byte("64"), 1), config)
	await("reload")
	server.Kill()
	await("outage:started")
	server.Start()
	server.Publish("door", camera.Stream{})
	await("outage:ended frame")
	r.Stop(syscall.SIGTERM).Expect(t, 143)

	text := fixtures.Read(t, r.File("e"))
	all = parse(t, text)
	frames := framesOf(all)
	if files := fixtures.Files(t, r.File("out", "door")); len(frames) != len(slices.DeleteFunc(files, func(f string) bool { return filepath.Ext(f) != ".jpg" })) || frames[0].Captured == "" {
		t.Errorf("%d frame events for %v, such as %+v", len(frames), files, frames[0])
	}
	if all[0].State != "started" || all[len(all)-1].State != "stopped" || bytes.Contains(text, []byte(password)) {
		t.Errorf("the events are:\n%s", text)
	}
	rest := slices.DeleteFunc(all, func(e event) bool { return e.Event == "frame" })
	if outline(rest) != "input:started reload outage:started outage:ended input:stopped" ||
		!rest[1].Applied || !strings.Contains(fmt.Sprint(rest[1].Lines), "64") || rest[2].Cause == "" || rest[2].Name != "door" {
		t.Errorf("got %+v", rest)
	}
}
