package nvdecsrc

import (
	"errors"
	"math"
	"math/big"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/sample"
)

type settings struct {
	backend.Request
	location, inputName string
	stream, threads     int
	failOnDamage        bool

	// sample lacks what is kept below as the user wrote it.
	sample                          sample.Spec
	start, end, rate, frames, times string
	seed                            int
}

const (
	noSeed        = -1
	maxClipLength = 1 << 16
)

var table = property.Table[settings]{
	Defaults: settings{seed: noSeed, sample: sample.Spec{ClipStride: 1}},
	Properties: append([]property.Property[settings]{
		property.Text("location", "The file to read", nil, func(s *settings) *string { return &s.location }),
		property.Text("input-name", "What {name} stands for; by default the file's name without its extension", nil,
			func(s *settings) *string { return &s.inputName }),
		property.Int("stream", "Which video stream, counted from 0; cover art does not count", 0, 1023, func(s *settings) *int { return &s.stream }),
		property.Text("start", "Leave out the frames before this time, in seconds or as 1:30", property.Parses(sample.ParseSeconds),
			func(s *settings) *string { return &s.start }),
		property.Text("end", "Leave out the frames from this time on", property.Parses(sample.ParseSeconds), func(s *settings) *string { return &s.end }),
		property.Int("every", "Take every n-th frame, from the first", 0, math.MaxInt32, func(s *settings) *int { return &s.sample.Every }),
		property.Text("fps", "Take this many frames a second, such as 0.5 or 30000/1001, and none twice", property.Parses(sample.ParseRate),
			func(s *settings) *string { return &s.rate }),
		property.Int("count", "Take this many frames, evenly spread", 0, math.MaxInt32, func(s *settings) *int { return &s.sample.Count }),
		property.Int("seed", "With count: take a frame at random from each part, the same for the same seed and name; -1 is no seed", noSeed, math.MaxInt32,
			func(s *settings) *int { return &s.seed }),
		property.List("frames", "Take the frames with these indices, such as 0,10,20-29", property.Parses(sample.ParseFrames),
			func(s *settings) *string { return &s.frames }),
		property.List("times", "Take the frames that are on screen at these times, such as 1,2.5", property.Parses(sample.ParseTimes),
			func(s *settings) *string { return &s.times }),
		property.Bool("keyframes", "Take only key frames", func(s *settings) *bool { return &s.sample.Keyframes }),
		property.Int("clip-length", "Make each frame taken the start of a clip of this many frames", 0, maxClipLength,
			func(s *settings) *int { return &s.sample.ClipLength }),
		property.Int("clip-stride", "The step between the frames of a clip", 1, math.MaxInt32, func(s *settings) *int { return &s.sample.ClipStride }),
		property.Enum("short", "With too few frames for count or a clip: keep those there are, repeat some, skip the input, or fail it",
			[]property.Choice[sample.Short]{
				{Name: "keep", Value: sample.Keep}, {Name: "repeat", Value: sample.Repeat}, {Name: "skip", Value: sample.Skip}, {Name: "fail", Value: sample.Fail},
			},
			func(s *settings) *sample.Short { return &s.sample.Short }),
		property.Enum("on-error", "Whether damage that was concealed is a warning, or fails the input once its frames are out",
			[]property.Choice[bool]{{Name: "conceal"}, {Name: "fail", Value: true}}, func(s *settings) *bool { return &s.failOnDamage }),
		property.Int("threads", "Threads for decoding on the CPU, or decoders on the GPU; 0 suits one input that has the machine to itself", 0, 64,
			func(s *settings) *int { return &s.threads }),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: func(s settings) error {
		_, err := s.spec()
		return err
	},
}

func (s settings) spec() (sample.Spec, error) {
	spec := s.sample
	var problems [5]error
	spec.Start, problems[0] = sample.ParseSeconds(s.start)
	spec.End, problems[1] = sample.ParseSeconds(s.end)
	spec.Rate, problems[2] = sample.ParseRate(s.rate)
	spec.Frames, problems[3] = sample.ParseFrames(s.frames)
	spec.Times, problems[4] = sample.ParseTimes(s.times)
	if s.seed != noSeed {
		spec.Seed = &s.seed
	}
	return spec, errors.Join(append(problems[:], spec.Check())...)
}

// sampledRate is the frame rate for the caps: unknown where the sampler has none.
func sampledRate(spec *sample.Spec, nominal frame.Ratio) frame.Ratio {
	if !nominal.Known() || spec.ClipLength > 0 {
		return nominal
	}
	rate := big.NewRat(int64(nominal.Num), int64(nominal.Den)*int64(max(1, spec.Every)))
	if spec.Rate != nil && spec.Rate.Cmp(rate) < 0 {
		rate = spec.Rate
	}
	if spec.Count > 0 || spec.Frames != nil || spec.Times != nil || spec.Keyframes || max(rate.Num().BitLen(), rate.Denom().BitLen()) > 31 {
		return frame.Ratio{}
	}
	return frame.Ratio{Num: int(rate.Num().Int64()), Den: int(rate.Denom().Int64())}
}
