package runner

import (
	"slices"
	"strings"

	"github.com/framepipe/framepipe/elements/nvdecsrc"
	"github.com/framepipe/framepipe/internal/config"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
)

// head is the part of a live pipeline that outlasts edits: its source, in a GStreamer
// pipeline of its own that ends at a relay.
type head struct {
	*playing
	relay *gstx.Relay
	// stages are as the config has them, and given is what the runner adds to the first.
	stages []config.Stage
	given  []property.Value
	// wanted is what the stages after it took when it started.
	wanted string
	// camera is idle where the source is a stock one.
	camera nvdecsrc.Camera
	// paced says that the source cannot wait.
	paced, closed bool
}

// split cuts a live pipeline where a new chain can start at any frame. A stock source
// keeps what decodes it, and the caps that say what to ask of it.
func split(stages []config.Stage) (head, chain []config.Stage) {
	length := 1
	for i := 1; stages[0].Element.Stock && stages[i].Element.Stock && stages[i].Branches == nil && !play.IsSink(&stages[i]); i++ {
		is := func(kind string) bool { return strings.Contains(stages[i].Element.Category, kind) }
		if is("Encoder") || is("Muxer") {
			break
		}
		if slices.ContainsFunc([]string{"Decoder", "Demuxer", "Depayloader", "Parser"}, is) || length == i && stages[i].Element.Factory == "capsfilter" {
			length = i + 1
		}
	}
	return stages[:length], stages[length:]
}

// startHead starts the source of an edition.
func (l *lane) startHead(e *edition, in input) (*head, error) {
	wanted, err := chainTakes(e)
	if err != nil {
		return nil, err
	}
	stages, _ := split(e.Stages)
	h := &head{stages: stages, given: in.values(), wanted: wanted}
	stock := stages[0].Element.Stock
	if !stock { // it can choose only the format, and an edit may change the rate
		wanted = gstx.FormatsOf(wanted)
	}
	h.paced = isPaced(e.Pipeline, h.values(stages))
	h.relay = gstx.NewRelay(in.Input, h.paced)
	b, err := play.Build(e.Name, func(b *play.Builder) error {
		b.Live = true
		last, err := b.Append(play.Node{}, play.WithSource(stages, h.given))
		if err != nil {
			return err
		}
		filter, err := b.AddHelper("capsfilter", property.Value{Name: "caps", Text: wanted})
		if err != nil {
			return err
		}
		b.EndAt(filter, h.relay)
		return play.Link(last, play.Node{Element: filter, Stage: &e.Stages[len(stages)]})
	})
	if err != nil {
		return nil, err
	}
	if !stock {
		h.camera.Join(b.Stages[0].Element)
		h.relay.Connects = func() int64 { return h.camera.State().Connects }
	}
	h.playing = startPlaying(b, l.run.observe(e, in, b), l.run.wake)
	return h, nil
}

func (h *head) values(stages []config.Stage) []property.Value {
	return slices.Concat(h.given, stages[0].Values)
}

// serves reports whether the head can go on as the source of an edited pipeline.
func (h *head) serves(e *edition, in input) bool {
	stages, _ := split(e.Stages)
	if h.stopped() || stages[0].Element.Factory != h.stages[0].Element.Factory {
		return false
	} else if stages[0].Element.Stock {
		return config.SameStages(stages, h.stages)
	}
	return nvdecsrc.SameConnection(h.values(h.stages), withLocation(e.Pipeline, in.location))
}

func (h *head) isOurs() bool { return !h.stages[0].Element.Stock }

// retune takes an edition that the head serves.
func (h *head) retune(e *edition) {
	h.stages, _ = split(e.Stages)
	if h.isOurs() {
		h.camera.Retune(h.values(h.stages))
	}
}

// loss returns why the source has stopped by itself, unless it was meant to end.
func (h *head) loss() error {
	switch {
	case h.closed || !h.over():
		return nil
	case h.err == nil && !h.isOurs() && !isCounted(h.stages[0]):
		return errSourceEnded
	default:
		return h.err
	}
}

func (h *head) stopped() bool { return h.closed || h.over() }

func (h *head) close() {
	h.closed = true
	h.stop()
	h.relay.Close()
}
