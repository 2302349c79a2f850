package config_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/config/changes"
)

func TestChanges(t *testing.T) {
	const firstBranch = "          - - nvjpegenc: {quality: 90}\n            - framesink: {location: \"${output}/a/{n}.jpg\"}\n"
	for _, c := range []struct {
		edits []string
		want  string
	}{
		{[]string{"vars", "# note\n\nvars", "{width: 64, filter: nearest}", "\n          filter: NEAREST\n          width: '064'"}, ""},
		{[]string{"0.5", "1/2", "horizontal-flip", "4", "format=RGB,width=64", " width=(int)64, format=RGB", "nvjpegenc: {quality: 90}", "fpnvjpegenc"}, ""},
		{[]string{"90", "50"}, "camera/nvjpegenc: quality 90 -> 50"},
		{[]string{"fps: 0.5", "every: 2"}, "camera/nvdecsrc: every 0 -> 2|camera/nvdecsrc: fps 0.5 -> (not set)"},
		{[]string{"- fakesink", "- fakesink: {sync: no}"}, "camera/fakesink-b2b2: sync (not set) -> false"},
		{[]string{"user-pw: hunter2", "user-pw: hunter3"}, "web/souphttpsrc: user-pw changed in a part that is hidden"},
		{[]string{"me:hunter2", "me:hunter3"}, "camera: input rtsp://me:***@cam//a/../b?sig=*** changed in a part that is hidden"},
		{[]string{"inputs: [", "inputs: [a.mp4, "}, "camera: input a.mp4 added"},
		{[]string{"  web:", "  net:"}, "web: pipeline removed|net: pipeline added: souphttpsrc, decodebin, nvjpegenc, framesink"},
		{[]string{"- colorconv", "- colorconv: {height: 8}\n      - colorconv"}, "camera/colorconv: stage added: height 8"},
		{[]string{"      - decodebin\n", ""}, "web/decodebin: stage removed"},
		{[]string{"quality: 90", "name: encoder"}, "camera/encoder: renamed from nvjpegenc"},
		{[]string{firstBranch, ""}, "camera/tee: branch 1 removed: nvjpegenc, framesink"},
		{[]string{"  web:", "          - [queue, fakesink]\n  web:"}, "camera/tee: branch 3 added: queue, fakesink"},
		{[]string{firstBranch, "", "  web:", firstBranch + "  web:"}, "camera/tee: branches reordered"},
	} {
		before, after := mustParse(t, branched), mustParse(t, edit(t, c.edits...))
		if got := strings.Join(changes.Between(before, after), "|"); got != c.want {
			t.Errorf("%q:\ngot  %s\nwant %s", c.edits, got, c.want)
		}
	}
}

// Each stage here has one spelling, so two configs mean the same only if they are the same text.
func TestChangesAreEmptyOnlyForTheSameConfig(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var list func(depth int) string
	list = func(depth int) (text string) {
		for range random.IntN(3) {
			text += []string{"queue, ", "colorconv, ", "colorconv: {width: 2}, "}[random.IntN(3)]
		}
		if depth == 0 || random.IntN(2) == 0 {
			return text + "fakesink"
		}
		return fmt.Sprintf("%stee: [[%s], [%s]]", text, list(depth-1), list(depth-1))
	}
	var texts []string
	var configs []*config.Config
	for range 150 {
		text := "pipelines: {p: {stages: [nvdecsrc, " + list(2) + "]}}"
		texts, configs = append(texts, text), append(configs, mustParse(t, text))
	}
	for i, a := range configs {
		for j, b := range configs {
			changes, same := changes.Between(a, b), config.SameStages(a.Pipelines[0].Stages, b.Pipelines[0].Stages)
			if want := texts[i] == texts[j]; same != want || (changes == nil) != want {
				t.Fatalf("%s\n%s\nsame: %v, changes: %q", texts[i], texts[j], same, changes)
			}
		}
	}
}
