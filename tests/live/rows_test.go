package live

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/framepipe/framepipe/internal/watch"
	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// saveTable replaces a table as an editor does, and expects the log of that to hold the phrases.
func (r *running) saveTable(name, text string, phrases ...string) {
	r.T.Helper()
	expect(r.T, r.after(func() {
		fixtures.Check(r.T, os.Rename(fixtures.Write(r.T, []byte(text), r.File("draft")), r.File(name)))
	}), phrases...)
}

// expectConnects takes the connections that each live input has made.
func (r *running) expectConnects(want map[string]int) {
	r.T.Helper()
	var status struct {
		Pipelines []struct {
			Live []struct {
				Name     string
				Connects int
			} `json:"live_inputs"`
		}
	}
	_, body := r.Get("status")
	fixtures.Check(r.T, json.Unmarshal([]byte(body), &status))
	got := map[string]int{}
	for _, in := range status.Pipelines[0].Live {
		got[in.Name] = in.Connects
	}
	if !maps.Equal(got, want) {
		r.T.Fatalf("the cameras and their connections are %v, want %v", got, want)
	}
}

func (r *running) awaitWidth(folder string, want int) {
	r.T.Helper()
	r.Await("another width in "+folder, func() bool {
		names := r.namesIn(folder)
		return len(names) > 0 && r.picture(folder, slices.Max(names)).Bounds().Dx() == want
	})
}

