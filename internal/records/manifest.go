package records

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
)

// Frame is a line of manifest*.jsonl, without the fields that come from its input's Record.
type Frame struct {
	Frame         int64    `json:"frame"`
	Time          float64  `json:"time"`
	RequestedTime *float64 `json:"requested_time,omitempty"`
	Clip          *int64   `json:"clip,omitempty"`
	Width         int      `json:"width"`
	Height        int      `json:"height"`
	PixelAspect   string   `json:"pixel_aspect,omitempty"`
	frame.Geometry
	*frame.Measures
	Path   Text   `json:"path"`
	Sink   string `json:"sink"`
	Row    *int64 `json:"row,omitempty"`
	Member Text   `json:"member,omitempty"`
}

// manifestStart begins each of an input's lines. The Frame and then the labels follow it.
type manifestStart struct {
	Version int `json:"version"`
	Key
	Source Text `json:"source"`
}

// WriteManifest writes the manifest lines of an input. The fields that they share are encoded only once.
func (r *Record) WriteManifest(to io.Writer, frames iter.Seq[Frame]) error {
	start, _ := json.Marshal(manifestStart{Version, r.Key, r.Source})
	start[len(start)-1] = ','
	end := "}\n"
	if r.Labels != nil {
		end = `,"labels":` + string(r.Labels) + end
	}
	var f Frame
	var middle bytes.Buffer
	var line []byte
	encoder := json.NewEncoder(&middle)
	for f = range frames {
		middle.Reset()
		if err := encoder.Encode(&f); err != nil {
			return err
		}
		line = append(append(line[:0], start...), middle.Bytes()[len("{"):middle.Len()-len("}\n")]...)
		line = append(line, end...)
		if _, err := to.Write(line); err != nil {
			return err
		}
	}
	return nil
}

// ManifestKeys finds the inputs of successive manifest lines. It parses only the first line of each input.
type ManifestKeys struct {
	start []byte
	key   Key
}

// Of returns the input that a line belongs to.
func (m *ManifestKeys) Of(line []byte) (Key, error) {
	if m.start != nil && bytes.HasPrefix(line, m.start) {
		return m.key, nil
	}
	var parsed manifestStart
	err := json.Unmarshal(line, &parsed)
	m.start, m.key = nil, parsed.Key
	const afterKey = `,"source":`
	if end := bytes.Index(line, []byte(afterKey)); end > 0 && bytes.Contains(line[:end], []byte(`,"name":`)) {
		m.start = line[:end+len(afterKey)]
	}
	return m.key, CheckVersion(parsed.Version, err)
}

// manifestPath finds a line's path, which comes before any label of that name.
var manifestPath = regexp.MustCompile(`"path":\s*("(?:[^"\\]|\\.)*")`)

// EditManifestLine returns nil if the line's file is lost, and otherwise the line with its file's new path, if any.
func EditManifestLine(line []byte, lost func(path string) bool, moved map[Text]Text) []byte {
	var path Text
	at := manifestPath.FindSubmatchIndex(line)
	if at == nil || path.UnmarshalJSON(line[at[2]:at[3]]) != nil {
		return line
	} else if lost(string(path)) {
		return nil
	} else if to, moves := moved[path]; moves {
		quoted, _ := to.MarshalJSON()
		return slices.Concat(line[:at[2]], quoted, line[at[3]:])
	}
	return line
}

// CheckManifest refuses a file that does not start like a manifest, so that nothing is appended to a user's own file.
func CheckManifest(ctx context.Context, path string) error {
	errOurs := errors.New("it starts as a manifest does")
	_, err := EachLine(ctx, path, func(line []byte) error {
		_, err := new(ManifestKeys).Of(line)
		return cmp.Or(err, errOurs)
	})
	if errors.Is(err, errOurs) {
		return nil
	}
	return err
}
