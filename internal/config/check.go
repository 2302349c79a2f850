package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/framepipe/framepipe/internal/config/document"
	"github.com/framepipe/framepipe/internal/gst/media"
	"github.com/framepipe/framepipe/internal/gst/registry"
	"github.com/framepipe/framepipe/internal/property"
)

// flow is what reaches a stage: frames, and the element that decided what they are.
type flow struct {
	property.Media
	from           string
	fromOurEncoder bool
}

var unknownFlow = flow{Media: property.Media{Type: property.AnyMedia}}

// transparent are the stock elements that give the media type that they get.
var transparent = []string{Tee, "capsfilter", "queue", "queue2", "multiqueue", "identity", "valve", "clocksync"}

// checkPipeline refuses what certainly cannot run. Details such as pixel formats
// are only checked when the elements are linked.
func (l *loader) checkPipeline(p *Pipeline) { l.checkList(p.Stages, nil, unknownFlow) }

// checkList checks a pipeline's stages, or those of a tee's branch.
func (l *loader) checkList(stages []Stage, tee *Stage, fromTee flow) {
	outlets, given := CountOutlets(stages), slices.Repeat([]flow{unknownFlow}, len(stages))
	for i := range stages {
		stage := &stages[i]
		if l.Stopped {
			return
		}
		if stage.unknown {
			continue
		}
		in, err := unknownFlow, error(nil)
		if stage.Unfed {
			err = checkOrder(nil, stage, false, outlets[i] == 0)
		}
		for _, link := range stage.FedBy() {
			upstream := tee
			in = fromTee
			if link.Back <= i {
				upstream, in = &stages[i-link.Back], given[i-link.Back]
			}
			err = cmp.Or(err, checkOrder(upstream, stage, i == 0, outlets[i] == 0), l.checkMedia(in, stage))
		}
		err = cmp.Or(err, stage.checkPadsSet())
		if err != nil {
			l.Report(stage.Place, err)
		}
		if err != nil || len(stage.Links) > 1 {
			in = unknownFlow
		}
		if err := stage.Element.Check(stage.Values, in.Media); err != nil && !stage.invalid && !stage.waitsForRow(err) {
			l.Report(stage.Place, err)
		}
		given[i] = stage.gives(in)
		for _, branch := range stage.Branches {
			l.checkList(branch, stage, given[i])
		}
	}
}

func checkOrder(upstream, stage *Stage, first, last bool) error {
	switch element := stage.Element; {
	case element.Takes == "" && element.Gives == "":
		return fmt.Errorf("%s neither takes nor gives frames, so it cannot be a stage; remove it", element.Name)
	case stage.launched && upstream == nil && element.Takes != "":
		return fmt.Errorf("nothing is linked to %s; put a source and ! before it", element.Name)
	case stage.launched && upstream != nil && element.Takes == "":
		return fmt.Errorf("%s is a source, so nothing can be linked to it; remove the ! before it", element.Name)
	case upstream == nil && element.Takes != "":
		return fmt.Errorf("a pipeline starts with nvdecsrc or another source, such as videotestsrc; put one before %s", element.Name)
	case upstream != nil && element.Takes == "":
		return fmt.Errorf("%s can only be the first stage of a pipeline; give it a pipeline of its own", element.Name)
	case !first && !stage.launched && upstream.Element.Name == Tee:
		return fmt.Errorf("nothing can follow a tee; move %s into a branch", element.Name)
	case upstream != nil && upstream.Element.Gives == "" && upstream.Element.Takes != "":
		return fmt.Errorf("nothing can follow %s; put a tee before it, with a branch for each sink", upstream.Element.Name)
	case last && element.Gives != "" && (element.Name != Tee || stage.launched && stage.Branches == nil):
		return errors.New("nothing takes this stage's frames; end the pipeline with framesink or another sink, and each branch too")
	}
	return nil
}

