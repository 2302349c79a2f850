package sink

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/property"
)

type settings struct {
	location            string
	firstNumber         int
	update              bool
	maxAge, maxBytes    string
	shardSize, sidecars string
	unit                shard.Unit
	manifest            bool

	job       *Job
	run       *Run
	series    *Series
	rehearsal bool
}

var table = property.Table[settings]{
	Defaults: settings{location: "{name}/{frame:06}.jpg", shardSize: "256MB", manifest: true},
	Properties: []property.Property[settings]{
		property.Template("location", "Where frames go: a file each, a .npy array, .tar shards, or - for standard output. "+
			"A path or s3:// URL with {name}, {frame}, {time}, {clip}, {n}, {shard} or {utc}, padded as in {frame:06}",
			checkLocation, func(s *settings) *string { return &s.location }),
		property.Int("start-number", "What {n} starts from", 0, math.MaxInt32, func(s *settings) *int { return &s.firstNumber }),
		property.Bool("update", "Let a frame replace an earlier one that has the same path, as in latest.jpg",
			func(s *settings) *bool { return &s.update }),
		property.Text("shard-size", "Close a shard once it holds this much, such as 100MB or 1GiB",
			property.Parses(parseShardSize), func(s *settings) *string { return &s.shardSize }),
		property.Enum("sample", "What makes one sample of a shard",
			[]property.Choice[shard.Unit]{{Name: "frame", Value: shard.PerFrame}, {Name: "clip", Value: shard.PerClip}, {Name: "input", Value: shard.PerInput}},
			func(s *settings) *shard.Unit { return &s.unit }),
		property.Map("sidecars", "Columns of the input's table to write beside each frame, array or sample, by extension, such as txt=caption,cls=label",
			property.Parses(shard.ParseSidecars), func(s *settings) *string { return &s.sidecars }),
		property.Bool("manifest", "Have the runner list this sink's frames in the manifest", func(s *settings) *bool { return &s.manifest }),
		property.Text("max-age", "Delete a live input's files once they are this old, such as 90s, 12h or 7d",
			property.Parses(output.ParseAge), func(s *settings) *string { return &s.maxAge }),
		property.Text("max-bytes", "Delete a live input's oldest files while they hold more than this, such as 500MB or 10GiB",
			property.Parses(output.ParseSize), func(s *settings) *string { return &s.maxBytes }),
	},
	Check: settings.check,
}

func parseShardSize(text string) (int64, error) {
	size, err := output.ParseSize(text)
	if err == nil && size == 0 {
		err = errors.New("a shard needs a size, such as 256MB; for a single tar, leave {shard} out of the location")
	}
	return size, err
}

func (s settings) shardBytes() int64 {
	size, _ := parseShardSize(s.shardSize)
	return size
}

func (s settings) check() error {
	template, err := output.ParseTemplate(s.location)
	if err != nil {
		return err
	}
	sidecars, _ := shard.ParseSidecars(s.sidecars)
	switch kind := template.Kind(); {
	case s.unit != shard.PerFrame && !kind.IsTar():
		return errors.New("sample is only for a location that ends in .tar")
	case sidecars != nil && kind == Stdout:
		return errors.New("standard output has no room for sidecars")
	case kind.IsTar() && shard.Uses(sidecars, shard.DescriptionExtension):
		return errors.New("every sample has a .json already, which holds all the columns; give the sidecar another extension, such as meta.json")
	case !kind.IsTar() && shard.Uses(sidecars, template.Extension()):
		return errSidecarClash(template.Extension())
	}
	return s.output().Check()
}

// caps put RGB first, which is then what colorconv gives.
func (s settings) caps() (takes, gives string) {
	options := []string{gstx.RawCaps(frame.Uint8.Formats()...), gstx.Gray16Caps, gstx.TensorCaps}
	if kind := s.kind(); kind.IsTar() {
		for _, picture := range pictureTypes {
			options = append(options, picture.mediaType)
		}
	} else if kind != Array {
		return property.AnyMedia, ""
	}
	return strings.Join(options, ";"), ""
}

func errSidecarClash(extension string) error {
	return fmt.Errorf("a sidecar cannot end in %s, as the frames do; give it another extension", extension)
}

func (s settings) checkLive() error {
	switch err := s.output().CheckLive(); {
	case err != nil:
		return err
	case s.unit == shard.PerInput:
		return errors.New("a live input has no end, so it cannot be one sample; set sample to frame or clip")
	case s.sidecars != "":
		return errors.New("sidecars are not for live inputs; remove them")
	}
	return nil
}

// kind is Files for a location that cannot be parsed.
func (s settings) kind() Kind {
	template, err := output.ParseTemplate(s.location)
	if err != nil {
		return Files
	}
	return template.Kind()
}

// output takes settings whose properties have been parsed.
func (s settings) output() output.Output {
	age, _ := output.ParseAge(s.maxAge)
	bytes, _ := output.ParseSize(s.maxBytes)
	return output.Output{Location: s.location, FirstNumber: int64(s.firstNumber), Update: s.update, Limits: output.Limits{Age: age, Bytes: bytes}}
}
