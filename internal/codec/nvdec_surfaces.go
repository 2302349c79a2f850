//go:build cuda

package codec

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/framepipe/framepipe/internal/codec/bitstream"
	"github.com/framepipe/framepipe/internal/codec/cuvid"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/cuda"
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
	// View is set where the parser's word is not taken.
	bitstream.View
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
	// lowLatency is set where no picture is to wait.
	lowLatency bool

	// current is the packet being parsed. answered is set once the parser has decoded or shown a picture for it.
	current  label
	answered bool
	// displayed is set by the first picture whose turn comes.
	displayed bool
	failed    bool

	decoder         *cuvid.Decoder
	first, sequence cuvid.Sequence
	// labels are those of the surfaces that hold a picture.
	labels  map[int]label
	waiting []queued
	ready   []libav.Frame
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
		s.releaseDecoder()
	}
	if s.decoder == nil {
		var err error
		s.labels = map[int]label{}
		if s.decoder, err = s.gpu.takeDecoder(config); err != nil {
			return 0, err
		}
	}
	s.sequence = sequence
	if sequence.Signal != s.first.Signal {
		return 0, errors.New("the colour tags change in mid-stream")
	}
	return config.Surfaces, nil
}

// describe starts from what libavformat found, as the software decoder does, and
// takes the parser's word only for what has changed since: it invents defaults.
// It also returns where on the surface the picture begins.
func (s *surfaces) describe(view bitstream.View) (video frame.Video, origin image.Point) {
	video = s.stream.Video
	video.Shape = frame.Shape{Format: s.sequence.Format(), Width: view.Visible.Dx(), Height: view.Visible.Dy()}
	if s.reorders {
		video.PixelAspect = s.stream.PixelAspect(view.PixelAspect)
	} else if aspect := pixelAspect(s.sequence); aspect != pixelAspect(s.first) {
		video.PixelAspect = s.stream.PixelAspect(aspect)
	}
	video.Color = s.stream.Tags.Resolve(video.Shape)
	shown := s.stream.Margins.Within(video.Shape)
	video.Width, video.Height = shown.Dx(), shown.Dy()
	return video.CodedAt(s.sequence.Depth), view.Visible.Min.Add(shown.Min)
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
	return s.decoder.Decode(picture, s.work)
}

func (s *surfaces) Display(shown cuvid.Shown) error {
	l, decoded := s.labels[shown.Surface()]
	if !decoded {
		return fmt.Errorf("%w (NVDEC shows a picture that it has not decoded)", libav.ErrDamaged)
	}
	if s.reorders {
		delete(s.labels, shown.Surface())
	} else {
		l, s.answered = s.current, true // a packet may only show an earlier picture
	}
	l.Visible = cmp.Or(l.Visible, s.sequence.Visible)
	if l.Visible.Empty() || !l.Visible.In(image.Rectangle{Max: s.sequence.Coded}) {
		return fmt.Errorf("the picture lies at %v in NVDEC's surface of %v", l.Visible, s.sequence.Coded)
	} else if want := s.stream.Video.Shape; !s.displayed && l.Visible.Size() != image.Pt(want.Width, want.Height) {
		return fmt.Errorf("NVDEC sees a %dx%d picture where the headers say %s", l.Visible.Dx(), l.Visible.Dy(), want)
	}
	s.displayed, s.waiting = true, append(s.waiting, queued{shown, l})
	if len(s.waiting) > lookahead || s.lowLatency {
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

// copyOldest checks the pictures that nobody wants too, since others may refer to them.
func (s *surfaces) copyOldest() (err error) {
	oldest := s.waiting[0]
	s.waiting = slices.Delete(s.waiting, 0, 1)
	video, origin := s.describe(oldest.View)
	f := libav.Frame{Video: video, Packet: oldest.packet, Key: oldest.key}
	if oldest.wanted && !oldest.hidden {
		if f.Picture, err = s.gpu.NewPicture(f.Video.Shape); err != nil {
			return err
		}
		err = s.decoder.CopyOut(oldest.Shown, origin, f.Picture, s.work)
	}
	if err == nil {
		err = s.decoder.Check(oldest.Shown, s.work)
	}
	if err != nil {
		f.Release()
	} else if !oldest.hidden {
		s.ready = append(s.ready, f)
	}
	return err
}

func (s *surfaces) take() (f libav.Frame, ready bool) {
	if len(s.ready) == 0 {
		return f, false
	}
	f = s.ready[0]
	s.ready = slices.Delete(s.ready, 0, 1)
	return f, true
}

// releaseDecoder pools the decoder only if it is sound and has no work in flight. The device must be current.
func (s *surfaces) releaseDecoder() {
	if !s.failed && s.decoder.Finish(s.work) == nil {
		s.gpu.poolDecoder(s.decoder)
	} else {
		_ = s.work.Wait()
		s.decoder.Destroy()
	}
	s.decoder = nil
}

func (s *surfaces) close() {
	for _, f := range s.ready {
		f.Release()
	}
	if s.decoder != nil {
		s.gpu.Cleanup(s.releaseDecoder)
	}
	if s.work != nil {
		s.work.Release()
	}
}
