package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/inputs"
)

func parseRows(rows string) (*config.Config, error) {
	text := `{vars: {dir: clips}, x-cat: &cat {label: cat}, pipelines: {p: {inputs: [` + rows + `], stages: [nvdecsrc: {fps: "${row.fps}"}, fakesink]}}}`
	return config.Parse("conf/c.yaml", []byte(text), elements.Catalog(), config.Overrides{})
}

func TestInlineRowsAreReadAsATable(t *testing.T) {
	c, err := parseRows(`{path: "${dir}/a.mp4", Name: 2024, FPS: 2.5, id: 007, tags: [x, 1, {ok: true}], note: ~}, {<<: *cat, url: "https://h/b.mp4"}, "rtsp://h/c"`)
	if err != nil {
		t.Fatal(err)
	}
	found, err := inputs.Find(t.Context(), c.Pipelines[0].Inputs, inputs.Options{Needs: c.Pipelines[0].Needs()})
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, in := range found.Inputs {
		got += fmt.Sprintf("%s %s %q %s\n", in.Location, in.Published(), in.Name, in.Row.LabelsJSON())
	}
	const want = `conf/clips/a.mp4 clips/a.mp4 "2024" {"FPS":2.5,"id":"007","tags":["x",1,{"ok":true}],"note":null}
https://h/b.mp4 https://h/b.mp4 "" {"label":"cat","fps":null}
rtsp://h/c rtsp://h/c "" {"fps":null}
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestMalformedInlineRows(t *testing.T) {
	for rows, want := range map[string]string{
		`{}`:                          `the row has no "path"`,
		`{fps: 2}`:                    `the row has no "path"`,
		`{path: ""}`:                  `the row's "path" must be a path or a URL`,
		`{path: [a]}`:                 `the row's "path" must be a path or a URL`,
		`{path: a, x: 1, X: 2}`:       `there are two columns called "X"`,
		`{path: a, x: "${row.path}"}`: "${row.",
		`{path: a, x: "${nope}"}`:     "nope",
	} {
		if _, err := parseRows(rows); !strings.HasPrefix(fmt.Sprint(err), "conf/c.yaml:1:") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", rows, err, want)
		}
	}
}
