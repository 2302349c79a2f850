package gstx

// #include "gstx.h"
import "C"

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
)

// Tensor is the media type of frames of floats or uint16. It is not raw video, so that no stock element takes them for bytes.
const Tensor = "application/x-framepipe-tensor"

// TensorCaps are the caps of every tensor.
const TensorCaps = Tensor + ",format=(string){RGB,BGR,RGBP,GRAY8},dtype=(string){float16,float32};" +
	Tensor + ",format=(string){RGB,BGR,RGBP,GRAY16_LE},dtype=(string)uint16"

// Gray16Caps are those of the one kind of uint16 that is raw video.
const Gray16Caps = RawVideo + ",format=(string){GRAY16_LE,GRAY16_BE}"

// mediaOf goes by the first option of one of our elements' caps.
func mediaOf(caps string) property.Media {
	first, _, _ := strings.Cut(caps, ";")
	mediaType, _, _ := strings.Cut(first, ",")
	return property.Media{Type: mediaType, Uint16: strings.HasPrefix(first, Gray16Caps) || strings.Contains(first, frame.Uint16.String())}
}

// Tensor reads the caps as those of a tensor.
func (c Caps) Tensor() (frame.Tensor, error) {
	s := c.structure()
	format := frame.FormatNamed(field(s, "format"))
	dtype := slices.IndexFunc(frame.DTypes, func(d frame.DType) bool { return d != frame.Uint8 && d.String() == field(s, "dtype") })
	if c.MediaType() != Tensor || dtype < 0 || !slices.Contains(frame.DTypes[dtype].Formats(), format) {
		return frame.Tensor{}, fmt.Errorf("cannot read %s as a tensor", c)
	}
	var width, height C.gint
	C.gst_structure_get_int(s, cString("width"), &width)
	C.gst_structure_get_int(s, cString("height"), &height)
	shape := frame.Shape{Format: format, Width: int(width), Height: int(height)}
	return frame.Tensor{Shape: shape, DType: frame.DTypes[dtype]}, frame.CheckStillSize(shape.Width, shape.Height)
}

// TypedCaps returns the caps of tensors of that type in those formats, most preferred first.
func TypedCaps(dtype frame.DType, formats ...*frame.Format) string {
	return fmt.Sprintf("%s,%s,dtype=(string)%s", Tensor, formatField(formats), dtype)
}

// SetTensorOutput tells downstream of tensors. Their caps give a pixel aspect only if it is not square.
func (e *Element) SetTensorOutput(video frame.Video, dtype frame.DType) error {
	text := TypedCaps(dtype, video.Format) + "," + strings.Replace(geometryAndRate(video), "pixel-aspect-ratio=1/1,", "", 1)
	return e.pushCaps(C.gst_caps_from_string(cString(text)))
}
