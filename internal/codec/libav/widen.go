package libav

// #include "libav.h"
import "C"

import (
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// widens reports whether a layout is for widen. swscale takes some of them through YUV, which is not exact.
func widens(from C.int, to C.enum_AVPixelFormat) bool {
	const others = C.AV_PIX_FMT_FLAG_PLANAR | C.AV_PIX_FMT_FLAG_FLOAT
	d := descriptorOf(from)
	return to == C.AV_PIX_FMT_RGBA64LE && d.flags&others == 0 && (d.flags&C.AV_PIX_FMT_FLAG_RGB != 0 || modelOf(d) == frame.ModelGray)
}

// widen rewrites packed RGB, or gray with alpha, as RGBA64.
func widen(av *C.AVFrame) error {
	const channels, depth = 4, 16
	wide := C.av_frame_alloc()
	defer C.av_frame_free(&wide)
	wide.format, wide.width, wide.height = C.AV_PIX_FMT_RGBA64LE, av.width, av.height
	if err := check(min(C.av_frame_copy_props(wide, av), C.av_frame_get_buffer(wide, 0))); err != nil {
		return err
	}
	d, sources := descriptorOf(av.format), [channels]C.int{0, 1, 2, 3}
	if modelOf(d) == frame.ModelGray {
		sources = [channels]C.int{0, 0, 0, 1}
	}
	line := make([]uint16, av.width)
	for y := range av.height {
		row := unsafe.Slice((*uint16)(unsafe.Add(unsafe.Pointer(wide.data[0]), int(y)*int(wide.linesize[0]))), channels*len(line))
		for channel, source := range sources {
			if source == C.int(d.nb_components) {
				for x := range line {
					row[channels*x+channel] = 1<<depth - 1
				}
				continue
			}
			C.av_read_image_line((*C.uint16_t)(&line[0]), &av.data[0], &av.linesize[0], d, 0, y, source, av.width, 0)
			bits := d.comp[source].depth
			for x, sample := range line {
				row[channels*x+channel] = sample<<(depth-bits) | sample>>(2*bits-depth)
			}
		}
	}
	C.av_frame_unref(av)
	C.av_frame_move_ref(av, wide)
	return nil
}
