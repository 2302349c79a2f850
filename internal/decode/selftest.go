//go:build cuda

package decode

import (
	_ "embed"
	"errors"
	"fmt"
	"io"

	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// selfTestClip is a few frames of H.264 with B-frames and a cropped edge.
// scripts/make-samples writes it.
//
//go:embed selftest.mp4
var selfTestClip []byte

// selfTest decodes the clip on both back ends and compares every frame.
func (g *gpu) selfTest() error {
	hardware, err := openClip(g.open)
	if err != nil {
		return err
	}
	defer hardware.close()
	software, err := openClip(func(d *libav.Demuxer) (decoder, error) { return d.NewDecoder(1) })
	if err != nil {
		return err
	}
	defer software.close()
	for index := 0; ; index++ {
		want, err := software.next()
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

func openClip(open func(*libav.Demuxer) (decoder, error)) (*pass, error) {
	demuxer, err := libav.OpenBytes(selfTestClip)
	if err != nil {
		return nil, err
	}
	d, err := open(demuxer)
	if err != nil {
		demuxer.Close()
		return nil, err
	}
	return &pass{demuxer: demuxer, decoder: d}, nil
}

func compareNext(hardware *pass, want libav.Frame) error {
	got, err := hardware.next()
	if errors.Is(err, io.EOF) {
		return errors.New("it is missing")
	} else if err != nil {
		return err
	}
	defer got.Picture.Release()
	difference, err := frame.MaxDifference(got.Picture, want.Picture)
	if err == nil && (difference > 0 || got.Timestamp != want.Timestamp) {
		err = errors.New("it differs from libavcodec's")
	}
	return err
}
