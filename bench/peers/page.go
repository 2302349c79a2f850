package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	beginMark = "<!-- make bench writes from here -->\n"
	endMark   = "<!-- make bench writes to here -->\n"
)

// publish rewrites the marked part of a page, or makes the page, and puts the chart beside it.
func (r *results) publish(path string) error {
	chart := beside(path, ".svg")
	text, err := withPart(path, fmt.Sprintf("\n![The median time of each tool at each job](%s)\n\n%s%s", filepath.Base(chart), r.figures(), r.method()))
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

// method says what was run, and on what.
func (r *results) method() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### Hardware, versions and commands\n\n- %s\n", r.Machine)
	for _, line := range append([]string{strings.Join(r.Versions, "; ")}, r.Inputs...) {
		fmt.Fprintf(&text, "- %s\n", line)
	}
	text.WriteString("\n<details><summary>The commands</summary>\n\n```text\n")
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
	return text.String() + "```\n\n</details>\n\n"
}
