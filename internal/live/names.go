package live

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/report"
	"github.com/framepipe/framepipe/internal/storage"
)

// NameField is the part of a location that stands for the input's name.
const NameField = "{name}"

// WithPlainName returns a location with NameField for each way to write the input's name.
func WithPlainName(location string) string {
	return strings.ReplaceAll(location, template.FlatName, NameField)
}

// Name is a camera's entry in the names file of an output folder.
type Name struct {
	entry rolling.NamedCamera
	// folder is empty if no location has {name}, so that nothing needs to be stored.
	folder string
	// reserved is set for an entry that this run has added, until the camera gives a frame and it is confirmed.
	reserved, confirmed bool
}

// StoredNames returns the names of an output folder's cameras, which no file of any pipeline may take.
func StoredNames(folder string) (names []string) {
	if folder == "" || storage.IsRemote(folder) {
		return nil
	}
	stored, _ := rolling.ReadNames(folder) // Namer.Assign warns if the file is unreadable
	for _, camera := range stored.Cameras {
		names = append(names, camera.Name)
	}
	return names
}

// Location returns where a sink writes, or "" for a stage without a location.
func Location(stage *config.Stage) string {
	switch {
	case stage.WritesFrames():
		return stage.Output().Location.String()
	case stage.IsSink():
		return stage.Value("location")
	default:
		return ""
	}
}

// nameRoots returns what comes before {name}, or before a cell of a row, in each of a pipeline's locations on disk.
func nameRoots(p *config.Pipeline) (roots []string) {
	for stage := range p.All() {
		isTemplate := stage.WritesFrames() || stage.Recording("") != nil
		location, _ := stage.WithCellsAs("location", NameField)
		root, _, _ := strings.Cut(WithPlainName(location), NameField)
		if isTemplate && strings.Contains(WithPlainName(Location(stage)), NameField) && !storage.IsRemote(root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// namesFolder returns where a config's camera names are stored: with its records, or else beside the cameras' files.
func namesFolder(c *config.Config, recordsFolder string) string {
	for i := range c.Pipelines {
		for _, root := range nameRoots(&c.Pipelines[i]) {
			if recordsFolder != "" && !storage.IsRemote(recordsFolder) {
				return recordsFolder
			}
			if location, err := template.Parse(root + NameField); err == nil {
				return filepath.Clean(location.Root())
			}
		}
	}
	return ""
}

// hasEntry reports whether a camera is among the entries, however its URL is signed.
func hasEntry(entries []rolling.NamedCamera, own rolling.NamedCamera) bool {
	return slices.ContainsFunc(entries, func(e rolling.NamedCamera) bool {
		return e.Pipeline == own.Pipeline && e.Name == own.Name && (e.Key == own.Key || e.Unsigned == own.Unsigned)
	})
}

// confirmName keeps a camera's name for good once it has given a frame. It stores the
// name again if another run has released it in the meantime.
func (in *Input) confirmName() {
	name := in.name
	if name == nil || name.confirmed || name.folder == "" || in.counts().Frames == 0 {
		return
	}
	name.reserved, name.confirmed = false, true
	in.host.draining.Go(func() {
		if stored, err := rolling.ReadNames(name.folder); err == nil && !hasEntry(stored.Cameras, name.entry) {
			warnOfNames(in.host.Log, rolling.UpdateNames(name.folder, func(stored *rolling.Names) {
				stored.Cameras = append(stored.Cameras, name.entry)
			}))
		}
	})
}

// Release frees the name of a URL that has given no live frame, since it may be mistyped or a file's.
func (n *Name) Release() {
	if n == nil || !n.reserved {
		return
	}
	n.reserved = false
	// If this fails the name stays reserved, which does no harm.
	_ = rolling.UpdateNames(n.folder, func(stored *rolling.Names) {
		stored.Cameras = slices.DeleteFunc(stored.Cameras, func(e rolling.NamedCamera) bool { return e == n.entry })
	})
}

func warnOfNames(log *report.Log, err error) {
	if err != nil {
		log.Line("warning: the cameras' names cannot be remembered, so another run could give one to another camera: " + report.Sanitize(err.Error()))
	}
}
