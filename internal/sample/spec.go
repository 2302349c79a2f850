// Package sample chooses frames by their indices and times. It knows nothing of
// codecs, so its choice is the same however the frames are decoded.
package sample

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
)

// Short says what to do where there are too few frames for Count or a clip.
type Short int

// The remedies.
const (
	Keep Short = iota
	Repeat
	Skip
	Fail
)

// Span is the indices from First to Last, both included.
type Span struct{ First, Last int64 }

// Spec is a choice of frames. The zero value takes them all.
type Spec struct {
	// Start and End are seconds, or nil. The samplers work between them.
	Start, End *big.Rat

	// At most one of the samplers is set. Frames are sorted. An empty list that is not nil takes no frame.
	Every     int
	Rate      *big.Rat
	Count     int
	Frames    []Span
	Times     []*big.Rat
	Keyframes bool
	// Indices takes frames in the order given, and as often as they are named.
	Indices []int64

	// Tolerance, if not nil, makes Times take the nearest frame within so many seconds of
	// each, in their own order.
	Tolerance *big.Rat
	// TimesInOrder keeps the order and the repeats of Times that have no Tolerance.
	TimesInOrder bool

	// Seed, if not nil, makes Count's choice within each part a hash of it and Name.
	Seed *int
	Name string

	// ClipLength, if not zero, makes each chosen frame the start of a clip.
	ClipLength, ClipStride int
	// ClipRate, if not nil, takes the place of ClipStride. A clip has the frames that are on screen so many times a second.
	ClipRate *big.Rat
	Short    Short

	// MaxFrames, if not zero, thins the sampler's choice evenly to at most so many frames. Clips stay whole.
	MaxFrames int
}

func (s *Spec) samplers() (names []string) {
	for _, sampler := range []struct {
		name string
		set  bool
	}{
		{"every", s.Every > 0}, {"fps", s.Rate != nil}, {"count", s.Count > 0},
		{"frames", s.Frames != nil}, {"times", s.Times != nil}, {"keyframes", s.Keyframes}, {"indices", s.Indices != nil},
	} {
		if sampler.set {
			names = append(names, sampler.name)
		}
	}
	return names
}

// Check refuses settings that do not go together.
func (s *Spec) Check() error {
	switch names := s.samplers(); {
	case len(names) > 1:
		return fmt.Errorf("%s exclude each other; keep one", strings.Join(names, " and "))
	case s.End != nil && s.End.Cmp(s.start()) <= 0:
		return errors.New("end must be later than start")
	case s.Seed != nil && s.Count == 0:
		return errors.New("seed needs count")
	case s.Tolerance != nil && s.Times == nil:
		return errors.New("tolerance needs times")
	case s.ClipStride > 1 && s.ClipLength == 0:
		return errors.New("clip-stride needs clip-length")
	case s.ClipRate != nil && s.ClipLength == 0:
		return errors.New("clip-fps needs clip-length")
	case s.ClipRate != nil && s.ClipStride > 1:
		return errors.New("clip-fps and clip-stride exclude each other; keep one")
	case s.MaxFrames > 0 && s.MaxFrames < s.ClipLength:
		return fmt.Errorf("max-frames keeps whole clips, and %d has no room for one of %d frames", s.MaxFrames, s.ClipLength)
	}
	return nil
}

// Consecutive reports whether the frames are all those from the first on, once each.
func (s *Spec) Consecutive() bool {
	return s.start().Sign() == 0 && s.ClipLength == 0 && s.MaxFrames == 0 && (s.Every == 1 || s.samplers() == nil)
}

// Reorders reports whether a frame may come after a later one. The frames then play end
// to end, and not at their own times.
func (s *Spec) Reorders() bool {
	return s.ClipLength > 0 || s.Tolerance != nil || s.TimesInOrder || s.Indices != nil
}

// needsLength reports whether the sampler can work only on a whole video.
func (s *Spec) needsLength() bool {
	return s.Count > 0 || s.Frames != nil || s.Times != nil || s.Indices != nil
}

func (s *Spec) start() *big.Rat {
	if s.Start == nil {
		return new(big.Rat)
	}
	return s.Start
}

// SampledRate is the rate of the frames chosen: unknown where the sampler has none.
func (s *Spec) SampledRate(nominal frame.Ratio) frame.Ratio {
	if s.ClipRate != nil {
		return ratio(s.ClipRate)
	} else if !nominal.Known() || s.ClipLength > 0 {
		return nominal
	}
	rate := big.NewRat(int64(nominal.Num), int64(nominal.Den)*int64(max(1, s.Every)))
	if s.Rate != nil && s.Rate.Cmp(rate) < 0 {
		rate = s.Rate
	}
	if s.needsLength() || s.Keyframes || s.MaxFrames > 0 {
		return frame.Ratio{}
	}
	return ratio(rate)
}

// ratio is unknown for a rate whose terms are too large for caps.
func ratio(rate *big.Rat) frame.Ratio {
	if max(rate.Num().BitLen(), rate.Denom().BitLen()) > 31 {
		return frame.Ratio{}
	}
	return frame.Ratio{Num: int(rate.Num().Int64()), Den: int(rate.Denom().Int64())}
}
