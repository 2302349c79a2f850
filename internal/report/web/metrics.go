package web

import (
	"net/http"
	"regexp"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/framepipe/framepipe/internal/report"
)

var (
	stageFrames  = counter("stage_frames_total", "Buffers that have reached a stage, or left a source.", "pipeline", "stage", "element")
	stageBusy    = counter("stage_busy_seconds_total", "Time that a stage has worked, summed over threads.", "pipeline", "stage", "element")
	stageBackend = gauge("stage_backend_info", "The back end that a stage runs on. Always 1.", "pipeline", "stage", "backend")
	inputs       = gauge("inputs", "Inputs that are not live, by state.", "pipeline", "state")

	liveUp        = gauge("live_up", "Whether a live input is running.", "pipeline", "input")
	liveConnects  = counter("live_connects_total", "Connections made to a live input.", "pipeline", "input")
	liveFrames    = counter("live_frames_total", "Frames that a live input has given.", "pipeline", "input")
	liveDropped   = counter("live_dropped_frames_total", "Frames of a live input that were dropped, by cause.", "pipeline", "input", "cause")
	liveLastFrame = gauge("live_last_frame_timestamp_seconds", "When a live input last gave a frame, or 0.", "pipeline", "input")

	reloads           = counter("reloads_total", "Reloads of the config, by outcome.", "outcome")
	lastReloadSuccess = gauge("last_reload_successful", "0 if the last reload was refused, otherwise 1.")
	lastReloadTime    = gauge("last_reload_timestamp_seconds", "When the last reload was, or 0.")
)

func metricsHandler(run report.Provider) http.Handler {
	registry := prometheus.NewRegistry()
	// The default go_threads also counts GStreamer's threads that have called into Go, even after they have ended.
	ownThreads := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^/sched/threads/")})
	registry.MustRegister(collector{run}, collectors.NewGoCollector(ownThreads), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// One bad series must not take the others with it.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type metric struct {
	description *prometheus.Desc
	kind        prometheus.ValueType
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("framepipe_"+name, help, labels, nil), prometheus.CounterValue}
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc("framepipe_"+name, help, labels, nil), prometheus.GaugeValue}
}

func (m metric) of(value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(m.description, m.kind, value, each(labels, legible)...)
}

// collector takes a snapshot for each scrape, so a series ends when its stage does.
type collector struct{ run report.Provider }

// Describe announces nothing, which makes the collector an unchecked one.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	snapshot := c.run.Snapshot()
	last := report.Reload{Applied: true}
	if snapshot.LastReload != nil {
		last = *snapshot.LastReload
	}
	out <- reloads.of(float64(snapshot.ReloadsApplied), "applied")
	out <- reloads.of(float64(snapshot.ReloadsRefused), "refused")
	out <- lastReloadSuccess.of(oneIf(last.Applied))
	out <- lastReloadTime.of(timestamp(last.Time))

	for _, p := range snapshot.Pipelines {
		out <- inputs.of(float64(p.Waiting), p.Name, "waiting")
		out <- inputs.of(float64(p.Active), p.Name, "active")
		out <- inputs.of(float64(p.Done), p.Name, "done")
		out <- inputs.of(float64(p.Failed), p.Name, "failed")
		for _, stage := range p.Stages {
			out <- stageFrames.of(float64(stage.Frames), p.Name, stage.Name, stage.Element)
			out <- stageBusy.of(stage.Busy.Seconds(), p.Name, stage.Name, stage.Element)
			if stage.Backend != "" {
				out <- stageBackend.of(1, p.Name, stage.Name, stage.Backend)
			}
		}
		for _, input := range p.Live {
			out <- liveUp.of(oneIf(input.State == report.Running), p.Name, input.Name)
			out <- liveConnects.of(float64(input.Connects), p.Name, input.Name)
			out <- liveFrames.of(float64(input.Frames), p.Name, input.Name)
			out <- liveDropped.of(float64(input.Overloaded), p.Name, input.Name, "overloaded")
			out <- liveDropped.of(float64(input.Unwritten), p.Name, input.Name, "unwritten")
			out <- liveDropped.of(float64(input.Branch), p.Name, input.Name, "branch")
			out <- liveLastFrame.of(timestamp(input.LastFrame), p.Name, input.Name)
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
