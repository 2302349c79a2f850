package conformance

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

func TestFourByteFormatsAreRGBAnd255(t *testing.T) {
	for _, conversion := range []string{
		"nvdecsrc @h264.mp4 frames=3 ! colorconv",
		"nvdecsrc @h264.mp4 frames=3 ! colorconv width=100 height=100 fit=pad",
		"videotestsrc num-buffers=1 pattern=ball foreground-color=0x4d2080c0 background-color=0x80ff8000 ! video/x-raw,format=RGBA,width=64,height=8 ! colorconv background=red",
	} {
		for format, plain := range map[string]string{"RGBA": "RGB", "RGBx": "RGB", "BGRA": "BGR", "BGRx": "BGR"} {
			var want []byte
			for pixel := range slices.Chunk(parse(t, conversion+" format="+plain+" ! "+keeping).samples()[0].GetBuffer().Bytes(), 3) {
				want = append(append(want, pixel...), 255)
			}
			for _, choice := range []string{" format=", " ! video/x-raw,format="} {
				if !bytes.Equal(parse(t, conversion+choice+format+" ! "+keeping).samples()[0].GetBuffer().Bytes(), want) {
					t.Errorf("%s%s%s is not %s and 255", conversion, choice, format, plain)
				}
			}
		}
	}
}

func TestTheFormatSuitsWhatFollows(t *testing.T) {
	// This is the order in which x264enc lists its formats.
	const encoder = "video/x-raw,format={Y444,Y42B,I420} ! queue ! theoraenc"
	for _, c := range []struct{ in, rest, want string }{
		{"I420", "! " + encoder, "I420"},
		{"NV12", "width=32 ! " + encoder, "I420"},
		{"P010_10LE", "! " + encoder, "I420"},
		{"YUY2", "! " + encoder, "Y42B"},
		{"Y444", "! " + encoder, "Y444"},
		{"I420", "width=33 ! " + encoder, "Y444"},
		{"I420", "format=Y444 ! " + encoder, "Y444"},
		{"I420", "! video/x-raw,format={Y444,I420}", "Y444"},
		{"YUY2", "! colorconv ! " + encoder, "I420"},
		{"I420", "! jpegenc", "I420"},
		{"I420", "! pngenc", "RGB"},
		{"I420", "! video/x-raw,format={BGRx,BGRA,RGB16}", "BGRx"},
	} {
		p := parse(t, "videotestsrc num-buffers=1 ! video/x-raw,width=64,height=48,format="+c.in+" ! colorconv name=c "+c.rest+" ! fakesink")
		fixtures.Check(t, p.Play())
		if caps := p.Element("c").GetStaticPad("src").GetCurrentCaps().String(); !strings.Contains(caps, "format=(string)"+c.want+",") {
			t.Errorf("%+v gave %s", c, caps)
		}
	}
}
