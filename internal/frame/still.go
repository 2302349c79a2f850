package frame

import (
	"fmt"
	"math"
)

// The limits of giant stills.
const (
	// MaxStillSide is the longest side that libjpeg reads.
	MaxStillSide = 65500
	// MaxStillPixels keeps a picture within the 4 GiB that GStreamer can describe.
	MaxStillPixels = 1_000_000_000
	// maxPlainPixels is the most that is handled in one piece: NVDEC's largest picture.
	maxPlainPixels = 8192 * 8192
)

// Still is what a picture file says beside its pixels.
type Still struct {
	// Profile is an ICC profile, or nil.
	Profile []byte
	Density Density
	// PixelAspect is written to a file whose Density is not. It is zero where the pixels are square.
	PixelAspect Ratio
	// Gray marks a picture without colour, whatever format it has been given since.
	Gray bool
}

// Density is pixels per inch, across and down. The zero value means unknown.
type Density struct{ X, Y float64 }

// PixelAspect is the shape of a pixel: the more of them to an inch across, the narrower. It is zero
// if unknown. Densities within 1% count as equal, since files round them.
func (d Density) PixelAspect() Ratio {
	aspect := Ratio{int(math.Round(d.Y)), int(math.Round(d.X))}.Reduced()
	if aspect.Known() && math.Abs(d.X-d.Y) <= d.X/100 {
		return Square
	}
	return aspect
}

// ProfileFits reports whether there is a profile, and it is for gray or else for RGB.
func (s *Still) ProfileFits(gray bool) bool {
	const spaceAt = 16
	space := "RGB "
	if gray {
		space = "GRAY"
	}
	return len(s.Profile) >= spaceAt+len(space) && string(s.Profile[spaceAt:][:len(space)]) == space
}

// IsGiant reports whether a still of that size is a giant.
func IsGiant(width, height int) bool {
	return max(width, height) > MaxSide || width*height > maxPlainPixels
}

// Giant reports whether the picture is kept off the GPU, but for a strip at a time.
// No frame of a video is.
func (p *Picture) Giant() bool {
	return max(p.Width, p.Height) > MaxSide || p.Still != nil && IsGiant(p.Width, p.Height)
}

// CheckStillSize refuses a size that not even a giant still may have.
func CheckStillSize(width, height int) error {
	if width < 1 || height < 1 || width > MaxStillSide || height > MaxStillSide {
		return fmt.Errorf("a %dx%d picture is outside the limit of 1 to %d pixels a side, which is JPEG's", width, height, MaxStillSide)
	} else if width*height > MaxStillPixels {
		return fmt.Errorf("a %dx%d picture is outside the limit of %d megapixels", width, height, MaxStillPixels/1_000_000)
	}
	return nil
}

// CheckResize refuses a size that a picture of that shape may not be given. Sides above
// MaxSide are for giants that do not grow, as their memory has been set aside.
func CheckResize(in Shape, width, height int) error {
	if IsGiant(in.Width, in.Height) && width*height <= max(in.Width*in.Height, maxPlainPixels) {
		return CheckStillSize(width, height)
	}
	return CheckSize(width, height)
}
