package file

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// Description is what a video stream really holds.
type Description struct {
	// Codec and Pixels are FFmpeg's names for the codec and the coded format.
	Codec, Pixels string
	// Video is the first frame's, and Tags the stream's colour before any guess.
	Video    frame.Video
	Tags     frame.Color
	Frames   int64
	Duration time.Duration
	// Keyframes are indices.
	Keyframes []int64
	// Damage is the first that was met, if any.
	Damage error
}

// Describe counts a stream's frames, decoding them only where it must or where
// the options say so. The stage hears which back end decodes the stream.
func Describe(ctx context.Context, path string, stage *backend.Stage, options Options) (*Description, error) {
	r, err := openToIndex(ctx, path, stage, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	first, err := r.Next(ctx)
	if err != nil {
		return nil, err
	}
	first.Picture.Release()
	if _, err := r.Next(ctx); !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := r.indexAll(ctx); err != nil {
		return nil, err
	}
	x := r.index
	first.Video.Rate = r.Rate()
	stage.Used(x.Decoders.Backend)
	s := &Description{
		Codec: r.stream.Codec, Pixels: r.stream.Pixels, Video: first.Video, Tags: r.stream.Tags, Keyframes: []int64{},
		Frames: int64(x.Frames.Len()), Duration: x.Clock.Duration(x.End), Damage: cmp.Or(x.Damage(), r.damage),
	}
	for i, m := range x.Frames.All() {
		if m.Key {
			s.Keyframes = append(s.Keyframes, int64(i))
		}
	}
	return s, nil
}

// openToIndex returns a reader that gives only the first frame.
func openToIndex(ctx context.Context, path string, stage *backend.Stage, options Options) (*Reader, error) {
	// As a clip, a first frame that cannot be decoded gives way to one that can.
	options.Sample, options.readsAll = sample.Spec{Frames: []sample.Span{{}}, ClipLength: 1}, true
	options.Timeout = demux.DefaultTimeout
	return Open(ctx, path, stage, options)
}

// indexAll completes the index, and is not to be called while a planner is at work. If the context ends, the reader cannot
// be used again.
func (r *Reader) indexAll(ctx context.Context) error {
	defer context.AfterFunc(ctx, r.input.Interrupt.Set)()
	for {
		if _, err := r.index.Reach(ctx, math.MaxInt64); err == nil {
			return nil
		} else if err = r.recover(err); err != nil {
			return err
		}
	}
}
