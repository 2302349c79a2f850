package element

/*
#include "element.h"

extern void fpPropertyWasSet(GObject *, GParamSpec *);
*/
import "C"

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/go-gst/go-glib/glib"
)

// Adjustable is a Filter with properties that can be set while it plays. Adjust gets all the settings
// while no frame is in flight, and Negotiate follows. If that fails, both are called again with the earlier settings.
type Adjustable[S any] interface{ Adjust(S) }

// objectSettings follows an object's settings from the thread that sets them to the one that streams.
type objectSettings[S any] struct {
	lock sync.Mutex
	// asSet is what the properties read back as. unsent says that a started element has not been sent that yet.
	asSet  S
	unsent bool
	// sent waits for the next frame.
	sent atomic.Pointer[S]
	// inUse is nil unless the element has started.
	inUse atomic.Pointer[S]
}

// current returns the settings that the element works with, or would if it started now.
func (s *objectSettings[S]) current() S {
	s.lock.Lock()
	defer s.lock.Unlock()
	if used := s.inUse.Load(); used != nil {
		return *used
	}
	return s.asSet
}

func (s *objectSettings[S]) beginUse() *S {
	s.lock.Lock()
	defer s.lock.Unlock()
	settings := s.asSet
	s.unsent = false
	s.sent.Store(nil)
	s.inUse.Store(&settings)
	return &settings
}

func (s *objectSettings[S]) endUse() { s.inUse.Store(nil) }

func (o *object[S]) SetProperty(_ *glib.Object, id uint, value *glib.Value) {
	p := o.class.Properties[id]
	text := valueText(p.Spec, value)
	o.lock.Lock()
	changesStarted := o.inUse.Load() != nil && text != p.Get(&o.asSet)
	refused := changesStarted && !p.MutablePlaying
	if !refused {
		p.Set(&o.asSet, text)
		o.unsent = o.unsent || changesStarted
	}
	o.lock.Unlock()
	if refused { // A handler of the message may read a property.
		o.Warn(fmt.Sprintf("%s stays as it is, since it can be set only in the NULL or READY state", p.Name))
	}
}

func (o *object[S]) GetProperty(_ *glib.Object, id uint) *glib.Value {
	p := o.class.Properties[id]
	o.lock.Lock()
	defer o.lock.Unlock()
	return newValue(p.Spec, o.class.valueTypes[id], p.Get(&o.asSet))
}

// sendOnNotify has changes wait for GObject's notification. That comes after the last
// value of a g_object_set, so that a width and a height reach the same frame.
func sendOnNotify(class unsafe.Pointer) {
	(*C.GObjectClass)(class).notify = (*[0]byte)(C.fpPropertyWasSet)
}

//export fpPropertyWasSet
func fpPropertyWasSet(native *C.GObject, _ *C.GParamSpec) { objectOf(native).send() }

func (s *objectSettings[S]) send() {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.unsent {
		settings := s.asSet
		s.sent.Store(&settings)
		s.unsent = false
	}
}

func (s *objectSettings[S]) hasChanged() bool { return s.sent.Load() != nil }

// adjust reports whether a filter took new settings and negotiated them. Settings that do not work are no
// error, since they may be halfway through a change. The properties keep them, for the next change to complete.
func (o *object[S]) adjust(filter Filter, negotiate func() error) bool {
	next, before := o.sent.Swap(nil), o.inUse.Load()
	if next == nil {
		return false
	}
	use := func(settings *S) {
		o.inUse.Store(settings)
		filter.(Adjustable[S]).Adjust(*settings)
	}
	err := o.class.Validate(*next)
	if err == nil {
		use(next)
		err = negotiate()
	}
	if err != nil {
		use(before)
		o.Warn("the earlier settings stay in use: " + err.Error())
		return false
	}
	o.logSettings("going on with", next)
	return true
}
