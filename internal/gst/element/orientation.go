package element

// #include "element.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// orientationMethods are what videoflip would do for each orientation.
var orientationMethods = [...]C.GstVideoOrientationMethod{
	frame.Upright:                     C.GST_VIDEO_ORIENTATION_IDENTITY,
	frame.Rotate90:                    C.GST_VIDEO_ORIENTATION_90R,
	frame.Rotate180:                   C.GST_VIDEO_ORIENTATION_180,
	frame.Rotate270:                   C.GST_VIDEO_ORIENTATION_90L,
	frame.MirrorX:                     C.GST_VIDEO_ORIENTATION_HORIZ,
	frame.MirrorY:                     C.GST_VIDEO_ORIENTATION_VERT,
	frame.Transpose:                   C.GST_VIDEO_ORIENTATION_UL_LR,
	frame.Transpose | frame.Rotate180: C.GST_VIDEO_ORIENTATION_UR_LL,
}

// orientationOf reads the image-orientation tag, if the list has one.
func orientationOf(tags *C.GstTagList) (o frame.Orientation, found bool) {
	var method C.GstVideoOrientationMethod
	if C.gst_video_orientation_from_tag(tags, &method) == 0 {
		return frame.Upright, false
	}
	return frame.Orientation(slices.Index(orientationMethods[:], method)), true
}

// orientationEvent returns the tag event for an orientation. Versions of GStreamer
// differ on what flip-rotate-90 means, so the tag is found by reading each.
func orientationEvent(o frame.Orientation) *C.GstEvent {
	for _, flip := range []string{"", "flip-"} {
		for degrees := 0; degrees < 360; degrees += 90 {
			tags := C.gst_tag_list_new_from_string(cString(fmt.Sprintf("taglist,image-orientation=%srotate-%d", flip, degrees)))
			if read, _ := orientationOf(tags); read == o {
				return C.gst_event_new_tag(tags)
			}
			C.gst_tag_list_unref(tags)
		}
	}
	panic("GStreamer has no tag for an orientation")
}

// OrientationEvent returns a GstEvent pointer with the tag for an orientation. The caller owns it.
func OrientationEvent(o frame.Orientation) unsafe.Pointer { return unsafe.Pointer(orientationEvent(o)) }

// orientationTags follows the orientation of one stream.
type orientationTags struct {
	orientation frame.Orientation
	// ownTag is set once a stream-scope tag has given it. Global tags do not override that.
	ownTag bool
}

// take notes the orientation in a tag event, whose reference it takes. It returns the
// event to send on, in which the orientation is rotate-0.
func (t *orientationTags) take(event *C.GstEvent) *C.GstEvent {
	var tags *C.GstTagList
	C.gst_event_parse_tag(event, &tags)
	orientation, found := orientationOf(tags)
	if !found {
		return event
	}
	if own := C.gst_tag_list_get_scope(tags) == C.GST_TAG_SCOPE_STREAM; own || !t.ownTag {
		t.orientation, t.ownTag = orientation, own
	}
	defer C.gst_event_unref(event)
	upright := C.gst_tag_list_new_from_string(cString("taglist,image-orientation=rotate-0"))
	defer C.gst_tag_list_unref(upright)
	cleared := C.gst_tag_list_copy(tags)
	C.gst_tag_list_insert(cleared, upright, C.GST_TAG_MERGE_REPLACE)
	return C.gst_event_new_tag(cleared)
}
