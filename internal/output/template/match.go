package template

import (
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

// Matcher recognises the paths that a template gives for one input, and those of their sidecars.
type Matcher struct {
	*Pattern
	// Extension is the template's WrittenExtension.
	Extension string
}

// Matcher returns the matcher for the input with that name.
func (t *Template) Matcher(name string) *Matcher {
	m := &Matcher{t.Pattern(name), t.WrittenExtension()}
	if !storage.IsRemote(m.Root) {
		root, _ := filepath.Abs(m.Root)
		m.Root = strings.TrimSuffix(root, "/") + "/"
	}
	return m
}

// Match reports whether an absolute path or a URL fits the template but for its extension, which it returns.
func (m *Matcher) Match(path string) (extension string, fits bool) {
	below, inRoot := strings.CutPrefix(path, m.Root)
	segments := strings.Split(below, "/")
	if !inRoot || len(segments) != len(m.Levels) {
		return "", false
	}
	last := len(segments) - 1
	for i, folder := range segments[:last] {
		if _, fits := m.Levels[i].Match(folder, Numbers{}); !fits {
			return "", false
		}
	}
	for file, end := segments[last], len(segments[last]); end >= 0; end = strings.LastIndexByte(file[:end], '.') {
		if _, fits := m.Levels[last].Match(file[:end]+m.Extension, Numbers{}); fits {
			return file[end:], true
		}
	}
	return "", false
}

// Folder returns the deepest folder that holds all the paths, with its slash, and whether
// the template can give the input more than one path.
func (m *Matcher) Folder() (folder string, several bool) {
	folder = m.Root
	for _, level := range m.Levels[:len(m.Levels)-1] {
		if level.Varies {
			return folder, true
		}
		folder += level.Fixed + "/"
	}
	return folder, m.Levels[len(m.Levels)-1].Varies
}
