package bitstream

import (
	"image"
	"slices"
	"testing"
)

func TestH264CropsFollowEachPicturesParameterSets(t *testing.T) {
	// Each sequence is 20 macroblocks wide and 15 high, and is cropped by 3, 5, 2 and 1 units.
	const baseline, high, size, crop = "01000010 00000000 00011110 ", "01100100 00000000 00011110 ", " #1 0 #19 #14 ", " 1 1 #3 #5 #2 #1 0"
	picture := func(set string) []byte { return spelled(0x65, "#0 #7 "+set+" 0000") }
	var crops Crops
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
		first := crops.H264(slices.Concat(spelled(0x67, c.sequence), spelled(0x68, "#9 #4"), picture("#9")))
		other := slices.Concat(spelled(0x67, baseline+"#5 #0 #2 #1 0 #3 #3 1 1 0 0"), spelled(0x68, "#1 #5"))
		if later := crops.H264(slices.Concat(other, picture("#9"))); first != c.want || later != c.want {
			t.Errorf("%s: %v and then %v, want %v", name, first, later, c.want)
		}
		if got := crops.H264(picture("#1")); got != image.Rect(0, 0, 64, 64) {
			t.Errorf("%s: the other sequence gives %v", name, got)
		}
	}
}
