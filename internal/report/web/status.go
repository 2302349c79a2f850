package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/report"
)

// These types are the format of /status, which people script against.
type (
	runReport struct {
		Config         string           `json:"config"`
		Started        time.Time        `json:"started"`
		Time           time.Time        `json:"time"`
		Healthy        bool             `json:"healthy"`
		Problems       []string         `json:"problems"`
		ReloadsApplied int64            `json:"reloads_applied"`
		ReloadsRefused int64            `json:"reloads_refused"`
		LastReload     *report.Reload   `json:"last_reload"`
		Pipelines      []pipelineReport `json:"pipelines"`
	}
	pipelineReport struct {
		Name        string        `json:"name"`
		Stages      []stageReport `json:"stages"`
		LiveInputs  []liveReport  `json:"live_inputs"`
		Inputs      inputsReport  `json:"inputs"`
		LastPicture *time.Time    `json:"last_picture"`
	}
	stageReport struct {
		Name          string            `json:"name"`
		From          string            `json:"from"`
		Element       string            `json:"element"`
		Properties    []report.Property `json:"properties"`
		Backend       string            `json:"backend"`
		BackendReason string            `json:"backend_reason"`
		Frames        int64             `json:"frames"`
		BusySeconds   float64           `json:"busy_seconds"`
		Rate          float64           `json:"rate"`
		Share         float64           `json:"share"`
		Links         []linkReport      `json:"links"`
	}
	linkReport struct {
		From    string         `json:"from"`
		Formats []formatReport `json:"formats"`
	}
	formatReport struct {
		report.Format
		Inputs []string `json:"inputs"`
	}
	liveReport struct {
		Name        string       `json:"name"`
		Source      string       `json:"source"`
		State       report.State `json:"state"`
		Problem     string       `json:"problem"`
		Connects    int64        `json:"connects"`
		Frames      int64        `json:"frames"`
		Dropped     dropsReport  `json:"dropped"`
		LastFrame   *time.Time   `json:"last_frame"`
		LastPicture *time.Time   `json:"last_picture"`
		Stale       bool         `json:"stale"`
	}
	dropsReport struct {
		Overloaded int64 `json:"overloaded"`
		Unwritten  int64 `json:"unwritten"`
		Branch     int64 `json:"branch"`
	}
	inputsReport struct {
		Waiting int `json:"waiting"`
		Active  int `json:"active"`
		Done    int `json:"done"`
		Failed  int `json:"failed"`
	}
)

func statusHandler(run report.Provider, meter *meter) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(reportRun(run.Snapshot(), meter, time.Now())) // fails only if the client has left
	}
}

func reportRun(snapshot report.Snapshot, meter *meter, now time.Time) runReport {
	reasons := problems(snapshot)
	out := runReport{
		Config: legible(snapshot.Config), Started: snapshot.Started.UTC(), Time: now.UTC(),
		Healthy: len(reasons) == 0, Problems: reasons,
		ReloadsApplied: snapshot.ReloadsApplied, ReloadsRefused: snapshot.ReloadsRefused,
		Pipelines: each(snapshot.Pipelines, func(p report.Pipeline) pipelineReport { return reportPipeline(p, meter, now) }),
	}
	if last := snapshot.LastReload; last != nil {
		out.LastReload = &report.Reload{Time: last.Time.UTC(), Applied: last.Applied, Lines: each(last.Lines, legible)}
	}
	return out
}

func reportPipeline(pipeline report.Pipeline, meter *meter, now time.Time) pipelineReport {
	stages, busy := each(pipeline.Stages, reportStage), 0.0
	for i, stage := range pipeline.Stages {
		pace := meter.pace(stageID{pipeline.Name, stage.Name})
		stages[i].Rate, stages[i].Share = pace.frames, pace.busy
		busy += pace.busy
	}
	if busy > 0 {
		for i := range stages {
			stages[i].Share /= busy
		}
	}
	live := each(pipeline.Live, func(in report.LiveInput) liveReport { return reportLive(in, meter.isStale(pipeline.Name, in, now)) })
	return pipelineReport{
		Name: legible(pipeline.Name), Stages: stages, LiveInputs: live, LastPicture: timeOrNull(pipeline.LastPicture),
		Inputs: inputsReport{pipeline.Waiting, pipeline.Active, pipeline.Done, pipeline.Failed},
	}
}

func reportStage(stage report.Stage) stageReport {
	from := ""
	if len(stage.Links) > 0 {
		from = stage.Links[0].From
	}
	return stageReport{
		Name: legible(stage.Name), From: legible(from), Element: stage.Element, Links: each(stage.Links, reportLink),
		Properties: each(stage.Properties, func(p report.Property) report.Property {
			return report.Property{Name: p.Name, Value: legible(p.Value)}
		}),
		Backend: stage.Backend, BackendReason: legible(stage.Reason),
		Frames: stage.Frames, BusySeconds: stage.Busy.Seconds(),
	}
}

func reportLink(link report.Link) linkReport {
	return linkReport{legible(link.From), each(link.Formats, func(use report.FormatUse) formatReport {
		return formatReport{use.Format, each(use.Inputs, legible)}
	})}
}

func reportLive(input report.LiveInput, stale bool) liveReport {
	return liveReport{
		Name: legible(input.Name), Source: legible(input.Source), State: input.State, Problem: legible(input.Problem),
		Connects: input.Connects, Frames: input.Frames, Dropped: dropsReport{input.Overloaded, input.Unwritten, input.Branch},
		LastFrame: timeOrNull(input.LastFrame), LastPicture: timeOrNull(input.LastPicture), Stale: stale,
	}
}

func timeOrNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC())
}

// each never returns nil, so that an empty list is not null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func healthHandler(run report.Provider) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if reasons := problems(run.Snapshot()); len(reasons) > 0 {
			http.Error(w, strings.Join(reasons, "\n"), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

// problems returns a line for each live input that is in trouble. A refused reload does
// not count: the old config runs on, and a restart would only load the bad one.
func problems(snapshot report.Snapshot) []string {
	reasons := []string{}
	for _, pipeline := range snapshot.Pipelines {
		for _, input := range pipeline.Live {
			reason := fmt.Sprintf("%s/%s: %s", pipeline.Name, input.Name, input.State)
			if input.Problem != "" {
				reason += ": " + input.Problem
			} else if input.State != report.Connecting && input.State != report.Failed {
				continue
			}
			reasons = append(reasons, strings.Join(strings.Fields(legible(reason)), " "))
		}
	}
	return reasons
}

// legible writes the bytes that are not UTF-8 as \xNN. Names come from file names, and
// with one replacement character for all, two of them could become the same.
func legible(text string) string {
	var out strings.Builder
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			fmt.Fprintf(&out, `\x%02x`, text[i])
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
