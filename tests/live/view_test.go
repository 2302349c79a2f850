package live

import (
	"image"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/browser"
	"github.com/framepipe/framepipe/tests/camera"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestTheLiveViewOfARun(t *testing.T) {
	t.Parallel()
	const password, markup = "s3cret", `<img src=x onerror=alert(1)>`
	server := camera.NewServer(t, password)
	server.Start()
	server.Publish("door", camera.Stream{Width: 640, Height: 360})
	config := func(side string) string {
		return stages(server.URL("door"), "nvdecsrc", `tee:
        - [{colorconv: {name: "`+markup+`", short-side: `+side+`}}, nvjpegenc, {`+writes("out")+`}]
        - [{identity: {name: slow, sleep-time: 20000}}, {fakesink: {name: nowhere}}]`) +
			pipeline("card", "", testCard, "colorconv: {format: RGB}", "fakesink")
	}
	r := start(t, config("180"), "--listen", "0")
	r.awaitFrames("out", 50)
	r.save(config("'"+markup+"'"), refused)

	stages := map[string]stageStatus{}
	for _, stage := range r.firstStages() {
		stages[stage.Name] = stage
		if stage.Frames < 40 || stage.BusySeconds <= 0 {
			t.Errorf("the status has %+v", stage)
		}
	}
	slow := stages["slow"]
	if slow.From != "tee" || slow.Backend != "" || stages["nvdecsrc"].Backend != fixtures.Backend || stages[markup].Backend != fixtures.Backend {
		t.Errorf("the status has %+v", stages)
	}
	// A stage's time is its own: the sleep cannot be shorter, and is not the tee's or the sink's.
	if slept := 0.02 * float64(slow.Frames-1); slow.BusySeconds < slept || stages["tee"].BusySeconds+stages["nowhere"].BusySeconds > slow.BusySeconds {
		t.Errorf("the times are %+v", stages)
	}
	for name, want := range map[string]image.Point{"p": {320, 180}, "card": {320, 240}} {
		status, body := r.Get("frame?pipeline=" + name)
		picture, _, err := image.Decode(strings.NewReader(body))
		if err != nil || status != http.StatusOK || picture.Bounds().Size() != want {
			t.Fatalf("the latest frame of %s: status %d, %v", name, status, err)
		}
		if _, err := camera.Number(picture); name == "p" && err != nil {
			t.Error(err)
		}
	}
	_, metrics := r.Get("metrics")
	if !regexp.MustCompile(`(?m)^framepipe_reloads_total\{outcome="refused"\} 1$`).MatchString(metrics) {
		t.Errorf("the metrics are:\n%s", metrics)
	}

	page := browser.Open(t, r.View(), browser.Window{})
	expect(t, page.Text(), markup, "short-side must be", "nvjpegenc", "slow", "rtsp://", "card")
	if strings.Contains(page.DOM, "<img src=\"x\"") || strings.Contains(page.DOM+metrics, password) || page.Console != nil {
		t.Errorf("the page runs a name, shows the password or has errors: %v\n%s", page.Console, page.DOM)
	}
	r.stop()
}
