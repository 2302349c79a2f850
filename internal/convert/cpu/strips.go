package cpu

import (
	"image"
	"slices"
	"unsafe"

	"github.com/framepipe/framepipe/internal/convert/plan"
	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// stripRows is how many output rows each step handles at once: enough to
	// hide the cost of a call into C, few enough to stay in cache.
	stripRows = 8
	// bandRows is how many rows are gathered before they are written as columns.
	bandRows = 8 * stripRows
	// rowSlack is how far past a scratch row's end vector code may go.
	rowSlack = 32
)

// strip is a few rows of samples at sampleBits.
type strip struct {
	samples []int16
	stride  int
}

func newStrip(width int) strip {
	stride := frame.RoundUp(width, 16) + rowSlack
	return strip{make([]int16, stride*stripRows), stride}
}

// dsp is one implementation of the steps that make up a pass, like a DSP context in FFmpeg.
type dsp struct {
	name string
	// down filters the first count samples of each row of a plane, making the
	// filter's outputs from first on. With a matte, the samples are whole pixels.
	down func(to strip, from frame.Plane, count, depth int, m *plan.Matte, f *plan.FilterBank, first, rows int)
	// across prepares a filter over every step-th sample from offset on.
	across func(f *plan.FilterBank, offset, step int) func(to, from strip, rows int)
	// tone maps the input's components to SDR R, G and B.
	tone func(to, from []strip, t *toneMap, count, rows int)
	// mix applies one row of the colour matrix, and writes count bytes of each row.
	mix func(to frame.Plane, from []strip, t *plan.Target, count, rows int)
	// interleave packs two, three or four planes into one.
	interleave func(to frame.Plane, from []frame.Plane, count, rows int)
	// transpose writes rows of count bytes as columns.
	transpose func(to, from frame.Plane, count, rows int)
	// fused, if set, returns one routine for all of a pass's steps, or nil if it has none for that pass.
	fused func(p *plan.Plan, pass *plan.Pass) func(in, out frame.Planes)
	deep  deepDSP
}

// stripProgram runs a plan with 8-bit output, a strip of rows at a time.
type stripProgram struct {
	code   *dsp
	plan   *plan.Plan
	passes []stripPass
	// idle has the scratches of earlier calls to run, one for each pass. They cost 0, so none is discarded.
	idle frame.Pool[struct{}, []scratch]
}

type stripPass struct {
	*plan.Pass
	// count and rows are the covered size before any transposition.
	count, rows int
	reads       []read
	// filters has an entry for each source.
	filters []acrossFilter
	// fused, if set, replaces the separate steps.
	fused func(in, out frame.Planes)
}

// read is the part of a plane that a pass filters down. Components that share a
// plane are filtered together and separated by the horizontal filter.
type read struct {
	plane, first, count int
	down                *plan.FilterBank
}

type acrossFilter struct {
	read, offset int
	// run is nil where the samples need no horizontal filter.
	run func(to, from strip, rows int)
}

// scratch is the working memory of one pass.
type scratch struct {
	reads, sources []strip
	// mixed are the sources, or what the tone map makes of them.
	mixed []strip
	// bands hold each target's rows before they are transposed.
	bands []frame.Plane
	// planes hold components before they are interleaved, in memory order.
	planes []frame.Plane
}

func newStripProgram(p *plan.Plan, code *dsp) *stripProgram {
	program := &stripProgram{code: code, plan: p}
	for i := range p.Passes {
		next := stripPass{Pass: &p.Passes[i]}
		if code.fused != nil {
			next.fused = code.fused(p, next.Pass)
		}
		if next.fused == nil {
			next = newStripPass(next.Pass, code, p.Matte != nil)
		}
		program.passes = append(program.passes, next)
	}
	return program
}

func newStripPass(p *plan.Pass, code *dsp, wholePixels bool) stripPass {
	c := stripPass{Pass: p, count: len(p.Sources[0].Across.Starts), rows: len(p.Sources[0].Down.Starts)}
	readOf := func(s *plan.Source) int {
		return slices.IndexFunc(c.reads, func(r read) bool { return r.plane == s.Plane })
	}
	for i := range p.Sources {
		s := &p.Sources[i]
		first, end := s.Across.Reach()
		if wholePixels {
			first, end = first*s.Step, end*s.Step
		} else {
			first, end = first*s.Step+s.Offset, (end-1)*s.Step+s.Offset+1
		}
		if readOf(s) < 0 {
			c.reads = append(c.reads, read{s.Plane, first, end - first, &s.Down})
		}
		r := &c.reads[readOf(s)]
		first, end = min(first, r.first), max(end, r.first+r.count)
		r.first, r.count = first, end-first
	}
	for i := range p.Sources {
		s := &p.Sources[i]
		f := acrossFilter{read: readOf(s)}
		f.offset = s.Offset - c.reads[f.read].first
		if s.Step == 1 && s.Across.Copies() {
			f.offset += int(s.Across.Starts[0])
		} else {
			f.run = code.across(&s.Across, f.offset, s.Step)
		}
		c.filters = append(c.filters, f)
	}
	return c
}

