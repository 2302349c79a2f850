package probe

import (
	"context"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/source/file"
	"github.com/framepipe/framepipe/internal/source/still"
)

// giant returns nil unless the file is a giant still. It reads the pixels only if the options say so.
func giant(ctx context.Context, path string, options Options) (*Report, error) {
	g, err := still.Examine(ctx, path)
	if g == nil {
		return nil, err
	}
	defer g.Close()
	s := Stream{Kind: libav.VideoTrack, Codec: g.Codec, Number: new(0), Main: true}
	if s.Video, err = giantVideo(ctx, g, options); err != nil {
		s.Error = err.Error()
	}
	return &Report{Source: address.Redact(path), Container: g.Codec + "_pipe", Streams: []Stream{s}}, nil
}

func giantVideo(ctx context.Context, g *still.Giant, options Options) (*Video, error) {
	var use backend.Use
	if err := g.Choose(backend.NewStage(options.Request, func(latest backend.Use) { use = latest })); err != nil {
		return nil, err
	}
	if options.Decode {
		picture, err := g.Read(ctx, 0)
		if err != nil {
			return nil, err
		}
		picture.Release()
	}
	first := g.Video()
	v := describe(&file.Description{Pixels: g.Pixels, Video: first, Frames: 1, Duration: first.Rate.Period(), Keyframes: []int64{0}}, use, false)
	v.Decoder = "framepipe"
	return v, nil
}
