package libav

// #include "libav.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// ErrDolbyColours is for video whose samples mean nothing without Dolby Vision's reshaping.
var ErrDolbyColours = errors.New("the video is Dolby Vision with no ordinary base layer, and would come out in false colours; convert it to HDR10 or SDR first")

// vvcTags are VVC's in MP4, and its name and type in a transport stream. FFmpeg 5 knows it by none of them.
var vvcTags = []string{"vvc1", "vvi1", "VVC ", "\x33\x00\x00\x00"}

func tagOf(p *C.AVCodecParameters) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(p.codec_tag)))
}

func isUnknownVVC(p *C.AVCodecParameters) bool {
	return p.codec_id == C.AV_CODEC_ID_NONE && p.codec_type != C.AVMEDIA_TYPE_AUDIO && slices.Contains(vvcTags, tagOf(p))
}

// codecName is FFmpeg's name, or else says what the container calls a video's codec.
func codecName(p *C.AVCodecParameters) string {
	switch {
	case isUnknownVVC(p):
		return "vvc"
	case p.codec_id != C.AV_CODEC_ID_NONE || p.codec_type != C.AVMEDIA_TYPE_VIDEO:
		return C.GoString(C.avcodec_get_name(p.codec_id))
	case p.codec_tag == 0:
		return "unknown"
	}
	return "unknown " + strconv.QuoteToASCII(tagOf(p))
}

// noteVVC names the stream that Matroska's demuxer has only logged the codec of.
func (d *Demuxer) noteVVC(log *C.Log) {
	for _, s := range d.videos() {
		if p := s.codecpar; log.vvc != 0 && p.codec_id == C.AV_CODEC_ID_NONE && p.codec_tag == 0 {
			p.codec_tag = C.uint32_t(binary.LittleEndian.Uint32([]byte(vvcTags[0])))
		}
	}
}

func noDecoder(codec string) error {
	return fmt.Errorf("the video's codec is %s, which FFmpeg %s cannot decode", codec, Version())
}

// checkDolbyVision reads the container's record. Profiles before 10 fix the kind of base
// layer, and older files do not state it.
func checkDolbyVision(s *C.AVStream) error {
	record := (*C.AVDOVIDecoderConfigurationRecord)(sideData(s, C.AV_PKT_DATA_DOVI_CONF))
	if record == nil {
		return nil
	}
	switch profile := record.dv_profile; {
	case profile == 1, profile == 3, profile == 5, profile >= 10 && record.dv_bl_signal_compatibility_id == 0:
		return fmt.Errorf("%w (profile %d)", ErrDolbyColours, profile)
	}
	return nil
}
