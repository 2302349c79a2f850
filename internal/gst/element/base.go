package element

// #include "element.h"
import "C"

import "unsafe"

// Worker does the work of an element whose Class has a Base. The package of that Base installs the vfuncs, and
// reaches the Worker through the functions here, which take a GstElement pointer.
type Worker interface{ Close() }

// Start makes the element's Worker, or posts why it cannot.
func Start(native unsafe.Pointer) bool { return fpStart((*C.GstElement)(native)) != 0 }

// Stop closes the element's Worker.
func Stop(native unsafe.Pointer) { fpStop((*C.GstElement)(native)) }

// WorkerOf returns the Worker of an element that has started, or else nil.
func WorkerOf(native unsafe.Pointer) Worker {
	if worker := instanceOf((*C.GstElement)(native)).worker.Load(); worker != nil {
		return *worker
	}
	return nil
}

// findPads takes the pads that the base class has made.
func (e *Instance) findPads() {
	e.sinkPad, e.srcPad = (*C.GstPad)(e.self.sinkpads.data), (*C.GstPad)(e.self.srcpads.data)
}

// Unsafe returns the GstElement pointer.
func (e *Instance) Unsafe() unsafe.Pointer { return unsafe.Pointer(e.self) }

// Fail posts an error on the bus.
func (e *Instance) Fail(err error) { e.check(err) }
