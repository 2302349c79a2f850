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

// meter turns the stages' counters into rates.
type meter struct {
	mu      sync.Mutex
	samples []sample
}

type stageID struct{ pipeline, stage string }

type sample struct {
	time   time.Time
	stages map[stageID]report.Stage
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
	stages := map[stageID]report.Stage{}
	for _, pipeline := range snapshot.Pipelines {
		for _, stage := range pipeline.Stages {
			stages[stageID{pipeline.Name, stage.Name}] = stage
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples = append(m.samples[max(0, len(m.samples)-intervalsKept):], sample{now, stages})
}

// pace averages over the recent samples, back to where the stage appeared or its counters restarted.
func (m *meter) pace(id stageID) pace {
	m.mu.Lock()
	defer m.mu.Unlock()
	var frames int64
	var busy, elapsed time.Duration
	for i := len(m.samples) - 1; i > 0; i-- {
		after, is := m.samples[i].stages[id]
		before, was := m.samples[i-1].stages[id]
		if !is || !was || after.Frames < before.Frames || after.Busy < before.Busy {
			break
		}
		frames += after.Frames - before.Frames
		busy += after.Busy - before.Busy
		elapsed += m.samples[i].time.Sub(m.samples[i-1].time)
	}
	if elapsed <= 0 {
		return pace{}
	}
	return pace{float64(frames) / elapsed.Seconds(), busy.Seconds() / elapsed.Seconds()}
}
