package pipeline

// #include "pipeline.h"
import "C"

import (
	"runtime/cgo"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// FileNamer returns the location of a stock sink's next file, or nothing to leave it as it is.
// It is told when the frame was captured, if that is known, and multifilesink's index.
type FileNamer func(captured time.Time, index int64) (string, error)

type namedSink struct {
	element *gst.Element
	name    FileNamer
}

// NameFiles calls name for each of splitmuxsink's fragments, or before each buffer of
// any other sink. An error fails the pipeline.
func (p *Pipeline) NameFiles(sink *gst.Element, name FileNamer) {
	handle := cgo.NewHandle(namedSink{sink, name})
	p.handles = append(p.handles, handle)
	C.fp_name_files(native(sink), C.uintptr_t(handle))
}

//export fpNameFile
func fpNameFile(handle C.uintptr_t, buffer *C.GstBuffer, index C.int) *C.char {
	sink := cgo.Handle(handle).Value().(namedSink)
	var captured time.Time
	if buffer != nil {
		id, _ := media.BufferAt(unsafe.Pointer(buffer)).Identity()
		captured = id.Captured
	}
	location, err := sink.name(captured, int64(index))
	if err != nil {
		element.Fail(sink.element, err)
		return nil
	}
	return C.g_strndup(cString(location), C.gsize(len(location)))
}
