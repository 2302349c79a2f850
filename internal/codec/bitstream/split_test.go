package bitstream

import (
	"slices"
	"testing"
)

func TestSplittersNoticeFilmGrain(t *testing.T) {
	for codec, c := range map[string]struct {
		split      Splitter
		sei, slice []byte
	}{"H.264": {SplitH264, []byte{h264SEI}, []byte{h264IDR, 0x80}}, "HEVC": {SplitHEVC, []byte{hevcSEI << 1, 1}, []byte{hevcFirstIDR << 1, 1, 0x80}}} {
		for _, kind := range []byte{seiFilmGrain, seiUserData} {
			pictures := c.split(nil, slices.Concat(startCode, c.sei, []byte{kind, 1, 7, 0x80}, startCode, c.slice))
			if len(pictures) != 1 || pictures[0].Grain != (kind == seiFilmGrain) {
				t.Errorf("%s with message %d gives %+v", codec, kind, pictures)
			}
		}
	}
}
