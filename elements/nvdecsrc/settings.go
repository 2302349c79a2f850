package nvdecsrc

import (
	"fmt"
	"math"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/storage"
)

type settings struct {
	// Settings lacks what is kept below as the user wrote it.
	source.Settings
	location, timeout                          string
	start, end, rate, frames, times, tolerance string
	clipRate                                   string
	seed                                       int
}

const (
	noSeed        = -1
	maxClipLength = 1 << 16

	minTimeout, maxTimeout = 10 * time.Millisecond, 24 * time.Hour
)

var table = property.Table[settings]{
	Defaults: settings{Settings: source.Defaults(""), seed: noSeed, timeout: fmt.Sprint(demux.DefaultTimeout.Seconds())},
	Properties: append([]property.Property[settings]{
		property.Text(property.SourceLocation, "A file, - for standard input, or a file, http(s), s3, rtsp(s), rtmp(s), srt or udp URL", func(text string) error { return demux.Parse(text).Check() },
			func(s *settings) *string { return &s.location }).As(property.PerInput),
		property.Text(property.SourceName, "What {name} stands for; by default the file's name without its extension", nil,
			func(s *settings) *string { return &s.Name }).As(property.PerInput),
		property.Int("stream", "Which video stream, counted from 0 without cover art; -1 is the one that ffmpeg takes, or a playlist's largest", demux.MainStream, 1023,
			func(s *settings) *int { return &s.Stream }),
		property.Enum("transport", "How an RTSP camera sends its video", []property.Choice[bool]{{Name: "tcp"}, {Name: "udp", Value: true}},
			func(s *settings) *bool { return &s.UDP }).As(property.Tuning),
		property.Text("timeout", "Seconds without a frame before a connection counts as stalled; it also bounds connecting, and the retries of an HTTP file", property.Parses(parseTimeout),
			func(s *settings) *string { return &s.timeout }).As(property.Tuning),
		property.Text("tls-certificate", "A PEM file with a camera's own certificate, or its authority's, to trust beside the system's; any turns the check off",
			storage.CheckCertificate, func(s *settings) *string { return &s.Certificate }).As(property.Tuning),
		property.Bool("realtime", "Play a file at the pace of its times, as a camera would", func(s *settings) *bool { return &s.Realtime }).As(property.DecidesLive),
		property.Bool("loop", "Play a file again and again, with indices and times going on", func(s *settings) *bool { return &s.Loop }).As(property.DecidesLive),
		property.Text("start", "Leave out the frames before this time, in seconds or as 1:30", property.Parses(sample.ParseSeconds),
			func(s *settings) *string { return &s.start }),
		property.Text("end", "Leave out the frames from this time on", property.Parses(sample.ParseSeconds), func(s *settings) *string { return &s.end }),
		property.Int("every", "Take every n-th frame, from the first", 0, math.MaxInt32, func(s *settings) *int { return &s.Sample.Every }),
		property.Text("fps", "Take this many frames a second, such as 0.5 or 30000/1001, and none twice", property.Parses(sample.ParseRate),
			func(s *settings) *string { return &s.rate }),
		property.Int("count", "Take this many frames, evenly spread", 0, math.MaxInt32, func(s *settings) *int { return &s.Sample.Count }),
		property.Int("seed", "With count: take a frame at random from each part, the same for the same seed and name; -1 is no seed", noSeed, math.MaxInt32,
			func(s *settings) *int { return &s.seed }),
		property.List("frames", "Take the frames with these indices, such as 0,10,20-29", property.Parses(sample.ParseFrames),
			func(s *settings) *string { return &s.frames }),
		property.List("times", "Take the frames that are on screen at these times, such as 1,2.5", property.Parses(sample.ParseTimes),
			func(s *settings) *string { return &s.times }),
		property.Text("tolerance", "With times: take the nearest frame within this many seconds of each, in the order given, and fail where there is none",
			property.Parses(sample.ParseSeconds), func(s *settings) *string { return &s.tolerance }),
		property.Bool("keyframes", "Take only key frames", func(s *settings) *bool { return &s.Sample.Keyframes }),
		property.Int("clip-length", "Make each frame taken the start of a clip of this many frames", 0, maxClipLength,
			func(s *settings) *int { return &s.Sample.ClipLength }),
		property.Int("clip-stride", "The step between the frames of a clip", 1, math.MaxInt32, func(s *settings) *int { return &s.Sample.ClipStride }),
		property.Text("clip-fps", "In place of clip-stride: a clip has the frames that are on screen this many times a second, so a slower video repeats some",
			property.Parses(sample.ParseRate), func(s *settings) *string { return &s.clipRate }),
		property.Int("max-frames", "Where more frames are chosen, keep this many, evenly spread; of clips, as many whole ones as fit", 0, math.MaxInt32,
			func(s *settings) *int { return &s.Sample.MaxFrames }),
		property.Enum("short", "With too few frames for count or a clip: keep those there are, repeat some, skip the input, or fail it",
			[]property.Choice[sample.Short]{
				{Name: "keep", Value: sample.Keep}, {Name: "repeat", Value: sample.Repeat}, {Name: "skip", Value: sample.Skip}, {Name: "fail", Value: sample.Fail},
			},
			func(s *settings) *sample.Short { return &s.Sample.Short }),
		property.Enum("on-error", "Whether damage that was concealed is a warning, or fails the input once its frames are out; a live input leaves the damaged frames out instead",
			[]property.Choice[bool]{{Name: "conceal"}, {Name: "fail", Value: true}}, func(s *settings) *bool { return &s.FailOnDamage }),
		property.Int("threads", "Threads for decoding on the CPU, or the most decoders on the GPU; 0 takes cpu-threads, or the engines that are idle", 0, 64,
			func(s *settings) *int { return &s.Threads }).As(property.Tuning),
		property.Int(property.SourceThreads, "The input's share of the cores where threads is 0, which the runner sets; 0 suits one input that has the machine to itself", 0, 64,
			func(s *settings) *int { return &s.CPUThreads }).As(property.Tuning),
	}, property.Backend(func(s *settings) *backend.Request { return &s.Request })...),
	Check: func(s settings) error { return s.source().Check() },
}

func (settings) caps() (takes, gives string) { return "", media.RawCaps(frame.Formats...) }

// source parses the texts, each of which was checked when it was set.
func (s settings) source() source.Settings {
	typed := s.Settings
	typed.Location = demux.Parse(s.location)
	typed.Timeout, _ = parseTimeout(s.timeout)
	spec := &typed.Sample
	spec.Start, _ = sample.ParseSeconds(s.start)
	spec.End, _ = sample.ParseSeconds(s.end)
	spec.Rate, _ = sample.ParseRate(s.rate)
	spec.ClipRate, _ = sample.ParseRate(s.clipRate)
	spec.Frames, _ = sample.ParseFrames(s.frames)
	spec.Times, _ = sample.ParseTimes(s.times)
	spec.Tolerance, _ = sample.ParseSeconds(s.tolerance)
	if s.seed != noSeed {
		spec.Seed = &s.seed
	}
	return typed
}

func parseTimeout(text string) (time.Duration, error) {
	if seconds, _ := sample.ParseSeconds(text); seconds != nil {
		if length, _ := seconds.Float64(); length >= minTimeout.Seconds() && length <= maxTimeout.Seconds() {
			return time.Duration(length * float64(time.Second)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time from %g to %g seconds", text, minTimeout.Seconds(), maxTimeout.Seconds())
}