func newPlanes(count, width, height int) []frame.Plane {
	planes := make([]frame.Plane, count)
	for i := range planes {
		planes[i] = frame.Plane{Data: make([]byte, width*height), Stride: width}
	}
	return planes
}

func (c *stripProgram) newScratch(p *stripPass) (s scratch) {
	if p.fused != nil {
		return s
	}
	for _, r := range p.reads {
		s.reads = append(s.reads, newStrip(r.count))
	}
	for _, f := range p.filters {
		if from := s.reads[f.read]; f.run == nil {
			s.sources = append(s.sources, strip{from.samples[f.offset:], from.stride})
		} else {
			s.sources = append(s.sources, newStrip(p.count))
		}
	}
	s.mixed = s.sources
	if c.plan.Tone != nil {
		s.mixed = []strip{newStrip(p.count), newStrip(p.count), newStrip(p.count)}
	}
	width, height := p.count, stripRows
	if c.plan.Transposes() {
		s.bands = newPlanes(len(p.Targets), p.count, bandRows)
		width, height = bandRows, p.count
	}
	if step := p.Targets[0].Step; step > 1 {
		s.planes = newPlanes(step, width, height)
	}
	return s
}

func (c *stripProgram) run(in, out frame.Planes) {
	all, found := c.idle.Take(struct{}{})
	if !found {
		for i := range c.passes {
			all = append(all, c.newScratch(&c.passes[i]))
		}
	}
	for i := range c.passes {
		p := &c.passes[i]
		p.fillBorder(out)
		switch {
		case p.fused != nil:
			p.fused(in, out)
		case c.plan.Transposes():
			c.writeColumns(p, &all[i], in, out)
		default:
			c.writeRows(p, &all[i], in, out)
		}
	}
	c.idle.Put(struct{}{}, all, 0)
}

func (c *stripProgram) writeRows(p *stripPass, s *scratch, in, out frame.Planes) {
	for y := 0; y < p.rows; y += stripRows {
		rows := min(stripRows, p.rows-y)
		c.prepareStrip(p, s, in, y, rows)
		c.write(p, s, out, image.Rect(0, y, p.count, y+rows), func(to frame.Plane, target int) {
			c.code.mix(to, s.mixed, &p.Targets[target], p.count, rows)
		})
	}
}

func (c *stripProgram) writeColumns(p *stripPass, s *scratch, in, out frame.Planes) {
	for top := 0; top < p.rows; top += bandRows {
		end := min(top+bandRows, p.rows)
		for y := top; y < end; y += stripRows {
			rows := min(stripRows, end-y)
			c.prepareStrip(p, s, in, y, rows)
			for i, band := range s.bands {
				band.Data = band.Data[(y-top)*band.Stride:]
				c.code.mix(band, s.mixed, &p.Targets[i], p.count, rows)
			}
		}
		c.write(p, s, out, image.Rect(top, 0, end, p.count), func(to frame.Plane, target int) {
			c.code.transpose(to, s.bands[target], p.count, end-top)
		})
	}
}

// prepareStrip filters and tone-maps the rows from y on, into s.mixed.
func (c *stripProgram) prepareStrip(p *stripPass, s *scratch, in frame.Planes, y, rows int) {
	format := c.plan.In.Format
	for i, r := range p.reads {
		from := frame.Plane{Data: in[r.plane].Data[r.first*format.SampleSize():], Stride: in[r.plane].Stride}
		c.code.down(s.reads[i], from, r.count, format.Depth, c.plan.Matte, r.down, y, rows)
	}
	for i, f := range p.filters {
		if f.run != nil {
			f.run(s.sources[i], s.reads[f.read], rows)
		}
	}
	if c.plan.Tone != nil {
		c.code.tone(s.mixed, s.sources, (*toneMap)(unsafe.Pointer(c.plan.Tone)), p.count, rows)
	}
}

// write fills a part of the covered area, with samples that fill gives for each target.
func (c *stripProgram) write(p *stripPass, s *scratch, out frame.Planes, part image.Rectangle, fill func(to frame.Plane, target int)) {
	at := part.Min.Add(p.Covered.Min)
	corner := func(t *plan.Target) frame.Plane {
		plane := out[t.Plane]
		plane.Data = plane.Data[at.Y*plane.Stride+at.X*t.Step:]
		return plane
	}
	for i := range p.Targets {
		if t := &p.Targets[i]; t.Step == 1 {
			fill(corner(t), i)
		} else {
			fill(s.planes[t.Offset], i)
		}
	}
	if s.planes != nil {
		c.code.interleave(corner(&p.Targets[0]), s.planes, part.Dx(), part.Dy())
	}
}

func (p *stripPass) fillBorder(out frame.Planes) {
	if p.Covered.Dx() == p.Width && p.Covered.Dy() == p.Height {
		return
	}
	for _, t := range p.Targets {
		for y := range p.Height {
			row := out[t.Plane].Data[y*out[t.Plane].Stride+t.Offset:]
			left, right := p.Covered.Min.X, p.Covered.Max.X
			if y < p.Covered.Min.Y || y >= p.Covered.Max.Y {
				left, right = 0, 0
			}
			for x := range left {
				row[x*t.Step] = t.Padding
			}
			for x := right; x < p.Width; x++ {
				row[x*t.Step] = t.Padding
			}
		}
	}
}
