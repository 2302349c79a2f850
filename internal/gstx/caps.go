package gstx

// #include "gstx.h"
import "C"

import (
	"cmp"
	"fmt"
	"strings"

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

// Caps are fixed caps, on loan.
type Caps struct{ native *C.GstCaps }

func (c Caps) structure() *C.GstStructure { return C.gst_caps_get_structure(c.native, 0) }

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
	info, s := new(C.GstVideoInfo), c.structure()
	format := frame.FormatNamed(field(s, "format"))
	if format == nil || C.gst_video_info_from_caps(info, c.native) == 0 {
		return nil, fmt.Errorf("cannot read %s; put videoconvert before this element", c)
	}
	video := frame.Video{
		Shape:       frame.Shape{Format: format, Width: int(info.width), Height: int(info.height)},
		Color:       colorOf(s),
		PixelAspect: frame.Ratio{Num: int(info.par_n), Den: int(info.par_d)},
		Rate:        frame.Ratio{Num: int(info.fps_n), Den: int(info.fps_d)}.Reduced(),
		Scan:        scanOf(s),
		Unmapped:    field(s, toneMapField) == noToneMap,
		HiddenGray:  format.Model == frame.ModelYUV && field(s, chromaField) == noChroma,
	}
	var bits C.gint
	C.gst_structure_get_int(s, cString(bitsField), &bits)
	video = video.CodedAt(int(bits))
	if err := frame.CheckStillSize(video.Width, video.Height); err != nil {
		return nil, err
	}
	return &VideoCaps{video, info}, nil
}

func newVideoCaps(video frame.Video) *VideoCaps {
	v := &VideoCaps{video, new(C.GstVideoInfo)}
	format := C.gst_video_format_from_string(cString(video.Format.Name))
	C.gst_video_info_set_format(v.info, format, C.guint(video.Width), C.guint(video.Height))
	return v
}

// field returns a string field, or nothing if it is missing or not fixed.
func field(s *C.GstStructure, name string) string {
	return C.GoString(C.gst_structure_get_string(s, cString(name)))
}

// Fields of our own, which are present only where they are needed.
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

func scanOf(s *C.GstStructure) frame.Scan {
	switch {
	case field(s, "interlace-mode") != "interleaved":
		return frame.Progressive
	case field(s, "field-order") == "bottom-field-first":
		return frame.BottomFieldFirst
	default:
		return frame.TopFieldFirst
	}
}

var sitings = map[frame.Siting]string{frame.SitingLeft: "mpeg2", frame.SitingCenter: "jpeg", frame.SitingTopLeft: "cosited"}

func colorOf(s *C.GstStructure) frame.Color {
	color := frame.Untagged
	var tags C.GstVideoColorimetry
	if text := field(s, "colorimetry"); text != "" && C.gst_video_colorimetry_from_string(&tags, cString(text)) != 0 {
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
	if color.Matrix == frame.MatrixUnspecified && C.gst_structure_get_int(s, cString(matrixField), &code) != 0 {
		color.Matrix = frame.MatrixFromCode(int(code))
	}
	for siting, name := range sitings {
		if field(s, "chroma-site") == name {
			color.Siting = siting
		}
	}
	return color
}

func geometry(v frame.Video) string {
	aspect := cmp.Or(v.PixelAspect.Reduced(), frame.Square)
	return fmt.Sprintf("width=%d,height=%d,pixel-aspect-ratio=%d/%d", v.Width, v.Height, aspect.Num, aspect.Den)
}

func geometryAndRate(v frame.Video) string {
	return fmt.Sprintf("%s,framerate=%d/%d", geometry(v), v.Rate.Num, max(1, v.Rate.Den))
}

var scans = [...]string{
	frame.Progressive:      "progressive",
	frame.TopFieldFirst:    "interleaved,field-order=top-field-first",
	frame.BottomFieldFirst: "interleaved,field-order=bottom-field-first",
}

func newCaps(v frame.Video) *C.GstCaps {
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
	caps := C.gst_caps_from_string(cString(text))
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
	C.fp_caps_set_string(caps, cString("colorimetry"), cString(takeString(C.gst_video_colorimetry_to_string(&tags))))
	if v.Format.Subsampled() {
		C.fp_caps_set_string(caps, cString("chroma-site"), cString(sitings[v.Color.Siting]))
	}
	return caps
}
