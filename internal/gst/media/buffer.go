package media

// #include "media.h"
import "C"

import (
	"errors"
	"fmt"
	"sync"
	"time"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// Buffer is a GStreamer buffer with one owner and no finalizer.
type Buffer struct{ native *C.GstBuffer }

// NewBuffer returns a buffer that holds a copy of data.
func NewBuffer(data []byte) Buffer {
	return Buffer{C.gst_buffer_new_memdup(C.gconstpointer(unsafe.SliceData(data)), C.gsize(len(data)))}
}

// BufferAt returns the Buffer for a GstBuffer pointer. It takes no reference.
func BufferAt(native unsafe.Pointer) Buffer { return Buffer{(*C.GstBuffer)(native)} }

// Unsafe returns the GstBuffer pointer, which is nil for the zero Buffer.
func (b Buffer) Unsafe() unsafe.Pointer { return unsafe.Pointer(b.native) }

// Release gives up the owner's reference. It does nothing for the zero Buffer.
func (b Buffer) Release() {
	if b.native != nil {
		C.gst_buffer_unref(b.native)
	}
}

// Identity returns which frame this is, if the buffer says.
func (b Buffer) Identity() (id frame.Identity, found bool) {
	meta := C.fp_buffer_identity(b.native)
	input := frame.Input{Source: goPath(meta.source), Name: goPath(meta.name)}
	id = frame.Identity{Input: input, Index: int64(meta.index), Time: time.Duration(meta.time), Clip: int64(meta.clip), Clipped: meta.clipped != 0}
	id.RequestedTime, id.Requested = time.Duration(meta.requested_time), meta.requested != 0
	id.Measured = meta.measured != 0
	id.Measures = frame.Measures{Brightness: float64(meta.brightness), Sharpness: float64(meta.sharpness), Change: float64(meta.change), Shot: int64(meta.shot)}
	if meta.captured != 0 {
		id.Captured = time.Unix(0, int64(meta.captured))
	}
	return id, meta.found != 0
}

// SetIdentity says which frame a writable buffer holds.
func (b Buffer) SetIdentity(id frame.Identity) {
	meta := C.Identity{
		source: cPath(id.Source), name: cPath(id.Name),
		index: C.gint64(id.Index), time: C.guint64(id.Time), clip: C.gint64(id.Clip), clipped: gboolean(id.Clipped),
		requested_time: C.guint64(id.RequestedTime), requested: gboolean(id.Requested),
		measured: gboolean(id.Measured), shot: C.gint64(id.Measures.Shot),
		brightness: C.gdouble(id.Measures.Brightness), sharpness: C.gdouble(id.Measures.Sharpness), change: C.gdouble(id.Measures.Change),
	}
	if id.Live() {
		meta.captured = C.gint64(id.Captured.UnixNano())
	}
	C.fp_buffer_set_identity(b.native, meta)
}

// Mapping returns where the source lies in the frame, as far as framepipe's own elements have moved it.
func (b Buffer) Mapping() (m frame.Mapping) {
	if stored := C.fp_buffer_mapping(b.native, C.gsize(unsafe.Sizeof(m))); stored != nil {
		m = *(*frame.Mapping)(stored)
	}
	return m
}

// SetMapping adds a mapping to the identity of a writable buffer, if it has one.
func (b Buffer) SetMapping(m frame.Mapping) {
	C.fp_buffer_set_mapping(b.native, C.gconstpointer(&m), C.gsize(unsafe.Sizeof(m)))
}

func cPath(path string) C.Path {
	return C.Path{data: (*C.char)(unsafe.Pointer(unsafe.StringData(path))), size: C.gsize(len(path))}
}

func goPath(path C.Path) string { return C.GoStringN(path.data, C.int(path.size)) }

// Time is the buffer's timestamp, or zero if it has none.
func (b Buffer) Time() time.Duration { return max(0, time.Duration(b.native.pts)) }

var errUnreadable = errors.New("a buffer cannot be read, or is smaller than its caps say")

var mapInfos = sync.Pool{New: func() any { return new(C.GstMapInfo) }}

// Read maps the buffer, and passes its bytes to use, which must not keep them.
func (b Buffer) Read(use func([]byte) error) error {
	mapped := mapInfos.Get().(*C.GstMapInfo)
	defer mapInfos.Put(mapped)
	if C.gst_buffer_map(b.native, mapped, C.GST_MAP_READ) == 0 {
		return errUnreadable
	}
	defer C.gst_buffer_unmap(b.native, mapped)
	return use(unsafe.Slice((*byte)(mapped.data), mapped.size))
}

// BufferBuilder collects a buffer that is too large to hold twice in memory. It grows by
// realloc, which remaps the pages and does not copy them.
type BufferBuilder struct {
	data           C.gpointer
	size, capacity int
}

// BuildBuffer returns a buffer that holds what write has written.
func BuildBuffer(write func(*BufferBuilder) error) (Buffer, error) {
	var b BufferBuilder
	if err := write(&b); err != nil {
		C.g_free(b.data)
		return Buffer{}, err
	}
	return Buffer{C.gst_buffer_new_wrapped(b.data, C.gsize(b.size))}, nil
}

func (b *BufferBuilder) Write(data []byte) (int, error) {
	if needed := b.size + len(data); needed > b.capacity {
		grown := C.g_try_realloc(b.data, C.gsize(2*needed))
		if grown == nil {
			return 0, fmt.Errorf("there is no memory for a file of %d bytes", needed)
		}
		b.data, b.capacity = grown, 2*needed
	}
	b.size += copy(unsafe.Slice((*byte)(b.data), b.capacity)[b.size:], data)
	return len(data), nil
}

// Reset drops what has been written.
func (b *BufferBuilder) Reset() { b.size = 0 }
