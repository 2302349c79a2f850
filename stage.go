package framepipe

import (
	"errors"
	"fmt"
	"image"
	"reflect"
	"regexp"
	"sync"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/elements"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/property"
)

// Stage is a program's own code between two elements. It gets one input's frames, one at a time and in order.
type Stage interface {
	// Process may change the pixels, and must not keep them after it returns. [ErrDropFrame] leaves
	// the frame out, and any other error fails the input.
	Process(id Identity, picture *image.RGBA) error
}

// ErrDropFrame is what a [Stage] returns to leave a frame out.
var ErrDropFrame = errors.New("the frame is dropped")

// RegisterStage adds an element that this program's configs and launch lines can name. It takes and gives RGBA,
// so a colorconv goes before it. Frames keep their identity, times and metas. newStage is called for
// each input, possibly on several goroutines at once. Each name needs a type S of its own.
func RegisterStage[S Stage](name string, newStage func() S) error {
	if err := Register(); err != nil {
		return err
	}
	stages.Lock()
	defer stages.Unlock()
	goType := reflect.TypeFor[S]()
	switch other, known := stages.names[goType]; {
	case !stageName.MatchString(name):
		return fmt.Errorf("a stage's name is a lower-case letter, and then such letters, digits, - or _; %q is not", name)
	case name == config.Caps || name == "name" || gst.Find(name) != nil || gst.Find(property.Prefix+name) != nil:
		return fmt.Errorf("the name %s is taken; give the stage another", name)
	case known: // go-gst makes one GObject type of each Go type.
		return fmt.Errorf("%s is already the stage %s; give %s a type of its own", goType, other, name)
	}
	class := &element.Class[stageSettings[S]]{
		Name: name, Title: name, Category: "Filter/Effect/Video", Summary: "A stage of this program's own",
		Caps: func(stageSettings[S]) (takes, gives string) {
			return media.RawCaps(frame.RGBA), media.RawCaps(frame.RGBA)
		},
		Unchanged: []string{"width", "height", "framerate", "pixel-aspect-ratio"},
		NewFilter: func(e *element.Instance, _ stageSettings[S]) element.Filter {
			return &stageFilter{element: e, newStage: func() Stage { return newStage() }}
		},
	}
	if err := class.Register(nil); err != nil {
		return err
	}
	stages.names[goType], stages.described = name, append(stages.described, class.Describe())
	return nil
}

var stageName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

// stages are those that have been registered.
var stages = struct {
	sync.Mutex
	names     map[reflect.Type]string
	described []property.Element
}{names: map[reflect.Type]string{}}

// catalog describes framepipe's elements and the program's stages.
func catalog() []property.Element {
	stages.Lock()
	defer stages.Unlock()
	return append(elements.Catalog(), stages.described...)
}

// stageSettings holds nothing. It gives the class of each kind of stage a Go type of its own.
type stageSettings[S Stage] struct{}

// stageFilter is the element behind a Stage.
type stageFilter struct {
	element  *element.Instance
	newStage func() Stage
	// stage is nil before an input's first frame.
	stage Stage
	caps  *media.VideoCaps
}

func (f *stageFilter) OneAtATime()              {}
func (f *stageFilter) NewInput()                { f.stage = nil }
func (f *stageFilter) AppliesOrientation() bool { return false }
func (f *stageFilter) Close()                   {}

func (f *stageFilter) Negotiate(in frame.Video) (media.Placement, error) {
	in.Color = in.Color.Resolve(in.Shape)
	preference, err := f.element.Downstream(in, frame.RGBA)
	if err != nil {
		return nil, fmt.Errorf("%w; put colorconv before it", err)
	}
	f.caps, err = f.element.SetVideoOutput(in, preference)
	return nil, err
}

// Transform gives the stage a copy, since other branches share the picture.
func (f *stageFilter) Transform(in *frame.Picture, buffer media.Buffer) (media.Buffer, error) {
	out, err := frame.NewPackedPicture(in.Shape)
	if err != nil {
		return media.Buffer{}, err
	}
	defer out.Release()
	if err := in.CopyTo(out.Planes); err != nil {
		return media.Buffer{}, err
	}
	if in.Still != nil {
		still := *in.Still
		still.Gray, out.Still = false, &still // The stage may add colour.
	}
	if f.stage == nil {
		f.stage = f.newStage()
	}
	id, _ := buffer.Identity()
	picture := &image.RGBA{Pix: out.Packed(), Stride: out.Planes[0].Stride, Rect: image.Rect(0, 0, in.Width, in.Height)}
	switch err := f.stage.Process(publicIdentity(id), picture); {
	case errors.Is(err, ErrDropFrame):
		return media.Buffer{}, nil
	case err != nil:
		return media.Buffer{}, err
	}
	return f.caps.Wrap(out.Retain()), nil
}
