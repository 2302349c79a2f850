package inputs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/inputs/table"
)

func TestClassFoldersGiveALabel(t *testing.T) {
	inFolder(t, "v/a.mp4 v/cats/b.mp4 v/cats/old/c.mp4 v/dogs/d.mp4")
	for spec, want := range map[string]string{
		"v":            `|{"label":"cats"}|{"label":"cats"}|{"label":"dogs"}`,
		"v/*/*.mp4":    `{"label":"cats"}|{"label":"dogs"}`,
		"v/cats":       `|{"label":"old"}`,
		"v/cats/b.mp4": ``,
	} {
		var labels []string
		for _, in := range find(t, Options{}, spec).Inputs {
			labels = append(labels, string(in.Cells().LabelsJSON()))
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("%s gives %s, want %s", spec, got, want)
		}
	}
}

func TestAConfigCanReadTheClass(t *testing.T) {
	inFolder(t, "v/a.mp4 v/cats/b.mp4")
	needing := func(columns ...string) Options { return Options{Needs: table.Needs{Columns: columns}} }
	found := find(t, needing("path", "Label"), "v").Inputs
	if cell, _ := found[1].Row.Get("label"); cell.Text != "cats" || !strings.Contains(fmt.Sprint(found[0].Err), "in no class folder") {
		t.Errorf("the label is %q, and the file beside the folder has the error %v", cell.Text, found[0].Err)
	}
	for _, c := range []struct{ spec, columns, want string }{
		{"v/cats", "label", "a folder for each class"},
		{"v/cats/b.mp4", "label", "a folder for each class"},
		{"v", "label caption", `needs the column "caption"`},
		{"v", "caption label", `needs the column "caption"`},
	} {
		if _, err := Find(t.Context(), Entries(c.spec), needing(strings.Fields(c.columns)...)); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestOnlyAnotherClassIsAChange(t *testing.T) {
	inFolder(t, "v/cats/a.mp4")
	write(t, "t.csv", "path,label\nv/cats/a.mp4,cats\n")
	for _, c := range []struct {
		spec, recorded string
		same           bool
	}{
		{"v", ``, true},
		{"v", `{"label":"cats"}`, true},
		{"v/cats/a.mp4", `{"label":"cats"}`, true},
		{".", `{"label":"cats"}`, false},
		{"v", `{"caption":"x"}`, false},
		{"v/cats/a.mp4", `{"label":"pets"}`, false},
		{"@t.csv", ``, false},
	} {
		if same := find(t, Options{}, c.spec).Inputs[0].HasLabels(HashLabels([]byte(c.recorded))); same != c.same {
			t.Errorf("%+v: got %t", c, same)
		}
	}
}
