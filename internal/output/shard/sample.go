package shard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/npy"
)

// Unit is what makes one sample.
type Unit int

// The units.
const (
	PerFrame Unit = iota
	PerClip
	PerInput
)

// SameSample reports whether two consecutive frames belong to one sample.
func (u Unit) SameSample(a, b frame.Identity) bool {
	return a.Input == b.Input && (u == PerInput || u == PerClip && a.Clip == b.Clip)
}

// Frame is a frame as it is stored.
type Frame struct {
	frame.Identity
	Width, Height int
	PixelAspect   frame.Ratio
	Mapping       frame.Mapping
	Data          []byte
	// Extension, such as ".jpg", is set if Data is a picture file, and Array if it is an array's elements.
	Extension string
	Array     frame.Tensor
}

// Recipe says what an input's samples hold.
type Recipe struct {
	Unit Unit
	// Source, if set, replaces the frames' own source in the description.
	Source string
	Labels []Label
	// Sidecars must have their Text; see Fill.
	Sidecars []Sidecar
}

// DescriptionExtension is the extension of the member that describes a sample.
const DescriptionExtension = ".json"

type description struct {
	Name           string    `json:"name"`
	Source         string    `json:"source"`
	Frame          *int64    `json:"frame,omitempty"`
	Time           *float64  `json:"time,omitempty"`
	Frames         []int64   `json:"frames,omitempty"`
	Times          []float64 `json:"times,omitempty"`
	RequestedTime  *float64  `json:"requested_time,omitempty"`
	RequestedTimes []float64 `json:"requested_times,omitempty"`
	Clip           *int64    `json:"clip,omitempty"`
	Clips          []int64   `json:"clips,omitempty"`
	Captured       time.Time `json:"captured,omitzero"`
	Width          int       `json:"width"`
	Height         int       `json:"height"`
	PixelAspect    string    `json:"pixel_aspect,omitempty"`
	frame.Geometry
	// A sample of one frame has Measures, and any other EachMeasures.
	*frame.Measures
	EachMeasures []frame.Measures `json:"measures,omitempty"`
	Labels       labels           `json:"labels,omitempty"`
}

// sample is what a Writer remembers of the sample that is open.
type sample struct {
	key   string
	first frame.Identity
	about description
}

// Begin starts a sample with a Key. It writes nothing yet.
func (w *Writer) Begin(key string) { w.open = &sample{key: key} }

// Takes reports whether a sample is open and the frame belongs to it.
func (w *Writer) Takes(id frame.Identity) bool {
	return w.open != nil && w.recipe.Unit.SameSample(w.open.first, id)
}

// Add writes a frame to the open sample, and returns the name of its member.
func (w *Writer) Add(f Frame) (member string, err error) {
	s, about := w.open, &w.open.about
	if len(about.Frames) == 0 {
		s.first = f.Identity
		source := cmp.Or(w.recipe.Source, f.Source)
		if filepath.IsAbs(source) { // shards get published, and must not show local paths
			source = filepath.Base(source)
		}
		*about = description{Name: f.Name, Source: source, Captured: f.Captured.UTC(), Width: f.Width, Height: f.Height, Labels: w.recipe.Labels}
		about.PixelAspect, about.Geometry = f.PixelAspect.UnlessSquare(), f.Mapping.Geometry()
	} else if about.Geometry != f.Mapping.Geometry() {
		about.Geometry = frame.Geometry{} // It would be wrong for some of the frames.
	}
	member = s.key
	if w.recipe.Unit != PerFrame {
		member += fmt.Sprintf(".%06d", len(about.Frames))
	}
	about.Frames, about.Times = append(about.Frames, f.Index), append(about.Times, frame.Seconds(f.Time))
	if f.Requested && w.recipe.Unit == PerInput {
		about.RequestedTimes = append(about.RequestedTimes, frame.Seconds(f.RequestedTime))
	} else if f.Requested {
		about.RequestedTime = new(frame.Seconds(f.RequestedTime))
	}
	if f.Clipped && w.recipe.Unit == PerInput {
		about.Clips = append(about.Clips, f.Clip)
	} else if f.Clipped {
		about.Clip = &s.first.Clip
	}
	if f.Measured && w.recipe.Unit == PerFrame {
		about.Measures = &s.first.Measures
	} else if f.Measured {
		about.EachMeasures = append(about.EachMeasures, f.Measures)
	}
	if f.Extension == "" {
		return member + ".npy", w.writeMember(member+".npy", npy.Header(f.Array), f.Data)
	}
	return member + f.Extension, w.writeMember(member+f.Extension, f.Data)
}

// EndSample writes the sidecars and the description of the open sample, if there is one.
func (w *Writer) EndSample() error {
	s := w.open
	if s == nil {
		return nil
	}
	w.open = nil
	for _, sidecar := range w.recipe.Sidecars {
		if err := w.writeMember(s.key+sidecar.Extension, []byte(sidecar.Text)); err != nil {
			return err
		}
	}
	about := s.about
	if w.recipe.Unit == PerFrame {
		about.Frame, about.Time, about.Frames, about.Times = &about.Frames[0], &about.Times[0], nil, nil
	}
	text, err := json.Marshal(about)
	if err == nil {
		err = w.writeMember(s.key+DescriptionExtension, text)
	}
	if err == nil {
		w.ends = append(w.ends, w.to.size)
	}
	return err
}

// Key names a sample: its input's name, an underscore, and a serial that has no underscore
// or dot. Characters in the name that would confuse readers are escaped as %XX.
func Key(name, serial string) string {
	var key strings.Builder
	for at := 0; at < len(name); {
		r, size := utf8.DecodeRuneInString(name[at:])
		// webdataset skips __names__, and tar programs drop a leading slash.
		if r == '.' || r == '%' || r == utf8.RuneError || unicode.IsControl(r) || at == 0 && (r == '_' || r == '/') {
			for _, b := range []byte(name[at : at+size]) {
				fmt.Fprintf(&key, "%%%02X", b)
			}
		} else {
			key.WriteRune(r)
		}
		at += size
	}
	return key.String() + "_" + serial
}

// NameOf returns the name of the input that a key or a member is from.
func NameOf(member string) (name string, ok bool) {
	key := keyOf(member)
	end := strings.LastIndexByte(key, '_')
	if end < 0 {
		return "", false
	}
	name, err := url.PathUnescape(key[:end])
	return name, err == nil
}

func keyOf(member string) string {
	key, _, _ := strings.Cut(member, ".")
	return key
}
