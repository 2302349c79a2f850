//go:build cuda

package decode

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"image"
	"io"

	"github.com/framepipe/framepipe/internal/decode/cuvid"
	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// selfTestClip is a few frames of H.264 with B-frames and a cropped edge.
// scripts/make-samples writes it.
//
//go:embed selftest.mp4
var selfTestClip []byte

var selfTestProfile = cuvid.Profile{Codec: cuvid.H264, Chroma: cuvid.Chroma420, Depth: 8}

// selfTestReconfigured is selfTest on a decoder that was made for a larger picture.
func (g *gpu) selfTestReconfigured() error {
	err := g.Do(func() error {
		decoder, err := g.takeDecoder(cuvid.Config{Profile: selfTestProfile, Coded: image.Pt(640, 368), Surfaces: 4})
		if err == nil {
			g.releaseDecoder(decoder)
		}
		return err
	})
	if err != nil {
		return err
	}
	return g.selfTest()
}

// selfTest decodes the clip on both back ends and compares every frame.
func (g *gpu) selfTest() error {
	demuxer, err := libav.OpenBytes(selfTestClip)
	if err != nil {
		return err
	}
	stream, err := demuxer.Describe()
	if err != nil {
		demuxer.Close()
		return err
	}
	defer stream.Close()
	clip := newTape(demuxer, nil, stream, true)
	defer clip.close()
	onGPU, err := g.open(stream, false)
	if err != nil {
		return err
	}
	defer onGPU.Close()
	onCPU, err := stream.NewDecoder(1)
	if err != nil {
		return err
	}
	defer onCPU.Close()
	return compareAll(&pass{decoder: onGPU, supply: playing(clip)}, &pass{decoder: software{Decoder: onCPU}, supply: playing(clip)})
}

func playing(clip *tape) supply {
	next := 0
	return func(ctx context.Context) (*libav.Packet, bool, error) {
		next++
		packet, err := clip.load(ctx, next-1)
		return packet, true, err
	}
}

func compareAll(hardware, software *pass) error {
	for index := 0; ; index++ {
		want, err := software.next(context.Background())
		if errors.Is(err, io.EOF) && index > 0 {
			return nil
		} else if err != nil {
			return err
		}
		err = compareNext(hardware, want)
		want.Picture.Release()
		if err != nil {
			return fmt.Errorf("frame %d: %w", index, err)
		}
	}
}

func compareNext(hardware *pass, want libav.Frame) error {
	got, err := hardware.next(context.Background())
	if errors.Is(err, io.EOF) {
		return errors.New("it is missing")
	} else if err != nil {
		return err
	}
	defer got.Picture.Release()
	difference, err := frame.MaxDifference(got.Picture, want.Picture)
	if err == nil && (difference > 0 || got.Packet != want.Packet) {
		err = errors.New("it differs from libavcodec's")
	}
	return err
}
