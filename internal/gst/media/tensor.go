package media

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

// Gray16Caps are the caps of 16-bit gray, the only uint16 format that is raw video and not a tensor.
const Gray16Caps = RawVideo + ",format=(string){GRAY16_LE,GRAY16_BE}"

// Describe returns the media type of the first option of one of our elements' caps.
func Describe(caps string) property.Media {
	first, _, _ := strings.Cut(caps, ";")
	mediaType, _, _ := strings.Cut(first, ",")
	return property.Media{Type: mediaType, Uint16: strings.HasPrefix(first, Gray16Caps) || strings.Contains(first, frame.Uint16.String())}
}

// Tensor reads the caps as those of a tensor.
func (c Caps) Tensor() (frame.Tensor, error) {
	format := frame.FormatNamed(c.Field("format"))
	dtype := slices.IndexFunc(frame.DTypes, func(d frame.DType) bool { return d != frame.Uint8 && d.String() == c.Field("dtype") })
	if c.MediaType() != Tensor || dtype < 0 || !slices.Contains(frame.DTypes[dtype].Formats(), format) {
		return frame.Tensor{}, fmt.Errorf("cannot read %s as a tensor", c)
	}
	width, height := c.Size()
	shape := frame.Shape{Format: format, Width: width, Height: height}
	return frame.Tensor{Shape: shape, DType: frame.DTypes[dtype]}, frame.CheckStillSize(shape.Width, shape.Height)
}

// TypedCaps returns the caps of tensors of that type in those formats, most preferred first.
func TypedCaps(dtype frame.DType, formats ...*frame.Format) string {
	return fmt.Sprintf("%s,%s,dtype=(string)%s", Tensor, formatField(formats), dtype)
}

// FixedTensorCaps returns the caps of that video as tensors. They give a pixel aspect ratio only if it is not square.
func FixedTensorCaps(video frame.Video, dtype frame.DType) string {
	return TypedCaps(dtype, video.Format) + "," + strings.Replace(geometryAndRate(video), "pixel-aspect-ratio=1/1,", "", 1)
}

// TensorNotGiven is the advice for when an element takes only tensors, and gets none.
const TensorNotGiven = "only a colorconv whose dtype is float16 or float32 gives those, or uint16 in any format but gray"

// TensorNotTaken is the advice for when an element gets tensors, and takes none.
func TensorNotTaken(given property.Media) string {
	if given.Uint16 {
		return "uint16 comes last: send it straight to framesink, which writes .png files of 16 bits too; or set format to GRAY16, which pngenc and other stages take"
	}
	return "floats come last: give dtype, mean and std to a colorconv just before the sink, in a tee branch of its own if other stages need the pictures"
}
