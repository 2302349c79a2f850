package media

// #include "media.h"
import "C"

import (
	"cmp"
	"fmt"
	"strings"
	"unsafe"

	"github.com/framepipe/framepipe/internal/frame"
)

// RawVideo is the media type of uncompressed frames.
const RawVideo = "video/x-raw"

// RawCaps returns the caps of raw video in those formats, most preferred first.
func RawCaps(formats ...*frame.Format) string { return RawVideo + "," + formatField(formats) }

func formatField(formats []*frame.Format) string {
	names := make([]string, len(formats))
	for i, format := range formats {
		names[i] = format.Name
	}
	if len(names) == 1 {
		return "format=(string)" + names[0]
	}
	return "format=(string){" + strings.Join(names, ",") + "}"
}

// Caps are fixed caps that belong to someone else.
type Caps struct{ native *C.GstCaps }

// CapsAt returns the Caps for a GstCaps pointer. It takes no reference.
func CapsAt(native unsafe.Pointer) Caps { return Caps{(*C.GstCaps)(native)} }

func (c Caps) structure() *C.GstStructure { return C.gst_caps_get_structure(c.native, 0) }

// Field returns a string field, or nothing if it is missing or not fixed.
func (c Caps) Field(name string) string {
	return C.GoString(C.gst_structure_get_string(c.structure(), cString(name)))
}

// number returns an integer field, or 0 if it is missing.
func (c Caps) number(name string) int {
	var value C.gint
	C.gst_structure_get_int(c.structure(), cString(name), &value)
	return int(value)
}

// Size returns the width and height, or zeros.
func (c Caps) Size() (width, height int) { return c.number("width"), c.number("height") }

// PixelAspect returns the pixel aspect ratio, which is square if the caps give none.
func (c Caps) PixelAspect() frame.Ratio {
	num, den := C.gint(1), C.gint(1)
	C.gst_structure_get_fraction(c.structure(), cString("pixel-aspect-ratio"), &num, &den)
	return cmp.Or(frame.Ratio{Num: int(num), Den: int(den)}.Reduced(), frame.Square)
}

// MediaType is the caps' name, such as "image/jpeg".
func (c Caps) MediaType() string { return C.GoString(C.gst_structure_get_name(c.structure())) }

func (c Caps) String() string { return takeString(C.gst_caps_to_string(c.native)) }

// VideoCaps are the caps of raw video, and read and make its buffers.
type VideoCaps struct {
	// Video has the colour as tagged, not resolved.
	Video frame.Video
	info  *C.GstVideoInfo
}

// Video reads the caps as raw video.
func (c Caps) Video() (*VideoCaps, error) {
	info := new(C.GstVideoInfo)
	format := frame.FormatNamed(c.Field("format"))
	if format == nil || C.gst_video_info_from_caps(info, c.native) == 0 {
		return nil, fmt.Errorf("cannot read %s; put videoconvert before this element", c)
	}
	video := frame.Video{
		Shape:       frame.Shape{Format: format, Width: int(info.width), Height: int(info.height)},
		Color:       c.Color(),
		PixelAspect: frame.Ratio{Num: int(info.par_n), Den: int(info.par_d)},
		Rate:        frame.Ratio{Num: int(info.fps_n), Den: int(info.fps_d)}.Reduced(),
		Scan:        c.scan(),
		Unmapped:    c.Field(toneMapField) == noToneMap,
		HiddenGray:  format.Model == frame.ModelYUV && c.Field(chromaField) == noChroma,
	}
	video = video.CodedAt(c.number(bitsField))
	if err := frame.CheckStillSize(video.Width, video.Height); err != nil {
		return nil, err
	}
	return &VideoCaps{video, info}, nil
}

// NewVideoCaps returns the caps that make buffers of that video.
func NewVideoCaps(video frame.Video) *VideoCaps {
	v := &VideoCaps{video, new(C.GstVideoInfo)}
	format := C.gst_video_format_from_string(cString(video.Format.Name))
	C.gst_video_info_set_format(v.info, format, C.guint(video.Width), C.guint(video.Height))
	return v
}

// FrameSize is the size of one buffer in bytes.
func (v *VideoCaps) FrameSize() int { return int(v.info.size) }

// framepipe's own caps fields, which are present only where they are needed.
const (
	// matrixField holds the H.273 code of a matrix that GStreamer has no name for.
	matrixField = "framepipe-matrix"
	// bitsField holds frame.Video.Bits, where the format does not tell.
	bitsField = "framepipe-bits"
	// chromaField is noChroma for frame.Video.HiddenGray.
	chromaField, noChroma = "framepipe-chroma", "none"
	// toneMapField is noToneMap for frame.Video.Unmapped.
	toneMapField, noToneMap = "framepipe-tonemap", "none"
)

