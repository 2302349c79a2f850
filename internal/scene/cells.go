package scene

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// Frames are compared by the sums of square cells of the small copy, in which most noise cancels.
const (
	cellSide = 4
	// level is one step of an 8-bit sample, in a cell's sum.
	level = cellSide * cellSide
	// black and white are those of limited range.
	black, white = 16 * level, 235 * level
)

// cells are the sums of one plane, row by row.
type cells []int16

// grid has the cells of the luma and of both chroma planes.
type grid [3]cells

func sumCells(small *frame.Picture, plane int) cells {
	const evenBytes = 0x00ff00ff00ff00ff
	width, height := small.PlaneSize(plane)
	sums := make(cells, 0, width*height/level)
	for y := 0; y < height; y += cellSide {
		a, b, c, d := small.Row(plane, y), small.Row(plane, y+1), small.Row(plane, y+2), small.Row(plane, y+3)
		// Two cells are summed at once, in the 16-bit lanes of a word.
		for x := 0; x < width; x += 2 * cellSide {
			p, q := binary.LittleEndian.Uint64(a[x:]), binary.LittleEndian.Uint64(b[x:])
			r, s := binary.LittleEndian.Uint64(c[x:]), binary.LittleEndian.Uint64(d[x:])
			lanes := p&evenBytes + p>>8&evenBytes + q&evenBytes + q>>8&evenBytes + r&evenBytes + r>>8&evenBytes + s&evenBytes + s>>8&evenBytes
			lanes += lanes >> 16
			sums = append(sums, int16(lanes), int16(lanes>>32))
		}
	}
	return sums
}

// without removes the masked cells, in place.
func (c cells) without(masked []bool) cells {
	if masked == nil {
		return c
	}
	kept := c[:0]
	for i, sum := range c {
		if !masked[i] {
			kept = append(kept, sum)
		}
	}
	return kept
}

const (
	// A cell has changed if it differs by noiseFactor times the typical noise. The least tolerance covers what
	// an encoder alters at a key frame. The greatest keeps fine texture in motion from passing for noise.
	noiseFactor                       = 6
	leastTolerance, greatestTolerance = 7 * level, 20 * level
	// Light may shift luma and chroma by so much, and alter the contrast by that share. More than that is a change.
	maxLumaShift, maxChromaShift = 24 * level, 4 * level
	maxGain                      = 0.25
)

// change returns the share of the picture that differs from an earlier one, in the plane in which most does.
func (g grid) change(earlier grid) float64 {
	return max(g[0].change(earlier[0], maxLumaShift), g[1].change(earlier[1], maxChromaShift), g[2].change(earlier[2], maxChromaShift))
}

func (c cells) change(earlier cells, maxShift int) float64 {
	if len(c) == 0 {
		return 0
	}
	earlier = earlier[:len(c)]
	light, noise := c.fit(earlier, maxShift)
	tolerance := min(max(noiseFactor*noise, leastTolerance), greatestTolerance)
	changed := 0
	for i, sum := range c {
		if difference := int(sum) - light.on(int(earlier[i])); uint(difference+tolerance) > uint(2*tolerance) && !clipsAlike(sum, earlier[i]) {
			changed++
		}
	}
	return float64(changed) / float64(len(c))
}

// clipsAlike reports whether two sums are both black or both white, where light and noise do not show.
func clipsAlike(a, b int16) bool { return max(a, b) <= black+2*level || min(a, b) >= white-2*level }

// light is a change of exposure. Its gain is in 256ths.
type light struct{ gain, offset int }

func (l light) on(sum int) int { return sum*l.gain>>8 + l.offset }

// fit estimates the change of light from the darker and the brighter cells, and the noise from how the difference varies between
// neighbours. It takes medians, so that what moves in a part of the picture sways neither.
func (c cells) fit(earlier cells, maxShift int) (_ light, noise int) {
	const step = 3
	mean := 0
	for i := 0; i < len(earlier); i += step {
		mean += int(earlier[i])
	}
	mean /= (len(earlier) + step - 1) / step
	var halves [2]struct {
		differences histogram
		sum         int
	}
	var roughness histogram
	for i := 1; i < len(c); i += step {
		if clipsAlike(c[i], earlier[i]) {
			continue
		}
		half, difference := &halves[0], int(c[i]-earlier[i])
		if int(earlier[i]) > mean {
			half = &halves[1]
		}
		half.differences.add(difference)
		half.sum += int(earlier[i])
		rough := difference - int(c[i-1]-earlier[i-1])
		roughness.add(max(rough, -rough))
	}
	most, other := &halves[0], &halves[1]
	if other.differences.count > most.differences.count {
		most, other = other, most
	}
	at, shift, slope := most.sum/max(1, most.differences.count), most.differences.median(), 0.0
	if n := other.differences.count; n > 0 {
		slope = min(max(float64(other.differences.median()-shift)/float64(other.sum/n-at), -maxGain), maxGain)
	}
	gain := 256 + int(math.Round(256*slope))
	return light{gain, at + min(max(shift, -maxShift), maxShift) - at*gain>>8}, roughness.median()
}

// histogram counts differences of sums in quarters of a level, up to 64 levels either way.
type histogram struct {
	bins  [512]uint16
	count int
}

func (h *histogram) add(difference int) {
	h.bins[min(max((difference+2)>>2+len(h.bins)/2, 0), len(h.bins)-1)]++
	h.count++
}

func (h *histogram) median() int {
	if h.count == 0 {
		return 0
	}
	seen := 0
	bin := slices.IndexFunc(h.bins[:], func(n uint16) bool {
		seen += int(n)
		return 2*seen >= h.count
	})
	return (bin - len(h.bins)/2) << 2
}
