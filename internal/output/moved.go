package output

import (
	"io"
	"os"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/template"
)

// These names forward to their homes until every caller uses those.
type (
	Template    struct{ *template.Template }
	Matcher     = template.Matcher
	Claims      = PathSet
	Recording   = rolling.Recording
	Names       = rolling.Names
	NamedCamera = rolling.NamedCamera
)

const KindPooledTar = PooledTar

var (
	Escape         = template.Escape
	NameOf         = address.Name
	ParseRecording = rolling.ParseRecording
	MakeFolder     = rolling.MakeFolder
	CameraKey      = rolling.CameraKey
	ReadNames      = rolling.ReadNames
	UpdateNames    = rolling.UpdateNames
)

func ParseTemplate(text string) (*Template, error) {
	t, err := template.Parse(text)
	if err != nil {
		return nil, err
	}
	return &Template{t}, nil
}

func HasOutput(location, name string) bool {
	t, err := template.Parse(location)
	return err == nil && rolling.HasOutput(t, name)
}

func (t *Template) Kind() Kind            { return KindOf(t.Template) }
func (s *PathSet) Claim(path string) bool { return s.Add(path) }
func (s *PathSet) Drop(path string)       { s.Remove(path) }
func Roomy(file *os.File) io.Writer       { return PipeWriter(file) }
