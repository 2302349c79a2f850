package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart has no background, so its colours are those that stand out from both white and black.
const (
	ink, ourColour, peerColour = "#777f89", "#2f81f7", "#9aa3ad"

	columnWidth, labelWidth, barWidth = 450, 165, 215
	lineHeight, barHeight, margin     = 19, 13, 10
)

// chart has a panel of bars for each job: those that write JPEG files in one column, and those that read RGB in another.
func (r *results) chart() string {
	var body strings.Builder
	width, height := margin, 0
	for _, rgb := range []bool{false, true} {
		y := margin
		for _, j := range r.Jobs {
			if j.RGB == rgb {
				y = j.panel(&body, width, y) + lineHeight/2
			}
		}
		if y > margin {
			width += columnWidth
		}
		height = max(height, y+lineHeight)
	}
	fmt.Fprintf(&body, `<text x="%d" y="%d">Median wall time, least to most. Each job has its own scale.</text>`+"\n", margin, height-lineHeight/3)
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="%s">`+"\n%s</svg>\n",
		max(width, columnWidth), height, ink, &body)
}

// panel draws the job from y down, and returns where it ends.
func (j jobResult) panel(svg *strings.Builder, x, y int) int {
	longest := 0.0
	for _, m := range j.Measurements {
		longest = slices.Max(append(series{longest}, m.Seconds...))
	}
	left := float64(x + labelWidth)
	at := func(seconds float64) float64 { return left + barWidth*seconds/longest }
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", x, y+barHeight-2, html.EscapeString(j.Title))
	for _, m := range j.Measurements {
		y += lineHeight
		paint, emphasis := `fill="`+peerColour+`" fill-opacity="0.6"`, ""
		switch m.Tool {
		case ours, oursUnpiped:
			paint, emphasis = `fill="`+ourColour+`"`, ` fill="`+ourColour+`" font-weight="bold"`
		case floor:
			paint = `fill="none" stroke="` + ink + `" stroke-dasharray="3 2"`
		}
		label, end := "not measured", left-6
		if m.timed() {
			label, end = m.Seconds.medianTime(), at(slices.Max(m.Seconds))
			fmt.Fprintf(svg, `<rect x="%.0f" y="%d" width="%.1f" height="%d" %s/>`, left, y, at(m.Seconds.median())-left, barHeight, paint)
			fmt.Fprintf(svg, `<path d="M%.1f %dv7m0-3.5H%.1fm0-3.5v7" fill="none" stroke="#d9730d" stroke-width="1.5"/>`, at(slices.Min(m.Seconds)), y+3, end)
		} else if m.Failure != "" {
			label = "failed"
		}
		fmt.Fprintf(svg, `<g%s><text x="%.0f" y="%d" text-anchor="end">%s</text><text x="%.1f" y="%[3]d">%[6]s</text></g>`+"\n",
			emphasis, left-6, y+barHeight-2, html.EscapeString(m.Name), end+6, label)
	}
	return y + lineHeight
}
