package conformance

import (
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/tests/fixtures"
)

const toJPEGs = " ! framesink location=OUT/{frame:03}.jpg"

func TestFlatColorsSurviveHoweverTheElementsAreLinked(t *testing.T) {
	videos := slices.Concat(fixtures.Must(filepath.Glob(fixtures.Path("bars-*.mp4"))), fixtures.Must(filepath.Glob(fixtures.Path("bars-vp*.webm"))))
	if len(videos) < 15 {
		t.Fatalf("only %d videos of bars", len(videos))
	}
	for _, chain := range []string{
		"colorconv ! nvjpegenc",
		"nvjpegenc",
		"colorconv format=RGB ! nvjpegenc",
		"colorconv format=BGR ! nvjpegenc subsampling=422",
		"colorconv format=NV12 ! nvjpegenc subsampling=444",
		"colorconv width=333 ! nvjpegenc",
		"colorconv ! video/x-raw,format=I420,colorimetry=bt709 ! nvjpegenc",
		"colorconv ! queue ! jpegenc quality=90",
		"colorconv format=RGBP width=431 ! videoconvert ! video/x-raw,format=RGB ! nvjpegenc",
	} {
		for _, video := range videos {
			source := "nvdecsrc @" + filepath.Base(video)
			if strings.Contains(video, "gbr") && decoding == backend.GPU {
				source += " backend=auto"
			}
			expectBars(t, source+" ! "+chain)
		}
	}
}

// videobox drops the colour tags, which leaves the encoder to guess by the size.
func TestElementThatDropsTagsGetsTheInputsOwnYUV(t *testing.T) {
	expectBars(t, "nvdecsrc @bars-untagged-578.mp4 ! colorconv format=I420 ! videobox top=-20 ! nvjpegenc")
}

func TestStockScalerGetsTheWholePicture(t *testing.T) {
	expectBars(t, "nvdecsrc @bars-bt709-limited-8.mp4 ! colorconv format=RGB ! videoscale add-borders=false ! video/x-raw,width=432,height=432 ! nvjpegenc")
}

func TestUnusualPixelFormatsKeepTheirColors(t *testing.T) {
	for _, file := range []string{"bars-rgb.png", "bars-rgb48.png", "bars-palette.png", "bars-bottom-up.bmp", "bars-440.mkv"} {
		expectBars(t, "nvdecsrc backend=auto @"+file+" ! colorconv ! nvjpegenc")
	}
}

func TestMatrixAndRangeOverrideTheTags(t *testing.T) {
	for overrides, right := range map[string]bool{"": false, "matrix=bt709": false, "range=full": false, "matrix=bt709 range=full": true} {
		off := barsError(parse(t, "nvdecsrc @mistagged.mp4 ! colorconv "+overrides+" ! nvjpegenc"+toJPEGs).pictures()[0])
		if right != (off <= 3) {
			t.Errorf("with %q a bar is %d levels off", overrides, off)
		}
	}
}

func TestAfterStockDecoder(t *testing.T) {
	for _, file := range []string{"bars-bt709-limited-8.webm", "bars-bt601-full-8.webm"} {
		for _, chain := range []string{"colorconv ! nvjpegenc", "nvjpegenc"} {
			p := parse(t, "filesrc @"+file+" ! decodebin ! "+chain+" ! framesink location=OUT/{name}-{frame}.jpg")
			if off := barsError(p.pictures()[0]); off > 3 {
				t.Errorf("%s ! %s: a bar is %d levels off", file, chain, off)
			}
			if got, want := fixtures.Files(t, p.out)[0], strings.TrimSuffix(file, ".webm")+"-0.jpg"; got != want {
				t.Errorf("wrote %s, want %s", got, want)
			}
		}
	}
}

