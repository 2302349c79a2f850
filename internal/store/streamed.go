package store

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

// streamIn returns the folder that is to know of an input's live frames, and the entry for those.
// The folder is empty unless the input could be both live and a file, and get the same paths as either.
func (o Output) streamIn(in frame.Input) (folder string, stream Stream) {
	template, err := ParseTemplate(o.Location)
	if scheme := address.Scheme(in.Source); scheme != "http" && scheme != "https" ||
		err != nil || o.Update || template.has(utcField) || template.Kind() == KindStdout || storage.IsRemote(o.Location) {
		return "", stream
	}
	if template.has(nameField) {
		stream.Name = in.Name
	}
	return cmp.Or(template.Root(), "."), stream
}

// NoteStreamed is called before the first live frame of an input is written, so that a kill cannot come between.
func (o Output) NoteStreamed(in frame.Input) error {
	folder, stream := o.streamIn(in)
	if folder == "" || o.CheckNotStreamed(in) != nil {
		return nil
	}
	return UpdateNames(folder, func(names *Names) {
		if !slices.Contains(names.Streams, stream) {
			names.Streams = append(names.Streams, stream)
		}
	})
}

// CheckNotStreamed refuses an input that is not live, if it has given live frames to the same folder.
func (o Output) CheckNotStreamed(in frame.Input) error {
	if folder, stream := o.streamIn(in); folder != "" {
		if names, _ := ReadNames(folder); slices.Contains(names.Streams, stream) {
			return errWasStreamed
		}
	}
	return nil
}
