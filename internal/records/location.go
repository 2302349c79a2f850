package records

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/storage"
)

// Location is a template that a pipeline writes to.
type Location struct {
	// Recorded is the same however the folder that it starts with is spelt: that is as Relative gives it.
	Recorded Text
	// written is how the first release recorded it, and folder is the absolute one that it starts with, with a slash.
	written Text
	folder  string
}

// NewLocation takes a template as it is written in the config.
func NewLocation(template, outputDir string) Location {
	written, inOutput := strings.CutPrefix(template, output.Escape(outputDir)+"/")
	if outputDir == "" {
		written, inOutput = template, false
	}
	fixed, _, _ := strings.Cut(written, "{")
	fixed = fixed[:strings.LastIndex(fixed, "/")+1]
	folder := cmp.Or(fixed, ".")
	if inOutput {
		folder = storage.Join(outputDir, folder)
	}
	l := Location{Recorded: Text(written), written: Text(written), folder: strings.TrimSuffix(Relative("", folder), "/") + "/"}
	if template != "-" && !storage.IsRemote(template) {
		l.Recorded = Text(filepath.Join(output.Escape(Relative(outputDir, folder)), written[len(fixed):]))
	}
	return l
}

func (l Location) is(recorded Text) bool { return recorded == l.Recorded || recorded == l.written }
