package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
)

const width, height = 320, 180

// A style is how a film is shown.
type style struct {
	name   string
	rate   float64
	repeat int // how many times each picture is shown
	bars   int // black rows above the picture, and below it
}

// A boundary is a true one. It is found by a new shot at any frame from First to Last.
type boundary struct {
	Kind        string
	First, Last int
}

// time is the moment that a frame shows.
func (s style) time(frame int) float64 { return float64(frame-frame%s.repeat) / s.rate }

// frameAt is the first frame that shows a moment or a later one.
func (s style) frameAt(seconds float64) int {
	return int(math.Ceil(seconds*s.rate/float64(s.repeat))) * s.repeat
}

// write encodes a film, and then lists its boundaries beside it. The last shot lasts a second.
func (s style) write(path string, shots []shot) error {
	var raw []byte
	now := 0
	for i := range s.frameAt(shots[len(shots)-1].whole + 1) {
		for now+1 < len(shots) && i >= s.frameAt(shots[now+1].start) {
			now++
		}
		raw = s.appendFrame(raw, shots[max(now-1, 0)], shots[now], s.time(i))
	}
	encoder := exec.Command("ffmpeg", "-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", fmt.Sprintf("%dx%d", width, height),
		"-r", fmt.Sprint(s.rate), "-i", "-", "-c:v", "libx264", "-preset", "veryfast", "-crf", "26", "-threads", "1", path)
	encoder.Stdin, encoder.Stderr = bytes.NewReader(raw), os.Stderr
	if err := encoder.Run(); err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	var truth []boundary
	for _, shot := range shots[1:] {
		truth = append(truth, boundary{shot.kind, s.frameAt(shot.start), s.frameAt(shot.whole)})
	}
	text, err := json.Marshal(truth)
	if err != nil {
		return err
	}
	return os.WriteFile(path+".json", text, 0o644)
}

// A canvas is an I420 frame to which shots add their light. Zero is black.
type canvas [width * height * 3 / 2]float32

func (s style) appendFrame(raw []byte, before, now shot, at float64) []byte {
	var c canvas
	switch p := (at - now.start) / (now.whole - now.start); {
	case at >= now.whole || now.start == now.whole:
		c.expose(now, at, 1)
	case now.kind == "dissolve":
		c.expose(before, at, 1-p)
		c.expose(now, at, p)
	default: // A fade is black for a tenth of its length.
		c.expose(before, at, (0.45-p)/0.45)
		c.expose(now, at, (p-0.55)/0.45)
	}
	for plane := range 3 {
		samples, w, h, black := planeOf(c[:], plane, width, height)
		bar := s.bars * h / height * w
		clear(samples[:bar])
		clear(samples[len(samples)-bar:])
		for _, v := range samples {
			raw = append(raw, byte(min(max(v+black+0.5, 16), 235)))
		}
	}
	return raw
}

// expose adds a shot to the canvas. The shutter is open for a 50th of a second, so a fast camera blurs it.
func (c *canvas) expose(s shot, at, weight float64) {
	if weight <= 0 {
		return
	}
	opens, closes := s.view(at), s.view(at+0.02)
	steps := 1 + int((math.Hypot(opens.x-closes.x, opens.y-closes.y)+math.Abs(opens.size-closes.size)/2)/opens.size*width/4)
	gain, lift := s.light(at)
	weight /= float64(steps)
	for step := range steps {
		v := s.view(at + 0.02*float64(step)/float64(steps))
		for plane := range 3 {
			if plane == 0 {
				c.draw(s.clip.at(at+s.offset), plane, v, float32(weight*gain), float32(weight*lift))
			} else {
				c.draw(s.clip.at(at+s.offset), plane, v, float32(weight*min(gain, 1/gain)), 0)
			}
		}
	}
}

// draw adds one plane of a view, with bilinear interpolation.
func (c *canvas) draw(footage []byte, plane int, v view, gain, lift float32) {
	to, w, h, black := planeOf(c[:], plane, width, height)
	from, fromWidth, fromHeight, _ := planeOf(footage, plane, footageWidth, footageHeight)
	place := func(centre float64, i, n, fromN int) (int, float32) {
		p := min(max((centre+v.size*((float64(i)+0.5)/float64(n)-0.5))*float64(fromN)-0.5, 0), float64(fromN)-1.001)
		return int(p), float32(p - math.Floor(p))
	}
	left, across := make([]int, w), make([]float32, w)
	for x := range w {
		left[x], across[x] = place(v.x, x, w, fromWidth)
	}
	mix := func(a, b, p float32) float32 { return a + p*(b-a) }
	for y := range h {
		top, down := place(v.y, y, h, fromHeight)
		upper, lower := from[top*fromWidth:], from[(top+1)*fromWidth:]
		for x, i := range left {
			value := mix(mix(float32(upper[i]), float32(upper[i+1]), across[x]), mix(float32(lower[i]), float32(lower[i+1]), across[x]), down)
			to[y*w+x] += gain*(value-black) + lift
		}
	}
}

// planeOf returns a plane of an I420 frame, its size, and the value that black has in it.
func planeOf[T byte | float32](frame []T, plane, w, h int) (samples []T, across, down int, black float32) {
	if plane == 0 {
		return frame[:w*h], w, h, 16
	}
	return frame[w*h*(3+plane)/4:][:w*h/4], w / 2, h / 2, 128
}
