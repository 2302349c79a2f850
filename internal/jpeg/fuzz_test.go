package jpeg

import (
	"bytes"
	"errors"
	"image"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/framepipe/framepipe/internal/frame"
)

// patterned returns a picture that repeats some samples.
func patterned(t testing.TB, shape frame.Shape, samples []byte) *frame.Picture {
	p, err := frame.NewPicture(shape)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Release)
	for _, plane := range p.Planes {
		for i := range plane.Data {
			plane.Data[i] = samples[i%len(samples)]
		}
	}
	return p
}

func encoded(t testing.TB, p *frame.Picture, quality int) (file []byte) {
	if err := encodeOnCPU(p, quality, func(lent []byte) { file = bytes.Clone(lent) }); err != nil {
		t.Fatal(err)
	}
	return file
}

func join(p *frame.Picture, rows int, strips ...[]byte) ([]byte, error) {
	var file bytes.Buffer
	j := joiner{to: &file, picture: p, rows: rows}
	for _, strip := range strips {
		if err := j.add(slices.Clip(bytes.Clone(strip))); err != nil {
			return nil, err
		}
	}
	err := j.end()
	return file.Bytes(), err
}

func FuzzJoinedStripsDecodeAsTheWholeDoes(f *testing.F) {
	for format := range Formats {
		f.Add(uint8(format), uint8(36), uint8(170), uint8(format), uint8(99), []byte("\x00\xff\xff\x13 grain"))
	}
	f.Fuzz(func(t *testing.T, format, width, height, units, level uint8, samples []byte) {
		shape := frame.Shape{Format: Formats[int(format)%len(Formats)], Width: 1 + int(width)%48, Height: 1 + int(height)}
		p, rows, quality := patterned(t, shape, append(slices.Clip(samples), 0)), tallestUnit*(1+int(units)%3), 1+int(level)%100
		var strips [][]byte
		for top := 0; top < p.Height; top += rows {
			strips = append(strips, encoded(t, rowsOf(p, top, min(rows, p.Height-top)), quality))
		}
		joined, err := join(p, rows, strips...)
		got, errGot := jpeg.Decode(bytes.NewReader(joined))
		want, errWant := jpeg.Decode(bytes.NewReader(encoded(t, p, quality)))
		if err := errors.Join(err, errGot, errWant); err != nil || got.Bounds() != image.Rect(0, 0, p.Width, p.Height) {
			t.Fatalf("%v: %v", shape, err)
		}
		for i := range p.Width * p.Height {
			if x, y := i%p.Width, i/p.Width; got.At(x, y) != want.At(x, y) {
				t.Fatalf("%v in strips of %d differs at %d,%d", shape, rows, x, y)
			}
		}
	})
}

// An encoder's output is not taken on trust: it is refused, or the file has each strip's data and nothing else.
func FuzzJoiningAnyBytes(f *testing.F) {
	for _, format := range Formats {
		strip := encoded(f, patterned(f, frame.Shape{Format: format, Width: 16, Height: 16}, []byte{0, 255, 9}), 90)
		f.Add(strip, strip)
	}
	whole := &frame.Picture{Shape: frame.Shape{Format: frame.I420, Width: 16, Height: 32}, Still: &frame.Still{Density: frame.Density{X: 300, Y: 300}}}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		for _, second := range [][]byte{second, first} {
			joined, err := join(whole, 16, first, second)
			if errors.Is(err, errMalformed) || errors.Is(err, errUnjoinable) {
				continue
			}
			h, data, err := split(joined)
			if err != nil || !bytes.HasPrefix(h.find(markerBaseline)[heightAt:], []byte{0, 32}) || h[len(h)-2].marker != markerInterval {
				t.Fatalf("%x lacks its height or its interval: %v", joined, err)
			}
			for i, strip := range [][]byte{first, second} {
				_, rest, _ := split(strip)
				own, _, _ := bytes.Cut(rest, []byte{0xff, markerEnd})
				var found bool
				if data, found = bytes.CutPrefix(data, slices.Concat(own, []byte{0xff, []byte{markerRestart0, markerEnd}[i]})); !found {
					t.Fatalf("%x lacks the data of strip %d", joined, i)
				}
			}
			if len(data) > 0 {
				t.Fatalf("%x follows the end", data)
			}
		}
	})
}
