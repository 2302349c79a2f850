package runner

import (
	"time"

	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/property"
)

// chain is the part of a live pipeline that an edit replaces: all that follows the head.
type chain struct {
	*playing
	// retire ends its stream between two frames.
	retire func()
	// reconnected reports whether it has ended so that a new connection gets new files.
	reconnected func() bool
	// before is how many frames had left the relay when it started, and busySince when
	// it was first seen to have had one.
	before    int64
	busySince time.Time
	// proven is set once it has passed its probation.
	proven bool
}

// buildChain builds the stages after the head, behind an element that a relay can feed.
// With a sample, it builds them to be rehearsed on that.
func buildChain(e *edition, sample *gstx.Relay) (*play.Builder, error) {
	head, stages := split(e.Stages)
	return play.Build(e.Name, func(b *play.Builder) error {
		b.Live, b.Rehearsal = true, sample != nil
		entry, err := b.AddHelper("capsfilter")
		if err == nil && b.Rehearsal { // so that the link that fails is the one to name
			gstx.Set(entry, property.Value{Name: "caps", Text: sample.Caps()})
		}
		if err == nil {
			_, err = b.Append(play.Node{Element: entry, Stage: &head[len(head)-1]}, stages)
		}
		return err
	})
}

// chainTakes returns the caps that the stages after the head can take.
func chainTakes(e *edition) (string, error) {
	b, err := buildChain(e, nil)
	if err != nil {
		return "", err
	}
	defer b.Close()
	return gstx.Takes(b.Helpers[0]), nil
}

// startChain starts the lane's stages on the frames that wait in its relay.
func (l *lane) startChain() (*chain, error) {
	floor, err := l.surveyOutput(l.edition)
	if err != nil {
		return nil, err
	}
	b, err := buildChain(l.edition, nil)
	if err != nil {
		return nil, err
	}
	b.Input = l.input.Input
	b.EachFramesink(l.series.Join)
	relay := l.head.relay
	relay.NumberFrom(floor)
	c := &chain{retire: b.StartAt(relay, b.Helpers[0]), reconnected: b.Reconnected, before: relay.Count().Left}
	c.playing = startPlaying(b, l.run.observe(l.edition, l.input, b), l.run.wake)
	return c, nil
}
