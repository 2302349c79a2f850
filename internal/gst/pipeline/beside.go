package pipeline

// #include "pipeline.h"
import "C"

import (
	"runtime/cgo"
	"slices"
	"time"
	"unsafe"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Parts are the elements that matter to the relay beside a pipeline.
type Parts struct {
	Sources []*gst.Element
	// The relay counts the frames that enter the first of Counted that has a pad,
	// and gives those that enter any of Labelled their identities.
	Counted, Labelled []*gst.Element
}

// StartBeside is StartAt for a pipeline that has sources of its own. The relay, which must be paced, gets
// an empty buffer for each frame, and the entry drops it. The end of the relay's stream ends the sources'.
func (p *Pipeline) StartBeside(relay *Relay, entry *gst.Element, parts Parts) (finish func()) {
	newHandle := func(value any) C.uintptr_t {
		p.handles = append(p.handles, cgo.NewHandle(value))
		return C.uintptr_t(p.handles[len(p.handles)-1])
	}
	for _, source := range parts.Sources {
		C.fp_pass_end(native(entry), native(source))
	}
	C.fp_drop_buffers(native(entry))
	if i := slices.IndexFunc(parts.Counted, func(e *gst.Element) bool { return native(e).numsinkpads > 0 }); i >= 0 {
		C.fp_note_frames(native(parts.Counted[i]), newHandle(relay))
	}
	for _, sink := range parts.Labelled {
		l := &labeller{relay: relay}
		relay.locked(func() { l.numbering = relay.numbering })
		l.numbering.Restart()
		C.fp_label_frames(native(sink), newHandle(l))
	}
	return p.StartAt(relay, entry)
}

// labeller numbers the frames of one pad, going on from those that a relay has seen.
type labeller struct {
	relay     *Relay
	numbering frame.Numbering
	count     int64
}

//export fpLabelFrame
func fpLabelFrame(handle C.uintptr_t, writable *C.GstBuffer) {
	l, buffer := cgo.Handle(handle).Value().(*labeller), media.BufferAt(unsafe.Pointer(writable))
	id, _ := buffer.Identity()
	// Frames that have come together from several sources may have the same indices, and so are counted anew.
	id.Input, id.Index, id.Time = l.relay.input, l.count, buffer.Time()
	l.count++
	if !id.Live() {
		id.Captured = time.Now()
	}
	id = l.numbering.Next(id)
	buffer.SetIdentity(id)
	l.relay.NumberFrom(l.numbering.Reached())
}