func (c Caps) scan() frame.Scan {
	switch {
	case c.Field("interlace-mode") != "interleaved":
		return frame.Progressive
	case c.Field("field-order") == "bottom-field-first":
		return frame.BottomFieldFirst
	default:
		return frame.TopFieldFirst
	}
}

var sitings = map[frame.Siting]string{frame.SitingLeft: "mpeg2", frame.SitingCenter: "jpeg", frame.SitingTopLeft: "cosited"}

// Color returns the colour tags.
func (c Caps) Color() frame.Color {
	color := frame.Untagged
	var tags C.GstVideoColorimetry
	if text := c.Field("colorimetry"); text != "" && C.gst_video_colorimetry_from_string(&tags, cString(text)) != 0 {
		color.Matrix = frame.MatrixFromCode(int(C.gst_video_color_matrix_to_iso(tags.matrix)))
		color.Primaries = uint8(C.gst_video_color_primaries_to_iso(tags.primaries))
		color.Transfer = uint8(C.gst_video_transfer_function_to_iso(tags.transfer))
		switch tags._range {
		case C.GST_VIDEO_COLOR_RANGE_0_255:
			color.Range = frame.RangeFull
		case C.GST_VIDEO_COLOR_RANGE_16_235:
			color.Range = frame.RangeLimited
		}
	}
	// An element that converts the frames names its own matrix, but leaves our field in.
	var code C.gint
	if color.Matrix == frame.MatrixUnspecified && C.gst_structure_get_int(c.structure(), cString(matrixField), &code) != 0 {
		color.Matrix = frame.MatrixFromCode(int(code))
	}
	for siting, name := range sitings {
		if c.Field("chroma-site") == name {
			color.Siting = siting
		}
	}
	return color
}

// Geometry returns the caps fields for the size and pixel aspect ratio of a video.
func Geometry(v frame.Video) string {
	aspect := cmp.Or(v.PixelAspect.Reduced(), frame.Square)
	return fmt.Sprintf("width=%d,height=%d,pixel-aspect-ratio=%d/%d", v.Width, v.Height, aspect.Num, aspect.Den)
}

func geometryAndRate(v frame.Video) string {
	return fmt.Sprintf("%s,framerate=%d/%d", Geometry(v), v.Rate.Num, max(1, v.Rate.Den))
}

var scans = [...]string{
	frame.Progressive:      "progressive",
	frame.TopFieldFirst:    "interleaved,field-order=top-field-first",
	frame.BottomFieldFirst: "interleaved,field-order=bottom-field-first",
}

// FixedImageCaps returns the caps of that video, compressed as mediaType.
func FixedImageCaps(mediaType string, v frame.Video) string {
	return mediaType + "," + geometryAndRate(v)
}

// FixedVideoCaps returns the caps of raw video. A colorimetry that is not empty replaces the video's own.
func FixedVideoCaps(v frame.Video, colorimetry string) string {
	text := RawCaps(v.Format) + ",interlace-mode=" + scans[v.Scan] + "," + geometryAndRate(v)
	if m := v.Color.Matrix; m == frame.MatrixYCgCo || m.Check() != nil {
		text += fmt.Sprintf(",%s=%d", matrixField, m)
	}
	if v.Widened() {
		text += fmt.Sprintf(",%s=%d", bitsField, v.Bits())
	}
	if v.HiddenGray {
		text += "," + chromaField + "=" + noChroma
	}
	if v.Unmapped {
		text += "," + toneMapField + "=" + noToneMap
	}
	text += fmt.Sprintf(",colorimetry=(string)%q", cmp.Or(colorimetry, colorimetryOf(v)))
	if v.Format.Subsampled() {
		text += fmt.Sprintf(",chroma-site=(string)%q", sitings[v.Color.Siting])
	}
	return text
}

func colorimetryOf(v frame.Video) string {
	tags := C.GstVideoColorimetry{
		_range:    C.GST_VIDEO_COLOR_RANGE_16_235,
		matrix:    C.gst_video_color_matrix_from_iso(C.guint(v.Color.Matrix)),
		transfer:  C.gst_video_transfer_function_from_iso(C.guint(v.Color.Transfer)),
		primaries: C.gst_video_color_primaries_from_iso(C.guint(v.Color.Primaries)),
	}
	if v.Color.Range == frame.RangeFull {
		tags._range = C.GST_VIDEO_COLOR_RANGE_0_255
	}
	if v.Format.Model == frame.ModelGray {
		tags.matrix = C.GST_VIDEO_COLOR_MATRIX_UNKNOWN
	}
	return takeString(C.gst_video_colorimetry_to_string(&tags))
}
