package scene

import (
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/transform"
)

// The small copy has this longer side. Both its sides are multiples of smallStep, so that each plane holds whole pairs of cells.
const smallSide, smallStep = 320, 4 * cellSide

// shrinker makes the small copies of one input. They all have the size that suits its first frame, so that any two can be compared.
type shrinker struct {
	stage   *backend.Stage
	planner transform.Planner
	plan    *transform.Plan
	in      frame.Video
}

// shrink borrows a picture, and returns its small copy in host memory.
func (s *shrinker) shrink(picture *frame.Picture, video frame.Video) (*frame.Picture, error) {
	// No measure depends on which way is up.
	video.Orientation, video.Rate = frame.Upright, frame.Ratio{}
	if s.plan == nil || video != s.in {
		if err := s.planFor(video); err != nil {
			return nil, err
		}
	}
	stage := s.stage
	// It costs more to upload a picture than to shrink it where it is.
	if picture.Giant() || stage.Choice == backend.Auto && !picture.OnDevice() {
		stage.Used(backend.CPU)
		stage = nil
	}
	small, err := s.plan.Run(stage, picture)
	if err != nil {
		return nil, err
	}
	defer small.Release()
	return small.Host()
}

func (s *shrinker) planFor(video frame.Video) error {
	if s.planner.Format == nil {
		side := func(length int) int {
			return max(1, length*smallSide/max(video.Width, video.Height)/smallStep) * smallStep
		}
		s.planner.Settings = transform.Settings{Format: frame.I420, Width: side(video.Width), Height: side(video.Height), Fit: convert.Stretch, Filter: convert.Sparse}
		s.planner.Consumer = func(frame.Video, []*frame.Format) (transform.Choice, error) {
			return transform.Choice{Format: frame.I420, Color: frame.Color{Matrix: frame.MatrixBT709, Range: frame.RangeLimited, Siting: frame.SitingLeft}}, nil
		}
	}
	plan, err := s.planner.Plan(video)
	if err == nil {
		s.plan.Close()
		s.plan, s.in = plan, video
	}
	return err
}

// mask marks the cells of the luma and of the chroma that are left out of comparisons. It is nil where none is.
type mask [2][]bool

// newMask marks every cell that a box of the source touches. The mapping leads to the small copy.
func newMask(boxes []image.Rectangle, to frame.Mapping, small frame.Shape) (m mask, _ error) {
	if len(boxes) == 0 {
		return m, nil
	}
	for i := range m {
		side := cellSide << i
		columns, a := small.Width/side, to.ToFrame
		m[i] = make([]bool, columns*(small.Height/side))
		for _, box := range boxes {
			if !box.Overlaps(image.Rect(0, 0, to.SourceWidth, to.SourceHeight)) {
				return m, fmt.Errorf("the mask of %dx%d at %d,%d lies outside the %dx%d picture", box.Dx(), box.Dy(), box.Min.X, box.Min.Y, to.SourceWidth, to.SourceHeight)
			}
			place := func(p image.Point) image.Point {
				x, y := float64(p.X), float64(p.Y)
				return image.Pt(int(math.Round(a.XX*x+a.XY*y+a.X)), int(math.Round(a.YX*x+a.YY*y+a.Y)))
			}
			// The filter spreads a sample to its neighbours.
			placed := image.Rectangle{Min: place(box.Min), Max: place(box.Max)}.Canon().Inset(-1 << i)
			for cell := range m[i] {
				x, y := cell%columns*side, cell/columns*side
				m[i][cell] = m[i][cell] || placed.Overlaps(image.Rect(x, y, x+side, y+side))
			}
		}
	}
	if len(make(cells, len(m[0])).without(m[0])) == 0 {
		return m, errors.New("the mask covers the whole picture, so no change could be seen")
	}
	return m, nil
}

// look is what is known of one frame by itself.
type look struct {
	brightness, sharpness float64
	// contrast is the standard deviation of the cells, which blur hardly alters.
	contrast float64
	// highlights is the brightness that all but a hundredth of the picture is below.
	highlights float64
	grid       grid
}

func measure(small *frame.Picture, m mask) look {
	luma := sumCells(small, 0)
	var sum, squares int
	var counts [256]int
	for _, cell := range luma {
		sum, squares = sum+int(cell), squares+int(cell)*int(cell)
		counts[uint8(cell/level)]++
	}
	top := len(counts) - 1
	for above := counts[top]; above <= len(luma)/100; above += counts[top] {
		top--
	}
	n, share := float64(len(luma)), func(sum float64) float64 { return min(max((sum-black)/(white-black), 0), 1) }
	return look{
		brightness: share(float64(sum) / n), highlights: share(float64(top * level)), sharpness: sharpness(small),
		contrast: math.Sqrt(float64(squares*len(luma)-sum*sum)) / n / (white - black),
		grid:     grid{luma.without(m[0]), sumCells(small, 1).without(m[1]), sumCells(small, 2).without(m[1])},
	}
}

// sharpness is the root mean square of the luma's second differences, averaged over both directions and over tiles. The average
// comes after the root, so that motion blur in one direction counts for half, and the hard edges of a caption do not decide.
func sharpness(small *frame.Picture) float64 {
	const tileWidth, tileHeight, rowStep = 2 * smallStep, smallStep, 3
	var sum, tiles float64
	for top := 0; top < small.Height; top += tileHeight {
		for left := 0; left < small.Width; left += tileWidth {
			var across, down, count int
			stride := small.Planes[0].Stride
			for y := top + 1; y < top+tileHeight-1; y += rowStep {
				at, width := y*stride+left, min(tileWidth, small.Width-left)
				h, v := secondDifferences(small.Planes[0].Data[at-stride:], stride, width)
				across, down, count = across+h, down+v, count+width-2
			}
			sum, tiles = sum+math.Sqrt(float64(across)/float64(count))+math.Sqrt(float64(down)/float64(count)), tiles+1
		}
	}
	const greatest = 2 * (white - black) / level
	return min(1, sum/tiles/2/greatest)
}

// secondDifferences sums their squares along the middle one of three rows.
func secondDifferences(rows []byte, stride, width int) (across, down int) {
	rights := rows[stride+2 : stride+width]
	above, below := rows[1:][:len(rights)], rows[2*stride+1:][:len(rights)]
	left, middle := int(rows[stride]), int(rows[stride+1])
	for x, right := range rights {
		h, v := left+int(right)-2*middle, int(above[x])+int(below[x])-2*middle
		across, down = across+h*h, down+v*v
		left, middle = middle, int(right)
	}
	return across, down
}

// rounded keeps the text of a measure short.
func rounded(measure float64) float64 { return math.Round(measure*1e5) / 1e5 }
