package output

import (
	"cmp"
	"errors"
	"slices"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/storage"
)

// An HLS event that has ended is a file at the same URL. Done as one, its frames would
// count from 0 again, and replace those that it gave while it was live.
var errWasStreamed = errors.New("this live stream is now a file, whose frames would replace those that it gave; write it to another output folder")

// StreamNote tells a folder that an input has given live frames there. The zero value is for
// an input that cannot be both live and a file and get the same paths as either, and does nothing.
type StreamNote struct {
	folder string
	stream Stream
}

func (t *Template) streamNote(in frame.Input) (note StreamNote) {
	scheme := address.Scheme(in.Source)
	if scheme != "http" && scheme != "https" || t.has(utcField) || t.Kind() == KindStdout || storage.IsRemote(t.parts[0].text) {
		return note
	}
	if t.has(nameField) {
		note.stream.Name = in.Name
	}
	note.folder = cmp.Or(t.Root(), ".")
	return note
}

// StreamNote returns the note for an input of a framesink.
func (o Output) StreamNote(in frame.Input) StreamNote {
	template, err := ParseTemplate(o.Location)
	if err != nil || o.Update {
		return StreamNote{}
	}
	return template.streamNote(in)
}

// StreamNote returns the note for the input, which comes from that source.
func (r *Recording) StreamNote(source string) StreamNote {
	return r.template.streamNote(frame.Input{Source: source, Name: r.name})
}

// Write is called before the first live frame is written, so that a kill cannot come between.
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

// Check refuses an input that is not live, if the note has been written.
func (n StreamNote) Check() error {
	if n.folder != "" {
		if names, _ := ReadNames(n.folder); slices.Contains(names.Streams, n.stream) {
			return errWasStreamed
		}
	}
	return nil
}
