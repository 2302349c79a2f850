package gstx

// #include "gstx.h"
import "C"

import (
	"fmt"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
)

// Tensor is the media type of float frames. It is not raw video, so that no stock element takes them for bytes.
const Tensor = "application/x-framepipe-tensor"

// TensorCaps are the caps of every tensor.
const TensorCaps = Tensor + ",format=(string){RGB,BGR,RGBP,GRAY8},dtype=(string){float16,float32}"

// Tensor reads the caps as those of float frames.
func (c Caps) Tensor() (frame.Tensor, error) {
	s := c.structure()
	format := frame.FormatNamed(field(s, "format"))
	dtype := slices.IndexFunc(frame.DTypes, func(d frame.DType) bool { return d != frame.Uint8 && d.String() == field(s, "dtype") })
	if c.MediaType() != Tensor || !slices.Contains(frame.TensorFormats, format) || dtype < 0 {
		return frame.Tensor{}, fmt.Errorf("cannot read %s as a tensor", c)
	}
	var width, height C.gint
	C.gst_structure_get_int(s, cString("width"), &width)
	C.gst_structure_get_int(s, cString("height"), &height)
	shape := frame.Shape{Format: format, Width: int(width), Height: int(height)}
	return frame.Tensor{Shape: shape, DType: frame.DTypes[dtype]}, frame.CheckStillSize(shape.Width, shape.Height)
}

// FloatCaps returns the caps of tensors of that type in those formats, most preferred first.
func FloatCaps(dtype frame.DType, formats ...*frame.Format) string {
	return fmt.Sprintf("%s,%s,dtype=(string)%s", Tensor, formatField(formats), dtype)
}

// SetTensorOutput tells downstream of float frames. Their caps give a pixel aspect only if it is not square.
func (e *Element) SetTensorOutput(video frame.Video, dtype frame.DType) error {
	text := FloatCaps(dtype, video.Format) + "," + strings.Replace(geometryAndRate(video), "pixel-aspect-ratio=1/1,", "", 1)
	return e.pushCaps(C.gst_caps_from_string(cString(text)))
}
