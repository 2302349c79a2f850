//go:build cuda

package decode

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/framepipe/framepipe/internal/cuda"
	"github.com/framepipe/framepipe/internal/decode/cuvid"
	"github.com/framepipe/framepipe/internal/decode/libav"
	"github.com/framepipe/framepipe/internal/frame"
)

// lookahead is how many displayed pictures wait to be copied out, so that the
// engine has later ones to work on meanwhile.
const lookahead = 3

// label is what a packet says of its frame. The parser's own timestamps are not
// used: it sorts them, so they slip onto other pictures.
type label struct {
	packet              int
	hidden, key, wanted bool
}

type queued struct {
	cuvid.Shown
	label
}

// surfaces answers the parser's callbacks: it keeps a decoder for the current
// sequence, tracks which frame each surface holds, and copies the frames out.
type surfaces struct {
	gpu    *gpu
	work   *cuda.Stream
	stream *libav.Stream
	// reorders is set where a picture may be displayed with a later packet.
	reorders bool
	// prompt is set where no picture is to wait.
	prompt bool

	// current is the packet being parsed, and answered whether it had an effect.
	current  label
	answered bool
	// displayed is set by the first picture whose turn comes.
	displayed bool
	failed    bool

	decoder         *cuvid.Decoder
	first, sequence cuvid.Sequence
	video           frame.Video
	labels          [cuvid.MaxSurfaces]label
	waiting         []queued
	ready           []libav.Frame
}

func (s *surfaces) Sequence(sequence cuvid.Sequence) (int, error) {
	if sequence.MixedDepth {
		return 0, errors.New("luma and chroma differ in depth")
	}
	if err := s.finish(); err != nil {
		return 0, err
	}
	config := cuvid.Config{
		Profile: sequence.Profile, Coded: image.Pt(frame.RoundUp(sequence.Coded.X, 2), frame.RoundUp(sequence.Coded.Y, 2)),
		Surfaces: min(cmp.Or(sequence.MinSurfaces, 20)+lookahead, cuvid.MaxSurfaces),
	}
	if s.decoder == nil {
		s.first = sequence
	} else if s.decoder.Config != config {
		if !s.current.key {
			return 0, errors.New("the picture size changes between key frames")
		}
		s.gpu.releaseDecoder(s.decoder)
		s.decoder = nil
	}
	if s.decoder == nil {
		var err error
		if s.decoder, err = s.gpu.takeDecoder(config); err != nil {
			return 0, err
		}
	}
	s.sequence = sequence
	return config.Surfaces, s.describe()
}

// describe starts from what libavformat found, as the software decoder does, and
// takes the parser's word only for what has changed since: it invents defaults.
func (s *surfaces) describe() error {
	visible := s.sequence.Visible
	if visible.Empty() || !visible.In(image.Rectangle{Max: s.sequence.Coded}) {
		return fmt.Errorf("NVDEC places the picture at %v in a surface of %v", visible, s.sequence.Coded)
	}
	s.video = s.stream.Video
	s.video.Shape = frame.Shape{Format: s.sequence.Format(), Width: visible.Dx(), Height: visible.Dy()}
	if s.sequence == s.first && visible.Size() != image.Pt(s.stream.Video.Width, s.stream.Video.Height) {
		return fmt.Errorf("NVDEC sees a %dx%d picture where the headers say %s", visible.Dx(), visible.Dy(), s.stream.Video.Shape)
	}
	if aspect := pixelAspect(s.sequence); aspect != pixelAspect(s.first) {
		s.video.PixelAspect = cmp.Or(s.stream.ContainerAspect, aspect, frame.Square)
	}
	if s.sequence.Signal != s.first.Signal {
		return errors.New("the colour tags change in mid-stream")
	}
	s.video.Color = s.stream.Tags.Resolve(s.video.Shape)
	return nil
}

func pixelAspect(s cuvid.Sequence) frame.Ratio {
	return frame.Ratio{Num: s.DisplayAspect.Num * s.Visible.Dy(), Den: s.DisplayAspect.Den * s.Visible.Dx()}.Reduced()
}

func (s *surfaces) Decode(picture cuvid.Coded) error {
	if s.decoder == nil || picture.Surface < 0 || picture.Surface >= s.decoder.Surfaces {
		return fmt.Errorf("NVDEC asked for surface %d, which it was not given", picture.Surface)
	}
	if size := picture.Size; size != (image.Point{}) && size != s.sequence.Visible.Size() && size != s.sequence.Coded {
		return errors.New("the picture size changes between key frames")
	}
	// The parser knows nothing of the waiting pictures, and may overwrite one.
	for slices.ContainsFunc(s.waiting, func(d queued) bool { return d.Surface() == picture.Surface || d.Surface() == picture.Reference }) {
		if err := s.copyOldest(); err != nil {
			return err
		}
	}
	if !picture.SecondField {
		s.labels[picture.Surface] = s.current
	}
	s.answered = true
	return s.decoder.Decode(picture)
}

func (s *surfaces) Display(shown cuvid.Shown) error {
	l := s.current
	s.displayed = true
	if s.reorders {
		l = s.labels[shown.Surface()%cuvid.MaxSurfaces]
	} else {
		s.answered = true // a packet may only show an earlier picture
	}
	if !l.hidden {
		s.waiting = append(s.waiting, queued{shown, l})
	}
	if len(s.waiting) > lookahead || s.prompt && len(s.waiting) > 0 {
		return s.copyOldest()
	}
	return nil
}

// finish copies out every waiting picture.
func (s *surfaces) finish() error {
	for len(s.waiting) > 0 {
		if err := s.copyOldest(); err != nil {
			return err
		}
	}
	return nil
}

func (s *surfaces) copyOldest() error {
	oldest := s.waiting[0]
	s.waiting = slices.Delete(s.waiting, 0, 1)
	f := libav.Frame{Video: s.video, Packet: oldest.packet, Key: oldest.key}
	var err error
	if oldest.wanted {
		f.Picture, err = s.copyOut(oldest.Shown)
	} else {
		err = s.decoder.Check(oldest.Shown)
	}
	if err == nil {
		s.ready = append(s.ready, f)
	}
	return err
}

func (s *surfaces) copyOut(shown cuvid.Shown) (*frame.Picture, error) {
	picture, err := s.gpu.NewPicture(s.video.Shape)
	if err != nil {
		return nil, err
	}
	if err := s.decoder.CopyOut(shown, s.sequence.Visible.Min, picture, s.work); err != nil {
		picture.Release()
		return nil, err
	}
	return picture, nil
}

func (s *surfaces) take() (f libav.Frame, ready bool) {
	if len(s.ready) == 0 {
		return f, false
	}
	f = s.ready[0]
	s.ready = slices.Delete(s.ready, 0, 1)
	return f, true
}

func (s *surfaces) close() {
	for _, f := range s.ready {
		release(f)
	}
	if s.work != nil {
		s.work.Release()
	}
	switch {
	case s.decoder == nil:
	case s.failed:
		s.gpu.Cleanup(s.decoder.Destroy)
	default:
		s.gpu.releaseDecoder(s.decoder)
	}
}
