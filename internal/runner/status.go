package runner

import (
	"cmp"
	"slices"

	"github.com/framepipe/framepipe/internal/batch"
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/report/status"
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
		files, readings := t.queue.Counts(), r.batch.Readings()
		p := status.Pipeline{Name: t.Name, Waiting: files.Waiting, Active: files.Active, Done: files.Done + files.Skipped, Failed: files.Failed}
		t.stock.count(&p.Active, &p.Done, &p.Failed)
		for stage, feeder := range t.All() {
			u := t.usage[stage.Name]
			p.Stages = append(p.Stages, u.describe(stage, feeder, readings[u.number]))
		}
		for _, l := range t.lanes {
			p.Live = append(p.Live, l.describe())
			p.Stages[0].Busy += l.decodingTime()
		}
		snapshot.Pipelines = append(snapshot.Pipelines, p)
	}
	return snapshot
}

// WorkerCost returns what the worker process has used, where stages are measured. It asks
// the worker, so a Snapshot that follows is up to date.
func (r *Runner) WorkerCost() worker.Cost {
	var files *batch.Batch
	if r.locked(func() { files = r.batch }); files == nil {
		return worker.Cost{}
	}
	return files.WorkerCost()
}

// Picture implements status.Provider. It is the frame as the first branch writes it, of a live input if there is one.
func (r *Runner) Picture(pipeline string) []byte {
	var meters []*gstx.Meter
	var numbers []int
	r.locked(func() {
		if i := slices.IndexFunc(r.tracks, func(t *track) bool { return t.Name == pipeline }); i >= 0 && r.options.Measure {
			for stage := range r.tracks[i].All() {
				u := r.tracks[i].usage[stage.Name]
				meters, numbers = append(meters, u.meter), append(numbers, u.number)
			}
		}
	})
	if picture := play.LatestPicture(meters); picture != nil || numbers == nil {
		return picture
	}
	return r.batch.Picture(numbers)
}

func (u *usage) describe(stage, feeder *config.Stage, ofFiles worker.Reading) status.Stage {
	described := status.Stage{Name: stage.Name, Element: stage.Element.Name}
	if feeder != nil {
		described.From = feeder.Name
	}
	for _, value := range stage.Shown() {
		described.Properties = append(described.Properties, status.Property{Name: value.Name, Value: value.Text})
	}
	if u.meter != nil {
		read := u.meter.Read().Plus(ofFiles)
		described.Frames, described.Busy, described.CPU = read.Frames, read.Busy, read.CPU
		described.Packets, described.FirstFrame = read.Packets, read.First
		described.OnGPU, described.OnCPU, described.LeftGPU = read.OnGPU, read.OnCPU, shown(read.Reason)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.inputs) > 0 {
		described.Backend, described.Reason = u.latest.Backend.String(), u.latest.Reason
	}
	return described
}

func (l *lane) describe() status.LiveInput {
	live := l.counts()
	live.Name, live.Source, live.State = l.input.Name, l.input.Source, status.Connecting
	live.Paced = l.head != nil && l.head.paced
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
