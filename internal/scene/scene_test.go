package scene

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/scene/criteria"
)

var gray = frame.Video{Shape: frame.Shape{Format: frame.Gray8, Width: 320, Height: 96}, Color: frame.Untagged}

const between = 100 * time.Millisecond

// view describes a frame of a test film: blocks of random levels, and what is done to them.
type view struct {
	subject uint64
	// blur is the length of a horizontal smear, and light what is added to the exposure of 1.
	blur         int
	light, noise float64
	object       image.Rectangle
	// over, if set, is blended in by that share.
	over  *view
	share float64
}

func (v view) draw(noise *rand.Rand) *frame.Picture {
	picture, _ := frame.NewPicture(gray.Shape)
	subject, levels := rand.New(rand.NewPCG(v.subject, 1)), make([]float64, gray.Width/8+8)
	for y := range gray.Height {
		for i := 0; i < len(levels) && y%8 == 0; i++ {
			levels[i] = 40 + 120*subject.Float64()
		}
		row := picture.Row(0, y)
		for x := range row {
			sum := 0.0
			for i := range v.blur + 1 {
				sum += levels[(x+i)/8]
			}
			if sum /= float64(v.blur + 1); image.Pt(x, y).In(v.object) {
				sum = 220
			}
			if sum *= 1 + v.light; v.noise > 0 {
				sum += v.noise * noise.NormFloat64()
			}
			row[x] = uint8(min(max(sum, 0), 255))
		}
	}
	if v.over != nil {
		other := v.over.draw(noise)
		defer other.Release()
		for y := range gray.Height {
			for x, level := range other.Row(0, y) {
				picture.Row(0, y)[x] = uint8((1-v.share)*float64(picture.Row(0, y)[x]) + v.share*float64(level))
			}
		}
	}
	return picture
}

func film(frames int, viewAt func(i int) view) (views []view) {
	for i := range frames {
		views = append(views, viewAt(i))
	}
	return views
}

// result has a letter for each frame: K if it was kept, and otherwise the first of its cause.
type result struct {
	*Selector[int]
	fates    []byte
	kept     []int
	measures []frame.Measures
	warnings []string
}

func start(t *testing.T, settings criteria.Settings) *result {
	r := &result{}
	settings.DuplicateThreshold, settings.BlackThreshold, settings.BlurThreshold, settings.MotionThreshold = 0.003, 0.08, 0.75, 0.002
	if settings.MaxBytes == 0 {
		settings.MaxBytes = math.MaxInt64
	}
	settle := func(i int, fate byte) {
		if r.fates[i] != '?' {
			t.Errorf("frame %d came back twice", i)
		}
		r.fates[i] = fate
	}
	letters := map[Cause]byte{Black: '0', Blurred: 'b', Still: '.', NotPicked: '-', Duplicate: 'd', Discarded: 'x'}
	r.Selector = NewSelector(settings, backend.NewStage(backend.Request{}, nil), Host[int]{
		Keep: func(i int, m frame.Measures) {
			settle(i, 'K')
			r.kept, r.measures = append(r.kept, i), append(r.measures, m)
		},
		Drop: func(i int, cause Cause) { settle(i, letters[cause]) },
		Warn: func(text string) { r.warnings = append(r.warnings, text) },
	})
	t.Cleanup(r.Close)
	return r
}

func (r *result) add(v view) error {
	i := len(r.fates)
	picture := v.draw(rand.New(rand.NewPCG(uint64(i), 2)))
	defer picture.Release()
	r.fates = append(r.fates, '?')
	return r.Add(Frame{Picture: picture, Video: gray, Time: time.Duration(i) * between}, i)
}

