package output

import (
	"errors"
	"strings"

	"github.com/framepipe/framepipe/internal/frame"
)

// Kind is what a location is written as.
type Kind int

// The kinds.
const (
	// KindFiles is a file for each frame.
	KindFiles Kind = iota
	KindArray
	// KindOwnTar is one or more shards that hold a single input.
	KindOwnTar
	// KindPooledTar is shards that inputs share. It has {shard}, and no other field.
	KindPooledTar
	KindStdout
)

// IsTar reports whether the kind is shards.
func (k Kind) IsTar() bool { return k == KindOwnTar || k == KindPooledTar }

// Kind tells what the template is written as.
func (t *Template) Kind() Kind {
	switch extension := t.Extension(); {
	case len(t.parts) == 1 && t.parts[0].text == "-":
		return KindStdout
	case extension == ".npy":
		return KindArray
	case extension != ".tar":
		return KindFiles
	case t.has(shardField) && !t.has(nameField):
		return KindPooledTar
	default:
		return KindOwnTar
	}
}

// CheckFields refuses fields that have no meaning in the template's kind.
func (t *Template) CheckFields() error {
	switch kind, ofOneFrame := t.Kind(), t.has(frameField, timeField, clipField, countField); {
	case !kind.IsTar() && t.has(shardField):
		return errors.New("{shard} is only for a location that ends in .tar")
	case kind == KindArray && ofOneFrame:
		return errors.New("an array holds a whole input, so its path cannot have {frame}, {time}, {clip} or {n}; write one such as {name}.npy")
	case kind.IsTar() && ofOneFrame:
		return errors.New("a shard holds many frames, so its path cannot have {frame}, {time}, {clip} or {n}; write one such as {shard:06}.tar")
	case kind == KindPooledTar && t.has(utcField):
		return errors.New("shards that inputs share take no field but {shard}; take {utc} out, or add {name}")
	}
	return nil
}

// RepeatsInEachClip reports whether only {n}, which starts again with each clip, tells frames apart.
func (t *Template) RepeatsInEachClip() bool {
	return t.has(countField) && !t.has(clipField, frameField, timeField, utcField)
}

// ShardPath returns the path of a pooled shard.
func (t *Template) ShardPath(number int64) string {
	path, _ := t.Path(frame.Identity{}, number) // only {name} can fail
	return path
}

// beside returns a path that the template gave, with another extension.
func (t *Template) beside(path, extension string) string {
	if t.Extension() != "" {
		path = path[:strings.LastIndexByte(path, '.')]
	}
	return path + extension
}
