package batch

import (
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report/events"
)

func identify(in *inputs.Input) frame.Input { return frame.Input{Source: in.Source(), Name: in.Name} }

func (it *item) announce(state events.InputState, cause string) {
	it.batch.Events.Input(it.pass.Name, identify(it.input), state, cause)
}

func (it *item) Listening() bool { return it.batch.Events.HasReaders() }

// Stored takes frames whose paths are as the records have them, and changes those.
func (it *item) Stored(frames []output.Stored) {
	for i := range frames {
		if f := &frames[i]; f.Path != output.StdoutPath {
			f.Path = records.Resolve(it.pass.folder, f.Path)
		}
	}
	it.batch.Events.Frames(frames)
}

// announceEnd is called once the input is recorded. That has put its staged files and its shared shards in place.
func (it *item) announceEnd() {
	if !it.Listening() {
		return
	}
	if it.attempt != nil {
		for stage, out := range it.stages.Outputs() {
			if it.outcome.Error == "" && out.Kind() == output.PooledTar || it.outcome.Staged {
				it.announceRest(stage.Name)
			}
		}
	}
	if it.outcome.Error != "" {
		it.announce(events.Failed, it.withPlace(it.outcome.Error))
	} else {
		it.announce(events.Done, "")
	}
}

// announceRest announces the frames of a sink that the worker could not.
func (it *item) announceRest(sink string) {
	passed := 0
	for e := range it.framesOf(sink) {
		passed++
		if passed > it.outcome.InPlace[sink] && e.Path != "" {
			it.Stored([]output.Stored{{Entry: e, Pipeline: it.pass.Name, Name: it.input.Name}})
		}
	}
}

// announceStop is for an input that is left to the next run.
func (it *item) announceStop() {
	cause := ""
	if err := it.batch.Halted(); err != nil {
		cause = err.Error()
	}
	it.announce(events.Stopped, cause)
}
