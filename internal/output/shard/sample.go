package shard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"time"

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

// Frame is a frame as it is stored.
type Frame struct {
	frame.Identity
	Width, Height int
	PixelAspect   frame.Ratio
	Data          []byte
	// Extension, such as ".jpg", is set if Data is a picture file, and Array if it is an array's elements.
	Extension string
	Array     npy.Layout
}

// Recipe says what an input's samples hold.
type Recipe struct {
	Unit Unit
	// Source, if set, stands in for that of the frames.
	Source string
	Labels []Label
	// Sidecars have been filled.
	Sidecars []Sidecar
}

// DescriptionExtension is that of the member that describes a sample.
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
	Labels         labels    `json:"labels,omitempty"`
}

// Sample writes the members of one sample as its frames come.
type Sample struct {
	recipe Recipe
	to     io.Writer
	key    string
	first  frame.Identity
	about  description
}

// Begin starts a sample, and writes nothing yet.
func (r Recipe) Begin(to io.Writer, key string) *Sample { return &Sample{recipe: r, to: to, key: key} }

// Frames counts those that were added.
func (s *Sample) Frames() int { return len(s.about.Frames) }

// Full reports that no further frame can belong to the sample.
func (s *Sample) Full() bool { return s.recipe.Unit == PerFrame }

// Takes reports whether a further frame belongs to a sample that is not full.
func (s *Sample) Takes(id frame.Identity) bool {
	return id.Input == s.first.Input && (s.recipe.Unit == PerInput || id.Clip == s.first.Clip)
}

// Add writes a frame, and returns its member's name.
func (s *Sample) Add(f Frame) (member string, err error) {
	about := &s.about
	if s.Frames() == 0 {
		s.first = f.Identity
		source := cmp.Or(s.recipe.Source, f.Source)
		if filepath.IsAbs(source) { // shards get published
			source = filepath.Base(source)
		}
		*about = description{Name: f.Name, Source: source, Captured: f.Captured.UTC(), Width: f.Width, Height: f.Height, Labels: s.recipe.Labels}
		about.PixelAspect = f.PixelAspect.UnlessSquare()
	}
	if member = s.key; s.recipe.Unit != PerFrame {
		member += fmt.Sprintf(".%06d", s.Frames())
	}
	about.Frames, about.Times = append(about.Frames, f.Index), append(about.Times, frame.Seconds(f.Time))
	if f.Requested && s.recipe.Unit == PerInput {
		about.RequestedTimes = append(about.RequestedTimes, frame.Seconds(f.RequestedTime))
	} else if f.Requested {
		about.RequestedTime = new(frame.Seconds(f.RequestedTime))
	}
	if f.Clipped && s.recipe.Unit == PerInput {
		about.Clips = append(about.Clips, f.Clip)
	} else if f.Clipped {
		about.Clip = &s.first.Clip
	}
	if f.Extension == "" {
		return member + ".npy", writeMember(s.to, member+".npy", f.Array.Header(), f.Data)
	}
	return member + f.Extension, writeMember(s.to, member+f.Extension, f.Data)
}

// End writes the members that follow the frames.
func (s *Sample) End() error {
	for _, sidecar := range s.recipe.Sidecars {
		if err := writeMember(s.to, s.key+sidecar.Extension, []byte(sidecar.Text)); err != nil {
			return err
		}
	}
	about := s.about
	if s.recipe.Unit == PerFrame {
		about.Frame, about.Time, about.Frames, about.Times = &about.Frames[0], &about.Times[0], nil, nil
	}
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	return writeMember(s.to, s.key+DescriptionExtension, text)
}
