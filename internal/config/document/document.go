// Package document reads the YAML of a config. It explains syntax errors, refuses a document that
// is too large or too deep, walks the nodes, and collects problems with their places.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

// Read returns a config's text. Of a file that is too large it reads only enough for
// Parse to refuse it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, MaxFileSize+1))
}

// Parse returns the root of the text's one document. The path is only for errors.
func Parse(path string, text []byte) (root *yaml.Node, err error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("%s: a config may be at most %d MB; name a folder or an @list.txt in place of a long list of inputs", path, MaxFileSize>>20)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s:%d: %s", path, faultyLine(text, err), explainSyntax(err, text))
		}
		if document.Content[0].Tag == "!!null" {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("%s:%d: a config is one YAML document; put every pipeline under the first one's pipelines", path, document.Line)
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, fmt.Errorf("%s:1: the config is empty", path)
	}
	if at, err := checkLimits(root); err != nil {
		return nil, fmt.Errorf("%s:%d:%d: %w", path, at.Line, at.Column, err)
	}
	return root, nil
}

// faultyLine finds the shortest run of leading lines that gives the same error. yaml.v3 itself
// names the line on which the enclosing list or mapping starts, or none at all.
func faultyLine(text []byte, fault error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		decoder := yaml.NewDecoder(bytes.NewReader(text[:ends[i]]))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == fault.Error()
			}
		}
	})
}

var errorPlace = regexp.MustCompile(`^(yaml: )?(line \d+: )?`)

func explainSyntax(err error, text []byte) string {
	problem := errorPlace.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(problem, "unknown anchor"): // not named, as it may be a password that starts with *
		problem = "an alias has no anchor before it; put text that starts with * in quotes"
	case strings.HasPrefix(problem, "exceeded max depth"):
		return errTooDeep.Error()
	case strings.Contains(problem, "UTF-8") || strings.Contains(problem, "control characters"):
		problem += "; save the file as UTF-8"
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		problem += "; remove the ``` lines around the config"
	case bytes.Contains(text, []byte("\u00a0")):
		problem += "; the file has no-break spaces, as text from a web page may: type plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		problem += "; indent with spaces, not tabs"
	case strings.Contains(problem, "cannot start any token") && bytes.Contains(text, []byte("@")):
		problem += `; put text that starts with @ in quotes, as in "@clips.csv"`
	case strings.Contains(problem, "expected alphabetic or numeric") && bytes.Contains(text, []byte("*")):
		problem += `; put a glob that starts with * in quotes, as in "*.mp4"`
	case strings.Contains(problem, "expected key") || strings.Contains(problem, "expected '-'"):
		problem += "; check this line's indentation"
	case strings.Contains(problem, "expected ','"):
		problem += "; close the bracket, and inside brackets put quotes around text with any of , ? { } [ ]"
	}
	return "not valid YAML: " + problem
}
