package runner

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/framepipe/framepipe/internal/config"
)

// writesFiles tells the stock sinks whose location is a file, or a pattern for several.
func writesFiles(stage *config.Stage) bool {
	return slices.Contains([]string{"filesink", "multifilesink", "splitmuxsink"}, stage.Element.Factory)
}

// recording returns a stock sink that writes over its files when it starts again, if there is one.
func (e *edition) recording() *config.Stage {
	for stage := range e.All() {
		if writesFiles(stage) && stage.Value("append") != "true" {
			return stage
		}
	}
	return nil
}

func (r *Runner) warnOfRecording(before, after *edition) {
	if stage := after.recording(); stage != nil && (before == nil || before.recording() == nil) {
		r.log.line("warning: " + Printable(stage.Place+": "+stage.Name) + " writes over its files at every edit of this pipeline; to keep them, make your edits in another")
	}
}

// checkRecordings finds the commonest reason for such a sink to fail, which a rehearsal's stand-in would not.
func (e *edition) checkRecordings() error {
	for stage := range e.All() {
		if folder := filepath.Dir(stage.Value("location")); writesFiles(stage) && !strings.Contains(folder, "%") && folder != "/dev" {
			if err := unix.Access(folder, unix.W_OK); err != nil {
				return fmt.Errorf("%s: %s cannot write in %s: %w", stage.Place, stage.Name, folder, err)
			}
		}
	}
	return nil
}
