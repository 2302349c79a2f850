package records

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// Location is a template that a pipeline writes to.
type Location struct {
	// Recorded does not depend on how the template's leading folder is spelt.
	Recorded Text
	// Legacy is the form that the first release recorded.
	Legacy Text
	// Folder is the absolute folder that the template starts with. It ends in a slash.
	Folder string
}

// NewLocation takes a template as it is written in the config.
func NewLocation(text, outputDir string) Location {
	written, inOutput := strings.CutPrefix(text, template.Escape(outputDir)+"/")
	if outputDir == "" {
		written, inOutput = text, false
	}
	fixed, _, _ := strings.Cut(written, "{")
	fixed = fixed[:strings.LastIndex(fixed, "/")+1]
	folder := cmp.Or(fixed, ".")
	if inOutput {
		folder = storage.Join(outputDir, folder)
	}
	l := Location{Recorded: Text(written), Legacy: Text(written), Folder: strings.TrimSuffix(Relative("", folder), "/") + "/"}
	if text != "-" && !storage.IsRemote(text) {
		l.Recorded = Text(filepath.Join(template.Escape(Relative(outputDir, folder)), written[len(fixed):]))
	}
	return l
}
