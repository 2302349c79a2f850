package element

// #include "element.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Preference is what downstream asks of raw video or a tensor. A zero field means that downstream does not mind.
type Preference struct {
	Format        *frame.Format
	Width, Height int
	Color         frame.Color
	// JPEG reports that the frames are bound for a JPEG encoder.
	JPEG bool

	// colorimetry is downstream's own spelling, the only one that it accepts.
	colorimetry string
}

// Downstream returns downstream's first choice among those formats. It asks for a
// size only if it cannot take that of the video in any of them.
func (e *Instance) Downstream(video frame.Video, formats ...*frame.Format) (Preference, error) {
	return e.preferenceAmong(media.RawCaps(formats...), video, fmt.Sprint(formats))
}

// DownstreamOfTensors is Downstream for tensors of that type.
func (e *Instance) DownstreamOfTensors(dtype frame.DType, video frame.Video, formats ...*frame.Format) (Preference, error) {
	return e.preferenceAmong(media.TypedCaps(dtype, formats...), video, fmt.Sprint(formats, " as ", dtype))
}

func (e *Instance) preferenceAmong(offered string, video frame.Video, formats string) (Preference, error) {
	wanted := C.gst_pad_peer_query_caps(e.srcPad, nil)
	defer C.gst_caps_unref(wanted)
	var preference Preference
	common := intersect(wanted, offered+","+media.Geometry(video))
	if common == nil {
		common = intersect(wanted, offered)
		if common == nil {
			return preference, fmt.Errorf("the next element takes none of the formats %s", formats)
		}
		preference.Width, preference.Height = forcedSize(C.gst_caps_get_structure(common, 0), video)
	}
	common = C.gst_caps_fixate(common)
	defer C.gst_caps_unref(common)
	caps := capsOf(common)
	preference.Format, preference.Color, preference.colorimetry = frame.FormatNamed(caps.Field("format")), caps.Color(), caps.Field("colorimetry")
	consumers := C.fp_consumers(e.srcPad)
	preference.JPEG = consumers.jpeg != 0
	// webpenc accepts any YUV and writes it as if it were WebP's, so its caps do not tell.
	if consumers.webp != 0 && preference.Format.Model == frame.ModelYUV && preference.colorimetry == "" {
		preference.Color.Matrix, preference.Color.Range, preference.Color.Siting = frame.MatrixBT601, frame.RangeLimited, frame.SitingCenter
	}
	return preference, nil
}

// intersect keeps the order of wanted, and returns nil if the result is empty.
func intersect(wanted *C.GstCaps, offered string) *C.GstCaps {
	offer := parseCaps(offered)
	defer C.gst_caps_unref(offer)
	common := C.gst_caps_intersect_full(wanted, offer, C.GST_CAPS_INTERSECT_FIRST)
	if C.gst_caps_is_empty(common) != 0 {
		C.gst_caps_unref(common)
		return nil
	}
	return common
}

// forcedSize returns the width and height that the caps fix. If they only give ranges, it returns
// the side that they limit most, and 0 for the other, which then follows the aspect ratio.
func forcedSize(options *C.GstStructure, video frame.Video) (width, height int) {
	s := C.gst_structure_copy(options)
	defer C.gst_structure_free(s)
	side := func(name string, natural int) (length int, fixed bool) {
		value := C.gint(natural)
		fixed = C.gst_structure_get_int(s, cString(name), &value) != 0
		if C.gst_structure_has_field(s, cString(name)) != 0 {
			C.gst_structure_fixate_field_nearest_int(s, cString(name), value)
			C.gst_structure_get_int(s, cString(name), &value)
		}
		return int(value), fixed
	}
	width, widthFixed := side("width", video.Width)
	height, heightFixed := side("height", video.Height)
	switch {
	case widthFixed && heightFixed:
		return width, height
	case widthFixed || !heightFixed && width != video.Width && (height == video.Height || width*video.Height < height*video.Width):
		return width, 0
	default:
		return 0, height
	}
}

// SetVideoOutput tells downstream of raw video that was chosen to suit that preference.
func (e *Instance) SetVideoOutput(video frame.Video, preference Preference) (*media.VideoCaps, error) {
	if !compatibleColor(video.Color, preference.Color) {
		preference.colorimetry = ""
	}
	return media.NewVideoCaps(video), e.pushCaps(media.FixedVideoCaps(video, preference.colorimetry))
}

