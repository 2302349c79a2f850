package convert

import (
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
)

const (
	// stripRows is how many output rows each step handles at once: enough to
	// hide the cost of a call into C, few enough to stay in cache.
	stripRows = 8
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

// rowCode is one implementation of the steps that make up a pass.
type rowCode struct {
	name string
	// down filters the first count samples of each row of a plane, making the
	// filter's outputs from first on.
	down func(to strip, from frame.Plane, count, depth int, f *filter, first, rows int)
	// across prepares a filter over every step-th sample from offset on.
	across func(f *filter, offset, step int) func(to, from strip, rows int)
	// mix writes count bytes of each row.
	mix func(to frame.Plane, from []strip, t *target, count, rows int)
	// interleave packs two or three planes into one.
	interleave func(to frame.Plane, from []frame.Plane, count, rows int)
}

// cpuProgram runs a plan strip by strip.
type cpuProgram struct {
	code   *rowCode
	depth  int
	passes []cpuPass

	mu   sync.Mutex
	idle [][]scratch // a scratch per pass, for each caller at work at once
}

type cpuPass struct {
	*pass
	reads []read
	// filters go with the sources.
	filters []acrossFilter
}

// read is the part of a plane that a pass filters down. Components that share a
// plane are filtered together and parted on the way across.
type read struct {
	plane, first, count int
	down                *filter
}

type acrossFilter struct {
	read, offset int
	// run is nil where the samples can be used as they lie.
	run func(to, from strip, rows int)
}

type scratch struct {
	reads, sources []strip
	// planes hold components before they are interleaved, in memory order.
	planes []frame.Plane
}

func newCPUProgram(p *plan, code *rowCode) *cpuProgram {
	program := &cpuProgram{code: code, depth: p.In.Format.Depth}
	for i := range p.passes {
		program.passes = append(program.passes, newCPUPass(&p.passes[i], code))
	}
	return program
}

func newCPUPass(p *pass, code *rowCode) cpuPass {
	c := cpuPass{pass: p}
	readOf := func(s *source) int {
		return slices.IndexFunc(c.reads, func(r read) bool { return r.plane == s.Plane })
	}
	for i := range p.sources {
		s := &p.sources[i]
		first, end := s.across.reach()
		first, end = first*s.Step+s.Offset, (end-1)*s.Step+s.Offset+1
		if readOf(s) < 0 {
			c.reads = append(c.reads, read{s.Plane, first, end - first, &s.down})
		}
		r := &c.reads[readOf(s)]
		first, end = min(first, r.first), max(end, r.first+r.count)
		r.first, r.count = first, end-first
	}
	for i := range p.sources {
		s := &p.sources[i]
		f := acrossFilter{read: readOf(s)}
		f.offset = s.Offset - c.reads[f.read].first
		if s.Step == 1 && s.across.copies() {
			f.offset += int(s.across.starts[0])
		} else {
			f.run = code.across(&s.across, f.offset, s.Step)
		}
		c.filters = append(c.filters, f)
	}
	return c
}

func (p *cpuPass) newScratch() scratch {
	var s scratch
	for _, r := range p.reads {
		s.reads = append(s.reads, newStrip(r.count))
	}
	width := p.covered.Dx()
	for _, f := range p.filters {
		if from := s.reads[f.read]; f.run == nil {
			s.sources = append(s.sources, strip{from.samples[f.offset:], from.stride})
		} else {
			s.sources = append(s.sources, newStrip(width))
		}
	}
	if step := p.targets[0].Step; step > 1 {
		for range step {
			s.planes = append(s.planes, frame.Plane{Data: make([]byte, width*stripRows), Stride: width})
		}
	}
	return s
}

func (c *cpuProgram) takeScratch() []scratch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.idle) - 1; last >= 0 {
		all := c.idle[last]
		c.idle = c.idle[:last]
		return all
	}
	all := make([]scratch, len(c.passes))
	for i := range all {
		all[i] = c.passes[i].newScratch()
	}
	return all
}

func (c *cpuProgram) run(in, out frame.Planes) {
	all := c.takeScratch()
	for i := range c.passes {
		p := &c.passes[i]
		p.fillBorder(out)
		for y := 0; y < p.covered.Dy(); y += stripRows {
			c.runStrip(p, &all[i], in, out, y, min(stripRows, p.covered.Dy()-y))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, all)
}

func (c *cpuProgram) runStrip(p *cpuPass, s *scratch, in, out frame.Planes, y, rows int) {
	sampleSize := (c.depth + 7) / 8
	for i, r := range p.reads {
		from := frame.Plane{Data: in[r.plane].Data[r.first*sampleSize:], Stride: in[r.plane].Stride}
		c.code.down(s.reads[i], from, r.count, c.depth, r.down, y, rows)
	}
	for i, f := range p.filters {
		if f.run != nil {
			f.run(s.sources[i], s.reads[f.read], rows)
		}
	}
	corner := func(t *target) frame.Plane {
		plane := out[t.Plane]
		plane.Data = plane.Data[(p.covered.Min.Y+y)*plane.Stride+p.covered.Min.X*t.Step:]
		return plane
	}
	for i := range p.targets {
		if t := &p.targets[i]; t.Step == 1 {
			c.code.mix(corner(t), s.sources, t, p.covered.Dx(), rows)
		} else {
			c.code.mix(s.planes[t.Offset], s.sources, t, p.covered.Dx(), rows)
		}
	}
	if s.planes != nil {
		c.code.interleave(corner(&p.targets[0]), s.planes, p.covered.Dx(), rows)
	}
}

func (p *pass) fillBorder(out frame.Planes) {
	if p.covered.Dx() == p.width && p.covered.Dy() == p.height {
		return
	}
	for _, t := range p.targets {
		for y := range p.height {
			row := out[t.Plane].Data[y*out[t.Plane].Stride+t.Offset:]
			left, right := p.covered.Min.X, p.covered.Max.X
			if y < p.covered.Min.Y || y >= p.covered.Max.Y {
				left, right = 0, 0
			}
			for x := range left {
				row[x*t.Step] = t.black
			}
			for x := right; x < p.width; x++ {
				row[x*t.Step] = t.black
			}
		}
	}
}
