package records

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
)

// writeManifest encodes what an input's lines share only once.
func writeManifest(to io.Writer, outcomes []*Outcome) error {
	var frame Frame
	var middle bytes.Buffer
	var line []byte
	encoder := json.NewEncoder(&middle)
	for _, o := range outcomes {
		if o.Manifest == nil {
			continue
		}
		start, _ := json.Marshal(manifestStart{Version, o.Key, o.Source})
		start[len(start)-1] = ','
		end := "}\n"
		if o.Labels != nil {
			end = `,"labels":` + string(o.Labels) + end
		}
		for frame = range o.Manifest {
			middle.Reset()
			if err := encoder.Encode(&frame); err != nil {
				return err
			}
			line = append(append(line[:0], start...), middle.Bytes()[len("{"):middle.Len()-len("}\n")]...)
			line = append(line, end...)
			if _, err := to.Write(line); err != nil {
				return err
			}
		}
	}
	return nil
}

// manifestPath finds a line's path, which comes before its labels.
var manifestPath = regexp.MustCompile(`"path":\s*("(?:[^"\\]|\\.)*")`)

// editManifest drops the lines of output that is lost, and gives the others the new paths of shards that move.
func editManifest(c *change, losses map[Key]loss, moved map[Text]Text) editor {
	var keys manifestKeys
	return func(line []byte) ([]byte, error) {
		key, err := keys.of(line)
		after, changes := c.records[key]
		if err != nil || !changes {
			return line, err
		} else if after == nil {
			return nil, nil
		}
		var path Text
		at := manifestPath.FindSubmatchIndex(line)
		if at == nil || path.UnmarshalJSON(line[at[2]:at[3]]) != nil {
			return line, nil
		} else if losses[key].takes(string(path)) {
			return nil, nil
		} else if to, moves := moved[path]; moves {
			quoted, _ := to.MarshalJSON()
			return slices.Concat(line[:at[2]], quoted, line[at[3]:]), nil
		}
		return line, nil
	}
}

// mendManifest drops what a killed task wrote in part, and the lines of inputs that it did not get to record.
func (b *Book) mendManifest(ctx context.Context, holder Task) error {
	recorded := map[Key]bool{}
	if err := b.rewrite(ctx, b.path(holder.inputs()), func() editor {
		return func(line []byte) ([]byte, error) {
			r, err := parseRecord(line)
			recorded[r.Key] = recorded[r.Key] || r.hasOutput()
			return line, err
		}
	}); err != nil {
		return err
	}
	return b.rewrite(ctx, b.path(holder.manifest()), func() editor {
		var keys manifestKeys
		return func(line []byte) ([]byte, error) {
			key, err := keys.of(line)
			if !recorded[key] {
				line = nil
			}
			return line, err
		}
	})
}

// checkManifest keeps the task from adding to a file of the user's own.
func (b *Book) checkManifest(ctx context.Context) error {
	errOurs := errors.New("it starts as a manifest does")
	_, err := eachLine(ctx, b.manifest.path, func(line []byte) error {
		if _, err := new(manifestKeys).of(line); err != nil {
			return err
		}
		return errOurs
	})
	if errors.Is(err, errOurs) {
		return nil
	}
	return err
}
