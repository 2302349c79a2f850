package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/framepipe/framepipe/internal/report"
)

func TestMetrics(t *testing.T) {
	run := busyRun()
	run.snapshot.LastReload = &report.Reload{Time: time.Unix(1000, 0)}
	run.snapshot.Pipelines[0].Live[0].LastFrame = time.UnixMilli(2500)
	body := get(t, serve(t, run.handler())+"/metrics").body
	expect(t, body, "\ngo_goroutines ", "\nprocess_open_fds ")
	for line := range strings.Lines(`stage_frames_total{element="colorconv",pipeline="yard",stage="thumbs"} 250
stage_busy_seconds_total{element="colorconv",pipeline="yard",stage="thumbs"} 1.5
stage_backend_info{backend="cpu",pipeline="yard",stage="thumbs"} 1
inputs{pipeline="clips",state="waiting"} 40
inputs{pipeline="clips",state="active"} 4
inputs{pipeline="clips",state="done"} 153
inputs{pipeline="clips",state="failed"} 3
live_up{input="gate",pipeline="yard"} 1
live_up{input="shed",pipeline="yard"} 0
live_connects_total{input="gate",pipeline="yard"} 3
live_frames_total{input="gate",pipeline="yard"} 4.500123e+06
live_dropped_frames_total{cause="overloaded",input="gate",pipeline="yard"} 12
live_dropped_frames_total{cause="unwritten",input="gate",pipeline="yard"} 5
live_dropped_frames_total{cause="branch",input="gate",pipeline="yard"} 9
live_last_frame_timestamp_seconds{input="gate",pipeline="yard"} 2.5
live_last_frame_timestamp_seconds{input="shed",pipeline="yard"} 0
reloads_total{outcome="applied"} 7
reloads_total{outcome="refused"} 2
last_reload_successful 0
last_reload_timestamp_seconds 1000
`) {
		expect(t, body, "\nframepipe_"+line)
	}
	if faults, err := promlint.New(strings.NewReader(body)).Lint(); err != nil || len(faults) > 0 {
		t.Errorf("promlint: %v %v", faults, err)
	}
}

func TestOddNamesDoNotBreakAScrape(t *testing.T) {
	live := []report.LiveInput{{Name: "caf\xe9"}, {Name: "caf\xe8"}, {Name: `caf\xe8`}, {Name: "é\"\n"}}
	run := &fake{snapshot: report.Snapshot{Pipelines: []report.Pipeline{{Name: "p", Live: live}}}}
	expect(t, get(t, serve(t, run.handler())+"/metrics").body,
		`live_up{input="caf\\xe9",`, `live_up{input="caf\\xe8",`, `live_up{input="é\"\n",`, "\nframepipe_last_reload_successful 1\n")
}

func TestHealth(t *testing.T) {
	for _, c := range []struct {
		state         report.State
		problem, want string
	}{
		{report.Running, "", "200 ok\n"},
		{report.Ended, "", "200 ok\n"},
		{report.Connecting, "", "503 yard/gate: connecting\n"},
		{report.Failed, "", "503 yard/gate: failed\n"},
		{report.Running, "the disk\nis full", "503 yard/gate: running: the disk is full\n"},
	} {
		run := &fake{snapshot: report.Snapshot{
			LastReload: &report.Reload{Applied: false},
			Pipelines: []report.Pipeline{{Name: "yard", Failed: 1, Live: []report.LiveInput{
				{Name: "fine", State: report.Running}, {Name: "gate", State: c.state, Problem: c.problem},
			}}},
		}}
		if got := get(t, serve(t, run.handler())+"/healthz"); fmt.Sprint(got.code, " ", got.body) != c.want {
			t.Errorf("got %d %q, want %q", got.code, got.body, c.want)
		}
	}
}

