package bitstream

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

func TestH264CropsFollowEachPicturesParameterSets(t *testing.T) {
	// Each sequence is 20 macroblocks wide and 15 high, and is cropped by 3, 5, 2 and 1 units.
	const baseline, high, size, crop = "01000010 00000000 00011110 ", "01100100 00000000 00011110 ", " #1 0 #19 #14 ", " 1 1 #3 #5 #2 #1 0"
	picture := func(set string) []byte { return spelled(0x65, "#0 #7 "+set+" 0000") }
	var views Views
	for name, c := range map[string]struct {
		sequence string
		want     image.Rectangle
	}{
		"uncropped":         {baseline + "#4 #0 #2" + size + "1 1 0 0", image.Rect(0, 0, 320, 240)},
		"4:2:0":             {baseline + "#4 #0 #0 #2" + size + "1" + crop, image.Rect(6, 4, 310, 238)},
		"a cycle of orders": {baseline + "#4 #0 #1 0 #3 #2 #2 #5 #6" + size + "1" + crop, image.Rect(6, 4, 310, 238)},
		"fields":            {baseline + "#4 #0 #2" + size + "0 1" + crop, image.Rect(6, 8, 310, 476)},
		"4:2:2":             {high + "#4 #2 #0 #0 0 0 #0 #2" + size + "1" + crop, image.Rect(6, 2, 310, 239)},
		"4:4:4":             {high + "#4 #3 0 #0 #0 0 0 #0 #2" + size + "1" + crop, image.Rect(3, 2, 315, 239)},
		"cut short":         {baseline + "#4 #0 #2" + size + "1 1 1", image.Rectangle{}},
	} {
		first := views.H264(slices.Concat(spelled(0x67, c.sequence), spelled(0x68, "#9 #4"), picture("#9"))).Visible
		other := slices.Concat(spelled(0x67, baseline+"#5 #0 #2 #1 0 #3 #3 1 1 0 0"), spelled(0x68, "#1 #5"))
		if later := views.H264(slices.Concat(other, picture("#9"))).Visible; first != c.want || later != c.want {
			t.Errorf("%s: %v and then %v, want %v", name, first, later, c.want)
		}
		if got := views.H264(picture("#1")).Visible; got != image.Rect(0, 0, 64, 64) {
			t.Errorf("%s: the other sequence gives %v", name, got)
		}
	}
}

// x265, which makes the fixtures, writes neither predicted sets nor long-term pictures.
func TestHEVCPixelAspectIsFoundBehindAnyReferenceSets(t *testing.T) {
	start := "00000001 0000 000 1 " + strings.Repeat("11111111 ", 12) + " #0 #1 #64 #48 0 #0 #0 #4 1 #1 #0 #0 #0 #1 #0 #1 #0 #0 0 0 0 0 "
	const twoEarlier, aspect = " #2 #0 #0 1 #0 1 ", " 1 1 1 1 11111111 0000000000001010 0000000000000100"
	for _, sets := range []string{
		"#0 0",
		// Each predicted set has a flag or two for each picture of the one before, and for that one's own.
		"#3" + twoEarlier + "1 1 #0 1 00 01  1 0 #2 00 1 1  0",
		"#1" + twoEarlier + "1 #2 11111111 1 10101010 0",
	} {
		var views Views
		picture := slices.Concat(spelled(hevcSPS<<1, start+sets+aspect), spelled(hevcPPS<<1, "00000001 #0 #0"), spelled(hevcFirstIDR<<1, "00000001 1 0 #0"))
		if got := views.HEVC(picture); got != (View{image.Rect(0, 0, 64, 48), frame.Ratio{Num: 5, Den: 2}}) {
			t.Errorf("%s gives %v", sets, got)
		}
	}
}
