package jpeg

import (
	"bytes"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// stripPixels keeps a strip within the 65535 blocks of a restart interval, and all
	// of a GPU's states within 1 GB, at the 30 bytes a pixel that nvJPEG may take.
	stripPixels = 2 << 20
	// tallestUnit is the height of a row of blocks in 4:2:0, and a multiple of any other's.
	tallestUnit = 16
)

// File takes a file piece by piece, and can start over.
type File interface {
	io.Writer
	Reset()
}

// EncodeStrips is Encode for a picture of any size. It encodes strips side by side and
// joins them to a file that decodes to the same pixels. If the GPU fails on one, the
// CPU does them all, since two encoders need not share their tables.
func EncodeStrips(stage *backend.Stage, p *frame.Picture, quality int, to File) error {
	if err := checkFormat(p); err != nil {
		return err
	}
	host, err := p.Host()
	if err != nil {
		return err
	}
	defer host.Release()
	whole := asEncoded(host, p.Still)
	onGPU := func(strip *frame.Picture, use func([]byte)) (err error) {
		stage.Aside(func() { err = encodeOnGPU(stage.Device, strip, quality, use) })
		return err
	}
	onCPU := func(strip *frame.Picture, use func([]byte)) (err error) {
		stage.Aside(func() { err = encodeOnCPU(strip, quality, use) })
		return err
	}
	return run(stage,
		func() error { return encodeStrips(whole, backend.Tuned.JPEGStates, onGPU, to) },
		func() error { return encodeStrips(whole, backend.Cores, onCPU, to) })
}

func encodeStrips(p *frame.Picture, atOnce int, encode func(*frame.Picture, func([]byte)) error, to File) error {
	to.Reset()
	j := joiner{to: to, picture: p, rows: stripPixels / frame.RoundUp(p.Width, tallestUnit) / tallestUnit * tallestUnit}
	work, failed := errgroup.WithContext(context.Background())
	work.SetLimit(atOnce)
	turn := make(chan struct{})
	close(turn)
	for top := 0; top < p.Height && failed.Err() == nil; top += j.rows {
		mine, next := turn, make(chan struct{})
		turn = next
		work.Go(func() error {
			// To wait with the encoder in hand could keep it from an earlier strip.
			var file []byte
			if err := encode(rowsOf(p, top, min(j.rows, p.Height-top)), func(lent []byte) { file = bytes.Clone(lent) }); err != nil {
				return err
			}
			select {
			case <-mine:
			case <-failed.Done():
				return nil
			}
			err := j.add(file)
			if err == nil {
				close(next)
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		return err
	}
	return j.end()
}

// rowsOf lends a part of a planar host picture. It is not to be released.
func rowsOf(p *frame.Picture, top, rows int) *frame.Picture {
	part := &frame.Picture{Shape: frame.Shape{Format: p.Format, Width: p.Width, Height: rows}, Storage: p.Storage}
	for _, c := range p.Format.Components {
		plane := p.Planes[c.Plane]
		part.Planes[c.Plane] = frame.Plane{Data: plane.Data[top>>c.ShiftY*plane.Stride:], Stride: plane.Stride}
	}
	return part
}
