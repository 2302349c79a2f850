package transform

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"github.com/framepipe/framepipe/internal/convert"
	"github.com/framepipe/framepipe/internal/frame"
)

// Planner makes the plans for one input. It remembers the first frame, which Crop and OneShape refer to.
type Planner struct {
	Settings
	// Consumer, if set, chooses among the formats for frames of that size, or returns an error if it takes none.
	Consumer func(out frame.Video, formats []*frame.Format) (Choice, error)
	// KeepSubsampling offers the consumer the input's chroma subsampling before any other. Video encoders
	// list 4:4:4 first, which few players take.
	KeepSubsampling bool
	// ShapeFollowsSettings lets a change of the size in the settings replace the shape that OneShape keeps.
	ShapeFollowsSettings bool

	firstIn, firstOut frame.Video
	// lastSize is what the settings asked of the last plan.
	lastSize convert.Size
	warned   bool
}

// Choice is what the consumer of the frames asks for.
type Choice struct {
	Format *frame.Format
	// Width and Height are zero where any will do. They count only if the settings give no size.
	Width, Height int
	// Color is frame.Untagged where any will do.
	Color frame.Color
	// JPEG says that the frames go to a JPEG encoder, which assumes JPEG's YUV without asking for it.
	JPEG bool
}

// Plan returns the plan for frames of that description. The caller closes it.
func (p *Planner) Plan(in frame.Video) (*Plan, error) {
	if err := p.Check(); err != nil {
		return nil, err
	}
	in.Color.Matrix, in.Color.Range = cmp.Or(p.Matrix, in.Color.Matrix), cmp.Or(p.Range, in.Color.Range)
	in.Color.Transfer = cmp.Or(p.Transfer, in.Color.Transfer)
	in.Color = in.Color.Resolve(in.Shape)
	if err := in.Color.Matrix.Check(); err != nil {
		return nil, err
	}
	plan := &Plan{spec: convert.Spec{In: in, Turn: in.Orientation, Fit: p.Fit, Filter: p.Filter, Background: cmp.Or(p.Background, convert.White)}}
	spec := &plan.spec
	spec.NoUpscale, spec.PadColor = p.NoUpscale, p.PadColor
	spec.ToneMap = p.ToneMap == MapHDR && in.Color.HDR() || p.ToneMap == MapAll && in.Color.NeedsMapping()
	if p.NoAutorotate {
		spec.Turn, spec.Out.Orientation = frame.Upright, in.Orientation
	}
	if p.Mirror {
		spec.Turn ^= frame.MirrorX
	}
	cropped, err := p.crop(spec)
	if err != nil {
		return nil, err
	}
	choice, err := p.choose(cropped)
	if err != nil {
		return nil, err
	}
	spec.Out.Format, spec.Out.Rate = choice.Format, in.Rate
	p.resize(plan, cropped, choice)
	if err := frame.CheckResize(in.Shape, spec.Out.Width, spec.Out.Height); err != nil {
		return nil, err
	}
	spec.Out.Color = outputColor(*spec, choice)
	spec.Out.Unmapped = spec.Out.Color.HDR()
	plan.Out, plan.converter = spec.Out, convert.NewTensor(*spec, p.values())
	return plan, nil
}

// crop sets the spec's region, and returns the input as it is after turning and cropping.
func (p *Planner) crop(spec *convert.Spec) (frame.Video, error) {
	video := spec.In.Turned(spec.Turn)
	p.firstIn = cmp.Or(p.firstIn, video)
	if p.Crop.Empty() {
		return video, nil
	}
	if p.Crop.Max.X > p.firstIn.Width || p.Crop.Max.Y > p.firstIn.Height {
		return video, fmt.Errorf("the crop of %dx%d at %d,%d reaches outside the %dx%d picture",
			p.Crop.Dx(), p.Crop.Dy(), p.Crop.Min.X, p.Crop.Min.Y, p.firstIn.Width, p.firstIn.Height)
	}
	spec.Region = convert.RegionOf(p.Crop, p.firstIn.Shape, video.Shape)
	video.Width, video.Height = spec.Region.Size()
	return video, nil
}

