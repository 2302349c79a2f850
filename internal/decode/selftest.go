//go:build cuda

package decode

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/codec/nvdec/cuvid"
	"github.com/framepipe/framepipe/internal/frame"
)

// selfTestClip is a few frames of H.264 with B-frames and a cropped edge. Its size and its
// number of surfaces grow once and shrink once. scripts/make-samples writes it.
//
//go:embed selftest.h264
var selfTestClip []byte

var selfTestProfile = cuvid.Profile{Codec: cuvid.H264, Chroma: cuvid.Chroma420, Depth: 8}

// selfTest leaves reconfiguring on only if the driver did it at both changes of size, and gave the right frames.
func (g *gpu) selfTest() error {
	compare := func() error {
		return compareDecoders(selfTestClip, 0, func(stream *libav.Stream) (decoder, error) { return g.open(stream, false) })
	}
	if g.reconfigures = backend.Tuned.Reconfigure; g.reconfigures && compare() == nil && g.reconfigured.Load() == 2 {
		return nil
	}
	g.reconfigures = false
	g.idle.Drain()
	return compare()
}

// compareDecoders checks every frame that a GPU's decoder gives of a file against libavcodec's.
func compareDecoders(file []byte, tolerance int, open func(*libav.Stream) (decoder, error)) error {
	demuxer, err := libav.OpenBytes(file)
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
	onGPU, err := open(stream)
	if err != nil {
		return err
	}
	defer onGPU.Close()
	onCPU, err := stream.NewDecoder(1, false)
	if err != nil {
		return err
	}
	defer onCPU.Close()
	return compareAll(&pass{decoder: onGPU, supply: playing(clip)}, &pass{decoder: software{Decoder: onCPU}, supply: playing(clip)}, tolerance)
}

func playing(clip *tape) supply {
	next := 0
	return func(ctx context.Context) (*libav.Packet, bool, error) {
		next++
		packet, err := clip.load(ctx, next-1)
		return packet, true, err
	}
}

func compareAll(hardware, software *pass, tolerance int) error {
	for index := 0; ; index++ {
		want, err := software.next(context.Background())
		if errors.Is(err, io.EOF) && index > 0 {
			return nil
		} else if err != nil {
			return err
		}
		err = compareNext(hardware, want, tolerance)
		want.Picture.Release()
		if err != nil {
			return fmt.Errorf("frame %d: %w", index, err)
		}
	}
}

func compareNext(hardware *pass, want libav.Frame, tolerance int) error {
	got, err := hardware.next(context.Background())
	if errors.Is(err, io.EOF) {
		return errors.New("it is missing")
	} else if err != nil {
		return err
	}
	defer got.Picture.Release()
	if got.Packet != want.Packet {
		return errors.New("it is out of order")
	}
	difference, err := frame.MaxDifference(got.Picture, want.Picture)
	if err == nil && difference > tolerance {
		err = fmt.Errorf("it is up to %d levels from libavcodec's", difference)
	}
	return err
}
