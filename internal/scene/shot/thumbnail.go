package shot

import (
	"math"
	"math/bits"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// Every frame is reduced to this grid of cells, whatever its shape.
	cols, rows = 64, 36
	// A cell is the sum of this many samples. Dark scenes need the fractions that a mean would lose.
	samples = 8
)

type grid [rows][cols]int16

// An area is a rectangle of cells, without its right and bottom ends.
type area struct{ left, top, right, bottom int }

// A thumbnail is all that is kept of a frame. Its measures leave out black bars, and are in 8-bit levels.
type thumbnail struct {
	// luma has every other cell of every other row.
	luma [rows / 2 * cols / 2]int16
	// edges has the slope at each cell as bits, within an empty margin. Slopes are relative to the
	// frame's own, so a change of light leaves the bits as they were.
	edges    [rows + 2*reachY][cols + 2*reachX]uint8
	edgeBits int
	// contrast is the root mean square of the slopes.
	contrast   float64
	brightness float64
	// colour has the mean and the standard deviation of U, and then of V.
	colour [4]float64
}

func (t *thumbnail) read(p *frame.Picture) {
	var cells grid
	cells.read(p)
	inside := cells.withinBars()
	*t = thumbnail{}
	for i := range t.luma {
		t.luma[i] = cells[i/(cols/2)*2][i%(cols/2)*2]
	}
	t.findEdges(&cells, area{inside.left + 1, inside.top + 1, inside.right - 1, inside.bottom - 1})
	t.brightness, _ = spread(p, 0, inside)
	t.colour[0], t.colour[1] = spread(p, 1, inside)
	t.colour[2], t.colour[3] = spread(p, 2, inside)
}

// read takes four samples from each of two rows of each cell.
func (g *grid) read(p *frame.Picture) {
	var places [cols][4]int
	for i := range cols * 4 {
		places[i/4][i%4] = (2*i + 1) * p.Width / (cols * 8)
	}
	for i := range rows * 2 {
		row, cells := p.Planes[0].Data[(2*i+1)*p.Height/(rows*4)*p.Planes[0].Stride:], &g[i/2]
		for x := range cells {
			at := &places[x]
			cells[x] += int16(row[at[0]]) + int16(row[at[1]]) + int16(row[at[2]]) + int16(row[at[3]])
		}
	}
}

// withinBars returns the cells that black bars do not touch. Bars come in pairs, which tells them from shadows.
func (g *grid) withinBars() area {
	const black = 19 * samples
	left, top := cols*3/8, rows/4
	for y := 0; y < rows && left+top > 0; y++ {
		for x, v := range &g[y] {
			if v > black {
				left, top = min(left, x, cols-1-x), min(top, y, rows-1-y)
			}
		}
	}
	left, top = left+min(left, 1), top+min(top, 1)
	return area{left, top, cols - left, rows - top}
}

func (g *grid) slope(x, y int) (across, down int) {
	return int(g[y][x+1] - g[y][x-1]), int(g[y+1][x] - g[y-1][x])
}

func (t *thumbnail) findEdges(cells *grid, a area) {
	var sum, squares int
	for y := a.top; y < a.bottom; y++ {
		for x := a.left; x < a.right; x++ {
			across, down := cells.slope(x, y)
			sum, squares = sum+max(across, -across)+max(down, -down), squares+across*across+down*down
		}
	}
	n := (a.right - a.left) * (a.bottom - a.top)
	t.contrast = math.Sqrt(float64(squares)/float64(n)) / samples
	weak := max(sum/n/5, samples) // Less than one level is noise.
	for y := a.top; y < a.bottom; y++ {
		for x := a.left; x < a.right; x++ {
			across, down := cells.slope(x, y)
			t.edges[y+reachY][x+reachX] = slopeBits(across, weak) | slopeBits(down, weak)<<4
		}
	}
	for y := reachY; y < reachY+rows; y += 2 {
		for x := reachX; x < reachX+cols; x += 8 {
			t.edgeBits += bits.OnesCount64(word(t.edges[y][x:]))
		}
	}
}

// slopeBits codes a slope in four bits, so that the more two slopes differ, the more of their bits do.
func slopeBits(slope, weak int) uint8 {
	above := func(a, b int) uint8 { return uint8(uint64(b-a) >> 63) }
	return above(slope, weak) | above(slope, 3*weak)<<1 | above(-slope, weak)<<2 | above(-slope, 3*weak)<<3
}

// spread estimates the mean and the standard deviation of a plane over an area.
func spread(p *frame.Picture, plane int, a area) (mean, deviation float64) {
	width, height := p.PlaneSize(plane)
	var n, sum, squares int
	for y := a.top; y < a.bottom; y += 2 {
		row := p.Planes[plane].Data[y*height/rows*p.Planes[plane].Stride:]
		for x := a.left; x < a.right; x += 2 {
			v := int(row[x*width/cols])
			n, sum, squares = n+1, sum+v, squares+v*v
		}
	}
	return float64(sum) / float64(n), math.Sqrt(float64(n*squares-sum*sum)) / float64(n)
}

// faint reports whether the frame has so little contrast that rounding hides many of its edges.
func (t *thumbnail) faint() bool { return t.contrast < 4 }

// plain reports whether the frame is all of one colour.
func (t *thumbnail) plain() bool { return t.contrast < 1.5 }

// blank reports whether the frame is all black or all white, as in the middle of a fade.
func (t *thumbnail) blank() bool { return t.plain() && (t.brightness < 32 || t.brightness > 220) }
