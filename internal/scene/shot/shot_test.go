package shot

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/frame"
)

// A video gives the luma above black at a place in a frame.
type video func(i, x, y int) float64

// scene is a still picture of smooth random hills, which tiles the plane.
func scene(seed uint64) video {
	const size, step = 64, 8
	random := rand.New(rand.NewPCG(seed, 0))
	var heights [size][size]float64
	for i := range size * size {
		heights[i/size][i%size] = 20 + 160*random.Float64()
	}
	return func(_, x, y int) float64 {
		along := func(row *[size]float64) float64 {
			return mix(row[x/step%size], row[(x/step+1)%size], float64(x%step)/step)
		}
		return mix(along(&heights[y/step%size]), along(&heights[(y/step+1)%size]), float64(y%step)/step)
	}
}

func mix(a, b, share float64) float64 { return a + (b-a)*min(max(share, 0), 1) }

func flat(level float64) video { return func(_, _, _ int) float64 { return level } }

// into dissolves to another video, which is whole at the last frame. It is a cut if that is also the first.
func (v video) into(next video, first, last int) video {
	return func(i, x, y int) float64 {
		if i < first {
			return v(i, x, y)
		} else if i >= last {
			return next(i, x, y)
		}
		return mix(v(i, x, y), next(i, x, y), float64(i-first+1)/float64(last-first+1))
	}
}

func (v video) cut(next video, at int) video { return v.into(next, at, at) }

func (v video) panned(speed int) video {
	return func(i, x, y int) float64 { return v(i, x+i*speed, y+i*speed/4) }
}

func (v video) lit(gain, lift float64) video {
	return func(i, x, y int) float64 { return v(i, x, y)*gain + lift }
}

func (v video) repeated(times int) video {
	return func(i, x, y int) float64 { return v(i-i%times, x, y) }
}

func (v video) noisy(reach float64) video {
	random := rand.New(rand.NewPCG(1, 2))
	return func(i, x, y int) float64 { return v(i, x, y) + reach*(2*random.Float64()-1) }
}

func (v video) boxed(left, top int) video {
	return func(i, x, y int) float64 {
		if x < left || x >= usual.Width-left || y < top || y >= usual.Height-top {
			return 0
		}
		return v(i, x, y)
	}
}

var usual = frame.Shape{Format: frame.I420, Width: 128, Height: 72}

// draw makes a frame whose rows are padded. The brighter it is, the redder.
func (v video) draw(shape frame.Shape, i int) *frame.Picture {
	layout := shape.Layout(16, 1)
	p := &frame.Picture{Shape: shape, Planes: layout.Slice(slices.Repeat([]byte{128}, layout.Size))}
	for y := range shape.Height {
		row := p.Row(0, y)
		for x := range row {
			row[x] = uint8(min(max(16.5+v(i, x, y), 0), 235))
			p.Planes[2].Data[y/2*p.Planes[2].Stride+x/2] = 124 + row[x]/4
		}
	}
	return p
}

// starts returns the frames at which shots begin, and checks that each frame is answered in time.
func starts(t *testing.T, d *Detector, v video, shape frame.Shape, frames int, interval time.Duration) (found []int) {
	t.Helper()
	var answers []bool
	for i := range frames {
		answers = append(answers, d.Add(v.draw(shape, i), time.Duration(i)*interval)...)
		if behind := i + 1 - len(answers); behind < 0 || behind > MaxDelay {
			t.Fatalf("%d answers after %d frames", len(answers), i+1)
		}
	}
	if answers = append(answers, d.Flush()...); len(answers) != frames {
		t.Fatalf("%d answers for %d frames", len(answers), frames)
	}
	for i, begins := range answers {
		if begins {
			found = append(found, i)
		}
	}
	return found
}

const pal = 40 * time.Millisecond

var a, b, c, black, white = scene(1), scene(2), scene(3), flat(0), flat(219)

