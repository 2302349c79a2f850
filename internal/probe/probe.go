// Package probe reports what a file really holds, and what would decode it.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/source/camera"
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/source/file"
	"github.com/framepipe/framepipe/internal/source/still"
)

// Report describes a file. Scripts read it as JSON, so no field may change.
type Report struct {
	Source    string `json:"source"`
	Container string `json:"container"`
	// Live is set for a camera. Its streams have no count of frames, and the nominal rate.
	Live    bool     `json:"live,omitempty"`
	Streams []Stream `json:"streams"`
	// Error is for callers that report a file which cannot be opened. It then has no streams.
	Error string `json:"error,omitempty"`
}

// Stream is any stream of the file. One that is video has either Video or Error.
type Stream struct {
	Index int    `json:"index"`
	Kind  string `json:"kind"`
	Codec string `json:"codec"`
	// Number is what nvdecsrc's stream property calls a video stream.
	Number *int `json:"stream,omitempty"`
	*Video
	Error string `json:"error,omitempty"`
	// Main marks the one that nvdecsrc reads unless its stream property is set.
	Main bool `json:"main,omitempty"`
}

// Video describes a video stream by its frames, not its header.
type Video struct {
	// Width and Height are as stored, before Rotation.
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	PixelFormat string `json:"pixel_format"`
	PixelAspect string `json:"pixel_aspect"`
	Interlaced  bool   `json:"interlaced"`

	Frames    int64   `json:"frames"`
	Keyframes []int64 `json:"keyframes"`
	// Duration is in seconds, and FPS the mean over them.
	Duration float64 `json:"duration"`
	FPS      float64 `json:"fps"`

	Color Color `json:"color"`
	// Rotation is the clockwise turn, in degrees, that makes the picture upright
	// once left and right have been swapped if Mirrored.
	Rotation int  `json:"rotation"`
	Mirrored bool `json:"mirrored"`

	// Decoder is "nvdec", "nvjpeg" or "libavcodec", or "framepipe" for a giant still, and Reason why the GPU is not used.
	Decoder string `json:"decoder"`
	Backend string `json:"backend"`
	Reason  string `json:"reason,omitempty"`
	Damage  string `json:"damage,omitempty"`
}

// Color is how the samples are read, by FFmpeg's names.
type Color struct {
	Matrix    string `json:"matrix"`
	Range     string `json:"range"`
	Primaries string `json:"primaries"`
	Transfer  string `json:"transfer"`
	HDR       bool   `json:"hdr"`
	// Guessed is set if the stream does not name its matrix.
	Guessed bool `json:"guessed"`
}

// Options say how to probe.
type Options struct {
	backend.Request
	// Decode has every frame decoded, to look for damage in all of them.
	Decode bool
	// Threads is how many decode a file. With 0 it has all cores.
	Threads int
	// Certificate is as nvdecsrc's tls-certificate.
	Certificate string
	// Activity, if set, grows while the frames are counted.
	Activity *atomic.Int64
}

// File probes every stream of a file or a URL.
func File(ctx context.Context, path string, options Options) (*Report, error) {
	path = address.Plain(path)
	if report, err := giant(ctx, path, options); report != nil || err != nil {
		return report, err
	}
	contents, err := demux.List(ctx, demux.Location(path), options.Certificate)
	if err != nil {
		return nil, err
	}
	report, videos := &Report{Source: address.Redact(path), Container: contents.Container, Live: contents.Live}, 0
	for i, track := range contents.Tracks {
		s := Stream{Index: i, Kind: track.Kind, Codec: track.Codec}
		if track.Kind == libav.VideoTrack {
			s.Number, s.Main, videos = new(videos), videos == contents.Main, videos+1
			if s.Video, err = video(ctx, path, *s.Number, contents.Live, options); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				s.Error = err.Error()
			}
		}
		report.Streams = append(report.Streams, s)
	}
	return report, nil
}

func video(ctx context.Context, path string, stream int, live bool, options Options) (*Video, error) {
	var use backend.Use
	stage := backend.NewStage(options.Request, func(latest backend.Use) { use = latest })
	read := file.Describe
	if live {
		read = describeCamera
	}
	s, err := read(ctx, path, stage, file.Options{Stream: stream, Threads: cmp.Or(options.Threads, codec.Threads(1)), DecodesAll: options.Decode, Certificate: options.Certificate, Activity: options.Activity})
	if err != nil {
		return nil, err
	}
	return describe(s, use, live), nil
}

