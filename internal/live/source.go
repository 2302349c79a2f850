package live

import (
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/internal/source"
)

var errSourceEnded = &pipeline.Failure{Text: "the source ended its stream"}

// sourcePipeline is the part of a live input that outlasts edits. It ends at a relay.
type sourcePipeline struct {
	*play.Playback
	relay  *pipeline.Relay
	stages []config.Stage
	// caps are what the later stages accepted when it started.
	caps string
	// settings and control are unused for a stock source.
	stock    bool
	settings source.Settings
	control  source.Control
	// paced says that the source cannot wait for the stages.
	paced, closed bool
}

// split cuts a pipeline at the first point where new stages can start at any frame. So a stock
// source keeps the elements that decode it, and a caps filter that says what to ask of it.
func split(stages []config.Stage) (upstream, downstream []config.Stage) {
	length := 1
	for i := 1; stages[0].Element.Stock && stages[i].Element.Stock && stages[i].Branches == nil && !stages[i].IsSink(); i++ {
		is := func(kind string) bool { return strings.Contains(stages[i].Element.Category, kind) }
		if stages[i].IsEncoder() || is("Muxer") {
			break
		}
		if slices.ContainsFunc([]string{"Decoder", "Demuxer", "Depayloader", "Parser"}, is) || length == i && stages[i].Element.Factory == "capsfilter" {
			length = i + 1
		}
	}
	return stages[:length], stages[length:]
}

// newSource describes the source pipeline that an input needs, without starting it.
func newSource(p *config.Pipeline, in *inputs.Input) *sourcePipeline {
	stages, _ := split(p.ForInput(in.Location, in.Name, 0).Stages)
	return &sourcePipeline{stages: stages, stock: !p.TakesInputs(), settings: stages[0].Source()}
}

// canBecome reports whether the source can play on in place of another, with its settings changed if need be.
func (s *sourcePipeline) canBecome(next *sourcePipeline) bool {
	if s.stock || next.stock {
		return config.SameStages(s.stages, next.stages)
	}
	return s.factory() == next.factory() && s.settings.Connection == next.settings.Connection
}

func (s *sourcePipeline) factory() string { return s.stages[0].Element.Factory }

func (h *Host) startSource(g Generation, in *inputs.Input) (s *sourcePipeline, err error) {
	s = newSource(g.Pipeline, in)
	if s.caps, err = acceptedCaps(g.Pipeline); err != nil {
		return nil, err
	}
	wanted := s.caps
	if s.stock {
		s.paced = isLiveElement(g.Pipeline)
	} else {
		// Our source can choose only the format, and a later edit may change its rate.
		s.paced, wanted = s.settings.Paced(), pipeline.FormatsOf(wanted)
	}
	s.relay = pipeline.NewRelay(Identify(in), s.paced)
	b, err := play.Build(g.Name, func(b *play.Builder) error {
		b.Live = true
		last, err := b.Append(play.Node{}, s.stages)
		if err != nil {
			return err
		}
		filter, err := b.AddHelper("capsfilter", property.Value{Name: "caps", Text: wanted})
		if err != nil {
			return err
		}
		b.EndAt(filter, s.relay)
		return play.Link(last, play.Node{Element: filter, Stage: &g.Stages[len(s.stages)]})
	})
	if err != nil {
		return nil, err
	}
	if !s.stock {
		b.Give(element.Host{Control: &s.control})
		s.relay.Connects = func() int64 { return s.control.State().Connects }
	}
	s.Playback = b.Go(g.Stats.Attach(b, Identify(in)), h.Wake)
	return s, nil
}

// retune takes the settings of a source that this one canBecome.
func (s *sourcePipeline) retune(next *sourcePipeline) {
	s.stages, s.settings = next.stages, next.settings
	if !s.stock {
		s.control.Retune(s.settings)
	}
}

// failure returns why the source has stopped by itself, unless it was meant to end.
func (s *sourcePipeline) failure() error {
	switch {
	case s.closed || !s.Over():
		return nil
	case s.Err() == nil && s.stock && !hasFrameLimit(s.stages[0]):
		return errSourceEnded
	default:
		return s.Err()
	}
}

// ended reports whether no more frames will come.
func (s *sourcePipeline) ended() bool { return s.Over() || s.foundFile() }

// These three methods accept a nil pipeline.

func (s *sourcePipeline) running() bool { return s != nil && !s.closed && !s.Over() }

func (s *sourcePipeline) foundFile() bool { return s != nil && s.control.State().Finite }

func (s *sourcePipeline) close() {
	if s != nil {
		s.closed = true
		s.Stop()
		s.relay.Close()
	}
}
