// Package output writes frames as files, NumPy arrays, WebDataset shards or standard output.
//
// Open gives a Sink, which takes the frames of any input. It passes those of a live input to package
// rolling, and all others to the writer of the location's Kind.
package output

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/rolling"
	"github.com/framepipe/framepipe/internal/output/shard"
	"github.com/framepipe/framepipe/internal/output/template"
)

// Frame is a frame in the form in which it is stored.
type Frame struct {
	shard.Frame
	// Format is the pixel format, or else the media type.
	Format string
	// Unidentified marks a frame from a stock source, whose identity is only a count and a timestamp.
	// FromLive is set if that source says that it is live.
	Unidentified, FromLive bool
	// Timing is only passed on to a Listener.
	Timing Timing
}

// Stage is the stage of a pipeline that a Sink works for.
type Stage struct {
	Pipeline, Name string
	// Warn reports a problem that does not stop the sink.
	Warn func(string)
	// InBackground runs each background write, so that the stage can measure it.
	InBackground func(work func())
	// Stored, if set, is told of the same files as the job's.
	Stored Listener
}

// Sink writes the frames of one stage, one at a time.
type Sink struct {
	destination
	kind Kind
	// writer takes the frames that are not live, and all that go to standard output.
	writer writer
	live   liveWriter
	// checked is the last input that was found not to have written live frames to the folder.
	checked frame.Input
}

// Open returns a sink for settings that have passed Check. It must be closed.
func Open(settings Settings, job Job, stage Stage) (_ *Sink, err error) {
	row := slices.Concat(job.PathAndName, job.Labels)
	job.Run = cmp.Or(job.Run, &Run{})
	if job.DryRun {
		job = Job{Run: job.Run, Live: job.Live, DryRun: true}
	}
	if job.Claim == nil {
		job.Claim = job.Run.Claim
	}
	if job.JoinStream == nil {
		job.JoinStream = job.Run.JoinStream
	}
	s := &Sink{destination: destination{settings, job, stage, newAnnouncer(job, stage)}, kind: settings.Kind()}
	if job.Live != nil {
		if err := s.CheckLive(); err != nil {
			return nil, err
		}
	}
	s.Sidecars = slices.Clone(s.Sidecars)
	// A dry run without a row cannot know the columns.
	if err := shard.Fill(s.Sidecars, row); err != nil && (row != nil || !job.DryRun) {
		return nil, err
	}
	if s.writer, err = newWriter(&s.destination); err != nil {
		return nil, err
	}
	if job.Live != nil && !job.DryRun && s.kind != Stdout {
		if err := s.openLive(job.Live.Store); err != nil {
			return nil, err
		}
	}
	return s, nil
}

var (
	errNotLive = errors.New("max-age and max-bytes are for live inputs; remove them, or play the file as a camera with nvdecsrc's realtime")
	errNoClips = errors.New("sample is clip, but the frames are not clips; set nvdecsrc's clip-length, or set sample to frame or input")
)

// ErrNoShots is for a location with {shot} that gets frames which have not been measured.
var ErrNoShots = errors.New("the location has {shot}, but nothing finds the shots; put frameselect before this sink")

// Write stores a frame, and only borrows its data. After an error, only Close may be called.
func (s *Sink) Write(f Frame) error {
	// Not every stock source says that it is live, so limits are taken to mean that it is.
	limited := !s.Limits.IsZero()
	switch live := s.job.Live != nil || f.Live() || f.Unidentified && (f.FromLive || limited); {
	case s.Sample == shard.PerClip && !f.Clipped:
		return errNoClips
	case !f.Measured && s.Location.Has(template.Shot):
		return ErrNoShots
	case live && s.kind != Stdout:
		return s.writeLive(f)
	case limited:
		return errNotLive
	}
	if s.checked != f.Input {
		if err := s.streamNote(f.Input).Check(); err != nil {
			return err
		}
		s.checked = f.Input
	}
	e, err := s.writer.Write(f)
	if err != nil || s.job.DryRun {
		return err
	}
	s.job.Run.Add(1, int64(len(f.Data)))
	if s.job.Wrote != nil {
		s.job.Wrote(e.of(f, s.stage.Name))
	}
	return nil
}

// streamNote is empty with update, since replacing files is then what the user asked for.
func (s *Sink) streamNote(in frame.Input) rolling.StreamNote {
	if s.Update {
		return rolling.StreamNote{}
	}
	return rolling.NewStreamNote(s.Location, in)
}

// End completes the output after the last frame.
func (s *Sink) End() error { return cmp.Or(s.writer.End(), s.live.end()) }

// Close removes what is unfinished, except that it keeps the open shard of a live input.
func (s *Sink) Close() {
	s.writer.Close()
	s.closeLive()
}

// Shape is what all the raw frames of an array or of standard output must have in common.
type Shape struct {
	// Like is such a frame, without its identity and data.
	Like Frame
	// Video describes the pixels. It has no Format for a tensor.
	Video frame.Video
}

// String gives the size and format, as in "640x480 RGB".
func (s *Shape) String() string {
	text := fmt.Sprintf("%dx%d %s", s.Like.Width, s.Like.Height, s.Like.Format)
	if s.Video.Format == nil {
		text += " " + s.Like.Array.DType.String()
	}
	return text
}

// KeepsShape reports whether all raw frames of an input must have one Shape. A Receiver is told
// the size of each frame, so its frames may differ.
func (s *Sink) KeepsShape() bool {
	return s.kind.IsArray() || s.kind == Stdout && s.job.Receiver == nil
}

// FirstShape returns the shape to which frames must be fitted, given that of the input's first frame
// in this sink. A live input keeps its shape when an edit replaces the sink.
func (s *Sink) FirstShape(own *Shape) *Shape {
	if s.job.Live == nil || s.job.DryRun {
		return own
	}
	first, _ := s.job.Live.shapes.LoadOrStore(s.stage.Name, own)
	return first.(*Shape)
}

// JoinStream is called before an input's first raw frame. It refuses a shape that differs from
// that of the frames on standard output so far.
func (s *Sink) JoinStream(input string, shape *Shape) error {
	if s.kind != Stdout || s.job.DryRun {
		return nil
	}
	return s.job.JoinStream(Stream{Pipeline: s.stage.Pipeline, Sink: s.stage.Name, Input: input, Shape: shape.String()})
}
