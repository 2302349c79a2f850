package helper

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/scene"
)

// giveSelected converts those of the source's frames that a frameselect before colorconv would keep, into one array.
func (v *video) giveSelected(ctx context.Context, answer *reply) (err error) {
	frames := stack{memory: v.memory, device: v.device}
	defer frames.discard()
	var failure error
	selector := scene.NewSelector(*v.criteria, backend.NewStage(v.opened.Request, nil), scene.Host[sample.Frame]{
		Keep: func(f sample.Frame, measures frame.Measures) {
			defer f.Picture.Release()
			if failure == nil {
				failure = v.add(f, &frames, answer)
				answer.Measures = append(answer.Measures, measures)
			}
		},
		Drop: func(f sample.Frame, _ scene.Cause) { f.Picture.Release() },
		Warn: v.warn,
	})
	defer selector.Close()
	for failure == nil {
		f, err := v.source.Next(ctx)
		if errors.Is(err, io.EOF) {
			selector.Drain()
			break
		} else if err != nil {
			return err
		}
		v.activity.Add(1)
		err = selector.Add(scene.Frame{Picture: f.Picture, Video: f.Video, Time: f.Time}, f)
		failure = cmp.Or(failure, err)
	}
	if failure != nil {
		return failure
	}
	answer.Array, err = frames.finish()
	return err
}
