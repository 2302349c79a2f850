package sink

import (
	"io"

	"github.com/go-gst/go-gst/gst"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/element"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/property"
)

// These names forward to package output until every caller uses that.
type (
	Job      output.Job
	Entry    = output.Entry
	Spool    = output.Spool
	Stream   = output.Stream
	Receiver = output.Receiver
	Delivery = output.Delivery
	Kind     = output.Kind
	Run      struct {
		output.Run
		Stdout   io.Writer
		Receiver Receiver
	}
	Series struct {
		*output.Live
		run *Run
	}
)

const Files, PooledTar, Stdout = output.Files, output.PooledTar, output.Stdout

func Settings(values []property.Value) output.Settings { return table.Apply(values).parse() }
func KindOf(values []property.Value) Kind              { return Settings(values).Kind() }
func Columns(values []property.Value) []string         { return Settings(values).Columns() }
func CheckLive(values []property.Value) error          { return Settings(values).CheckLive() }
func NewSeries(run *Run, name string) *Series          { return &Series{output.NewLive(name), run} }

func Give(e *gst.Element, job output.Job) {
	job.Rehearsal = job.Rehearsal || element.Of(e).Host().Job.Rehearsal
	element.Give(e, element.Host{Job: job})
}

func Rehearse(e *gst.Element) {
	job := element.Of(e).Host().Job
	job.Rehearsal = true
	Give(e, job)
}

func (j *Job) Join(element *gst.Element) { Give(element, output.Job(*j)) }
func (r *Run) Join(element *gst.Element) { (&Series{run: r}).Join(element) }

func (s *Series) Join(element *gst.Element) {
	Give(element, output.Job{Run: &s.run.Run, Live: s.Live, Stdout: s.run.Stdout, Receiver: s.run.Receiver})
}

func (s *Series) Prepare(values []property.Value) (frame.Position, error) {
	return s.Live.Prepare(Settings(values))
}

func (s *Series) Keep(inUse [][]property.Value) {
	var all []output.Settings
	for _, values := range inUse {
		all = append(all, Settings(values))
	}
	s.Live.Keep(all)
}
