package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"slices"
	"time"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// The sheet's measures, in pixels.
const (
	widest, narrowest = 1920, 420
	margin, gap       = 24, 12
	narrowestCell     = 150
	titleSize         = 22
	titleHeight       = 42
)

var (
	background = color.RGBA{0x16, 0x18, 0x1d, 0xff}
	card       = color.RGBA{0x26, 0x2a, 0x33, 0xff}
	bright     = color.RGBA{0xf0, 0xf2, 0xf5, 0xff}
	faint      = color.RGBA{0xa4, 0xad, 0xbb, 0xff}
)

// page is what a sheet shows.
type page struct {
	title, contents string
	tiles           []tile
}

// grid is where the tiles go. Each has a picture, and below that lines of text.
type grid struct {
	columns, rows        int
	picture              image.Point
	textSize, lineHeight int
	cardHeight           int
}

// newGrid gives the cells the shape of the median picture, and the sheet about that of a screen.
func newGrid(sizes []image.Point, lines int) (g grid) {
	aspectOf := func(size image.Point) float64 { return float64(size.X) / float64(size.Y) }
	sizes = slices.SortedFunc(slices.Values(sizes), func(a, b image.Point) int { return cmp.Compare(aspectOf(a), aspectOf(b)) })
	median, count := sizes[len(sizes)/2], len(sizes)
	aspect, least := min(max(aspectOf(median), 0.5), 3), math.Inf(1)
	for columns := 1; columns <= min(count, (widest-2*margin+gap)/(narrowestCell+gap)); columns++ {
		rows := (count + columns - 1) / columns
		unlikeScreen := math.Abs(math.Log(float64(columns) * aspect / float64(rows) / 2))
		if cost := unlikeScreen + float64(columns*rows-count)/float64(columns); cost < least {
			g.columns, g.rows, least = columns, rows, cost
		}
	}
	largest := slices.MaxFunc(sizes, func(a, b image.Point) int { return a.X - b.X })
	g.picture.X = min(max(largest.X, narrowestCell), (widest-2*margin+gap)/g.columns-gap)
	g.picture.Y = int(math.Round(float64(g.picture.X) / aspect))
	g.textSize = min(max(g.picture.X/22, 13), 19)
	g.lineHeight = g.textSize * 4 / 3
	g.cardHeight = g.picture.Y + lines*g.lineHeight + g.textSize*2/3
	return g
}

func (g grid) cell(i int) image.Rectangle {
	corner := image.Pt(margin+i%g.columns*(g.picture.X+gap), margin+titleHeight+i/g.columns*(g.cardHeight+gap))
	return image.Rectangle{corner, corner.Add(image.Pt(g.picture.X, g.cardHeight))}
}

func (p page) draw() (image.Image, error) {
	var pictures []image.Image
	var sizes []image.Point
	var longest time.Duration
	for _, t := range p.tiles {
		picture, err := jpeg.Decode(bytes.NewReader(t.jpeg))
		if err != nil {
			return nil, err
		}
		pictures, sizes, longest = append(pictures, picture), append(sizes, picture.Bounds().Size()), max(longest, t.Time)
	}
	lines := 1
	if p.tiles[0].label != "" {
		lines++
	}
	g := newGrid(sizes, lines)
	end := g.cell(g.columns*g.rows - 1).Max
	sheet := image.NewRGBA(image.Rect(0, 0, max(end.X+margin, narrowest), end.Y+margin))
	heading, err := newPen(sheet, titleSize)
	if err != nil {
		return nil, err
	}
	caption, err := newPen(sheet, g.textSize)
	if err != nil {
		return nil, err
	}
	fill(sheet, sheet.Rect, background)
	heading.line(margin, sheet.Rect.Max.X-margin, margin+titleSize, p.title, p.contents)
	for i, t := range p.tiles {
		cell := g.cell(i)
		area := image.Rectangle{cell.Min, cell.Min.Add(g.picture)}
		fill(sheet, cell, card)
		fill(sheet, area, color.Black)
		draw.CatmullRom.Scale(sheet, fit(sizes[i], area), pictures[i], pictures[i].Bounds(), draw.Src, nil)
		left, right, baseline := cell.Min.X+g.textSize/2, cell.Max.X-g.textSize/2, area.Max.Y+g.lineHeight
		if lines > 1 {
			caption.line(left, right, baseline, t.label, "")
			baseline += g.lineHeight
		}
		caption.line(left, right, baseline, fmt.Sprint("#", t.Index), clock(t.Time, longest))
	}
	return sheet, nil
}

func fill(sheet *image.RGBA, area image.Rectangle, colour color.Color) {
	draw.Draw(sheet, area, image.NewUniform(colour), image.Point{}, draw.Src)
}

// fit returns the largest part of an area, at its centre, that has the shape of a picture.
func fit(size image.Point, area image.Rectangle) image.Rectangle {
	scale := min(float64(area.Dx())/float64(size.X), float64(area.Dy())/float64(size.Y))
	scaled := image.Pt(max(1, int(math.Round(scale*float64(size.X)))), max(1, int(math.Round(scale*float64(size.Y)))))
	corner := area.Min.Add(area.Size().Sub(scaled).Div(2))
	return image.Rectangle{corner, corner.Add(scaled)}
}

// clock writes a time as 1:02.500, with hours if the longest time has any.
func clock(at, longest time.Duration) string {
	ms := at.Round(time.Millisecond).Milliseconds()
	if longest >= time.Hour {
		return fmt.Sprintf("%d:%02d:%02d.%03d", ms/3_600_000, ms/60_000%60, ms/1000%60, ms%1000)
	}
	return fmt.Sprintf("%d:%02d.%03d", ms/60_000, ms/1000%60, ms%1000)
}

// pen writes text of one size.
type pen struct{ font.Drawer }

func newPen(sheet *image.RGBA, size int) (*pen, error) {
	typeface, err := opentype.Parse(gomedium.TTF)
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: float64(size), DPI: 72, Hinting: font.HintingFull})
	return &pen{font.Drawer{Dst: sheet, Face: face}}, err
}

// line writes one text from the left and a fainter one up to the right. If there is no room, the first loses its middle.
func (p *pen) line(left, right, baseline int, first, second string) {
	if second != "" {
		second = "  " + second
	}
	room := fixed.I(right-left) - p.MeasureString(second)
	letters := []rune(first)
	for kept := len(letters) / 2; kept >= 0 && p.MeasureString(first) > room; kept-- {
		first = string(letters[:kept]) + "…" + string(letters[len(letters)-kept:])
	}
	p.Src, p.Dot = image.NewUniform(bright), fixed.P(left, baseline)
	p.DrawString(first)
	p.Src, p.Dot.X = image.NewUniform(faint), fixed.I(left)+room
	p.DrawString(second)
}