func (s Settings) size() convert.Size {
	size := convert.Size{Width: s.Width, Height: s.Height, ShortSide: s.ShortSide, LongSide: s.LongSide, MaxPixels: s.MaxPixels}
	if s.MultipleOf > 1 {
		size.MultipleOf, size.Fit = s.MultipleOf, s.Fit
	}
	// By itself NoUpscale asks for no size.
	size.NoUpscale = s.NoUpscale && size != convert.Size{}
	return size
}

func (p *Planner) choose(cropped frame.Video) (Choice, error) {
	preferred := p.preferredFormats(cropped)
	if p.Consumer == nil {
		return Choice{Format: preferred[0], Color: frame.Untagged}, nil
	}
	out := frame.Video{Rate: cropped.Rate}
	out.Width, out.Height, out.PixelAspect = p.size().For(cropped)
	for _, formats := range [][]*frame.Format{p.subsampledAlike(cropped.Format, out.Shape, preferred), preferred} {
		if len(formats) == 0 {
			continue
		}
		if choice, err := p.Consumer(out, formats); err == nil {
			return choice, nil
		}
	}
	return p.Consumer(out, p.Formats())
}

// subsampledAlike returns those of the formats that KeepSubsampling asks for. There are none for
// a size that does not divide by the subsampling, since H.264 and HEVC cannot hold that.
func (p *Planner) subsampledAlike(in *frame.Format, out frame.Shape, formats []*frame.Format) []*frame.Format {
	if !p.KeepSubsampling || !in.Subsampled() {
		return nil
	}
	chroma := in.Components[1]
	if out.Width%2 != 0 || out.Height%(1<<chroma.ShiftY) != 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(formats), func(f *frame.Format) bool { return !f.Subsampled() || f.Components[1].ShiftY != chroma.ShiftY })
}

// resize sets the output's size and how the picture is fitted into it.
func (p *Planner) resize(plan *Plan, cropped frame.Video, choice Choice) {
	out, forced := &plan.spec.Out, convert.Size{Width: choice.Width, Height: choice.Height}
	size := cmp.Or(p.size(), forced)
	out.Width, out.Height, out.PixelAspect = size.For(cropped)
	if size.KeepsAspect() {
		plan.spec.Fit = convert.Stretch // The aspects differ only by rounding, for which nothing should be cropped.
	}
	if size.MultipleOf > 1 && size.Fit == convert.Pad {
		// Padding to a multiple does not enlarge the picture. Its Fit keeps the size a request, which has square pixels.
		size.MultipleOf = 0
		if width, height, _ := size.For(cropped); size.KeepsAspect() && width <= out.Width && height <= out.Height {
			plan.spec.Inner = image.Pt(width, height)
		}
	}
	if p.size() != p.lastSize {
		p.lastSize, p.warned = p.size(), false
		if p.ShapeFollowsSettings {
			p.firstOut = *out
		}
	}
	p.firstOut = cmp.Or(p.firstOut, *out)
	if first := p.firstOut; p.OneShape && forced == (convert.Size{}) && (out.Width != first.Width || out.Height != first.Height) {
		if !p.warned {
			plan.Warning = paddingWarning(first.Shape, out.Shape)
		}
		out.Width, out.Height, out.PixelAspect = first.Width, first.Height, first.PixelAspect
		plan.spec.Fit, plan.spec.Inner, p.warned = convert.Pad, image.Point{}, true
	}
}

// outputColor keeps the input's matrix, range and chroma siting where it can, unless the consumer wants others.
func outputColor(spec convert.Spec, choice Choice) frame.Color {
	color := spec.In.Color
	if spec.ToneMap && !spec.KeepsCodes() {
		color = color.Mapped()
	}
	switch yuv := spec.Out.Format.Model == frame.ModelYUV; {
	case yuv && choice.JPEG:
		color = color.ForJPEG()
	case !yuv || spec.In.Format.Model != frame.ModelYUV:
		color.Matrix, color.Range, color.Siting = frame.MatrixUnspecified, frame.RangeUnspecified, frame.SitingUnspecified
	case color.Matrix == frame.MatrixYCgCo: // Stock GStreamer elements cannot read it.
		color.Matrix = frame.MatrixUnspecified
	}
	if choice.Color.Matrix != frame.MatrixUnspecified {
		color.Matrix = choice.Color.Matrix
	}
	color.Range, color.Siting = cmp.Or(choice.Color.Range, color.Range), cmp.Or(choice.Color.Siting, color.Siting)
	return color.Resolve(spec.Out.Shape)
}
