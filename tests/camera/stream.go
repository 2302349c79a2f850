package camera

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/framepipe/framepipe/tests/fixtures"
)

// A picture is a grid of black and white cells. The upper half spells its number in
// binary, and the lower half is the upper half's negative.
const columns, rows = 8, 4

// Stream is H.264 whose pictures carry their numbers, from First up to 65535 and then
// from 0. The zero value is 160x144 at 25 frames a second, with a key frame every 5.
type Stream struct {
	Width, Height, Rate, GOP, BFrames int
	First                             int
	// Frames is how many there are: by default, enough for 20 minutes.
	Frames int
}

// Arguments are ffmpeg's, up to the output's format and name.
func (s Stream) Arguments() []string {
	rate := cmp.Or(s.Rate, 25)
	bit := fmt.Sprintf("mod(floor((N+%d)/pow(2,X+%d*mod(Y,%d))),2)", s.First, columns, rows/2)
	source := fmt.Sprintf("nullsrc=s=%dx%d:r=%d,format=gray,geq=lum='255*abs(%s-gte(Y,%d))',scale=%d:%d:flags=neighbor,setsar=1,format=yuv420p",
		columns, rows, rate, bit, rows/2, cmp.Or(s.Width, 160), cmp.Or(s.Height, 144))
	return []string{
		"-v", "error", "-nostdin", "-f", "lavfi", "-i", source, "-frames:v", strconv.Itoa(cmp.Or(s.Frames, 20*60*rate)),
		"-c:v", "libx264", "-preset", "veryfast", "-tune", "zerolatency", "-threads", "1",
		"-x264-params", fmt.Sprintf("keyint=%d:scenecut=0:bframes=%d:b-adapt=0", cmp.Or(s.GOP, 5), s.BFrames),
	}
}

// File writes the stream to a new file with that name, with any further arguments for ffmpeg.
func (s Stream) File(t testing.TB, name string, arguments ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	fixtures.FFmpeg(t, "", append(append(s.Arguments(), arguments...), path)...)
	return path
}

// Number reads the number of a Stream's picture, which may have been resized or
// compressed, but not cropped, padded or turned. It refuses a grey or smeared one.
func Number(picture image.Image) (int, error) {
	bounds := picture.Bounds()
	level := func(column, row int) int {
		x, y := bounds.Dx()*(2*column+1)/(2*columns), bounds.Dy()*(2*row+1)/(2*rows)
		return int(color.GrayModel.Convert(picture.At(bounds.Min.X+x, bounds.Min.Y+y)).(color.Gray).Y)
	}
	number := 0
	for bit := range columns * rows / 2 {
		const clearly = 128
		switch contrast := level(bit%columns, bit/columns) - level(bit%columns, bit/columns+rows/2); {
		case contrast >= clearly:
			number |= 1 << bit
		case contrast > -clearly:
			return 0, fmt.Errorf("the picture carries no number: bit %d has a contrast of %d", bit, contrast)
		}
	}
	return number, nil
}
