package web

import (
	"fmt"
	"image"
	"image/color"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/tests/browser"
)

func open(t *testing.T, url string, window browser.Window) browser.Page {
	t.Helper()
	page := browser.Open(t, url, window)
	if len(page.Console) > 0 {
		t.Errorf("the console has:\n%s", strings.Join(page.Console, "\n"))
	}
	return page
}

// painted counts the pixels that have the test picture's colour.
func painted(screenshot image.Image) (pixels int) {
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) < 6 }
	for y := range screenshot.Bounds().Dy() {
		for x := range screenshot.Bounds().Dx() {
			c := color.RGBAModel.Convert(screenshot.At(x, y)).(color.RGBA)
			if near(c.R, pictureColor.R) && near(c.G, pictureColor.G) && near(c.B, pictureColor.B) {
				pixels++
			}
		}
	}
	return pixels
}

func isDark(screenshot image.Image) bool {
	return color.GrayModel.Convert(screenshot.At(2, 2)).(color.Gray).Y < 128
}

// inTurn answers /status from each handler once, and then from the last. All else comes from the first.
func inTurn(handlers ...http.Handler) http.HandlerFunc {
	var asked atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		turn := 0
		if r.URL.Path == "/status" {
			turn = min(int(asked.Add(1)), len(handlers)) - 1
		}
		handlers[turn].ServeHTTP(w, r)
	}
}

var hangUp = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })

// The page is served below a prefix, as by a proxy, and lives through an edit and a gap.
func TestPageFollowsTheRun(t *testing.T) {
	t.Parallel()
	earlier := busyRun()
	earlier.snapshot.LastReload = nil
	earlier.snapshot.Pipelines[0].Stages[6].Name = "removed-stage"
	earlier.snapshot.Pipelines[1].Name = "removed-pipeline"
	run := inTurn(earlier.handler(), http.NotFoundHandler(), busyRun().handler())
	page := open(t, serve(t, http.StripPrefix("/below", run))+"/below/", browser.Window{Height: 1250})

	expect(t, page.Text(),
		"unhealthy configs/site.yaml up 2 d 2 h",
		"Reload applied", "7 applied 2 refused yard: added thumbs yard: nvjpegenc.quality 80 to 90",
		"nvdecsrc GPU 25.0 fps 40% of time",
		"Not on the GPU: device 1 is out of memory (yard/thumbs)",
		"1920×1080 NV12 thumbs CPU colorconv short-side: 256 filter: bicubic 25.0 fps 30% of time",
		"running 26 dropped gate 1920×1080 NV12 rtsp://admin:***@gate.example/main 4,500,123 frames 3 connections 12 dropped under load 5 not written 9 dropped by a branch",
		"connecting connection refused shed rtsp://shed.example/main",
		"1,200 fps 70% of time", "153 done 3 failed 4 active 40 waiting", "No frame to show")
	expect(t, page.DOM, "cards across", `data-from="tee" data-to="thumbs"`, `data-from="tee" data-to="nvjpegenc"`, `data-from="nvjpegenc" data-to="archive"`)
	if edges := strings.Count(page.DOM, "data-from="); edges != 8 {
		t.Errorf("%d edges, want 8", edges)
	}
	for _, gone := range []string{"removed-", "No reload yet", "no longer answers"} {
		if strings.Contains(page.DOM, gone) {
			t.Errorf("the page still has %q", gone)
		}
	}
	if pixels := painted(page.Screenshot); pixels < 300*170 || isDark(page.Screenshot) {
		t.Errorf("%d pixels of the frame; dark: %v", pixels, isDark(page.Screenshot))
	}
}

func TestPageShowsMarkupAsTextInANarrowDarkWindow(t *testing.T) {
	t.Parallel()
	markup := func(place string) string {
		return fmt.Sprintf(`<u>%s</u>"'&amp;#?<script>console.log(1)</script>`, place)
	}
	long := strings.Repeat("long", 30)
	source := stage(markup("stage"), "", markup("element"), "cpu", 10, 10, "text="+markup("value"))
	source.Reason = markup("reason")
	stages := []report.Stage{source, stage("tee", source.Name, "tee", "", 10, 0)}
	for i := range 3 {
		branch := fmt.Sprint("branch", i)
		stages = append(stages, stage(branch, "tee", "colorconv", "gpu", 10, 10), stage(fmt.Sprint(long, i), branch, "framesink", "", 10, 10))
	}
	name := markup("pipeline") + "\xff"
	run := &fake{pictures: map[string][]byte{name + "/" + markup("input"): testPicture()}, snapshot: busyRun().snapshot}
	run.snapshot.Config = markup("config")
	run.snapshot.LastReload.Applied, run.snapshot.LastReload.Lines = false, []string{markup("line"), long}
	run.snapshot.Pipelines = []report.Pipeline{{Name: name, Stages: stages, Live: []report.LiveInput{
		{Name: markup("input"), Source: markup("source"), State: report.Running, Problem: markup("problem"), LastPicture: time.Now()},
	}}}
	page := open(t, serve(t, run.handler()), browser.Window{Width: 500, Height: 2000, Dark: true})

	for _, place := range strings.Fields("config line pipeline stage element value reason input source problem") {
		expect(t, page.Text(), markup(place))
	}
	expect(t, page.DOM, "Reload refused", "cards down")
	if pixels := painted(page.Screenshot); pixels < 300*170 || !isDark(page.Screenshot) {
		t.Errorf("%d pixels of the frame; dark: %v", pixels, isDark(page.Screenshot))
	}
}

func TestPageSaysWhenTheRunnerHasGone(t *testing.T) {
	t.Parallel()
	page := open(t, serve(t, inTurn(busyRun().handler(), hangUp)), browser.Window{})
	expect(t, page.Text(), "no answer configs/site.yaml", "The runner no longer answers.", "nvdecsrc GPU 25.0 fps")
}
