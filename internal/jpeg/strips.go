package jpeg

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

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
	host, err := p.Host()
	if err != nil {
		return err
	}
	defer host.Release()
	whole := asEncoded(host, p.Still)
	onGPU := func(strip *frame.Picture, quality int, use func([]byte)) error {
		return encodeOnGPU(stage.Device, strip, quality, use)
	}
	return run(stage,
		func() error { return encodeStrips(stage, whole, quality, backend.Tuned.JPEGStates, onGPU, to) },
		func() error { return encodeStrips(stage, whole, quality, backend.Cores, encodeOnCPU, to) })
}

// encodeFunc is either back end's encoder.
type encodeFunc func(p *frame.Picture, quality int, use func(file []byte)) error

// file returns a copy of the encoder's output.
func (encode encodeFunc) file(p *frame.Picture, quality int) (file []byte, err error) {
	err = encode(p, quality, func(lent []byte) { file = bytes.Clone(lent) })
	return file, err
}

func encodeStrips(stage *backend.Stage, p *frame.Picture, quality, atOnce int, encode encodeFunc, to File) error {
	to.Reset()
	j := joiner{to: to, picture: p, rows: stripPixels / frame.RoundUp(p.Width, tallestUnit) / tallestUnit * tallestUnit}
	work, failed := errgroup.WithContext(context.Background())
	work.SetLimit(atOnce)
	turn := make(chan struct{})
	close(turn)
	for top := 0; top < p.Height && failed.Err() == nil; top += j.rows {
		mine, next := turn, make(chan struct{})
		turn = next
		work.Go(func() (err error) {
			// The file is copied, because waiting with the encoder in hand could keep it from an earlier strip.
			var file []byte
			stage.InBackground(func() { file, err = encode.file(rowsOf(p, top, min(j.rows, p.Height-top)), quality) })
			if err != nil {
				return err
			}
			select {
			case <-mine:
			case <-failed.Done():
				return nil
			}
			if err = j.add(file); err == nil {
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

var errUnjoinable = errors.New("the encoder's strips cannot be joined")

// Where a frame header has its fields.
const (
	heightAt, componentsAt       = 1, 5
	frameFields, componentFields = 6, 3
)

// joiner makes one file of the files of a picture's strips.
//
// A restart marker sets a decoder back to how it began: on a whole byte, with nothing
// to predict from. So each strip's data is a restart interval as it stands, and no
// encoder needs to know of restarts, which nvJPEG does not.
type joiner struct {
	to      io.Writer
	picture *frame.Picture
	// rows is the height of each strip but the last.
	rows  int
	added int
	// first is the first strip's header, with the whole picture's height.
	first header
}

// add takes over the next strip's file.
func (j *joiner) add(file []byte) error {
	h, rest, err := split(file)
	if err != nil {
		return err
	}
	data, err := codedData(rest)
	if err != nil {
		return err
	}
	size := h.find(markerBaseline)
	if len(size) < frameFields+componentFields || len(size) != frameFields+componentFields*int(size[componentsAt]) {
		return fmt.Errorf("%w: they are not baseline JPEG", errUnjoinable)
	}
	binary.BigEndian.PutUint16(size[heightAt:], uint16(j.picture.Height))
	before := []byte{0xff, markerRestart0 + byte((j.added+7)%8)}
	if j.added == 0 {
		if before, err = j.begin(h); err != nil {
			return err
		}
	} else if !slices.EqualFunc(h, j.first, segment.equal) {
		return fmt.Errorf("%w: their tables differ", errUnjoinable)
	}
	j.added++
	if _, err := j.to.Write(before); err != nil {
		return err
	}
	_, err = j.to.Write(data)
	return err
}

// begin returns the start of the joined file.
func (j *joiner) begin(first header) ([]byte, error) {
	j.first = first
	unitWidth, unitHeight := codingUnit(first.find(markerBaseline))
	if unitWidth == 0 || unitHeight == 0 || j.rows%unitHeight != 0 {
		return nil, fmt.Errorf("%w: they end within a row of blocks", errUnjoinable)
	}
	units := frame.RoundUp(j.picture.Width, unitWidth) / unitWidth * (j.rows / unitHeight)
	// Coming last, this interval overrides any that the encoder has declared.
	interval := segment{markerInterval, binary.BigEndian.AppendUint16(nil, uint16(units))}
	return slices.Insert(slices.Clone(first), len(first)-1, interval).labelled(j.picture).bytes(), nil
}

// codingUnit is the size of the blocks that a restart interval counts, by a frame header.
func codingUnit(size []byte) (width, height int) {
	const block = 8
	if size[componentsAt] == 1 {
		return block, block
	}
	for component := range slices.Chunk(size[frameFields:], componentFields) {
		width, height = max(width, block*int(component[1]>>4)), max(height, block*int(component[1]&15))
	}
	return width, height
}

func (j *joiner) end() error {
	_, err := j.to.Write([]byte{0xff, markerEnd})
	return err
}
