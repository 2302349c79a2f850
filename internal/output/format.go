package output

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/framepipe/framepipe/internal/output/template"
)

// Kind is the format in which a location is written.
type Kind int

// The kinds.
const (
	// Files is a file for each frame.
	Files Kind = iota
	// Array is a .npy file for each input.
	Array
	// OwnTar is shards that each input has to itself, such as {name}-{shard}.tar.
	OwnTar
	// PooledTar is shards that all inputs share, such as {shard}.tar. The location has no other field.
	PooledTar
	// Stdout is frames back to back on standard output.
	Stdout
)

// IsArray reports whether the kind stacks all of an input's frames in one file. They must be raw and of one shape, and the input must end.
func (k Kind) IsArray() bool { return k == Array }

// IsTar reports whether the kind is shards.
func (k Kind) IsTar() bool { return k == OwnTar || k == PooledTar }

// IsArrayFile reports whether a path has the extension of a kind that IsArray.
func IsArrayFile(path string) bool { return strings.EqualFold(filepath.Ext(path), ".npy") }

// KindOf tells how a location is written.
func KindOf(location *template.Template) Kind {
	switch extension := location.Extension(); {
	case location.IsStdout():
		return Stdout
	case extension == ".npy":
		return Array
	case extension != ".tar":
		return Files
	case location.Has(template.Shard) && !location.Has(template.Name):
		return PooledTar
	default:
		return OwnTar
	}
}

// writer stores frames in one format, one frame at a time.
type writer interface {
	// Write borrows the frame's data. It returns an Entry with only Path, Row, Member and Sample set.
	// After an error, only Close may be called.
	Write(Frame) (Entry, error)
	// End completes the output after the last frame.
	End() error
	// Close removes whatever is not complete.
	Close()
}

func newWriter(d *destination) (writer, error) {
	switch kind := d.Kind(); kind {
	case Array:
		return &arrays{destination: d}, nil
	case OwnTar, PooledTar:
		return &tars{destination: d, spooling: kind == PooledTar && d.job.Spooled != nil, samples: map[string]int64{}}, nil
	case Stdout:
		return newStdout(d)
	default:
		return &files{destination: d}, nil
	}
}

// CheckLocation refuses a location that does not parse, or that has fields which mean nothing in its format.
func CheckLocation(text string) error {
	location, err := template.Parse(text)
	if err != nil {
		return err
	}
	switch kind, ofOneFrame := KindOf(location), location.Has(template.Frame, template.Time, template.Clip, template.Shot, template.Count); {
	case !kind.IsTar() && location.Has(template.Shard):
		return errors.New("{shard} is only for a location that ends in .tar")
	case kind.IsArray() && ofOneFrame:
		return errors.New("an array holds a whole input, so its path cannot have {frame}, {time}, {clip}, {shot} or {n}; write one such as {name}.npy")
	case kind.IsTar() && ofOneFrame:
		return errors.New("a shard holds many frames, so its path cannot have {frame}, {time}, {clip}, {shot} or {n}; write one such as {shard:06}.tar")
	case kind == PooledTar && location.Has(template.UTC):
		return errors.New("shards that inputs share take no field but {shard}; take {utc} out, or add {name}")
	}
	return nil
}
