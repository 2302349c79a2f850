package imagefile_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/codec/imagefile"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/tests/fixtures"
)

func FuzzEXIF(f *testing.F) {
	for _, file := range []string{"exif-6.jpg", "exif-3.png"} {
		data := fixtures.Read(f, fixtures.Path(file))
		f.Add(data[max(bytes.Index(data, []byte("MM\x00*")), bytes.Index(data, []byte("II*\x00"))):][:26])
	}
	f.Add([]byte("II*\x00\x08\x00\x00\x00\x01\x00\x1a\x01\x05\x00\x01\x00\x00\x00\x16\x00\x00\x00\x2c\x01\x00\x00\x01\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, tiff []byte) {
		tiff = slices.Clip(tiff)
		if d := imagefile.EXIFDensity(tiff); !(d.X >= 0 && d.Y >= 0) || math.IsInf(d.X+d.Y, 0) {
			t.Fatalf("the density is %v", d)
		}
		png := slices.Concat(binary.BigEndian.AppendUint32([]byte("\x89PNG\r\n\x1a\n"), uint32(len(tiff))), []byte("eXIf"), tiff, []byte("csum"))
		if got, want := imagefile.PNGOrientation(png), imagefile.EXIFOrientation(tiff); got != want {
			t.Fatalf("in a PNG it is %v, and alone %v", got, want)
		}
		if cut := imagefile.PNGOrientation(slices.Clip(png[:len(png)-1])); cut != frame.Upright {
			t.Fatalf("a chunk that is cut short gives %v", cut)
		}
	})
}
