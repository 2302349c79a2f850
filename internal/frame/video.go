package frame

import (
	"cmp"
	"fmt"
	"time"
)

// Ratio is a fraction. The zero value means unknown.
type Ratio struct{ Num, Den int }

// Square is the aspect of square pixels.
var Square = Ratio{1, 1}

// Known reports whether both terms are positive.
func (r Ratio) Known() bool { return r.Num > 0 && r.Den > 0 }

// Float returns the fraction's value.
func (r Ratio) Float() float64 { return float64(r.Num) / float64(r.Den) }

// Period returns the time between frames at this rate, or zero if it is unknown.
func (r Ratio) Period() time.Duration {
	if !r.Known() {
		return 0
	}
	return time.Second * time.Duration(r.Den) / time.Duration(r.Num)
}

// Reduced returns the fraction in lowest terms, or the zero value if unknown.
func (r Ratio) Reduced() Ratio {
	if !r.Known() {
		return Ratio{}
	}
	divisor, rest := r.Num, r.Den
	for rest != 0 {
		divisor, rest = rest, divisor%rest
	}
	return Ratio{r.Num / divisor, r.Den / divisor}
}

// UnlessSquare writes a pixel aspect as in "4:3", or returns nothing for one that is square or unknown.
func (r Ratio) UnlessSquare() string {
	if !r.Known() || r.Num == r.Den {
		return ""
	}
	return fmt.Sprintf("%d:%d", r.Num, r.Den)
}

// Seconds rounds once, so that 1.957 s prints as that. Duration.Seconds rounds twice.
func Seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// Video is what consecutive pictures of a stream have in common.
type Video struct {
	Shape
	Color       Color
	PixelAspect Ratio
	// Rate is the nominal frames per second; times come from the frames.
	Rate        Ratio
	Orientation Orientation
	Scan        Scan
	// Unmapped marks HDR video that the user chose not to map, so that an
	// encoder leaves it alone too.
	Unmapped bool
	// HiddenGray marks YUV that was coded as gray, and whose chroma the decoder has made up.
	HiddenGray bool
	// bits is 0 where the format tells.
	bits int
}

// IsGray reports whether the video was coded as gray.
func (v Video) IsGray() bool { return v.Format.Model == ModelGray || v.HiddenGray }

// Bits is the depth that the samples were coded at. Where that is less than the format's,
// the coded value is in a sample's high bits.
func (v Video) Bits() int { return cmp.Or(v.bits, v.Format.Depth-v.Format.unused) }

// Widened reports that the format does not tell Bits.
func (v Video) Widened() bool { return v.bits != 0 }

// CodedAt returns the video with that as its Bits, if its format can hold such samples in its high bits.
func (v Video) CodedAt(bits int) Video {
	v.bits = 0
	if v.Format.Depth == 16 && bits > 8 && bits <= 16 && bits != v.Bits() {
		v.bits = bits
	}
	return v
}

// Turned returns the video with its size and pixel aspect as they are after o.
func (v Video) Turned(o Orientation) Video {
	if o&Transpose != 0 {
		v.Width, v.Height = v.Height, v.Width
		v.PixelAspect = Ratio{v.PixelAspect.Den, v.PixelAspect.Num}
	}
	return v
}

// Scan says whether a frame is two woven fields, and which is the earlier.
type Scan uint8

// The scans.
const (
	Progressive Scan = iota
	TopFieldFirst
	BottomFieldFirst
)

// TimeTolerance is how early a frame may be and still count as at a time: Matroska
// rounds to milliseconds.
const TimeTolerance = time.Millisecond

// Input is where frames come from.
type Input struct {
	// Source is the location that was opened.
	Source string
	// Name is what {name} stands for in an output path.
	Name string
}

// Identity says which frame a picture is.
type Identity struct {
	Input
	// Index is the frame's position among those that a full decode gives.
	Index int64
	// Time is the time since frame 0.
	Time time.Duration
	// Clip numbers the clips of an input from 0. Without clips it is 0.
	Clip int64
	// Clipped says that the frame is part of a clip.
	Clipped bool
	// RequestedTime is the time that the frame or its clip was taken for, if Requested is set.
	RequestedTime time.Duration
	Requested     bool
	// Captured is when a live input gave the frame. For any other input it is zero.
	Captured time.Time
	// Measures are set if Measured is, which is once the frame has been through frameselect.
	Measures Measures
	Measured bool
}

// Live reports whether the frame is from a live input.
func (id Identity) Live() bool { return !id.Captured.IsZero() }
