package output

import (
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

// Matcher recognises the paths that a template gives for one input, and those of their sidecars.
type Matcher struct {
	*pattern
	// Extension is the template's, as it is written.
	Extension string
}

// Matcher returns that of the input with a name.
func (t *Template) Matcher(name string) *Matcher {
	m := &Matcher{newPattern(t, name), filepath.Ext(t.parts[len(t.parts)-1].text)}
	if !storage.IsRemote(m.root) {
		root, _ := filepath.Abs(m.root)
		m.root = strings.TrimSuffix(root, "/") + "/"
	}
	return m
}

// Match reports whether an absolute path or a URL fits the template up to its extension, and returns that.
func (m *Matcher) Match(path string) (extension string, fits bool) {
	below, inRoot := strings.CutPrefix(path, m.root)
	segments := strings.Split(below, "/")
	if !inRoot || len(segments) != len(m.levels) {
		return "", false
	}
	last := len(segments) - 1
	for i, folder := range segments[:last] {
		if _, fits := m.levels[i].match(folder, marks{}); !fits {
			return "", false
		}
	}
	for file, end := segments[last], len(segments[last]); end >= 0; end = strings.LastIndexByte(file[:end], '.') {
		if _, fits := m.levels[last].match(file[:end]+m.Extension, marks{}); fits {
			return file[end:], true
		}
	}
	return "", false
}

// Folder returns the deepest folder that holds all the paths, with its slash. Without several,
// the template gives the input only one path.
func (m *Matcher) Folder() (folder string, several bool) {
	folder = m.root
	for _, level := range m.levels[:len(m.levels)-1] {
		if level.varies {
			return folder, true
		}
		folder += level.fixed + "/"
	}
	return folder, m.levels[len(m.levels)-1].varies
}
