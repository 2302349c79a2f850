package jpeg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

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
	if units > math.MaxUint16 {
		return nil, fmt.Errorf("%w: they have too many blocks", errUnjoinable)
	}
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
