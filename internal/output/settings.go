package output

import (
	"errors"
	"fmt"

	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/storage"
)

// Settings are framesink's properties as typed values.
type Settings struct {
	// Its Location is nil if the property does not parse. Only Kind may be called then.
	rolling.Settings
	Sidecars []shard.Sidecar
	// Manifest asks the runner to list the frames in the manifest.
	Manifest bool
}

// Kind tells how the location is written.
func (s Settings) Kind() Kind {
	if s.Location == nil {
		return Files
	}
	return KindOf(s.Location)
}

// Columns returns the columns of the input's table that the sidecars read.
func (s Settings) Columns() (columns []string) {
	for _, sidecar := range s.Sidecars {
		columns = append(columns, sidecar.Column)
	}
	return columns
}

// Check refuses settings that do not go together.
func (s Settings) Check() error {
	switch kind := s.Kind(); {
	case s.Sample != shard.PerFrame && !kind.IsTar():
		return errors.New("sample is only for a location that ends in .tar")
	case s.Sidecars != nil && kind == Stdout:
		return errors.New("standard output has no room for sidecars")
	case kind.IsTar() && shard.Uses(s.Sidecars, shard.DescriptionExtension):
		return errors.New("every sample has a .json already, which holds all the columns; give the sidecar another extension, such as meta.json")
	case !kind.IsTar() && shard.Uses(s.Sidecars, s.Location.Extension()):
		return s.CheckSidecars(s.Location.Extension())
	case s.Update && s.Location.Has(template.Shard):
		return errors.New("update is not for numbered shards; remove it")
	case s.Limits.IsZero():
		return nil
	case kind == Stdout:
		return errors.New("max-age and max-bytes delete files, and standard output is none; remove them")
	}
	return s.Location.CheckDeletable()
}

// CheckSidecars refuses a sidecar that has the same extension as the frames.
func (s Settings) CheckSidecars(extension string) error {
	if shard.Uses(s.Sidecars, extension) {
		return fmt.Errorf("a sidecar cannot end in %s, as the frames do; give it another extension", extension)
	}
	return nil
}

var errLiveTar = errors.New("the shards of a live input need {name} and {shard} in the location, as in {name}-{shard:06}.tar")

// CheckLive is Check for one of a run's live inputs, which has no end.
func (s Settings) CheckLive() error {
	if s.Kind() == PooledTar {
		return errLiveTar
	}
	return s.checkEndless()
}

// checkEndless allows shards without {name}, since under gst-launch there is only one input.
func (s Settings) checkEndless() error {
	switch kind := s.Kind(); {
	case kind.IsArray():
		return errors.New("an array is written when its input ends, and a live input does not; write shards, such as {name}-{shard:06}.tar, or a file for each frame")
	case storage.IsRemote(s.Location.String()):
		return errors.New("live output cannot go to s3://; write to a folder, and copy from there")
	case kind.IsTar() && !s.Location.Has(template.Shard):
		return errLiveTar
	case kind == Files && !s.Update && !s.Location.Has(template.Frame, template.Time, template.Shot, template.Count, template.UTC):
		return errors.New("every frame of a live input would get the same path; put {utc}, {frame} or {n} in the location, or set update to keep only the latest")
	case s.Sample == shard.PerInput:
		return errors.New("a live input has no end, so it cannot be one sample; set sample to frame or clip")
	case s.Sidecars != nil:
		return errors.New("sidecars are not for live inputs; remove them")
	}
	return s.Check()
}
