package helper

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/transform"
)

// augment is the crop and the flip of a training clip. The crop is placed here, since Python does not know the video's size.
type augment struct {
	// Crop is center, random or random-resized.
	Crop string
	Flip bool
	Seed uint64
	// ShortSide, unless zero, is what the picture is resized to before a center or random crop.
	ShortSide int `json:"short_side"`
	// Scale and Ratio bound the share of the area and the aspect ratio of a random-resized crop.
	Scale, Ratio [2]float64
}

// resizedTries is how many random-resized crops are drawn in search of one that fits, as in torchvision.
const resizedTries = 10

// apply completes the settings for a video whose first frame is known. A nil augment changes nothing.
func (a *augment) apply(s *transform.Settings, first frame.Video) {
	if a == nil {
		return
	}
	if s.Mirror = a.Flip; a.Crop == "center" && a.ShortSide == 0 {
		return // That is what Fit does.
	}
	if !s.NoAutorotate {
		first = first.Turned(first.Orientation)
	}
	pixel := 1.0
	if first.PixelAspect.Known() {
		pixel = first.PixelAspect.Float()
	}
	random := rand.New(rand.NewPCG(a.Seed, 0))
	width, height, centred := a.size(random, float64(first.Width)*pixel, float64(first.Height), s)
	place := func(length float64, side int) (from, to int) {
		pixels := min(side, max(1, int(math.Round(length))))
		if from = (side - pixels) / 2; !centred {
			from = random.IntN(side - pixels + 1)
		}
		return from, from + pixels
	}
	left, right := place(width/pixel, first.Width)
	top, bottom := place(height, first.Height)
	s.Crop, s.Fit = image.Rect(left, top, right, bottom), convert.Stretch
}

// size chooses that of the crop, in a picture of square pixels.
func (a *augment) size(random *rand.Rand, wide, high float64, out *transform.Settings) (width, height float64, centred bool) {
	if a.Crop != "random-resized" {
		scale := min(wide/float64(out.Width), high/float64(out.Height))
		if a.ShortSide > 0 {
			scale = min(scale, min(wide, high)/float64(a.ShortSide))
		}
		return scale * float64(out.Width), scale * float64(out.Height), a.Crop == "center"
	}
	for range resizedTries {
		area := wide * high * (a.Scale[0] + random.Float64()*(a.Scale[1]-a.Scale[0]))
		ratio := a.Ratio[0] * math.Pow(a.Ratio[1]/a.Ratio[0], random.Float64())
		if width, height = math.Sqrt(area*ratio), math.Sqrt(area/ratio); width <= wide && height <= high {
			return width, height, false
		}
	}
	return min(wide, high*a.Ratio[1]), min(high, wide/a.Ratio[0]), true
}
