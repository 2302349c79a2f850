package runner

import (
	"cmp"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/status"
)

// Snapshot implements status.Provider.
func (r *Runner) Snapshot() status.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	snapshot := status.Snapshot{
		Config: r.options.ConfigPath, Started: r.started,
		LastReload: r.lastReload, ReloadsApplied: r.reloadsApplied, ReloadsRefused: r.reloadsRefused,
	}
	for _, t := range r.tracks {
		p := status.Pipeline{Name: t.Name, Waiting: len(t.waiting), Active: t.active, Done: t.done, Failed: t.failed}
		for stage, feeder := range t.All() {
			p.Stages = append(p.Stages, t.records[stage.Name].describe(stage, feeder))
		}
		for _, l := range t.lanes {
			p.Live = append(p.Live, l.describe())
			p.Stages[0].Busy += l.decodingTime()
		}
		snapshot.Pipelines = append(snapshot.Pipelines, p)
	}
	return snapshot
}

func (r *record) describe(stage, feeder *config.Stage) status.Stage {
	described := status.Stage{Name: stage.Name, Element: stage.Element.Name}
	if feeder != nil {
		described.From = feeder.Name
	}
	for _, value := range stage.Shown() {
		described.Properties = append(described.Properties, status.Property{Name: value.Name, Value: value.Text})
	}
	if r.meter != nil {
		described.Frames, described.Busy = r.meter.Read()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.inputs) > 0 {
		described.Backend, described.Reason = r.latest.Backend.String(), r.latest.Reason
	}
	return described
}

func (l *lane) describe() status.LiveInput {
	live := l.counts()
	live.Name, live.Source, live.State = l.input.Name, l.input.Source, status.Connecting
	if l.head != nil && l.problem == nil {
		camera := l.head.camera.State()
		if live.Problem = camera.Problem; !live.LastFrame.IsZero() && (camera.Connected || !l.head.isOurs()) {
			live.State = status.Running
		}
	}
	if l.problem != nil {
		live.Problem = l.problem.Error()
	}
	if l.stuck && live.Problem == "" {
		live.Problem = "the stages have stopped taking frames"
	}
	live.State, live.Problem = cmp.Or(l.final, live.State), l.input.shown(cmp.Or(live.Problem, l.series.Problem()))
	return live
}
