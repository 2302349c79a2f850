package helper

import (
	"github.com/framepipe/framepipe/internal/frame"
)

// stack gathers frames of one shape in a block.
type stack struct {
	memory *memory
	// room is how many frames the block is to hold.
	room   int
	block  *block
	tensor frame.Tensor
	count  int
}

// grow returns the place of a further frame.
func (s *stack) grow(tensor frame.Tensor) (frame.Planes, error) {
	size := tensor.Size()
	// Damage that is found while decoding can give more frames than were counted.
	if s.block == nil || s.count == s.room {
		s.room = max(1, s.room, 2*s.count)
		larger, err := s.memory.allocate(s.room * size)
		if err != nil {
			return frame.Planes{}, err
		}
		if s.block != nil {
			copy(larger.bytes(), s.block.bytes()[:s.count*size])
		}
		s.discard()
		s.block, s.tensor = larger, tensor
	}
	s.count++
	return tensor.Stored().Layout(1, 1).Slice(s.block.bytes()[(s.count-1)*size:][:size]), nil
}

// finish hands the block over, and returns nil if there are no frames.
func (s *stack) finish() *array {
	b := s.block
	if s.block = nil; b == nil {
		return nil
	}
	return &array{Block: b.number, Segment: b.segment.number, Offset: b.offset, Size: b.size, Shape: append([]int{s.count}, s.tensor.Axes()...), DType: s.tensor.DType.String()}
}

// discard frees the block, unless it has been handed over.
func (s *stack) discard() {
	if s.block != nil {
		s.memory.giveBack(s.block.number, true)
		s.block = nil
	}
}
