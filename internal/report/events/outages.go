package events

import (
	"time"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/report"
)

// Outages finds the outages of one live input by comparing its statuses. The zero value is ready for use.
type Outages struct {
	// Reconnects is set for a source that reconnects by itself, which it may do between two statuses.
	Reconnects bool

	// since is zero unless there is an outage.
	since time.Time
	// connects is the number of connections that are accounted for.
	connects int64
}

// Edited takes the status just after the input was started or edited. The connection that it then waits for is no outage.
func (o *Outages) Edited(status report.LiveInput) {
	o.connects = status.Connects
	if status.State == report.Connecting && status.Problem == "" {
		o.connects++
	}
}

// Update announces what has happened since the last status.
func (o *Outages) Update(s *Stream, pipeline string, status report.LiveInput, now time.Time) {
	announce := func(state, cause string, length time.Duration) {
		if s.HasReaders() {
			about := subject{pipeline, records.Text(status.Name)}
			s.publish(encode(outageEvent{newHeader("outage"), about, state, cause, frame.Seconds(length.Round(time.Millisecond))}))
		}
	}
	switch down := !o.since.IsZero(); {
	case status.State == report.Connecting && status.Problem != "" && !down:
		o.since = now
		announce("started", status.Problem, 0)
	case status.State != report.Running:
	case down:
		announce("ended", "", now.Sub(o.since))
		o.since, o.connects = time.Time{}, status.Connects
	case o.Reconnects:
		for ; o.connects < status.Connects; o.connects++ {
			announce("started", "the connection was lost", 0)
			announce("ended", "", 0)
		}
	}
}
