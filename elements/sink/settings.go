package sink

import (
	"math"

	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/store"
)

type settings struct {
	location         string
	firstNumber      int
	update           bool
	maxAge, maxBytes string

	run       *Run
	series    *Series
	rehearsal bool
}

var table = property.Table[settings]{
	Defaults: settings{location: "{name}/{frame:06}.jpg"},
	Properties: []property.Property[settings]{
		property.Template("location", "Where each frame goes: a path with {name}, {frame}, {time}, {clip}, {n} or {utc}, padded as in {frame:06}",
			checkLocation, func(s *settings) *string { return &s.location }),
		property.Int("start-number", "What {n} starts from", 0, math.MaxInt32, func(s *settings) *int { return &s.firstNumber }),
		property.Bool("update", "Let a frame replace an earlier one that has the same path, as in latest.jpg",
			func(s *settings) *bool { return &s.update }),
		property.Text("max-age", "Delete a live input's files once they are this old, such as 90s, 12h or 7d",
			property.Parses(store.ParseAge), func(s *settings) *string { return &s.maxAge }),
		property.Text("max-bytes", "Delete a live input's oldest files while they hold more than this, such as 500MB or 10GiB",
			property.Parses(store.ParseSize), func(s *settings) *string { return &s.maxBytes }),
	},
	Check: func(s settings) error { return s.output().Check() },
}

// output takes settings whose properties have been parsed.
func (s settings) output() store.Output {
	age, _ := store.ParseAge(s.maxAge)
	bytes, _ := store.ParseSize(s.maxBytes)
	return store.Output{Location: s.location, FirstNumber: int64(s.firstNumber), Update: s.update, Limits: store.Limits{Age: age, Bytes: bytes}}
}
