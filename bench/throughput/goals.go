package main

import (
	"fmt"
	"io"
)

// figures are what the goals are judged by. One that could not be measured is zero.
type figures struct {
	decodeOnly, encodeOnly float64
	small, full            jobRates
	kernels                map[kernelCase]float64
}

// goal asks for a rate that is at least some multiple of another.
type goal struct {
	name                string
	got, against, least float64
}

func (f figures) goals() []goal {
	slower := min(f.decodeOnly, f.encodeOnly)
	kernel := func(size string) goal {
		return goal{"kernel, " + size + " to I420 / copy", f.kernels[kernelCase{size, size + "_I420"}], f.kernels[kernelCase{size, "copy"}], 0.7}
	}
	return []goal{
		{"short side 256, many files / decode only", f.small.many, f.decodeOnly, 0.9},
		{"short side 256, one file / decode only", f.small.long, f.decodeOnly, 0.9},
		{"full size, many files / the slower engine alone", f.full.many, slower, 0.9},
		{"full size, one file / the slower engine alone", f.full.long, slower, 0.9},
		kernel("1920x1080"),
		kernel("7680x4320"),
		{"short side 256, with start-up / ffmpeg -hwaccel cuda", f.small.whole, f.small.ffmpeg, 3},
		{"full size, with start-up / ffmpeg -hwaccel cuda", f.full.whole, f.full.ffmpeg, 3},
	}
}

func (g goal) verdict() string {
	if g.got <= 0 || g.against <= 0 {
		return "not measured"
	}
	outcome := "met"
	if g.got/g.against < g.least {
		outcome = "MISSED"
	}
	return fmt.Sprintf("%6.0f / %.0f = %.3f, goal %g: %s", g.got, g.against, g.got/g.against, g.least, outcome)
}

func (f figures) print(to io.Writer) {
	_, _ = fmt.Fprintln(to, "\nGoals, which are set for 1080p H.264 on an H100")
	for _, g := range f.goals() {
		_, _ = fmt.Fprintf(to, "%-60s %s\n", g.name, g.verdict())
	}
}
