package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type row []string

// section is a heading, a table and a note; or nothing, without rows.
func section(heading string, head row, rows []row, note string) string {
	if len(rows) == 0 {
		return ""
	}
	return "### " + heading + "\n\n" + table(head, rows) + note + "\n\n"
}

func table(head row, rows []row) string {
	line := func(cells row) string {
		text := "|"
		for _, cell := range cells {
			text += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
		}
		return text + strings.Repeat("  |", len(head)-len(cells)) + "\n"
	}
	text := line(head) + strings.Repeat("|---", len(head)) + "|\n"
	for _, cells := range rows {
		text += line(cells)
	}
	return text + "\n"
}

// report is every figure and command, for the terminal. The page has only a summary.
func (r *results) report() string {
	return r.goals() + r.reading() + r.footprint() + r.losses() + r.details() + r.commands()
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (m measurement) time() string {
	switch {
	case m.timed():
		return fmt.Sprintf("%s (%s)", m.Seconds.medianTime(), m.Seconds.spread(m.Seconds.timeFormat()))
	case m.Failure != "":
		return "failed: " + m.Failure
	case m.NotMeasured != "":
		return "not measured: " + m.NotMeasured
	}
	return "not measured"
}

func ratio(a, b measurement) float64 { return a.Seconds.median() / b.Seconds.median() }

func (r *results) goals() string {
	var rows []row
	for _, j := range r.Jobs {
		us, them := j.of(ours), j.of(ffmpeg)
		if j.Goal == 0 || !us.timed() || !them.timed() {
			continue
		}
		best := "not measured"
		if j.of(floor).timed() {
			best = fmt.Sprintf("%.2fx", ratio(them, j.of(floor)))
		}
		rows = append(rows, row{
			j.Title, us.Seconds.medianTime(), them.Seconds.medianTime(),
			fmt.Sprintf("%.2fx (%s)", ratio(them, us), them.Seconds.over(us.Seconds).spread("%.2f")),
			fmt.Sprintf("%gx, %s", j.Goal, verdict(ratio(them, us) >= j.Goal)), best,
		})
	}
	return section("JPEG files, beside ffmpeg", row{"Job", "framepipe", "ffmpeg", "Ratio", "Goal", "The floor's ratio"}, rows,
		"A ratio is ffmpeg's median wall time over ours, start-up included, with the least and the most of single rounds. The\n"+
			"floor is libavcodec and libjpeg-turbo alone, with no indexing, colour conversion or files. Where frames are shrunk or read\n"+
			"to RGB, it only decodes. ffmpeg's `fps` filter and GStreamer's `videorate` choose their own frames, at the same rate.")
}

func (r *results) reading() string {
	var rows []row
	for _, j := range r.Jobs {
		for _, way := range []struct{ tool, words string }{{oursUnpiped, "in memory"}, {ours, "through a pipe"}} {
			if us := j.of(way.tool); j.RGB && us.timed() {
				rows = append(rows, append(row{j.Title, way.words, us.time()}, j.besideLibraries(us)...))
			}
		}
	}
	return section("RGB, beside the Python libraries", row{"Job", "Our frames", "framepipe", "OpenCV", "PyAV", "torchcodec", "Goal: ahead of all"}, rows,
		"A ratio is the peer's median over ours. The peers' frames stay in memory, and their time leaves out starting Python and\n"+
			"importing. framepipe's time includes starting its two processes. Through a pipe, another program reads its frames.")
}

func (j jobResult) besideLibraries(us measurement) (cells row) {
	ahead, whole := true, true
	for _, id := range []string{opencv, pyav, torchcodec} {
		m := j.of(id)
		if !m.timed() {
			cells, whole = append(cells, m.time()), false
			continue
		}
		cells, ahead = append(cells, fmt.Sprintf("%.2f s, %.2fx", m.Seconds.median(), ratio(m, us))), ahead && ratio(m, us) > 1
	}
	if ahead && !whole {
		return append(cells, "not known")
	}
	return append(cells, verdict(ahead))
}

func (r *results) footprint() string {
	var rows []row
	if seconds := r.FirstFrame.Values; len(seconds) > 0 {
		rows = append(rows, row{
			"Start-up, until the first JPEG file is there",
			fmt.Sprintf("%.0f ms (%.0f to %.0f)", 1000*seconds.median(), 1000*slices.Min(seconds), 1000*slices.Max(seconds)), strconv.Itoa(len(seconds)),
			fmt.Sprintf("under %d ms, %s", startupGoal.Milliseconds(), verdict(seconds.median() < startupGoal.Seconds())),
		})
	}
	if peaks := r.PeakMB.Values; len(peaks) > 0 {
		rows = append(rows, row{
			"Peak memory, every frame of two inputs at `-j 2`", fmt.Sprintf("%.0f MB", slices.Max(peaks)), strconv.Itoa(len(peaks)),
			fmt.Sprintf("at most %d MB, %s", memoryGoalMB, verdict(slices.Max(peaks) <= memoryGoalMB)),
		})
	}
	if r.Failure != "" {
		rows = append(rows, row{"", "failed: " + r.Failure})
	}
	return section("Start-up and memory", row{"What", "framepipe", "Runs", "Goal"}, rows,
		"Memory is the runner's resident peak plus its worker's, in the worst run.")
}

// losses lists every figure in which a peer is ahead of framepipe, as far as the tables' digits show.
func (r *results) losses() string {
	var rows []row
	for _, j := range r.Jobs {
		us := j.of(ours)
		var faster, smaller, truer []string
		for _, m := range j.Measurements {
			if m.Tool == floor || isOurs(m.Tool) || !m.timed() || !us.timed() {
				continue
			}
			if share := ratio(m, us); share < 0.995 {
				faster = append(faster, fmt.Sprintf("%s %.2fx", m.Name, share))
			}
			if share := float64(m.Bytes) / float64(us.Bytes); share < 0.995 {
				smaller = append(smaller, fmt.Sprintf("%s %.2fx", m.Name, share))
			}
			if m.Colour != nil && us.Colour != nil && m.Colour.Mean < us.Colour.Mean-0.005 {
				truer = append(truer, fmt.Sprintf("%s %.2fx", m.Name, m.Colour.Mean/us.Colour.Mean))
			}
		}
		if len(faster)+len(smaller)+len(truer) > 0 {
			rows = append(rows, row{j.Title, strings.Join(faster, "; "), strings.Join(smaller, "; "), strings.Join(truer, "; ")})
		}
	}
	return section("Where framepipe loses", row{"Job", "Less time", "Smaller files", "Less colour error"}, rows,
		"Each figure is the peer's over ours.")
}

func (r *results) details() string {
	var rows []row
	for _, j := range r.Jobs {
		title := j.Title
		for _, m := range j.Measurements {
			rows, title = append(rows, append(row{title, m.Name, m.time()}, m.besideTime(j.of(ours))...)), ""
		}
	}
	return section("Every tool", row{"Job", "Tool", "Median (least to most)", "Over ours", "CPU time", "Runs", "Frames", "Read", "Output", "Colour error: mean, most"}, rows,
		"The Python tools, and GStreamer where it seeks or gives RGB, are told the frames' indices. They are timed from after\n"+
			"their imports, except from start to exit. JPEG quality is 90, and ffmpeg's `-q:v 2`, so the sizes differ.\n"+
			"\"Unconverted\" hands the decoder's samples to `jpegenc` as they are. A slow peer gets fewer runs.\n\n"+
			"Every run's frames are counted. Up to four of each tool's first run must look more like the wanted frame than like the two on\n"+
			"each side of it, or the tool has failed. Their colour error is in 8-bit levels, against NumPy's conversion in floats of\n"+
			"ffmpeg's decoded planes: the tagged matrix, bilinear chroma, and Pillow's bilinear shrinking. JPEG's loss is part of it, and\n"+
			"so is another choice of filter. Where it is blank, the frames were only counted.")
}

func (m measurement) besideTime(us measurement) row {
	if !m.timed() {
		return nil
	}
	var relative, colour string
	if us.timed() && m.Tool != ours {
		relative = fmt.Sprintf("%.2fx", ratio(m, us))
	}
	if m.Colour != nil {
		colour = fmt.Sprintf("%.2f, %.0f", m.Colour.Mean, m.Colour.Max)
	}
	return row{relative, fmt.Sprintf("%.2f s", m.CPUSeconds.median()), strconv.Itoa(len(m.Seconds)), strconv.Itoa(m.Frames), megabytes(m.BytesRead), megabytes(m.Bytes), colour}
}

// megabytes is empty for what was not counted.
func megabytes(bytes int64) string {
	switch {
	case bytes == 0:
		return ""
	case bytes < 1e6:
		return fmt.Sprintf("%.2f MB", float64(bytes)/1e6)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}
