package web

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/tests/browser"
)

func TestFrameTakesTheInput(t *testing.T) {
	run := &fake{pictures: map[string][]byte{}, snapshot: report.Snapshot{Pipelines: []report.Pipeline{
		{Name: "a", Live: []report.LiveInput{{Name: "dark"}, {Name: "door", Problem: "a branch has failed"}, {Name: "both"}, {Name: "caf\xe9 &"}}},
		{Name: "b", Live: []report.LiveInput{{Name: "both"}}},
		{Name: "c", Live: []report.LiveInput{{Name: "off"}}},
	}}}
	for _, name := range []string{"a/", "a/door", "a/both", "a/caf\xe9 &", "b/both", "c/"} {
		run.pictures[name] = []byte(name)
	}
	url := serve(t, run.handler()) + "/frame?"
	for query, want := range map[string]string{
		"pipeline=a": "200 a/door", "pipeline=c": "200 c/", "pipeline=a&input=": "200 a/",
		"input=door": "200 a/door", "pipeline=b&input=both": "200 b/both",
		"input=caf%E9+%26": "200 a/caf\xe9 &", "input=caf%5Cxe9+%26": "200 a/caf\xe9 &",
		"input=dark": "404 there is no frame", "input=both": "404 several pipelines", "input=": "404 no such pipeline",
		"input=other": "404 no such live input", "pipeline=b&input=door": "404 no such live input",
		"input=door&width=0": "400 width must", "input=door&width=-1": "400 width must", "input=door&width=wide": "400 width must",
	} {
		if got := get(t, url+query); !strings.HasPrefix(fmt.Sprint(got.code, " ", got.body), want) || got.code == http.StatusOK && got.body != want[4:] {
			t.Errorf("%s gave %d %q, want %q", query, got.code, got.body, want)
		}
	}
	get(t, url+"input=door&width=320")
	if last := run.last.Load(); last.Width != 320 || !last.SkipStalled {
		t.Errorf("the run was asked for %+v", last)
	}
}

func TestStalenessGoesByTheInputsOwnRate(t *testing.T) {
	// A character is a second: f has a frame, e an edit, and x an outage. In the verdicts, S is stale.
	for name, c := range map[string]struct{ seconds, want string }{
		"fast":                {"ffff.....f", ".......SS."},
		"slow":                {"f....f....f.............f", "......................SS."},
		"in bursts":           {"ff....ff....ff....", ".................."},
		"slowed by an edit":   {"ffffe.f........f....", "...................."},
		"silent at an edit":   {"ffff....e..", ".......SSSS"},
		"an outage is no gap": {"ffffxxxxxxff....", "....SSSSSS.....S"},
	} {
		var m meter
		var in report.LiveInput
		var edits int64
		got := ""
		for i, event := range c.seconds {
			now := time.Unix(int64(i), 0)
			switch event {
			case 'f':
				in.State, in.LastPicture = report.Running, now
			case 'e':
				edits++
			case 'x':
				in.State = report.Connecting
			}
			m.add(report.Snapshot{ReloadsApplied: edits, Pipelines: []report.Pipeline{{Name: "p", Live: []report.LiveInput{in}}}}, now)
			got += map[bool]string{true: "S", false: "."}[m.isStale("p", in, now)]
		}
		if got != c.want {
			t.Errorf("%s:\n     %s\ngot  %s\nwant %s", name, c.seconds, got, c.want)
		}
	}
}

func TestPageHasATileForEachCameraAndJoinsLinks(t *testing.T) {
	t.Parallel()
	const reason = "there is no driver"
	run := &fake{pictures: map[string][]byte{}}
	wall := report.Pipeline{Name: "wall", Stages: []report.Stage{
		stage("in", "", "nvdecsrc", "cpu", 10, 10), stage("logo", "", "videotestsrc", "", 10, 10), stage("small", "in", "colorconv", "cpu", 10, 10),
		stage("mix", "small\nlogo", "compositor", "", 10, 10), stage("jpeg", "mix", "nvjpegenc", "cpu", 10, 10),
	}}
	var names []string
	for i := range 16 {
		names = append(names, fmt.Sprint("camera", i))
		wall.Live = append(wall.Live, report.LiveInput{Name: names[i], State: report.Running, LastPicture: time.Now()})
		run.pictures["wall/"+names[i]] = testPicture()
	}
	wall.Live[3].State, wall.Live[5].LastPicture, wall.Live[7].Problem = report.Connecting, time.Now().Add(-time.Hour), "a branch has failed"
	wall.Stages[0].Reason, wall.Stages[2].Reason, wall.Stages[4].Reason = reason, reason, reason
	wall.Stages[2].Links[0].Formats = []report.FormatUse{{Format: raw("NV12", 1920, 1080), Inputs: names[1:]}, {Format: raw("I420", 640, 480), Inputs: names[:1]}}
	run.snapshot.Pipelines = []report.Pipeline{wall}
	page := open(t, serve(t, run.handler()), browser.Window{Height: 1400})

	expect(t, page.Text(), "running camera0 640×480 I420", "stale 1 h 0 min old camera5", "running a branch has failed camera7",
		"1920×1080 NV12 (15) 640×480 I420 (1) small", "Not on the GPU: "+reason+" wall")
	expect(t, page.DOM, `data-from="small" data-to="mix"`, `data-from="logo" data-to="mix"`)
	var pictured, dimmed []string
	for _, tile := range regexp.MustCompile(`class="tile( stale)?[ "].*?<img [^>]*input=(\w+)&amp;width=320&`).FindAllStringSubmatch(page.DOM, -1) {
		pictured = append(pictured, tile[2])
		if tile[1] != "" {
			dimmed = append(dimmed, tile[2])
		}
	}
	if !slices.Equal(pictured, names) || !slices.Equal(dimmed, []string{"camera3", "camera5"}) || strings.Count(page.DOM, reason) != 1 {
		t.Errorf("the tiles show %v and dim %v:\n%s", pictured, dimmed, page.DOM)
	}
	if got := run.encodes.Load(); got != 16 {
		t.Errorf("%d pictures were made of 16 frames", got)
	}
}