// Rows of these widths are padded, so a wrong stride shears the picture.
func TestOddSizesBetweenStockElements(t *testing.T) {
	for _, format := range []string{"I420", "NV12", "RGB", "BGRx", "YUY2", "Y444", "GRAY8", "I420_10LE"} {
		for _, chain := range []string{
			"colorconv format=RGB ! pngenc ! multifilesink location=OUT/%d.png",
			"colorconv format=I420 ! videoconvert ! video/x-raw,format=RGB ! pngenc ! framesink location=OUT/{frame}.png",
			"colorconv format=NV12 ! videoconvert ! video/x-raw,format=RGB ! pngenc ! framesink location=OUT/{frame}.png",
			"colorconv ! jpegenc quality=98 ! multifilesink location=OUT/%d.jpg",
			"nvjpegenc quality=98 ! multifilesink location=OUT/%d.jpg",
		} {
			source := fmt.Sprintf("videotestsrc num-buffers=3 pattern=checkers-8 ! video/x-raw,format=%s,width=101,height=75 ! ", format)
			pictures := parse(t, source+chain).pictures()
			if len(pictures) != 3 || pictures[2].Bounds().Size() != image.Pt(101, 75) {
				t.Fatalf("%s: %d pictures of %v", source+chain, len(pictures), pictures[0].Bounds())
			}
			// The squares are red and green, and green is the lighter in gray.
			for y := 4; y < 72; y += 8 {
				for x := 4; x < 96; x += 8 {
					if _, green, _, _ := pictures[2].At(x, y).RGBA(); (green>>8 > 115) != ((x/8+y/8)%2 == 1) {
						t.Fatalf("%s: the square at %d,%d has %d of green", source+chain, x, y, green>>8)
					}
				}
			}
		}
	}
}

func TestYCgCoAndAWrongMatrixTag(t *testing.T) {
	for _, line := range []string{
		"@ycgco.mp4 ! nvjpegenc",
		"@ycgco.mp4 ! colorconv format=Y444 ! videoconvert ! video/x-raw,format=RGB ! nvjpegenc",
		"@unknown-matrix.mp4 ! colorconv matrix=bt709 ! nvjpegenc",
	} {
		expectBars(t, "nvdecsrc backend=auto "+line)
	}
	for _, stage := range []string{"colorconv", "nvjpegenc"} {
		fixtures.ExpectError(t, stage, parse(t, "nvdecsrc @unknown-matrix.mp4 ! "+stage+" ! fakesink").Play(), "colour matrix 14 of H.273 is not supported")
	}
}

func TestGrayComesOutFullRange(t *testing.T) {
	for _, file := range strings.Fields("limited-h264.mp4 full-h264.mp4 limited-hevc.mp4 limited-10.mp4 full-12.mp4 16.png") {
		for _, chain := range []string{"colorconv format=GRAY8 ! pngenc", "colorconv format=RGB ! pngenc", "nvjpegenc"} {
			picture := parse(t, "nvdecsrc backend=auto @gray-"+file+" ! "+chain+" ! multifilesink location=OUT/%d").pictures()[0]
			for bar := range fixtures.Bars {
				want := uint8((255*bar + 4) / 8)
				if off := colorError(picture, bar*fixtures.BarWidth+30, 80, [3]uint8{want, want, want}); off > 1 {
					t.Errorf("%s ! %s: step %d is %d levels off", file, chain, bar, off)
				}
			}
		}
	}
}

// The bars are opaque, 40% opaque and invisible, from top to bottom.
func TestBackgroundShowsThroughTransparency(t *testing.T) {
	for _, file := range strings.Fields("rgba.png rgba64.png gray.png gray16.png palette.png bgra.bmp") {
		for chain, behind := range map[string][3]uint8{
			"nvjpegenc":                                {255, 255, 255},
			"colorconv ! nvjpegenc":                    {255, 255, 255},
			"colorconv background=black ! pngenc":      {0, 0, 0},
			"colorconv background=#2080c0 ! nvjpegenc": {0x20, 0x80, 0xc0},
		} {
			picture := parse(t, "nvdecsrc backend=auto @alpha-"+file+" ! "+chain+" ! multifilesink location=OUT/%d").pictures()[0]
			for i := range 3 * len(fixtures.Bars) {
				want, alpha := fixtures.Bars[i/3], [3]int{255, 102, 0}[i%3]
				if strings.HasPrefix(file, "gray") {
					want = [3]uint8{want[1], want[1], want[1]}
				}
				for c := range want {
					want[c] = uint8((int(want[c])*alpha + int(behind[c])*(255-alpha) + 127) / 255)
				}
				if off := colorError(picture, i/3*fixtures.BarWidth+30, 26+i%3*53, want); off > 3 {
					t.Fatalf("%s ! %s: bar %d at opacity %d is %d levels off", file, chain, i/3, alpha, off)
				}
			}
		}
	}
}

func TestOpaquePicturesHideTheBackground(t *testing.T) {
	for _, source := range []string{
		"@bars-32-bit.bmp", "@bars-palette.png",
		"@bars-rgb.png ! videoconvert ! video/x-raw,format=RGBA", "@bars-rgb.png ! videoconvert ! video/x-raw,format=BGRx",
	} {
		if off := barsError(firstRGB(t, "nvdecsrc backend=auto "+source+" ! colorconv background=magenta")); off > 0 {
			t.Errorf("%s: a bar is %d levels off", source, off)
		}
	}
}
