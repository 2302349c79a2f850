package bench

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
)

// divert sends the records and every sink's output to the scratch folder, and refuses the sinks where it cannot.
func divert(c *config.Config, scratch string) error {
	c.Output = scratch
	var problems []error
	sinks := 0
	for i := range c.Pipelines {
		for stage := range c.Pipelines[i].All() {
			if !stage.IsSink() {
				continue
			}
			sinks++
			if err := divertSink(stage, scratch, fmt.Sprint("sink-", sinks)); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", stage.Place, err))
			}
		}
	}
	return errors.Join(problems...)
}

// divertSink sends a sink to the scratch folder. A stock sink gets a subfolder of that name.
func divertSink(stage *config.Stage, scratch, name string) error {
	moveTo := func(location string) error {
		return stage.Rewrite("location", func(string) string { return location })
	}
	setsOwnSink := slices.ContainsFunc(stage.Shown(), func(v property.Value) bool { return strings.HasPrefix(v.Name, "sink-") })
	switch factory := stage.Element.Factory; {
	case stage.WritesFrames() && stage.Output().Kind() == output.Stdout, factory == "fakesink", factory == "fakevideosink":
		return nil
	case stage.WritesFrames():
		return stage.Rewrite("location", func(location string) string { return template.Escape(scratch) + "/frames/" + keptInside(location) })
	case factory == config.FileSink:
		return moveTo(filepath.Join(template.Escape(scratch), name, "{name}.out"))
	case factory == config.MultiFileSink, factory == config.SplitMuxSink && !setsOwnSink:
		return moveTo(filepath.Join(strings.ReplaceAll(template.Escape(scratch), "%", "%%"), name, "{name}-%05d"))
	}
	return fmt.Errorf("bench cannot keep what %s sends out in a scratch folder; put fakesink in its place to measure the other stages", stage.Element.Name)
}

// keptInside turns any path or URL into a relative path that cannot leave a folder. Sinks that shared files still share them.
func keptInside(location string) string {
	return strings.TrimLeft(strings.NewReplacer("../", "__/", "://", "/").Replace(location), "/")
}
