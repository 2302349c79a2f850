package stills

import (
	"bytes"
	imagejpeg "image/jpeg"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/jpeg"
	"github.com/framepipe/framepipe/tests/fixtures"
	"github.com/framepipe/framepipe/tests/stages"
)

// Noise makes every block depend on the one before, and fills the data with bytes that need stuffing.
func TestJoinedStripsDecodeAsOnePiece(t *testing.T) {
	folder, random, stage := t.TempDir(), rand.NewChaCha8([32]byte{}), stages.On(stages.Tested)
	var names []string
	for shape, seams := range map[frame.Shape]int{
		{Format: frame.I420, Width: 2051, Height: 2017}:  2, // the last strip has one row
		{Format: frame.I420, Width: 33, Height: 65500}:   1,
		{Format: frame.Y42B, Width: 65499, Height: 43}:   1,
		{Format: frame.Y444, Width: 1001, Height: 2093}:  1,
		{Format: frame.Y444, Width: 1, Height: 16385}:    0,
		{Format: frame.Gray8, Width: 43689, Height: 320}: 9, // the markers' numbers start over
	} {
		picture := fixtures.Must(frame.NewPicture(shape))
		fixtures.Must(random.Read(picture.Storage.(*frame.Block).Data))
		var joined, whole bytes.Buffer
		fixtures.Must(0, jpeg.EncodeStrips(stage, picture, 30, &joined))
		fixtures.Must(0, jpeg.Encode(stage, picture, 30, func(file []byte) { whole.Write(file) }))
		picture.Release()

		markers := 0
		for number := range byte(8) {
			markers += bytes.Count(joined.Bytes()[bytes.Index(joined.Bytes(), []byte{0xff, 0xda}):], []byte{0xff, 0xd0 + number})
		}
		if markers != seams {
			t.Errorf("%s: %d restart markers, want %d", shape, markers, seams)
		}
		names = append(names, shape.String())
		fixtures.Write(t, joined.Bytes(), folder, shape.String()+" joined")
		fixtures.Write(t, whole.Bytes(), folder, shape.String()+" whole")
		// Go's decoder owes nothing to libjpeg, and refuses a marker that is out of place.
		if !reflect.DeepEqual(fixtures.Must(imagejpeg.Decode(&joined)), fixtures.Must(imagejpeg.Decode(&whole))) {
			t.Errorf("%s: Go decodes other pixels", shape)
		}
	}
	pillow(t, folder, `
for name in sys.argv[1:]:
    joined, whole = Image.open(name + " joined"), Image.open(name + " whole")
    assert (joined.mode, joined.size, joined.tobytes()) == (whole.mode, whole.size, whole.tobytes()), name`, names...)
}
