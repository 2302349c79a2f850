package pipeline

// #include <stdint.h>
// #include <gst/gst.h>
// void fp_count(GstElement *element, gboolean frames, gboolean bytes, uintptr_t counter);
import "C"

import (
	"runtime/cgo"

	"github.com/go-gst/go-gst/gst"
)

// Counting says what to count of the buffers that go into an element.
type Counting struct {
	// Frames leaves out the buffers that are not one picture each, such as those of audio, a container or RTP.
	Frames, Bytes bool
}

// Count calls add, on a streaming thread, for what goes into an element. That includes the pads that it gets later.
func Count(element *gst.Element, what Counting, add func(frames, bytes int64)) {
	var frames, bytes C.gboolean
	if what.Frames {
		frames = C.TRUE
	}
	if what.Bytes {
		bytes = C.TRUE
	}
	C.fp_count(native(element), frames, bytes, C.uintptr_t(cgo.NewHandle(add)))
}

//export fpCounted
func fpCounted(counter C.uintptr_t, frames, bytes C.gint64) {
	cgo.Handle(counter).Value().(func(frames, bytes int64))(int64(frames), int64(bytes))
}

//export fpFreeCounter
func fpFreeCounter(counter C.uintptr_t) { cgo.Handle(counter).Delete() }
