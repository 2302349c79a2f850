package media

// #include "media.h"
import "C"

import (
	"fmt"
	"unsafe"
)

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