func TestStatusFormat(t *testing.T) {
	compact := func(run *fake) string {
		var out bytes.Buffer
		if err := json.Compact(&out, []byte(get(t, serve(t, run.handler())+"/status").body)); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	run := busyRun()
	run.snapshot.Started = time.Unix(0, 0)
	run.snapshot.LastReload = &report.Reload{Time: time.Unix(1, 0), Lines: []string{"why"}}
	run.snapshot.Pipelines[0].Live[0].LastFrame = time.Unix(2, 0)
	expect(t, compact(run),
		`{"config":"configs/site.yaml","started":"1970-01-01T00:00:00Z","time":"2`,
		`"healthy":false,"problems":["yard/shed: connecting: connection refused"],"reloads_applied":7,"reloads_refused":2,`+
			`"last_reload":{"time":"1970-01-01T00:00:01Z","applied":false,"lines":["why"]},"pipelines":[{"name":"yard","stages":[`,
		`{"name":"thumbs","from":"tee","element":"colorconv","properties":[{"name":"short-side","value":"256"},{"name":"filter","value":"bicubic"}],`+
			`"backend":"cpu","backend_reason":"device 1 is out of memory","frames":250,"busy_seconds":1.5,"rate":25,"share":0.`,
		`"live_inputs":[{"name":"gate","source":"rtsp://admin:***@gate.example/main","state":"running","problem":"","connects":3,`+
			`"frames":4500123,"dropped":{"overloaded":12,"unwritten":5,"branch":9},"last_frame":"1970-01-01T00:00:02Z","last_picture":"2`,
		`"links":[{"from":"tee","formats":[{"media_type":"video/x-raw","format":"NV12","dtype":"","width":1920,"height":1080,"inputs":["gate"]}]}]`,
		`"stale":false`, `"last_frame":null,"last_picture":null,"stale":true`, `"live_inputs":[],"inputs":{"waiting":40,"active":4,"done":153,"failed":3},"last_picture":null`)

	idle := &fake{snapshot: report.Snapshot{Pipelines: []report.Pipeline{{Stages: []report.Stage{{}}}}}}
	expect(t, compact(idle), `"healthy":true,"problems":[]`, `"last_reload":null`, `"properties":[]`, `"rate":0,"share":0,"links":[]}`)
}

func TestRatesFollowTheCounters(t *testing.T) {
	const absent = -1
	for name, c := range map[string]struct {
		counts []int64
		want   float64
	}{
		"one sample":      {[]int64{500}, 0},
		"steady":          {[]int64{500, 510, 520}, 5},
		"uneven":          {[]int64{0, 0, 0, 0, 8}, 1},
		"stopped earlier": {[]int64{0, 90, 90, 90, 90, 90, 90}, 0},
		"just restarted":  {[]int64{500, 600, 4}, 0},
		"restarted":       {[]int64{500, 600, 4, 10}, 3},
		"vanished":        {[]int64{500, 600, absent}, 0},
		"came back":       {[]int64{0, 500, absent, 900, 904}, 2},
	} {
		var m meter
		for i, count := range c.counts {
			pipeline := report.Pipeline{Name: "p"}
			if count != absent {
				pipeline.Stages = []report.Stage{{Name: "s", Frames: count, Busy: time.Duration(count) * time.Second / 4}}
			}
			m.add(report.Snapshot{Pipelines: []report.Pipeline{pipeline}}, time.Unix(int64(2*i), 0))
		}
		if got := m.pace(stageID{"p", "s"}); got != (pace{c.want, c.want / 4}) {
			t.Errorf("%s: got %+v, want %v frames", name, got, c.want)
		}
	}
}

func TestFrame(t *testing.T) {
	run := busyRun()
	url := serve(t, run.handler()) + "/frame"
	if get(t, url+"?pipeline=yard").body != string(run.pictures["yard/gate"]) {
		t.Error("got another picture")
	}
	for query, want := range map[string]string{"?pipeline=clips": "no frame", "?pipeline=other": "no such pipeline", "": "no such pipeline"} {
		got := get(t, url+query)
		expect(t, fmt.Sprint(got.code, got.body), "404", want)
	}
	single := busyRun()
	single.snapshot.Pipelines = single.snapshot.Pipelines[:1]
	if got := get(t, serve(t, single.handler())+"/frame").code; got != 200 {
		t.Errorf("the only pipeline, unnamed, gave %d", got)
	}
}

func TestViewersShareAnEncode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := busyRun()
		shared := &pictures{run: run}
		gate := report.PictureRequest{Pipeline: "yard", Input: run.snapshot.Pipelines[0].Live[0].ID()}
		yard, clips := subjectOf(gate, time.Now()), subjectOf(report.PictureRequest{Pipeline: "clips"}, time.Now())
		var viewers sync.WaitGroup
		for range 20 {
			viewers.Go(func() {
				if len(shared.latest(yard)) == 0 || shared.latest(clips) != nil {
					t.Error("got the wrong picture")
				}
			})
		}
		viewers.Wait()
		if got := run.encodes.Load(); got != 2 {
			t.Errorf("%d encodes for two pipelines", got)
		}
		time.Sleep(2 * sharePicture)
		shared.latest(yard)
		if _, kept := shared.recent.Load(clips); run.encodes.Load() != 3 || kept {
			t.Error("old pictures are kept")
		}
		shared.latest(subjectOf(gate, time.Now()))
		if run.encodes.Load() != 4 {
			t.Error("a later frame was not encoded")
		}
	})
}