// checkPadsSet refuses a property of a numbered pad that no link will ask for, which GStreamer would pass over.
func (s *Stage) checkPadsSet() error {
	links := s.FedBy()
	for _, name := range s.setNames() {
		pad, _, _ := strings.Cut(name, "::")
		digits, isSink := strings.CutPrefix(pad, "sink_")
		number, err := strconv.Atoi(digits)
		// Where only some links name their pads, the element decides the numbers of the others.
		named := slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return l.ToPad == "" || strings.Contains(l.ToPad, "%") })
		isLinked := slices.ContainsFunc(named, func(l Link) bool { return l.ToPad == pad }) || len(named) < len(links) && (len(named) > 0 || number < len(links))
		if isSink && err == nil && !isLinked {
			return fmt.Errorf("%s sets %s, but nothing is linked to its pad %s; links take sink_0, sink_1 and so on, unless they name a pad", s.Name, name, pad)
		}
	}
	return nil
}

// takes is the element's media type, or that of its caps.
func (s *Stage) takes() string {
	if s.Element.Factory == "capsfilter" {
		return registry.MediaTypeOf(s.Value(Caps))
	}
	return s.Element.Takes
}

func (s *Stage) gives(in flow) flow {
	out := flow{property.Media{Type: s.Element.Gives}, s.Element.Name, s.IsEncoder() && !s.Element.Stock}
	if out.Type != "" && s.Element.Media != nil {
		out.Media = s.Element.Media(s.Values)
	}
	if slices.Contains(transparent, s.Element.Factory) {
		out.Type = s.takes()
		if out.Type == property.AnyMedia && !s.invalid {
			return in
		}
		out.Uint16 = in.Uint16 && out.Type == in.Type
	}
	if out.Type == "" {
		return unknownFlow
	}
	return out
}

func (l *loader) checkMedia(in flow, stage *Stage) error {
	switch takes := stage.takes(); {
	case takes == "" && stage.Element.Takes != "":
		return errors.New("these caps let nothing pass; write some such as video/x-raw,format=RGB")
	case in.Type == media.Tensor && takes == property.AnyMedia && strings.Contains(stage.Element.Category, "Video"):
		// Bins such as autovideosink link to anything, and fail only as they play.
		return fmt.Errorf("%s takes video, but %s gives %s; %s", stage.Element.Name, in.from, in.Type, media.TensorNotTaken(in.Media))
	case takes == "" || takes == property.AnyMedia || in.Type == property.AnyMedia || takes == in.Type:
		return nil
	default:
		return fmt.Errorf("%s takes %s, but %s gives %s; %s", stage.Element.Name, takes, in.from, in.Type, l.remedy(in, takes, stage))
	}
}

// codecBetween names an element that makes one media type of another. It prefers our own.
func (l *loader) codecBetween(from, to string) string {
	for _, element := range l.catalog {
		if element.Takes == from && element.Gives == to && (Stage{Element: element}).IsEncoder() {
			return element.Name
		}
	}
	return registry.CodecBetween(from, to)
}

func (l *loader) remedy(in flow, takes string, stage *Stage) string {
	between := l.codecBetween(in.Type, takes)
	switch _, misspelt := document.Nearest(takes, []string{in.Type}); {
	case in.fromOurEncoder && takes == media.RawVideo && between != "":
		return "move it before " + in.from + ", or put " + between + " between them"
	case between != "":
		return "put " + between + " between them"
	case stage.Element.Factory == "capsfilter" && misspelt:
		return fmt.Sprintf("did you mean %q?", in.Type)
	case in.Type == media.Tensor:
		return media.TensorNotTaken(in.Media)
	case takes == media.Tensor:
		return media.TensorNotGiven
	case takes == media.RawVideo && in.Type != "audio/x-raw":
		return "put decodebin between them"
	default:
		return "no installed codec makes the one of the other, so change or remove one of the two stages"
	}
}
