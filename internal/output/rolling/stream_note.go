package rolling

import (
	"cmp"
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

var errWasStreamed = errors.New("this live stream is now a file, whose frames would replace those that it gave; write it to another output folder")

// StreamNote records in a folder that an HTTP input has written live frames there. An HLS event that has
// ended is a file at the same URL, whose frames would count from 0 again and replace the live ones.
// The zero value does nothing.
type StreamNote struct {
	folder string
	stream liveURL
}

// NewStreamNote returns the note for an input at a location, or the zero value if its paths cannot clash.
func NewStreamNote(t *template.Template, in frame.Input) (note StreamNote) {
	scheme := address.Scheme(in.Source)
	if scheme != "http" && scheme != "https" || t.Has(template.UTC) || t.IsStdout() || storage.IsRemote(t.String()) {
		return note
	}
	if t.Has(template.Name) {
		note.stream.Name = in.Name
	}
	note.folder = cmp.Or(t.Root(), ".")
	return note
}

// Write must be called before the first live frame is written, so that no frame is ever there without the note.
func (n StreamNote) Write() error {
	if n.folder == "" || n.Check() != nil {
		return nil
	}
	return UpdateNames(n.folder, func(names *Names) {
		if !slices.Contains(names.Streams, n.stream) {
			names.Streams = append(names.Streams, n.stream)
		}
	})
}

// Check is called for an input that is not live, and refuses it if the note has been written.
func (n StreamNote) Check() error {
	if n.folder != "" {
		if names, _ := ReadNames(n.folder); slices.Contains(names.Streams, n.stream) {
			return errWasStreamed
		}
	}
	return nil
}
