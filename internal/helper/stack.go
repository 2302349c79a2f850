package helper

import (
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/transform"
)

// stack gathers frames of one shape in a block.
type stack struct {
	memory *memory
	device device
	// room is how many frames the block is to hold.
	room   int
	block  *block
	tensor frame.Tensor
	count  int
}

// add borrows a picture and converts it, with the converter's latest plan, into a further frame.
func (s *stack) add(converter *transform.Stream, plan *transform.Plan, picture *frame.Picture, video frame.Video) error {
	tensor := converter.Tensor(plan)
	if err := s.makeRoom(tensor); err != nil {
		return err
	}
	offset := s.count * tensor.Size()
	s.count++
	if s.device == host {
		return converter.ConvertInto(picture, tensor.Stored().Layout(1, 1).Slice(s.block.bytes()[offset:][:tensor.Size()]))
	}
	// The kernels write padded rows, so their result is copied within the GPU.
	converted, _, err := converter.Convert(picture, video)
	if err != nil {
		return err
	}
	defer converted.Release()
	return s.block.segment.gpu.Put(s.block.offset+offset, converted)
}

func (s *stack) makeRoom(tensor frame.Tensor) error {
	// Damage that is found while decoding can give more frames than were counted.
	if s.block != nil && s.count < s.room {
		return nil
	}
	s.room = max(1, s.room, 2*s.count)
	larger, err := s.memory.allocate(s.device, s.room*tensor.Size())
	if err != nil {
		return err
	}
	if old, size := s.block, s.count*tensor.Size(); old != nil && s.device == host {
		copy(larger.bytes(), old.bytes()[:size])
	} else if old != nil {
		err = larger.segment.gpu.Copy(larger.offset, old.segment.gpu, old.offset, size)
	}
	s.discard()
	s.block, s.tensor = larger, tensor
	return err
}

// finish hands the block over once its frames are complete, and returns nil if there are none.
func (s *stack) finish() (*array, error) {
	b := s.block
	if b == nil {
		return nil, nil
	}
	a := &array{Block: b.number, Segment: b.segment.number, Offset: b.offset, Size: b.size, Shape: append([]int{s.count}, s.tensor.Axes()...), DType: s.tensor.DType.String()}
	if s.device != host {
		if err := b.segment.gpu.Wait(); err != nil {
			return nil, err
		}
		a.GPU = &gpuSegment{Ordinal: int(s.device), Size: b.segment.gpu.Size()}
	}
	s.block = nil
	return a, nil
}

// discard frees the block, unless it has been handed over.
func (s *stack) discard() {
	if s.block != nil {
		s.memory.giveBack(s.block.number)
		s.block = nil
	}
}
