package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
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

// parseYAML returns the root of the one document, which is within the limits.
func parseYAML(path string, text []byte) (root *yaml.Node, err error) {
	if len(text) > MaxFileSize {
		return nil, fmt.Errorf("%s: a config may be at most %d MB; name a folder or an @list.txt in place of a long list of inputs", path, MaxFileSize>>20)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			line, problem := explainSyntax(err, text)
			return nil, fmt.Errorf("%s:%d: %s", path, line, problem)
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

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

func explainSyntax(err error, text []byte) (line int, problem string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(parts[1])
	problem = parts[2]
	switch anchor := unknownAnchor.FindStringSubmatch(problem); {
	case anchor != nil: // not named, as it may be a password that starts with *
		if before, _, found := bytes.Cut(text, []byte("*"+anchor[1])); found {
			line = 1 + bytes.Count(before, []byte("\n"))
		}
		problem = "an alias has no anchor before it; put text that starts with * in quotes"
	case strings.HasPrefix(problem, "exceeded max depth"):
		return cmp.Or(line, 1), errTooDeep.Error()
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
	case strings.Contains(problem, "expected ','"):
		problem += "; close the bracket, and inside brackets put quotes around text with any of , ? { } [ ]"
	}
	return cmp.Or(line, 1), "not valid YAML: " + problem
}
