package media

// #include "media.h"
import "C"

import (
	"runtime/cgo"
	"sync"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// wrappedPicture is the Go side of a buffer's memory.
type wrappedPicture struct {
	picture *frame.Picture
	// layout is how the pixels lie when another element maps the memory.
	layout frame.Layout

	mu sync.Mutex
	// copied is the picture in that layout, if it had to be made.
	copied *frame.Block
}

// Wrap takes ownership of a picture and returns it as a buffer, without a copy.
func (v *VideoCaps) Wrap(picture *frame.Picture) Buffer { return wrap(picture, v.layout()) }

// WrapTensor is Wrap for a picture that holds a tensor.
func WrapTensor(picture *frame.Picture) Buffer { return wrap(picture, picture.Layout(1, 1)) }

func wrap(picture *frame.Picture, layout frame.Layout) Buffer {
	var handle cgo.Handle
	select {
	case handle = <-spareHandles:
	default:
		handle = cgo.NewHandle(&wrappedPicture{})
	}
	*handle.Value().(*wrappedPicture) = wrappedPicture{picture: picture, layout: layout}
	return Buffer{C.fp_buffer_wrap(C.uintptr_t(handle), C.gsize(layout.Size))}
}

// spareHandles hold unused wrappedPictures, so that a frame allocates nothing.
var spareHandles = make(chan cgo.Handle, 256)

// Picture returns a new reference to a buffer's pixels, wherever they are.
func (v *VideoCaps) Picture(b Buffer) (*frame.Picture, error) {
	if handle := C.fp_buffer_picture(b.native); handle != 0 {
		if picture := cgo.Handle(handle).Value().(*wrappedPicture).picture; picture.Shape == v.Video.Shape {
			return picture.Retain(), nil
		}
	}
	mapped := &mappedFrame{}
	if C.gst_video_frame_map(&mapped.native, v.info, b.native, C.GST_MAP_READ) == 0 {
		return nil, errUnreadable
	}
	picture := &frame.Picture{Shape: v.Video.Shape, Storage: mapped}
	for i := range picture.Format.Planes() {
		rowBytes, rows := picture.PlaneSize(i)
		stride := int(mapped.native.info.stride[i])
		if stride < rowBytes {
			picture.Release()
			return nil, errUnreadable
		}
		picture.Planes[i] = frame.Plane{Data: unsafe.Slice((*byte)(mapped.native.data[i]), stride*(rows-1)+rowBytes), Stride: stride}
	}
	return picture, nil
}

// mappedFrame is another element's buffer, held and mapped.
type mappedFrame struct{ native C.GstVideoFrame }

func (m *mappedFrame) Free() { C.gst_video_frame_unmap(&m.native) }

func (v *VideoCaps) layout() frame.Layout {
	layout := frame.Layout{Size: int(v.info.size)}
	for i := range v.Video.Format.Planes() {
		layout.Offset[i], layout.Stride[i] = int(v.info.offset[i]), int(v.info.stride[i])
	}
	return layout
}

//export fpPictureMap
func fpPictureMap(handle C.uintptr_t) unsafe.Pointer {
	w := cgo.Handle(handle).Value().(*wrappedPicture)
	w.mu.Lock()
	defer w.mu.Unlock()
	layout := w.layout
	// A picture with padding is copied, since in a pooled block the padding holds old pixels.
	if packed := w.picture.Packed(); packed != nil && layout == w.picture.Layout(1, 1) {
		return unsafe.Pointer(&packed[0])
	}
	if w.copied == nil {
		block, err := frame.NewBlock(layout.Size)
		if err != nil {
			return nil
		}
		if layout != w.picture.Layout(1, 1) {
			clear(block.Data)
		}
		if w.picture.CopyTo(layout.Slice(block.Data)) != nil {
			block.Free()
			return nil
		}
		w.copied = block
	}
	return unsafe.Pointer(&w.copied.Data[0])
}

//export fpPictureFree
func fpPictureFree(handle C.uintptr_t) {
	w := cgo.Handle(handle).Value().(*wrappedPicture)
	w.picture.Release()
	if w.copied != nil {
		w.copied.Free()
	}
	w.picture, w.copied = nil, nil
	select {
	case spareHandles <- cgo.Handle(handle):
	default:
		cgo.Handle(handle).Delete()
	}
}
