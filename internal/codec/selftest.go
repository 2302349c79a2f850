//go:build cuda

package codec

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/codec/libav"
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
		return compareDecoders(selfTestClip, 0, func(stream *libav.Stream) (Decoder, error) { return g.open(stream, false) })
	}
	g.reconfigures = backend.Tuned.Reconfigure
	if g.reconfigures && compare() == nil && g.reconfigured.Load() == 2 {
		return nil
	}
	g.reconfigures = false
	g.idle.Drain()
	return compare()
}

// compareDecoders checks every frame that a GPU's decoder gives of a file against libavcodec's.
func compareDecoders(file []byte, tolerance int, open func(*libav.Stream) (Decoder, error)) error {
	var wanted []libav.Frame
	defer func() {
		for _, f := range wanted {
			f.Release()
		}
	}()
	onCPU := func(stream *libav.Stream) (Decoder, error) {
		opened, err := stream.NewDecoder(1, false)
		return software{Decoder: opened}, err
	}
	if err := decodeAll(file, onCPU, func(f libav.Frame) error {
		wanted = append(wanted, f)
		return nil
	}); err != nil {
		return err
	}
	index := 0
	err := decodeAll(file, open, func(got libav.Frame) error {
		defer got.Release()
		if index == len(wanted) || got.Packet != wanted[index].Packet {
			return errors.New("it is out of order")
		}
		difference, err := frame.MaxDifference(got.Picture, wanted[index].Picture)
		if err == nil && difference > tolerance {
			err = fmt.Errorf("it is up to %d levels from libavcodec's", difference)
		} else if err == nil {
			index++
		}
		return err
	})
	if err == nil && index < max(1, len(wanted)) {
		err = errors.New("it is missing")
	}
	if err != nil {
		return fmt.Errorf("frame %d: %w", index, err)
	}
	return nil
}

// decodeAll hands each frame of a file to use, which releases it.
func decodeAll(file []byte, open func(*libav.Stream) (Decoder, error), use func(libav.Frame) error) error {
	demuxer, err := libav.OpenStream(bytes.NewReader(file), "", "", 0, false)
	if err != nil {
		return err
	}
	defer demuxer.Close()
	stream, err := demuxer.Describe()
	if err != nil {
		return err
	}
	defer stream.Close()
	decoder, err := open(stream)
	if err != nil {
		return err
	}
	defer decoder.Close()
	number := 0
	pass := Pass{decoder: decoder, supply: func(context.Context) (*libav.Packet, bool, error) {
		packet, _, err := demuxer.Next()
		if err == nil {
			packet.SetNumber(number, packet.Label)
			number++
		}
		return packet, true, err
	}}
	for err == nil {
		var f libav.Frame
		if f, err = pass.Next(context.Background()); err == nil {
			err = use(f)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
