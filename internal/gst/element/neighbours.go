package element

// #include "element.h"
import "C"

import "unsafe"

// Consumers says what the branches after an element do if the frame size changes
// mid-stream. Caps cannot tell, since a sink of raw bytes accepts anything.
type Consumers struct {
	// Fixed is set if one would fail or be garbled, as a muxer or a stock sink of raw bytes would.
	Fixed bool
	// Fitting is set if one ends in a sink that has called KeepOneShape.
	Fitting bool
	// Flexible is set if one takes each frame at its own size.
	Flexible bool
}

// Consumers follows every branch downstream, to its end or to the next scaler.
func (e *Instance) Consumers() Consumers {
	found := C.fp_consumers(e.srcPad)
	return Consumers{Fixed: found.fixed != 0, Fitting: found.fitting != 0, Flexible: found.flexible != 0}
}

// KeepOneShape says whether a sink fits raw frames into the shape of the first.
func (e *Instance) KeepOneShape(keeps bool) { e.mark(C.KEEPS_ONE_SHAPE, keeps) }

// DecideOrientation tells later elements not to rotate the frames, whether or not this one made them upright.
func (e *Instance) DecideOrientation() { e.mark(C.SETS_ORIENTATION, true) }

// OrientationDecided reports whether an element upstream has called DecideOrientation, or is
// a stock one that turns frames. Those may leave the orientation's tag as it was.
func (e *Instance) OrientationDecided() bool { return C.fp_orientation_is_set(e.sinkPad) != 0 }

func (e *Instance) mark(key string, set bool) {
	var value C.gpointer
	if set {
		value = C.gpointer(e.self)
	}
	C.g_object_set_data((*C.GObject)(unsafe.Pointer(e.self)), cString(key), value)
}
