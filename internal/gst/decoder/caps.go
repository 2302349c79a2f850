package decoder

// #include "decoder.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
)

// Caps are what the decoder takes: a whole frame in each buffer. Those of a JPEG file that is read in pieces have neither
// of its fields, so decodebin does not send it here.
const Caps = "video/x-h264,stream-format=(string){avc,avc3,byte-stream},alignment=(string)au;" +
	"video/x-h265,stream-format=(string){hvc1,hev1,byte-stream},alignment=(string)au;" +
	"video/x-vp8;video/x-vp9;video/x-av1,stream-format=(string)obu-stream,alignment=(string)tu;" +
	"image/jpeg,parsed=(boolean)true;image/jpeg,framerate=(fraction)[0/1,2147483647/1]"

// codecs has FFmpeg's name for each media type.
var codecs = map[string]string{
	"video/x-h264": "h264", "video/x-h265": "hevc", "video/x-vp8": "vp8", "video/x-vp9": "vp9", "video/x-av1": "av1", "image/jpeg": codec.JPEG,
}

// CheckMedia refuses a media type that is none of those in Caps.
func CheckMedia(mediaType string) error {
	if mediaType == media.RawVideo {
		return errors.New("the frames are decoded already; remove this stage")
	} else if codecs[mediaType] == "" {
		return fmt.Errorf("%s is not H.264, HEVC, VP8, VP9, AV1 or JPEG; put a demuxer or a depayloader before this stage", mediaType)
	}
	return nil
}

// format is what caps say of a stream.
type format struct {
	libav.Description
	// rate counts only if hasRate is set. It is then zero for a rate that varies.
	rate    frame.Ratio
	hasRate bool
}

func readFormat(native *C.GstCaps) (f format, err error) {
	caps := media.CapsAt(unsafe.Pointer(native))
	f.Codec, f.Color = codecs[caps.MediaType()], caps.Color()
	f.Width, f.Height = caps.Size()
	f.PixelAspect, _ = fraction(native, "pixel-aspect-ratio")
	f.rate, f.hasRate = fraction(native, "framerate")
	framing := caps.Field("stream-format")
	if data := C.fp_codec_data(native); data != nil && framing != "byte-stream" {
		err = media.BufferAt(unsafe.Pointer(data)).Read(func(headers []byte) error {
			f.Headers = string(headers)
			return nil
		})
	}
	// The box begins with its version, and the size of a unit's length is among its fixed fields.
	smallestBox := map[string]int{"avc": 7, "avc3": 7, "hvc1": 23, "hev1": 23}[framing]
	if len(f.Headers) < smallestBox || f.Codec == "h264" && smallestBox > 0 && f.Headers[0] != 1 {
		return f, fmt.Errorf("the caps have stream-format=%s, but no codec_data that can be read", framing)
	}
	return f, err
}

func fraction(caps *C.GstCaps, name string) (r frame.Ratio, found bool) {
	var num, den C.gint
	found = C.gst_structure_get_fraction(C.gst_caps_get_structure(caps, 0), cString(name), &num, &den) != 0
	return frame.Ratio{Num: int(num), Den: int(den)}.Reduced(), found
}
