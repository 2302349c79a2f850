package stats

import (
	"fmt"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/report"
)

// pipelineOf takes a name and a factory for each stage.
func pipelineOf(stages ...[2]string) *config.Pipeline {
	p := &config.Pipeline{}
	for _, stage := range stages {
		p.Stages = append(p.Stages, config.Stage{Name: stage[0], Element: property.Element{Factory: stage[1]}})
	}
	return p
}

func usesOf(p *Pipeline) (text string) {
	var described report.Pipeline
	p.Describe(&described, nil)
	for _, stage := range described.Stages {
		text += fmt.Sprint(stage.Name, stage.Uses)
	}
	return text
}

func TestCountsGoOnForTheStagesThatAnEditKeeps(t *testing.T) {
	run := New(nil, false)
	before := run.Pipeline(pipelineOf([2]string{"in", "source"}, [2]string{"kept", "filter"}, [2]string{"other", "filter"}), nil)
	for _, name := range []string{"in", "kept", "other"} {
		Observer{Pipeline: before}.Used(name, backend.Use{Backend: backend.GPU})
	}
	after := run.Pipeline(pipelineOf([2]string{"renamed", "source"}, [2]string{"kept", "filter"}, [2]string{"other", "encoder"}), before)
	if got, want := usesOf(after), "renamed[{gpu  1}]kept[{gpu  1}]other[]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALiveInputCountsOnceOnEachBackend(t *testing.T) {
	p := New(nil, false).Pipeline(pipelineOf([2]string{"in", "source"}), nil)
	door := Observer{Pipeline: p, Input: frame.Input{Name: "door"}, Live: true}
	for range 3 {
		door.Used("in", backend.Use{Backend: backend.CPU, Reason: "busy"})
		door.Used("in", backend.Use{Backend: backend.GPU})
		Observer{Pipeline: p}.Used("in", backend.Use{Backend: backend.GPU})
	}
	if got, want := usesOf(p), "in[{gpu  4} {cpu busy 1}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARemovedInputIsForgotten(t *testing.T) {
	p := New(nil, true).Pipeline(pipelineOf([2]string{"in", "source"}), nil)
	defer p.Close(nil)
	door, moved := frame.Input{Name: "door", Source: "rtsp://a"}, frame.Input{Name: "door", Source: "rtsp://b"}
	old, kept := p.meter("in", door), p.meter("in", moved)
	p.Keep([]frame.Input{moved})
	if s := p.stages["in"]; old == kept || len(s.shares) != 1 || s.meterOf(moved) != kept {
		t.Errorf("the stage has %v", s.shares)
	}
}
