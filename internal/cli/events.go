package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/report/events"
)

// stdoutPaths are the usual paths of standard output.
var stdoutPaths = []string{"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}

func isStdout(eventsPath string) bool {
	return eventsPath == "-" || slices.Contains(stdoutPaths, eventsPath)
}

// checkEvents refuses to mix events with frames on standard output.
func checkEvents(path string, c *config.Config) error {
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if isStdout(path) && writesStdout(stage) {
				return fmt.Errorf("%s: %s writes to standard output, and so would --events %s; give --events a file", stage.Place, stage.Name, path)
			}
		}
	}
	return nil
}

func writesStdout(stage *config.Stage) bool {
	if stage.Element.Factory == "fdsink" {
		return stage.Value("fd") == "" || stage.Value("fd") == "1"
	}
	return stage.Output().Kind() == output.Stdout || stage.IsSink() && slices.Contains(stdoutPaths, stage.Value("location"))
}

// openEvents returns nil if there is no way to read the events.
func (f *runFlags) openEvents() (*events.Stream, error) {
	if f.events == "" && f.listen == "" {
		return nil, nil
	}
	stream := events.New(func(text string) { _, _ = fmt.Fprintln(f.log, "warning: --events:", report.Sanitize(text)) })
	if isStdout(f.events) {
		stream.CopyTo(os.Stdout)
	} else if f.events != "" {
		file, err := events.OpenFile(f.events)
		if err != nil {
			return nil, fmt.Errorf("--events: %w", err)
		}
		stream.CopyTo(file)
	}
	return stream, nil
}
