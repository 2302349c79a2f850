package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/watch"
)

const byRow = `nvdecsrc: {fps: "${row.fps}"}, nvjpegenc, framesink: {location: '${output}/{name}/{frame}.jpg'}`

func rowOf(path, cells string) string { return fmt.Sprintf("{path: '%s', %s}", path, cells) }

func TestAnEditOfRowsTouchesOnlyTheirCameras(t *testing.T) {
	slow, fast := rowOf(door, "fps: 1"), rowOf(yard, "fps: 5")
	for name, c := range map[string]struct{ inputs, stages, want, says string }{
		"another order": {fast + ", " + slow, byRow, "keeps yard keeps door", ""},
		"a cell":        {slow + ", " + rowOf(yard, "fps: 6"), byRow, "keeps door swaps yard", "p: camera yard changed: fps"},
		"a label":       {slow + ", " + rowOf(yard, "fps: 5, owner: me"), byRow, "keeps door keeps yard", "p: camera yard changed: owner"},
		"a start":       {slow + ", " + rowOf(yard, "fps: 5, start: monday"), byRow, "keeps door keeps yard", "p: camera yard changed: start"},
		"a plain entry": {slow + ", " + yard, byRow, "keeps door swaps yard", ""},
		"a constant":    {slow + ", " + fast, strings.Replace(byRow, "${row.fps}", "5", 1), "swaps door keeps yard", ""},
		"one fewer":     {fast, byRow, "keeps yard", "p: camera door removed"},
		"a password": {rowOf("rtsp://me:hunter2@camera.invalid/door", "fps: 1") + ", " + fast, byRow,
			"swaps door keeps yard", "p: camera door changed: path"},
		"a URL twice": {rowOf(door, "fps: 9") + ", " + slow + ", " + fast, byRow,
			"starts camera.invalid-door keeps door keeps yard", "p: camera camera.invalid-door added: " + door},
		"a name taken over": {slow + ", " + rowOf(yard, "fps: 5, name: door"), byRow,
			"starts camera.invalid-door swaps door", "p: camera yard removed\np: camera camera.invalid-door added: " + door + "\np: camera door changed: path, fps, name"},
		"a file": {slow + ", " + fast + ", {path: a.mp4}", byRow, "keeps door keeps yard queues a", "p: input a added: a.mp4"},
	} {
		t.Run(name, func(t *testing.T) {
			plans, err := pretendToRun(t, yamlOf("p", slow+", "+fast, byRow)).planSaves(t.Context(), parse(t, yamlOf("p", c.inputs, c.stages)), nil)
			defer abandon(plans)
			if got, says := describePlan(plans[0]), strings.Join(plans[0].rowChanges, "\n"); err != nil || got != "p: "+c.want || says != c.says {
				t.Errorf("got %q, %q and error %v", got, says, err)
			}
		})
	}
}

func TestMistakesInInlineRows(t *testing.T) {
	inRoom := func(location string) string {
		return `nvdecsrc, nvjpegenc, framesink: {location: '` + location + `', max-age: "${row.keep}"}`
	}
	two := func(a, b string) string { return rowOf(door, "keep: 1h, room: "+a) + ", " + rowOf(yard, "room: "+b) }
	for _, c := range []struct{ inputs, stages, want string }{
		{rowOf(door, "fps: 2") + ", " + yard + ", {path: gone.mp4}, '@gone.csv'", byRow, ""},
		{rowOf(door, "fps: fast"), byRow, "c.yaml:4: nvdecsrc.fps, from ${row.fps}: "},
		{"{path: a.mp4, fps: fast}", byRow, "c.yaml:4: nvdecsrc.fps, from ${row.fps}: "},
		{"{path: a.mp4, start: 2, end: 1}", jpegs, "c.yaml:4: "},
		{rowOf(door, "fsp: 2"), byRow, `the config needs the column "fps", which is missing; the nearest is "fsp"`},
		{door, byRow, `the config needs the column "fps", so its inputs must come from a table`},
		{"{name: door}", jpegs, `the row has a name, but no "path"`},
		{rowOf(door, "name: a") + ", " + rowOf(yard, "name: a"), jpegs, `the name "a" is also that of c.yaml:4`},
		{rowOf(door, "name: ../a"), jpegs, "would lead out of the output folder"},
		{rowOf(door, "n: 3"), strings.Replace(jpegs, "nvdecsrc", `nvdecsrc: {count: "${row.n}"}`, 1), "count"},
		{two("a", "b"), inRoom("out/${row.room}/{frame}.jpg"), ""},
		{two("a", "a"), inRoom("out/${row.room}/{name}/{frame}.jpg"), ""},
		{two("a", "a"), inRoom("out/${row.room}/{frame}.jpg"), "door and yard would both be written to out/a/{frame}.jpg"},
		{two("a", ".."), inRoom("out/${row.room}/{frame}.jpg"), "would lead out of the folder"},
		{two("a1", "a11"), inRoom("out/${row.room}{frame}.jpg"), "where a cell touches a number"},
		{two("a", "a"), `nvdecsrc, nvjpegenc, filesink: {location: '${row.room}.mjpg'}`, "would both be written to a.mjpg"},
		{"{name: a, port: 5000}, {name: b, port: 5002}", `udpsrc: {port: "${row.port}"}, filesink: {location: '{name}.ts'}`, ""},
		{"{name: a, port: 5000}, {name: b, port: 5002}", `udpsrc: {port: "${row.port}"}, filesink: {location: all.ts}`, "a and b would both be written to all.ts"},
		{"{path: a.mp4}", `filesrc: {location: "${row.path}"}, fakesink`, "filesrc is not live here"},
	} {
		err := CheckRows(t.Context(), parse(t, yamlOf("p", c.inputs, c.stages)))
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.inputs, c.stages, err, c.want)
		}
	}
}

func TestOnlyTablesOfCamerasAreWatched(t *testing.T) {
	cameras, files := filepath.Join(t.TempDir(), "cameras.csv"), filepath.Join(t.TempDir(), "files.csv")
	for file, text := range map[string]string{cameras: "path\n" + door, files: "path\na.mp4"} {
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r := pretendToRun(t, yamlOf("cams", "'@"+cameras+"'", jpegs)+yamlOf("files", "'@"+files+"'", others))
	if !r.namesCameras(cameras) || r.namesCameras(files) {
		t.Errorf("the tables are %q and %q", r.pipelines[0].tables, r.pipelines[1].tables)
	}
	plans, err := r.planSaves(t.Context(), r.config, map[string]watch.Save{cameras: {Text: []byte("path\n" + yard + "\n" + door)}})
	defer abandon(plans)
	if got := describePlan(plans[0]) + "; " + describePlan(plans[1]); err != nil || got != "cams: starts yard keeps door; files: untouched" {
		t.Errorf("got %q and error %v", got, err)
	}
	r.options.Watch = true
	if _, err := r.planSaves(t.Context(), r.config, map[string]watch.Save{cameras: {}}); fmt.Sprint(err) != cameras+" is empty" {
		t.Errorf("an empty file gave %v", err)
	}
}