func TestCutsAreFoundToTheFrame(t *testing.T) {
	fast := a.panned(10)
	for name, test := range map[string]struct {
		video video
		want  []int
	}{
		"still":                   {a.cut(b, 20), []int{20}},
		"second and last frames":  {a.cut(b, 1).cut(c, 39), []int{1, 39}},
		"short shot":              {a.cut(b, 10).cut(a, 16), []int{10, 16}},
		"between pans":            {fast.cut(b.panned(7), 20), []int{20}},
		"dark":                    {a.cut(b, 20).lit(0.1, 0).noisy(2), []int{20}},
		"letterboxed":             {a.cut(b, 20).boxed(0, 13), []int{20}},
		"pillarboxed":             {a.cut(b, 20).boxed(43, 0), []int{20}},
		"repeated frames":         {fast.cut(b.lit(0.5, 0), 20).repeated(4), []int{20}},
		"plain frames":            {flat(60).cut(flat(150), 20), []int{20}},
		"black between":           {a.cut(black, 10).cut(b, 25), []int{25}},
		"black first":             {black.cut(a, 12), []int{12}},
		"flash between":           {a.cut(b.lit(2, 150), 18).cut(b, 20), []int{18}},
		"no cut in a pan":         {fast, nil},
		"nor at a flash":          {a.cut(a.lit(2, 100), 20).cut(a, 23), nil},
		"nor at a white flash":    {a.panned(2).cut(white, 20).cut(a.panned(2), 22), nil},
		"nor at a flash in a pan": {fast.cut(fast.lit(1.5, 40), 20).cut(fast, 22), nil},
		"nor at a stray frame":    {a.cut(b, 20).cut(a, 21), nil},
		"nor as the light drops":  {a.into(a.lit(0.3, 0), 10, 25), nil},
		"nor in noise":            {a.noisy(30), nil},
		"nor in noisy darkness":   {flat(8).noisy(3).into(flat(8).noisy(5), 5, 35), nil},
		"nor at a last fade":      {a.into(black, 10, 30), nil},
	} {
		if got := starts(t, &Detector{}, test.video, usual, 40, pal); !slices.Equal(got, test.want) {
			t.Errorf("%s: shots begin at %v, want %v", name, got, test.want)
		}
	}
}

func TestAGradualChangeIsFoundOnceInItsSecondHalf(t *testing.T) {
	const first = 10
	for _, test := range []struct {
		frames   int
		interval time.Duration
	}{{6, pal}, {12, pal}, {24, pal}, {50, pal}, {90, time.Second / 60}, {8, time.Second / 5}} {
		middle, last := first+test.frames/2, first+test.frames
		for name, v := range map[string]video{
			"dissolve":           a.into(b, first, last),
			"fade through black": a.into(black, first, middle).into(b, middle+1, last),
			"fade through white": a.into(white, first, middle).into(b, middle+1, last),
		} {
			if got := starts(t, &Detector{}, v, usual, last+30, test.interval); len(got) != 1 || got[0] < middle || got[0] > last {
				t.Errorf("a %s from %d to %d, with %v between frames: shots begin at %v", name, first, last, test.interval, got)
			}
		}
	}
}

func TestEachFrameOfAThinnedVideoCanBeAShot(t *testing.T) {
	v := a.cut(b.lit(0.5, 0), 1).cut(a, 2).cut(c.lit(1, 50), 5)
	if got, want := starts(t, &Detector{}, v, usual, 8, 2*time.Second), []int{1, 2, 5}; !slices.Equal(got, want) {
		t.Errorf("shots begin at %v, want %v", got, want)
	}
}

func TestALowerThresholdFindsMore(t *testing.T) {
	corner := func(i, x, y int) float64 { return a.cut(b, 10)(i*min(x/96, 1), x, y) }
	d := &Detector{}
	if got := starts(t, d, corner, usual, 20, pal); got != nil {
		t.Errorf("by default, a change to a quarter of the picture begins shots at %v", got)
	}
	d.Threshold = 0.08
	for range 2 { // Flush keeps the threshold, and nothing else.
		if got := starts(t, d, corner, usual, 20, pal); !slices.Equal(got, []int{10}) {
			t.Errorf("shots begin at %v, want [10]", got)
		}
	}
}

func TestAnySizeLengthAndTimesAreAnswered(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {2, 400}, {400, 2}, {33, 17}} {
		shape := frame.Shape{Format: frame.I420, Width: size[0], Height: size[1]}
		for _, frames := range []int{0, 1, MaxDelay + 1, 120} {
			for _, interval := range []time.Duration{0, -pal} {
				t.Run(fmt.Sprint(shape, frames, interval), func(t *testing.T) {
					if got := starts(t, &Detector{}, a, shape, frames, interval); got != nil {
						t.Errorf("a still picture has shots at %v", got)
					}
				})
			}
		}
	}
}

func BenchmarkAdd(bench *testing.B) {
	var pictures []*frame.Picture
	for i := range 100 {
		pictures = append(pictures, a.panned(3).cut(b, 50).draw(frame.Shape{Format: frame.I420, Width: 320, Height: 180}, i))
	}
	var d Detector
	for i := 0; bench.Loop(); i++ {
		d.Add(pictures[i%len(pictures)], time.Duration(i)*pal)
	}
}
