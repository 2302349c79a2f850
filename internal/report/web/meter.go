package web

import (
	"context"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/report"
)

// Rates are taken over the last few intervals between samples.
const (
	sampleInterval = time.Second
	intervalsKept  = 5
)

// meter turns the stages' counters into rates, and follows the live inputs' rhythms.
type meter struct {
	mu sync.Mutex
	// samples reach back no further than to where a stage appeared or its counters restarted.
	samples map[stageID][]sample
	rhythms map[inputID]rhythm
	reloads int64
}

type stageID struct{ pipeline, stage string }

type sample struct {
	time   time.Time
	frames int64
	busy   time.Duration
}

// pace is a stage's frames per second, and its seconds of work per second.
type pace struct{ frames, busy float64 }

func (m *meter) follow(ctx context.Context, run report.Provider) {
	for tick := time.Tick(sampleInterval); ; {
		m.add(run.Snapshot(), time.Now())
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
	}
}

func (m *meter) add(snapshot report.Snapshot, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	samples := map[stageID][]sample{}
	for _, pipeline := range snapshot.Pipelines {
		for _, stage := range pipeline.Stages {
			id := stageID{pipeline.Name, stage.Name}
			if old := m.samples[id]; old != nil && stage.Frames >= old[len(old)-1].frames && stage.Busy >= old[len(old)-1].busy {
				samples[id] = old[max(0, len(old)-intervalsKept):]
			}
			samples[id] = append(samples[id], sample{now, stage.Frames, stage.Busy})
		}
	}
	m.samples = samples
	m.followInputs(snapshot, now)
}

func (m *meter) followInputs(snapshot report.Snapshot, now time.Time) {
	rhythms := map[inputID]rhythm{}
	for _, pipeline := range snapshot.Pipelines {
		for _, in := range pipeline.Live {
			id := inputID{pipeline.Name, in.ID()}
			old := m.rhythms[id]
			// An edit may have changed the rate, but it must not make a silent input look well.
			if snapshot.ReloadsApplied != m.reloads && (in.State != report.Running || !old.isStale(in, now)) {
				old = rhythm{}
			}
			rhythms[id] = old.after(in)
		}
	}
	m.rhythms, m.reloads = rhythms, snapshot.ReloadsApplied
}

func (m *meter) isStale(pipeline string, in report.LiveInput, now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rhythms[inputID{pipeline, in.ID()}].isStale(in, now)
}

func (m *meter) pace(id stageID) pace {
	m.mu.Lock()
	defer m.mu.Unlock()
	samples := m.samples[id]
	if len(samples) < 2 {
		return pace{}
	}
	first, last := samples[0], samples[len(samples)-1]
	seconds := last.time.Sub(first.time).Seconds()
	return pace{float64(last.frames-first.frames) / seconds, (last.busy - first.busy).Seconds() / seconds}
}
