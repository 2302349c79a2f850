package sink

import (
	"sync"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// CheckLive refuses a stage's values if they do not suit a live input.
func CheckLive(values []property.Value) error {
	s := table.Apply(values)
	if s.kind() == PooledTar {
		return output.ErrLiveTar
	}
	return s.checkLive()
}

// Rehearse makes a framesink check its caps and take buffers, but touch no file.
func Rehearse(element *gst.Element) { Class.Update(element, func(s *settings) { s.rehearsal = true }) }

// Series is the output of one live input. It outlives the framesinks that write it,
// and is safe for concurrent use.
type Series struct {
	run   *Run
	files *output.Series
	// shapes holds that of each sink's raw stream, by the sink's name.
	shapes sync.Map
}

// NewSeries returns the series of the input with that name.
func NewSeries(run *Run, name string) *Series {
	return &Series{run: run, files: output.NewSeries(name)}
}

// Prepare checks that a stage could write, and returns where its earlier output ends.
// It reads a location's folders only the first time, and creates and deletes nothing.
func (s *Series) Prepare(values []property.Value) (frame.Position, error) {
	if err := CheckLive(values); err != nil || KindOf(values) == Stdout {
		return frame.Position{}, err
	}
	return s.files.Prepare(table.Apply(values).output())
}

// Join makes a framesink write every frame as a live one of this series. Its limits
// come into force when it starts, as far as Hold allows.
func (s *Series) Join(element *gst.Element) {
	Class.Update(element, func(settings *settings) { settings.run, settings.series = s.run, s })
}

// Keep forgets every location but those of these stages, and stops deleting there.
// A framesink that is still writing to one goes on.
func (s *Series) Keep(inUse [][]property.Value) {
	locations := make([]string, len(inUse))
	for i, values := range inUse {
		locations[i] = table.Apply(values).location
	}
	s.files.Keep(locations)
}

// Hold is called before an edit's framesinks start. Until Confirm a limit is only ever
// loosened, and a location that was not being retained has none. It may be called again.
func (s *Series) Hold() { s.files.Hold() }

// Confirm ends a Hold, if there is one, and puts the limits of the latest started
// framesinks in force. One that still runs counts before a later one that has stopped.
func (s *Series) Confirm() { s.files.Confirm() }

// Close deletes what is due, for two seconds at most, and stops.
func (s *Series) Close() { s.files.Close() }

// Unwritten counts the frames that were dropped.
func (s *Series) Unwritten() int64 { return s.files.Unwritten() }

// Problem is why frames are not being written now, or empty.
func (s *Series) Problem() string { return s.files.Problem() }
