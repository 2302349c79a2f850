package probe

import (
	"cmp"
	"context"
	"errors"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/file"
)

// describeCamera is file.Describe for a live input, of which it decodes one frame.
func describeCamera(ctx context.Context, url string, stage *backend.Stage, options file.Options) (*file.Description, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, demux.DefaultTimeout, demux.ErrNoAnswer)
	defer cancel()
	connection := camera.Connection{Location: demux.Location(url), Stream: options.Stream, Certificate: options.Certificate}
	listener := camera.Listener{NewStage: func(backend.Request) *backend.Stage { return stage }}
	reader, err := camera.Open(connection, camera.Settings{Request: stage.Request, Timeout: demux.DefaultTimeout}, listener, false)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	first, err := reader.Next(ctx)
	if problem := reader.State().Problem; err != nil && problem != "" {
		return nil, errors.New(problem)
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	first.Picture.Release()
	stream := reader.Stream()
	return &file.Description{Codec: stream.Codec, Pixels: stream.Pixels, Video: first.Video, Tags: stream.Tags, Keyframes: []int64{}}, nil
}