func (r *running) namesIn(folder string) (names []string) {
	entries, _ := os.ReadDir(r.File(folder))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

func TestATableOfCamerasIsWatched(t *testing.T) {
	t.Parallel()
	web := newWebCamera(t)
	config := func(inputs string) string {
		return stages(inputs, "nvdecsrc", `colorconv: {width: "${row.width}"}`, `identity: {error-after: "${row.fails}"}`, "nvjpegenc",
			`tee: [[framesink: {location: "out/${row.site}/{name}/{frame:06}.jpg"}], [filesink: {location: "video/{name}.mjpg"}]]`)
	}
	table := func(rows ...string) string {
		return strings.ReplaceAll("name,path,site,width,fails\n"+strings.Join(rows, "\n")+"\n", "URL", strings.Replace(web.URL, "//", "//me:hunter2@", 1))
	}
	const door, shed = "door,URL/door,home,,", "shed,URL/shed,farm,16,"
	folder := folderWith(t, config(`"@cams.csv"`))
	fixtures.Write(t, []byte(table(door)), folder, "cams.csv")
	r := startIn(t, folder, "config.yaml", "--listen", "0")
	r.awaitFrames("out/home/door", 2)

	r.saveTable("cams.csv", table(shed, door), "reloaded cams.csv:", "p: camera shed added: http://")
	r.awaitWidth("out/farm/shed", 16)
	r.saveTable("cams.csv", table(door, "shed,URL/shed,farm,24,"), applied, "p: camera shed changed: width")
	r.awaitWidth("out/farm/shed", 24)
	r.saveTable("cams.csv", table(door, "shed,URL/shed,farm,wide,"), refused, "cams.csv:3: colorconv.width, from ${row.width}")
	r.saveTable("cams.csv", table(door, "shed,URL/sh"), refused, "cams.csv:3", "cut off")
	r.saveTable("cams.csv", table(), refused, "lists no inputs")

	// This one passes its dry run, and fails at its third frame.
	r.saveTable("cams.csv", table(door, "shed,URL/shed,farm,8,3"))
	r.Await("a rollback", func() bool { return strings.Count(r.Log(), refused) == 4 })
	r.awaitFrames("out/farm/shed", 5)
	r.awaitWidth("out/farm/shed", 24)
	r.expectConnects(map[string]int{"door": 1, "shed": 1})

	file := fixtures.Must(os.Create(r.File("cams.csv")))
	fixtures.Must(file.WriteString(table(shed)))
	if watch.IsBeingWritten(r.File("cams.csv")) { // not every file system can tell
		expect(t, r.after(func() { fixtures.Check(t, r.Process.Signal(syscall.SIGHUP)) }), refused, "cams.csv is still open for writing")
	}
	expect(t, r.after(func() {
		fixtures.Must(file.WriteString(strings.SplitAfter(table(door), "\n")[1]))
		fixtures.Check(t, file.Close())
	}), applied, "p: camera shed changed: width")

	r.save(config(`"@cams.csv", "@more.csv"`), refused, "more.csv")
	r.saveTable("more.csv", table("gate,URL/gate,home,,"), "reloaded config.yaml:", "input @more.csv added", "p: camera gate added")
	r.saveTable("more.csv", table("gate,URL/gate,home,20,"), "reloaded more.csv:", "p: camera gate changed: width")
	r.saveTable("cams.csv", table(door), applied, "p: camera shed removed")
	r.awaitWidth("out/home/gate", 20)
	r.expectConnects(map[string]int{"door": 1, "gate": 1})
	r.stop()
	videos := slices.DeleteFunc(r.namesIn("video"), func(name string) bool { return !strings.HasPrefix(name, "door") })
	if len(videos) != 1 || strings.Contains(r.Log(), "hunter2") || slices.Contains(r.namesIn("out"), "row") {
		t.Errorf("the untouched camera has written %v, beside %v:\n%s", videos, r.namesIn("out"), r.Log())
	}
}

func TestABadCellFailsOnlyItsCameraAtTheStart(t *testing.T) {
	t.Parallel()
	config := func(rows string) string {
		return stages(rows, `videotestsrc: {is-live: true, pattern: "${row.pattern}"}`, `caps: "video/x-raw,width=32,height=32"`, "jpegenc", writes("{name}"))
	}
	const ball, bad = "{name: a, pattern: ball}, ", "{name: b, pattern: plaid}"
	r := start(t, config(ball+bad))
	r.AwaitLog("config.yaml:3: videotestsrc.pattern, from ${row.pattern}")
	r.awaitFrames("a", 2)
	r.save(config(ball+bad+", {name: c}"), applied, "p: camera c added")
	r.awaitFrames("c", 2)
	if r.frames("b") != nil {
		t.Error("the camera with the bad cell has played")
	}
	r.save(config(ball+"{name: b, pattern: snow}, {name: c, pattern: tartan}"), refused, "tartan")
	r.save(config(ball+"{name: b, pattern: snow}"), applied, "p: camera b changed: pattern", "p: camera c removed")
	r.awaitFrames("b", 2)
	r.stop()
}

func TestAStockSourceRecordsEachCameraOfTheCommandLine(t *testing.T) {
	t.Parallel()
	server := camera.Start(t, "door", camera.Stream{})
	r := start(t, stages("", `rtspsrc: {location: "${row.path}", protocols: tcp, latency: 0}`, "rtph264depay", `multifilesink: {location: "{name}/%d.h264"}`), server.URL("door"))
	r.awaitFrames("door", 2)
	r.stop()
}

func TestInlineRowsOfFilesGoIntoTheRecords(t *testing.T) {
	t.Parallel()
	video := camera.Stream{Frames: 4}.File(t, "a.mp4")
	rows := `{name: first, path: "` + video + `", label: cat, frames: [0, 2]}, {path: "` + video + `", label: dog}`
	r := start(t, "vars: {output: out}\n"+stages(rows, `nvdecsrc: {frames: "${row.frames}"}`, "nvjpegenc", writes("${output}/${row.label}/{name}")))
	r.End().Expect(t, 0)
	if cats, dogs := r.frames("out/cat/first"), r.frames("out/dog/a"); !slices.Equal(cats, []int{0, 2}) || len(dogs) != 4 {
		t.Errorf("got the frames %v and %v", cats, dogs)
	}
	expect(t, string(fixtures.Read(t, r.File("out", "inputs.jsonl"))), `"labels":{"label":"cat","frames":[0,2]}`)
}