func describe(s *file.Description, use backend.Use, live bool) *Video {
	v := &Video{
		Width: s.Video.Width, Height: s.Video.Height, PixelFormat: s.Pixels, Interlaced: s.Video.Scan != frame.Progressive,
		PixelAspect: fmt.Sprintf("%d:%d", s.Video.PixelAspect.Num, s.Video.PixelAspect.Den),
		Frames:      s.Frames, Keyframes: s.Keyframes, Duration: frame.Seconds(s.Duration), FPS: float64(s.Frames) / max(s.Duration.Seconds(), 1e-9),
		Color: color(s), Decoder: "libavcodec", Backend: use.Backend.String(), Reason: use.Reason,
	}
	if live && s.Video.Rate.Known() {
		v.FPS = s.Video.Rate.Float()
	}
	v.Rotation, v.Mirrored = s.Video.Orientation.Rotation()
	if use.Backend == backend.GPU && s.Codec == codec.JPEG {
		v.Decoder = "nvjpeg"
	} else if use.Backend == backend.GPU {
		v.Decoder = "nvdec"
	}
	if s.Damage != nil {
		v.Damage = s.Damage.Error()
	}
	return v
}

func color(s *file.Description) Color {
	in := s.Video.Color
	c := Color{Range: "limited", HDR: in.HDR(), Guessed: s.Video.Format.Model == frame.ModelYUV && s.Tags.Matrix == frame.MatrixUnspecified}
	c.Matrix, c.Primaries, c.Transfer = libav.ColorNames(in)
	if in.Matrix == frame.MatrixBT601 {
		c.Matrix = "bt601" // FFmpeg has two names for it
	}
	if in.Range == frame.RangeFull {
		c.Range = "full"
	}
	return c
}

// describeCamera is file.Describe for a live input, of which it decodes one frame.
func describeCamera(ctx context.Context, url string, stage *backend.Stage, options file.Options) (*file.Description, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, demux.DefaultTimeout, demux.ErrNoAnswer)
	defer cancel()
	connection := camera.Connection{Location: demux.Location(url), Stream: options.Stream, Certificate: options.Certificate}
	listener := camera.Listener{NewStage: func(backend.Request) *backend.Stage { return stage }}
	reader, err := camera.Open(connection, camera.Settings{Request: stage.Request, Timeout: demux.DefaultTimeout}, listener, false)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	first, err := reader.Next(ctx)
	if problem := reader.State().Problem; err != nil && problem != "" {
		return nil, errors.New(problem)
	} else if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	first.Picture.Release()
	stream := reader.Stream()
	return &file.Description{Codec: stream.Codec, Pixels: stream.Pixels, Video: first.Video, Tags: stream.Tags, Keyframes: []int64{}}, nil
}

// giant returns nil unless the file is a giant still. It reads the pixels only if the options say so.
func giant(ctx context.Context, path string, options Options) (*Report, error) {
	g, err := still.Examine(ctx, path)
	if g == nil {
		return nil, err
	}
	defer g.Close()
	s := Stream{Kind: libav.VideoTrack, Codec: g.Codec, Number: new(0), Main: true}
	if s.Video, err = giantVideo(ctx, g, options); err != nil {
		s.Error = err.Error()
	}
	return &Report{Source: address.Redact(path), Container: g.Codec + "_pipe", Streams: []Stream{s}}, nil
}

func giantVideo(ctx context.Context, g *still.Giant, options Options) (*Video, error) {
	var use backend.Use
	stage := backend.NewStage(options.Request, func(latest backend.Use) { use = latest })
	// FFmpeg names the colours.
	if err := cmp.Or(libav.Load(), g.Choose(stage)); err != nil {
		return nil, err
	}
	if options.Decode {
		picture, err := g.Read(ctx, 0)
		if err != nil {
			return nil, err
		}
		picture.Release()
	}
	first := g.Video()
	v := describe(&file.Description{Pixels: g.Pixels, Video: first, Frames: 1, Duration: first.Rate.Period(), Keyframes: []int64{0}}, use, false)
	v.Decoder = "framepipe"
	return v, nil
}
