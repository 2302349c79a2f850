package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	beginMark = "<!-- make bench writes from here -->\n"
	endMark   = "<!-- make bench writes to here -->\n"
)

// publish rewrites the marked part of a page, or makes the page, and puts the chart beside it.
func (r *results) publish(path string) error {
	chart := beside(path, ".svg")
	text, err := withPart(path, fmt.Sprintf("\n![The median time of each tool at each job](%s)\n\n%s%s", filepath.Base(chart), r.summary(), r.setup()))
	if err != nil {
		return err
	}
	return errors.Join(writeFile(path, text), writeFile(chart, r.chart()))
}

func beside(page, extension string) string {
	return strings.TrimSuffix(page, filepath.Ext(page)) + extension
}

// withPart is the text of a page, which need not exist, with a new marked part.
func withPart(path, part string) (string, error) {
	page, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		page = []byte(beginMark + endMark)
	} else if err != nil {
		return "", err
	}
	text, err := replaceMarked(string(page), part)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

func replaceMarked(page, part string) (string, error) {
	before, rest, _ := strings.Cut(page, beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found || strings.Count(page, beginMark) != 1 || strings.Count(page, endMark) != 1 {
		return "", fmt.Errorf("it needs these two lines, once each and in this order:\n%s%s", beginMark, endMark)
	}
	return before + beginMark + part + endMark + after, nil
}

// summary is the page's one table, of median times, with start-up and memory below it.
func (r *results) summary() string {
	var rows []row
	for _, j := range r.Jobs {
		cells := row{j.Title, j.of(ours).time()}
		if unpiped := j.of(oursUnpiped); unpiped.timed() {
			cells[1] += "; without the pipe " + unpiped.medianTime()
		}
		read := row{"the same, bytes read", megabytes(j.of(ours).BytesRead)}
		for _, tool := range []string{ffmpeg, "gstreamer", opencv, pyav, torchcodec} {
			cells, read = append(cells, j.of(tool).medianTime()), append(read, megabytes(j.of(tool).BytesRead))
		}
		rows = append(rows, cells)
		if j.ColdBytes > 0 {
			if read[1] != "" {
				read[1] += fmt.Sprintf(" (%.1f%%)", 100*float64(j.of(ours).BytesRead)/float64(j.ColdBytes))
			}
			rows = append(rows, read)
		}
	}
	text := table(row{"Job", "framepipe (least to most)", "ffmpeg", "GStreamer", "OpenCV", "PyAV", "torchcodec"}, rows)
	if len(r.FirstFrame.Values) > 0 && len(r.PeakMB.Values) > 0 {
		text += fmt.Sprintf("The first JPEG file appears %.0f ms after the start. Writing every frame of two inputs at `-j 2` takes up to %.0f MB of memory.\n\n",
			1000*r.FirstFrame.Values.median(), slices.Max(r.PeakMB.Values))
	}
	return text
}

// medianTime is empty for a tool that does not take part in the job.
func (m measurement) medianTime() string {
	switch {
	case m.timed():
		return m.Seconds.medianTime()
	case m.NotMeasured != "":
		return "not measured"
	case m.Tool == "":
		return ""
	}
	return m.time()
}

// setup lists the hardware, the versions and the inputs.
func (r *results) setup() string {
	return "- " + strings.Join(append([]string{r.Machine, strings.Join(r.Versions, "; ")}, r.Inputs...), "\n- ") + "\n\n"
}

// commands lists what was run.
func (r *results) commands() string {
	var text strings.Builder
	text.WriteString("### Commands\n\n```text\n")
	for _, j := range r.Jobs {
		fmt.Fprintf(&text, "# %s\n", j.Title)
		for _, m := range j.Measurements {
			if m.Processes > 1 {
				fmt.Fprintf(&text, "%s  # and %d like it, %d at a time\n", m.Command, m.Processes-1, r.Cores)
			} else if m.Command != "" {
				fmt.Fprintln(&text, m.Command)
			}
		}
	}
	if r.FirstFrame.Command != "" {
		fmt.Fprintf(&text, "# start-up\n%s\n", r.FirstFrame.Command)
	}
	if r.PeakMB.Command != "" {
		fmt.Fprintf(&text, "# memory\n%s\n", r.PeakMB.Command)
	}
	return text.String() + "```\n"
}
