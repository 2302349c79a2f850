package sink

import (
	"errors"
	"math"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
	"github.com/framepipe/framepipe/internal/property"
)

// settings are the properties as they were written, which GObject must be able to give back.
type settings struct {
	location               string
	firstNumber            int
	update                 bool
	maxAge, maxBytes       string
	shardSize, sidecars    string
	unit                   shard.Unit
	manifest, postMessages bool
}

var table = property.Table[settings]{
	Defaults: settings{location: "{name}/{frame:06}.jpg", shardSize: "256MB", manifest: true},
	Properties: []property.Property[settings]{
		property.Template("location", "Where frames go: a file each, a .npy array, .tar shards, or - for standard output. "+
			"A path or s3:// URL with {name}, {frame}, {time}, {clip}, {shot}, {n}, {shard} or {utc}, padded as in {frame:06}",
			output.CheckLocation, func(s *settings) *string { return &s.location }),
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
		property.Bool("post-messages", "Post an element message, framepipe-file, for each file once it is whole",
			func(s *settings) *bool { return &s.postMessages }).As(property.Tuning),
		property.Text("max-age", "Delete a live input's files once they are this old, such as 90s, 12h or 7d",
			property.Parses(output.ParseAge), func(s *settings) *string { return &s.maxAge }),
		property.Text("max-bytes", "Delete a live input's oldest files while they hold more than this, such as 500MB or 10GiB",
			property.Parses(output.ParseSize), func(s *settings) *string { return &s.maxBytes }),
	},
	Check: func(s settings) error { return s.parse().Check() },
}

func parseShardSize(text string) (int64, error) {
	size, err := output.ParseSize(text)
	if err == nil && size == 0 {
		err = errors.New("a shard needs a size, such as 256MB; for a single tar, leave {shard} out of the location")
	}
	return size, err
}

// parse ignores errors, since the table checks each property before the element starts.
func (s settings) parse() output.Settings {
	parsed := output.Settings{Manifest: s.manifest}
	parsed.FirstNumber, parsed.Update, parsed.Sample = int64(s.firstNumber), s.update, s.unit
	parsed.Location, _ = template.Parse(s.location)
	parsed.ShardSize, _ = parseShardSize(s.shardSize)
	parsed.Sidecars, _ = shard.ParseSidecars(s.sidecars)
	parsed.Limits.Age, _ = output.ParseAge(s.maxAge)
	parsed.Limits.Bytes, _ = output.ParseSize(s.maxBytes)
	return parsed
}
