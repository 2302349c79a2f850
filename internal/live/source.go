package live

import (
	"errors"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/address"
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
	// sources are those of the whole graph.
	sources []config.Stage
	// caps are what the later stages accepted when it started.
	caps string
	// stock is set unless it holds one source of ours and nothing else. settings and control are then unused.
	stock    bool
	settings source.Settings
	control  source.Control
	// cameras has the *source.Source of each of our sources by its stage's name, where stock is set.
	cameras sync.Map
	// paced says that the source cannot wait for the stages.
	paced, closed bool
}

// newSource describes the source pipeline that an input needs, without starting it.
func newSource(p *config.Pipeline, in *inputs.Input) *sourcePipeline {
	all := p.ForInput(in.Location, in.Name, 0).Stages
	stages, _ := split(all)
	s := &sourcePipeline{stages: stages, sources: config.Sources(all), stock: true}
	// A URL of its own that turns out to be a file's cannot be handed to the batch.
	if settings := all[0].Source(); len(stages) == 1 && (all[0].ReadsInputs() || settings.IsLive()) {
		s.stock, s.settings = false, settings
	}
	return s
}

// isUncut reports whether the source pipeline is empty, because the stage pipeline holds the whole graph.
func (s *sourcePipeline) isUncut() bool { return s != nil && s.stages == nil }

func (s *sourcePipeline) readsStdin() bool {
	return s != nil && slices.ContainsFunc(s.sources, func(source config.Stage) bool { return source.Source().Location == address.Stdin })
}

// canBecome reports whether the source can play on in place of another, with its settings changed if need be.
func (s *sourcePipeline) canBecome(next *sourcePipeline) bool {
	if s.stock || next.stock {
		return config.SameStages(s.stages, next.stages)
	}
	return s.sharesElement(next) && s.settings.Connection == next.settings.Connection
}

// sharesElement reports whether two graphs have a source of the same kind.
func (s *sourcePipeline) sharesElement(other *sourcePipeline) bool {
	return slices.ContainsFunc(s.sources, func(own config.Stage) bool {
		return slices.ContainsFunc(other.sources, func(its config.Stage) bool { return own.Element.Factory == its.Element.Factory })
	})
}

func (h *Host) startSource(g Generation, in *inputs.Input) (s *sourcePipeline, err error) {
	s = newSource(g.Pipeline, in)
	if s.caps, err = acceptedCaps(g.Pipeline); err != nil {
		return nil, err
	}
	wanted := s.caps
	if s.stock {
		s.paced = slices.ContainsFunc(s.sources, isPaced)
	} else {
		// Our source can choose only the format, and a later edit may change its rate.
		s.paced, wanted = s.settings.Paced(), pipeline.FormatsOf(wanted)
	}
	s.relay = pipeline.NewRelay(Identify(in), s.paced || s.isUncut())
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
	if s.stock {
		b.Give(element.Host{Opened: s.watch})
	} else {
		b.Give(element.Host{Control: &s.control})
		s.relay.Connects = func() int64 { return s.control.State().Connects }
	}
	s.Playback = b.Go(g.Stats.Attach(b, Identify(in)), h.Wake)
	return s, nil
}

// retune takes the settings of a source that this one canBecome.
func (s *sourcePipeline) retune(next *sourcePipeline) {
	s.stages, s.sources, s.settings = next.stages, next.sources, next.settings
	if !s.stock {
		s.control.Retune(s.settings)
	}
}

// failure returns why the source has stopped by itself, unless it was meant to end.
func (s *sourcePipeline) failure() error {
	switch {
	case s.closed || !s.Over():
		return nil
	case s.Err() == nil && s.isEndless():
		return errSourceEnded
	default:
		return s.Err()
	}
}

// isDown reports whether a failure is that of a stock source that cannot reach its server, which is no fault of the config.
// A refused password is one, and cameras lock out clients that go on trying.
func (s *sourcePipeline) isDown(cause error) bool {
	failure, is := errors.AsType[*pipeline.Failure](cause)
	return s != nil && is && failure.OfResource && !failure.OfLogin && slices.ContainsFunc(s.sources, func(source config.Stage) bool {
		return source.Element.Stock && source.Name == failure.Element && address.IsURL(source.Value("location"))
	})
}

// watch notes a source of ours that has opened among other stages. It may be called on any goroutine.
func (s *sourcePipeline) watch(name string, opened *source.Source) { s.cameras.Store(name, opened) }

// problem says why a camera is down, or is empty.
func (s *sourcePipeline) problem() string {
	for _, stage := range s.sources {
		if opened, found := s.cameras.Load(stage.Name); found {
			if problem := opened.(*source.Source).Problem(); problem != "" {
				return stage.Name + ": " + problem
			}
		}
	}
	return s.control.State().Problem
}

// isEndless reports whether the end of the stream is a failure. Our own sources end only when they are meant to.
func (s *sourcePipeline) isEndless() bool {
	return slices.ContainsFunc(s.sources, func(source config.Stage) bool {
		return source.Element.Stock && !hasFrameLimit(source) && (len(s.sources) == 1 || isPaced(source))
	})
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