func (r *result) play(t *testing.T, views []view) *result {
	t.Helper()
	for _, v := range views {
		if err := r.add(v); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func expect(t *testing.T, settings criteria.Settings, want string, viewAt func(i int) view) *result {
	t.Helper()
	r := start(t, settings).play(t, film(len(want), viewAt))
	if r.Drain(); string(r.fates) != want {
		t.Errorf("got  %s\nwant %s", r.fates, want)
	}
	return r
}

func boxAt(x int) image.Rectangle { return image.Rect(x, 40, x+16, 56) }

func TestMeasures(t *testing.T) {
	r := expect(t, criteria.Settings{}, "KKKKK", func(i int) view {
		return []view{{}, {light: 0.1}, {object: image.Rect(0, 0, 80, 96)}, {blur: 8}, {light: -1}}[i]
	})
	m := r.measures
	if math.Abs(m[0].Brightness-100.0/255) > 0.02 || m[1].Brightness <= m[0].Brightness || m[4].Brightness != 0 {
		t.Errorf("brightness: %+v", m)
	}
	if m[0].Change != 0 || m[1].Change != 0 || math.Abs(m[2].Change-0.25) > 0.02 {
		t.Errorf("change: %+v", m)
	}
	if m[3].Sharpness > 0.7*m[0].Sharpness || m[4].Sharpness != 0 {
		t.Errorf("sharpness: %+v", m)
	}
}

func TestDuplicatesAreJudgedAgainstTheLastFrameKept(t *testing.T) {
	settings := criteria.Settings{DropDuplicates: true}
	expect(t, settings, "KdddddKddd", func(i int) view {
		return view{noise: 8, light: 0.1 * float64(i%2), object: boxAt(100 * (i / 6))}
	})
	// Each frame adds one cell, and six are enough.
	expect(t, settings, "KdddddKdddddK", func(i int) view { return view{object: image.Rect(0, 0, 4*i, 4)} })
}

func TestBlackFrames(t *testing.T) {
	expect(t, criteria.Settings{DropBlack: true}, "00KK", func(i int) view {
		return []view{{light: -1}, {light: -0.95, noise: 4}, {light: -0.8}, {}}[i]
	})
}

func TestBlurIsJudgedWithinTheShot(t *testing.T) {
	// Frame 8 is only dim, and the second shot is soft throughout.
	expect(t, criteria.Settings{DropBlurred: true}, "bKKKKKKKKKKKKKbbbKKKKKKKKKKKKKKKKKKKKKKK", func(i int) view {
		switch {
		case i == 0 || i >= 14 && i <= 16:
			return view{blur: 8}
		case i == 8:
			return view{light: -0.5}
		case i >= 24:
			return view{subject: 1, blur: 8}
		}
		return view{}
	})
}

func TestOneFrameOfEachShotOrPeriod(t *testing.T) {
	shots := func(i int) view {
		if i == 7 || i == 13 {
			return view{subject: uint64(i / 12)}
		}
		return view{subject: uint64(i / 12), blur: 1}
	}
	expect(t, criteria.Settings{PerShot: true}, "K-----------K-----------", shots)
	r := expect(t, criteria.Settings{PerShot: true, Sharpest: true}, "-------K-----K----------", shots)
	if r.measures[0].Shot != 0 || r.measures[1].Shot != 1 {
		t.Errorf("the shots are %+v", r.measures)
	}
	expect(t, criteria.Settings{Period: time.Second}, "K---------K---------K---", shots)
	expect(t, criteria.Settings{Period: time.Second, Sharpest: true}, "-------K-----K------K---", shots)
}

func TestASoftShotIsNotShownByItsDissolveIntoASharpOne(t *testing.T) {
	r := start(t, criteria.Settings{PerShot: true, Sharpest: true}).play(t, film(70, func(i int) view {
		return view{blur: 8, over: &view{subject: 1}, share: min(max(float64(i-20)/16, 0), 1)}
	}))
	if r.Drain(); len(r.kept) != 2 || r.kept[0] > 22 || r.kept[1] < 34 {
		t.Errorf("the dissolve is from frame 20 to 36, and the picks are %v", r.kept)
	}
}

func TestMotion(t *testing.T) {
	// The light fades by 40% meanwhile.
	passing := func(i int) view {
		return view{noise: 6, light: -0.01 * float64(i), object: boxAt(20 * min(max(i-19, 0), 3))}
	}
	expect(t, criteria.Settings{Motion: true}, "....................KKK.................", passing)
	expect(t, criteria.Settings{Motion: true, Before: 3 * between, After: 5 * between}, ".................KKKKKKKKKKK............", passing)
}

func TestAMaskHidesAClock(t *testing.T) {
	clock := func(i int) view { return view{object: boxAt(20 * (i % 2))} }
	mask := []image.Rectangle{image.Rect(200, 0, 210, 10), image.Rect(0, 40, 36, 56)}
	expect(t, criteria.Settings{Motion: true}, ".KKK", clock)
	expect(t, criteria.Settings{Motion: true, Mask: mask}, "....", clock)
	expect(t, criteria.Settings{DropDuplicates: true, Mask: mask}, "Kddd", clock)
	for want, box := range map[string]image.Rectangle{"lies outside the 320x96": image.Rect(320, 0, 330, 9), "whole picture": image.Rect(0, 0, 999, 999)} {
		r := start(t, criteria.Settings{Mask: []image.Rectangle{box}})
		if err := r.add(view{}); err == nil || !strings.Contains(err.Error(), want) || string(r.fates) != "x" {
			t.Errorf("%v: %v, and the frame is %s", box, err, r.fates)
		}
	}
}

const frameBytes = 320*96 + lookBytes

func TestAtTheBoundTheOldestFramesBeforeMotionGo(t *testing.T) {
	settings := criteria.Settings{Motion: true, Before: time.Hour, MaxBytes: 20 * frameBytes}
	r := expect(t, settings, strings.Repeat(".", 26)+"KKKKK"+strings.Repeat(".", 19), func(i int) view { return view{object: boxAt(i / 30 * 50)} })
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "before") {
		t.Errorf("the warnings are %q", r.warnings)
	}
}

func TestEveryFrameComesBackOnceInOrderAndWithinTheBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	maybe := func() bool { return random.IntN(2) == 0 }
	for range 30 {
		s := criteria.Settings{
			DropDuplicates: maybe(), DropBlack: maybe(), DropBlurred: maybe(), PerShot: maybe(), Motion: maybe(),
			Period: time.Duration(random.IntN(2)) * time.Second, MaxBytes: int64(1+random.IntN(60)) * frameBytes,
		}
		if s.Sharpest = (s.PerShot || s.Period > 0) && maybe(); s.Motion {
			s.Before, s.After = time.Duration(random.IntN(9))*between, time.Duration(random.IntN(9))*between
		}
		r, v := start(t, s), view{}
		for i := range 60 {
			if random.IntN(8) == 0 {
				v = view{subject: v.subject + random.Uint64N(2), blur: random.IntN(2) * 4, light: -float64(random.IntN(4) / 3)}
			}
			r.play(t, []view{v})
			oldest := slices.Index(r.fates, '?')
			if r.heldBytes > s.MaxBytes || oldest >= 0 && (!s.PerShot || !s.Sharpest) && time.Duration(i-oldest)*between > r.Delay(between) {
				t.Fatalf("%+v holds %d bytes: %s", s, r.heldBytes, r.fates)
			}
			if random.IntN(80) == 0 {
				r.Discard()
			}
		}
		if r.Drain(); slices.Contains(r.fates, '?') || !slices.IsSorted(r.kept) || r.Holds() {
			t.Fatalf("%+v: %s, kept %v", s, r.fates, r.kept)
		}
	}
}