// compatibleColor reports whether frames of that colour may carry the tags that downstream wants.
// HDR and SDR must not be mixed up, and neither must a wide gamut and a narrow one.
func compatibleColor(made, wanted frame.Color) bool {
	agree := func(made, wanted uint8, matter bool) bool {
		return !matter || made == wanted || made == frame.CodeUnspecified || wanted == frame.CodeUnspecified
	}
	return agree(made.Transfer, wanted.Transfer, made.HDR() || wanted.HDR()) &&
		agree(made.Primaries, wanted.Primaries, made.WideGamut() || wanted.WideGamut())
}

// SetImageOutput tells downstream of that video, compressed as mediaType.
func (e *Instance) SetImageOutput(mediaType string, video frame.Video) error {
	return e.pushCaps(media.FixedImageCaps(mediaType, video))
}

// SetTensorOutput tells downstream of that video, as tensors of that type.
func (e *Instance) SetTensorOutput(video frame.Video, dtype frame.DType) error {
	return e.pushCaps(media.FixedTensorCaps(video, dtype))
}

func (e *Instance) pushCaps(text string) error {
	caps := parseCaps(text)
	defer C.gst_caps_unref(caps)
	if !e.takenDownstream(caps) && !e.Flushing() {
		return errors.New("the next element does not take " + capsOf(caps).String())
	}
	// If this fails, the flow of the buffer that follows says why.
	C.gst_pad_push_event(e.srcPad, C.gst_event_new_caps(caps))
	return nil
}

// takenDownstream asks the next element, and leaves any later one to explain its own refusal.
// That would stop the stream, so for settings on trial all of them are asked.
func (e *Instance) takenDownstream(caps *C.GstCaps) bool {
	if f := e.filter.Load(); f != nil && f.onTrial {
		common := C.gst_pad_peer_query_caps(e.srcPad, caps)
		defer C.gst_caps_unref(common)
		if C.gst_caps_is_empty(common) != 0 {
			return false
		}
	}
	return C.gst_pad_peer_query_accept_caps(e.srcPad, caps) != 0
}

// Consumers says what the branches after an element do if the frame size changes
// mid-stream. Caps cannot tell, since a sink of raw bytes accepts anything.
type Consumers struct {
	// NeedsOneSize is set if one would fail or be garbled, as a muxer or a stock sink of raw bytes would.
	NeedsOneSize bool
	// PadsToFirstSize is set if one ends in a sink that has called KeepOneShape.
	PadsToFirstSize bool
	// TakesAnySize is set if one takes each frame at its own size.
	TakesAnySize bool
	// StoresOneSize is set if one could not even take a change that the user asks for. A video encoder can, but not a muxer after it.
	StoresOneSize bool
	// EncodesVideo is set if one has a video encoder, with no element of ours before it.
	EncodesVideo bool
}

// Consumers follows every branch downstream, to its end or to the next scaler.
func (e *Instance) Consumers() Consumers {
	found := C.fp_consumers(e.srcPad)
	return Consumers{
		NeedsOneSize: found.fixed != 0, PadsToFirstSize: found.fitting != 0, TakesAnySize: found.flexible != 0,
		StoresOneSize: found.stored != 0, EncodesVideo: found.video != 0,
	}
}

// KeepOneShape says whether a sink fits raw frames into the shape of the first.
func (e *Instance) KeepOneShape(keeps bool) { e.mark(C.KEEPS_ONE_SHAPE, keeps) }

// DecideOrientation tells later elements not to rotate the frames, whether or not this one made them upright.
func (e *Instance) DecideOrientation() { e.mark(C.SETS_ORIENTATION, true) }

// OrientationDecided reports whether an element upstream has called DecideOrientation, or is
// a stock one that turns frames. Those may leave the orientation's tag as it was.
func (e *Instance) OrientationDecided() bool { return C.fp_orientation_is_set(e.sinkPad) != 0 }

// MayHaveMoved reports whether a stock element since the decoder may have moved pixels, which a buffer's mapping would not show.
func (e *Instance) MayHaveMoved() bool { return MayHaveMovedBefore(unsafe.Pointer(e.sinkPad)) }

// MayHaveMovedBefore is MayHaveMoved for a GstPad pointer.
func MayHaveMovedBefore(sinkPad unsafe.Pointer) bool {
	return C.fp_may_have_moved((*C.GstPad)(sinkPad)) != 0
}

func (e *Instance) mark(key string, set bool) {
	var value C.gpointer
	if set {
		value = C.gpointer(e.self)
	}
	C.g_object_set_data((*C.GObject)(unsafe.Pointer(e.self)), cString(key), value)
}
