// Package launch plays GStreamer pipelines in the test's own process.
package launch

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/property"
	"github.com/framepipe/framepipe/tests/fixtures"
)

// HangAfter is fixtures.HangAfter for GStreamer's functions.
const HangAfter = gst.ClockTime(fixtures.HangAfter)

// Line is a pipeline that was parsed from a launch line. It stops when the test ends.
type Line struct {
	*gst.Pipeline
	T testing.TB
}

// Parse takes the syntax of gst-launch-1.0.
func Parse(t testing.TB, line string) Line {
	t.Helper()
	parsed, err := gst.NewPipelineFromString(line)
	fixtures.Check(t, err)
	l := Line{parsed, t}
	t.Cleanup(l.Stop)
	return l
}

// Element returns the element of that name.
func (l Line) Element(name string) *gst.Element { return fixtures.Must(l.GetElementByName(name)) }

// Start begins to play. A failure is on the bus.
func (l Line) Start() { _ = l.SetState(gst.StatePlaying) }

// Stop goes to the NULL state.
func (l Line) Stop() { fixtures.Check(l.T, l.SetState(gst.StateNull)) }

// Await waits for a message of those types, and returns its error if it is one.
func (l Line) Await(types gst.MessageType) error {
	l.T.Helper()
	message := l.GetPipelineBus().TimedPopFiltered(HangAfter, types)
	if message == nil {
		l.T.Fatal("the pipeline hangs")
	} else if message.Type() == gst.MessageError {
		return errors.New(message.ParseError().Error())
	}
	return nil
}

// Play returns the first error on the bus, or nil at the end of the stream.
func (l Line) Play() error {
	l.T.Helper()
	l.Start()
	return l.Await(gst.MessageEOS | gst.MessageError)
}

// SourceValues are nvdecsrc's properties for a location on the tested back end, with settings such as "every=2 loop=true".
func SourceValues(location, settings string) []property.Value {
	values := []property.Value{{Name: "location", Text: location}, {Name: "backend", Text: fixtures.Backend}}
	for setting := range strings.FieldsSeq(settings) {
		name, text, _ := strings.Cut(setting, "=")
		values = append(values, property.Value{Name: name, Text: text})
	}
	return values
}

// Source links an nvdecsrc with SourceValues to a sink, as the runner would. The caller closes the pipeline.
func Source(t testing.TB, location, settings, sinkFactory string) (p *pipeline.Pipeline, source, sink *gst.Element) {
	t.Helper()
	p = fixtures.Must(pipeline.New("test"))
	source, sink = fixtures.Must(p.Add("fpnvdecsrc", "source", SourceValues(location, settings)...)), fixtures.Must(p.Add(sinkFactory, "sink"))
	if mismatch := pipeline.Link(source, sink, pipeline.Pads{}); mismatch != nil {
		t.Fatal(mismatch)
	}
	return p, source, sink
}
