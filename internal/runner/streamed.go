package runner

import (
	"errors"
	"slices"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/assemble"
	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/store"
)

// An HLS event that has ended is a file at the same URL. Done as one, its frames would
// count from 0 again, and replace those that it gave while it was live.
var errWasStreamed = errors.New("this live stream is now a file, whose frames would replace those that it gave; write it to another output folder")

func (l *lane) stream() store.Stream {
	return store.Stream{Pipeline: l.edition.Name, Name: l.input.Name}
}

// rememberStreamed tells the output folder, once, that an HTTP URL gives live frames.
func (l *lane) rememberStreamed() {
	if l.streamed || l.head == nil || !decode.Location(l.input.location).IsHTTP() || l.head.relay.Count().Arrived == 0 || !l.edition.replacesFiles() {
		return
	}
	l.streamed = true
	if output := l.run.config.Output; output != "" {
		if err := store.Remember(output, nil, l.stream()); err != nil {
			l.run.log.about(l.input, "warning", "if this stream becomes a file, a later run will write over its frames: "+err.Error())
		}
	}
}

// checkNotStreamed is for a lane whose URL has turned out to be a file's.
func (l *lane) checkNotStreamed() error {
	if l.edition.replacesFiles() && (l.streamed || slices.Contains(l.run.remembered(l.run.config.Output).Streams, l.stream())) {
		return errWasStreamed
	}
	return nil
}

// replacesFiles reports whether a file's frames could get the paths of live ones that are to be kept.
func (e *edition) replacesFiles() bool {
	for stage := range e.All() {
		if assemble.IsFramesink(stage) && sink.CanReplace(stage.Values) {
			return true
		}
	}
	return false
}
