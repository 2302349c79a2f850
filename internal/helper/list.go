package helper

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/inputs/table"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/sample"
)

// entry is a location, which need not be UTF-8, or a row with the JSON of each of its cells.
type entry struct {
	Location        []byte
	Columns, Values []string
}

// listing describes an array of bytes: one more offset than the reply's Count, as int64, and then the rows at those offsets.
// A row is a location, a NUL and a JSON list of texts: the name, the start, the end, why it cannot be read, and then
// a cell for each of the Columns. Empty cells at the end may be left out.
type listing struct {
	Columns []*column `json:"columns"`
	// Failure is that of the first row that cannot be read.
	Failure string `json:"failure"`
	Cores   int    `json:"cores"`
}

// listExtensions need no @, since no video has them. Find refuses some, and says what to save them as.
var listExtensions = strings.Fields(".txt .csv .tsv .jsonl .ndjson .json .xlsx .parquet")

func entriesOf(given []entry) (entries []inputs.Entry) {
	for i, e := range given {
		next := inputs.Entry{Location: string(e.Location)}
		if e.Columns != nil {
			next.Row = &table.Inline{File: "inputs", Line: i + 1, Columns: e.Columns, Values: e.Values}
		} else if !strings.HasPrefix(next.Location, "@") && slices.Contains(listExtensions, strings.ToLower(path.Ext(next.Location))) {
			next.Location = "@" + next.Location
		}
		entries = append(entries, next)
	}
	return entries
}

// list finds and names inputs as the runner does. It also checks the properties that they will be read with.
func (s *server) list(ctx context.Context, r request, answer *reply) error {
	given, err := parseSettings(s.catalog, r.Properties)
	if err != nil {
		return err
	}
	found, err := inputs.Find(ctx, entriesOf(r.Entries), inputs.Options{
		Written: func(folders []string) func(string) bool { return records.Written(ctx, "", folders) },
	})
	if err != nil {
		return err
	} else if found.Ignored > 0 {
		answer.Warnings = []string{fmt.Sprintf("files were passed over for their extension: %d, such as %s", found.Ignored, found.IgnoredExample)}
	}
	inputs.Name(found.Inputs, nil, nil)

	var labels columns
	l := &listing{Cores: backend.Cores}
	data := make([]byte, 8*(len(found.Inputs)+1))
	for i, in := range found.Inputs {
		binary.NativeEndian.PutUint64(data[8*i:], uint64(len(data)))
		start, end, err := bounds(in, given.source.Sample, r.Properties)
		texts := []string{in.Name, start, end, ""}
		switch {
		case in.Name == "": // a folder, a glob or a list that gave nothing
			return err
		case err != nil:
			texts[3], l.Failure = err.Error(), cmp.Or(l.Failure, err.Error())
		default:
			texts = append(texts, labels.add(in.Cells())...)
		}
		text, _ := json.Marshal(texts)
		data = append(append(append(data, in.Location...), 0), text...)
	}
	binary.NativeEndian.PutUint64(data[8*len(found.Inputs):], uint64(len(data)))

	b, err := s.memory.allocate(host, len(data))
	if err != nil {
		return err
	}
	copy(b.bytes(), data)
	l.Columns = labels.finish()
	answer.Count, answer.Listing = int64(len(found.Inputs)), l
	answer.Array = &array{Block: b.number, Segment: b.segment.number, Offset: b.offset, Size: b.size, Shape: []int{len(data)}, DType: frame.Uint8.String()}
	return nil
}

// bounds returns a row's start and end, unless the properties override them, or why the input cannot be read.
func bounds(in *inputs.Input, spec sample.Spec, given []property.Value) (start, end string, err error) {
	if in.Err != nil {
		return "", "", fmt.Errorf("%s: %w", in.Source(), in.Err)
	} else if err := in.Row.Check(); err != nil || in.Row == nil {
		return "", "", err
	}
	var texts [2]string
	for i, name := range table.Bounds {
		cell, _ := in.Row.Get(name)
		if cell.Text == "" && cell.Err == nil || slices.ContainsFunc(given, func(v property.Value) bool { return v.Name == name }) {
			continue
		}
		texts[i] = cell.WithPoint()
		seconds, err := sample.ParseSeconds(texts[i])
		if err = cmp.Or(cell.Err, err); err != nil {
			return "", "", fmt.Errorf(`%s: the column %q bounds the row: %w; to keep it as a label only, give %[2]s=""`, in.Row.Place(), name, err)
		} else if i == 0 {
			spec.Start = seconds
		} else {
			spec.End = seconds
		}
	}
	if err := spec.Check(); err != nil {
		return "", "", fmt.Errorf("%s: %w", in.Row.Place(), err)
	}
	return texts[0], texts[1], nil
}
