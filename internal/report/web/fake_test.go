package web

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

// fake is a run that stands still.
type fake struct {
	snapshot report.Snapshot
	// pictures are kept by "PIPELINE/INPUT".
	pictures map[string][]byte
	encodes  atomic.Int64
	last     atomic.Pointer[report.PictureRequest]
}

func (f *fake) Snapshot() report.Snapshot { return f.snapshot }

func (f *fake) Picture(request report.PictureRequest) []byte {
	f.encodes.Add(1)
	f.last.Store(&request)
	return f.pictures[request.Pipeline+"/"+request.Input.Name]
}

var pictureColor = color.RGBA{R: 30, G: 150, B: 160, A: 255}

func testPicture() []byte {
	picture := image.NewRGBA(image.Rect(0, 0, 640, 360))
	draw.Draw(picture, picture.Rect, image.NewUniform(pictureColor), image.Point{}, draw.Src)
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, picture, nil)
	return encoded.Bytes()
}

// stage takes a line for each feeder.
func stage(name, from, element, backend string, frames int64, busyMs int, properties ...string) report.Stage {
	s := report.Stage{Name: name, Element: element, Backend: backend, Frames: frames, Busy: time.Duration(busyMs) * time.Millisecond}
	for feeder := range strings.SplitSeq(from, "\n") {
		if feeder != "" {
			s.Links = append(s.Links, report.Link{From: feeder})
		}
	}
	for _, property := range properties {
		name, value, _ := strings.Cut(property, "=")
		s.Properties = append(s.Properties, report.Property{Name: name, Value: value})
	}
	return s
}

func raw(format string, width, height int) report.Format {
	return report.Format{MediaType: "video/x-raw", Format: format, Width: width, Height: height}
}

// busyRun has a camera with branches, and a pipeline of files.
func busyRun() *fake {
	now := time.Now()
	thumbs := stage("thumbs", "tee", "colorconv", "cpu", 250, 1500, "short-side=256", "filter=bicubic")
	thumbs.Reason = "device 1 is out of memory"
	thumbs.Links[0].Formats = []report.FormatUse{{Format: raw("NV12", 1920, 1080), Inputs: []string{"gate"}}}
	return &fake{pictures: map[string][]byte{"yard/gate": testPicture(), "yard/": testPicture()}, snapshot: report.Snapshot{
		Config: "configs/site.yaml", Started: now.Add(-50 * time.Hour), ReloadsApplied: 7, ReloadsRefused: 2,
		LastReload: &report.Reload{Time: now.Add(-5 * time.Minute), Applied: true, Lines: []string{"yard: added thumbs", "yard: nvjpegenc.quality 80 to 90"}},
		Pipelines: []report.Pipeline{{
			Name: "yard",
			Stages: []report.Stage{
				stage("nvdecsrc", "", "nvdecsrc", "gpu", 250, 2000),
				stage("tee", "nvdecsrc", "tee", "", 250, 0),
				stage("nvjpegenc", "tee", "nvjpegenc", "gpu", 250, 750, "quality=90"),
				thumbs,
				stage("archive", "nvjpegenc", "framesink", "", 250, 250, "location=out/{name}/{utc:%Y%m%d/%H%M%S.%f}.jpg", "max-age=24h"),
				stage("small", "thumbs", "nvjpegenc", "gpu", 125, 400),
				stage("latest", "small", "framesink", "", 125, 100, "location=out/latest.jpg", "update=true"),
			},
			Live: []report.LiveInput{
				{Name: "gate", Source: "rtsp://admin:***@gate.example/main", State: report.Running, Connects: 3, Frames: 4500123, Overloaded: 12, Unwritten: 5, Branch: 9, LastFrame: now, LastPicture: now},
				{Name: "shed", Source: "rtsp://shed.example/main", State: report.Connecting, Problem: "connection refused"},
			},
		}, {
			Name: "clips", Waiting: 40, Active: 4, Done: 153, Failed: 3,
			Stages: []report.Stage{
				stage("nvdecsrc", "", "nvdecsrc", "cpu", 12000, 7000, "fps=1"),
				stage("colorconv", "nvdecsrc", "colorconv", "cpu", 12000, 2000, "format=RGB"),
				stage("framesink", "colorconv", "framesink", "", 12000, 1000, "location=out/{name}.npy"),
			},
		}},
	}}
}

// handler serves a run as if it had done all of its work in ten seconds.
func (f *fake) handler() http.Handler {
	idle := report.Snapshot{Pipelines: each(f.snapshot.Pipelines, func(p report.Pipeline) report.Pipeline {
		p.Stages = each(p.Stages, func(s report.Stage) report.Stage { return report.Stage{Name: s.Name} })
		return p
	})}
	var m meter
	m.add(idle, time.Unix(0, 0))
	m.add(f.snapshot, time.Unix(10, 0))
	return routes(f, &m)
}

// serve returns the URL of a handler behind the guard.
func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = guard(server.Listener, handler)
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

type answer struct {
	code   int
	header http.Header
	body   string
}

func request(t *testing.T, method, url, host string) answer {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	r.Host = host
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(body)}
}

func get(t *testing.T, url string) answer {
	t.Helper()
	return request(t, http.MethodGet, url, "")
}

func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}
