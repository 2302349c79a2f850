package shot

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// Each block of this many cells is followed by itself.
	blockCols, blockRows = 16, 12
	// A block is followed this many cells across and down.
	reachX, reachY = 8, 4
)

// difference is how unlike two frames are. It is below 0.3 within most shots, and about 0.7 between shots.
func difference(a, b *thumbnail) float64 {
	if a.plain() && b.plain() {
		return min((math.Abs(a.brightness-b.brightness)+colourChange(a, b))/50, 1)
	}
	return edgeChange(a, b) + min(colourChange(a, b)/80, 0.15)
}

// colourChange is in 8-bit levels. Motion changes it little.
func colourChange(a, b *thumbnail) (sum float64) {
	for i := range a.colour {
		sum += math.Abs(a.colour[i] - b.colour[i])
	}
	return sum
}

// edgeChange is the share of two frames' edges that no motion explains. Chance matches keep it below about 0.6.
func edgeChange(a, b *thumbnail) float64 {
	if a.edgeBits < b.edgeBits {
		a, b = b, a // An empty block would match wherever b has nothing.
	}
	sum := 0
	for y := reachY; y < reachY+rows; y += blockRows {
		for x := reachX; x < reachX+cols; x += blockCols {
			sum += bestMatch(a, b, x, y)
		}
	}
	const few = 50 // So few edges prove nothing.
	return float64(sum) / float64(a.edgeBits+b.edgeBits+few)
}

// bestMatch is the fewest bits by which a block of a differs from b nearby. It tries every other place, and then
// those around the best. It compares every other row.
func bestMatch(a, b *thumbnail, x, y int) int {
	var block [blockRows / 2][2]uint64
	for i := range block {
		block[i] = [2]uint64{word(a.edges[y+2*i][x:]), word(a.edges[y+2*i][x+8:])}
	}
	best, bestX, bestY := math.MaxInt, 0, 0
	search := func(left, top, right, bottom, step int) {
		for toY := max(top, y-reachY); toY <= min(bottom, y+reachY); toY += step {
			for toX := max(left, x-reachX); toX <= min(right, x+reachX); toX += step {
				cost := 0
				for i := range block {
					row := b.edges[toY+2*i][toX : toX+blockCols]
					cost += bits.OnesCount64(block[i][0]^word(row)) + bits.OnesCount64(block[i][1]^word(row[8:]))
				}
				if cost < best {
					best, bestX, bestY = cost, toX, toY
				}
			}
		}
	}
	search(x-reachX, y-reachY, x+reachX, y+reachY, 2)
	search(bestX-1, bestY-1, bestX+1, bestY+1, 1)
	return best
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// blendError is how badly a frame fits as an even blend of an earlier and a later one. It is 0 in the middle of a
// dissolve between still shots, about 1 in fast motion, and infinite if the frame is much nearer to one of the two.
func blendError(a, middle, b *thumbnail) float64 {
	var whole, part, both int
	for i, v := range &a.luma {
		toEnd, toMiddle := int(b.luma[i]-v), int(middle.luma[i]-v)
		whole, part, both = whole+toEnd*toEnd, part+toMiddle*toMiddle, both+toEnd*toMiddle
	}
	share := float64(both) / float64(whole+1)
	if math.Abs(share-0.5) > 0.15 {
		return math.Inf(1)
	}
	unexplained := math.Sqrt(max(float64(part)/float64(whole)-share*share, 0))
	// Blending unrelated pictures lowers contrast by a known amount. Motion and changes of light do not.
	expected := math.Hypot((1-share)*a.contrast, share*b.contrast)
	return unexplained + 1.1*math.Abs(math.Log((middle.contrast+0.1)/(expected+0.1)))
}

// lumaChange is the distance between two frames' luma, with no allowance for motion.
func lumaChange(a, b *thumbnail) float64 {
	sum := 0
	for i, v := range &a.luma {
		sum += int(b.luma[i]-v) * int(b.luma[i]-v)
	}
	return math.Sqrt(float64(sum))
}
