package runner

import (
	"errors"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/decode"
	"github.com/framepipe/framepipe/internal/store"
)

// An HLS event that has ended is a file at the same URL. Done as one, its frames would
// count from 0 again, and replace those that it gave while it was live.
var errWasStreamed = errors.New("this live stream is now a file, whose frames would replace those that it gave; write it to another output folder")

// rememberStreamed tells the output folder, once, that an HTTP URL gives live frames.
func (l *lane) rememberStreamed() {
	gaveFrames := l.head != nil && l.head.relay.Count().Arrived > 0
	if l.streamed || !gaveFrames || !decode.Location(l.input.location).IsHTTP() || !l.edition.replacesFiles() {
		return
	}
	camera := l.namedCamera()
	if l.streamed, camera.Streamed = true, true; l.run.config.Output != "" {
		if err := store.Remember(l.run.config.Output, []store.NamedCamera{camera}); err != nil {
			l.run.log.about(l.input, "warning", "if this stream becomes a file, a later run will write over its frames: "+err.Error())
		}
	}
}

// checkNotStreamed is for a lane whose URL has turned out to be a file's.
func (l *lane) checkNotStreamed() error {
	remembered := l.run.rememberedNames(l.edition.Name, l.run.config.Output)
	streamed := slices.ContainsFunc(remembered, func(c store.NamedCamera) bool { return c.Streamed && c.Name == l.input.Name })
	if (l.streamed || streamed) && l.edition.replacesFiles() {
		return errWasStreamed
	}
	return nil
}

// replacesFiles reports whether a file's frames could get the paths of live ones that are to be kept.
func (e *edition) replacesFiles() bool {
	for stage := range e.All() {
		if isFramesink(stage) && stage.Value("update") != "true" && !strings.Contains(stage.Value("location"), "{utc") {
			return true
		}
	}
	return false
}
