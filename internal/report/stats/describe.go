package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/report"
)

// stalledAfter is how far a branch's picture must be behind another's to count as stalled.
const stalledAfter = 2 * time.Second

// Picture returns the latest frame of a live input as a JPEG, or nil. For the zero input it is a stock run's, or else the worker's.
func (p *Pipeline) Picture(request report.PictureRequest, askWorker func(meterIDs []int) []byte) []byte {
	if !p.run.measure {
		return nil
	}
	meters, ids := p.metersOf(request.Input)
	if request.SkipStalled {
		var all pipeline.Reading
		for _, meter := range meters {
			all = all.Plus(meter.Read())
		}
		meters = slices.DeleteFunc(meters, func(meter *pipeline.Meter) bool { return all.Pictured.Sub(meter.Read().Pictured) > stalledAfter })
	}
	if picture := play.LatestPictureWithin(meters, request.Width); picture != nil || request.Input != (frame.Input{}) {
		return picture
	}
	return play.Within(askWorker(ids), request.Width)
}

// metersOf returns an input's meters and the numbers of the worker's, in the order of the stages.
func (p *Pipeline) metersOf(in frame.Input) (meters []*pipeline.Meter, ids []int) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	for configured := range p.config.All() {
		s := p.stages[configured.Name]
		ids = append(ids, s.meterID)
		if meter := s.meterOf(in); meter != nil {
			meters = append(meters, meter)
		}
	}
	return meters, ids
}

// Describe adds the stages to a report that has its live inputs, and the times of the latest pictures.
// It counts in the readings of the worker's meters.
func (p *Pipeline) Describe(out *report.Pipeline, ofWorker map[int]pipeline.Reading) {
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	for configured := range p.config.All() {
		s, described := p.stages[configured.Name], report.Stage{Name: configured.Name, Element: configured.Element.Name}
		for _, feeder := range p.config.Feeders(configured) {
			described.Links = append(described.Links, report.Link{From: feeder.Name})
		}
		for _, value := range configured.Shown() {
			described.Properties = append(described.Properties, report.Property{Name: value.Name, Value: value.Text})
		}
		for _, use := range slices.SortedFunc(maps.Keys(s.inputs), compareUses) {
			described.Backend, described.Reason = s.latest.Backend.String(), s.latest.Reason
			described.Uses = append(described.Uses, report.BackendUse{Backend: use.Backend.String(), Reason: use.Reason, Inputs: s.inputs[use]})
		}
		total, readings := s.read(ofWorker[s.meterID])
		described.Frames, described.Busy, described.CPU = total.Frames, total.Busy, total.CPU
		described.Packets, described.FirstFrame = total.Packets, total.First
		described.OnGPU, described.OnCPU, described.LeftGPU = total.OnGPU, total.OnCPU, report.Sanitize(total.Reason)
		for i := range out.Live {
			in := &out.Live[i]
			in.LastPicture = later(in.LastPicture, readings[in.ID()].Pictured)
		}
		out.LastPicture = later(out.LastPicture, readings[frame.Input{}].Pictured)
		for i, link := range described.Links {
			described.Links[i].Formats = formatsFrom(link.From, out.Live, readings)
		}
		out.Stages = append(out.Stages, described)
	}
}

// read returns all that the stage has counted, and the reading of each input. The worker's goes under the zero key.
func (s *stage) read(ofWorker pipeline.Reading) (total pipeline.Reading, byInput map[frame.Input]pipeline.Reading) {
	total, byInput = s.past.Plus(ofWorker), map[frame.Input]pipeline.Reading{{}: ofWorker}
	for in, own := range s.shares {
		if own.meter != nil {
			reading := own.meter.Read()
			total, byInput[in] = total.Plus(reading), byInput[in].Plus(reading)
		}
	}
	return total, byInput
}

// formatsFrom groups the inputs by what a stage gets from a feeder.
func formatsFrom(feeder string, live []report.LiveInput, readings map[frame.Input]pipeline.Reading) (uses []report.FormatUse) {
	for _, in := range append(slices.Clip(live), report.LiveInput{}) {
		format, negotiated := readings[in.ID()].From(feeder)
		if !negotiated {
			continue
		}
		i := slices.IndexFunc(uses, func(use report.FormatUse) bool { return use.Format == report.Format(format) })
		if i < 0 {
			i, uses = len(uses), append(uses, report.FormatUse{Format: report.Format(format)})
		}
		if in.Name != "" {
			uses[i].Inputs = append(uses[i].Inputs, in.Name)
		}
	}
	slices.SortStableFunc(uses, func(a, b report.FormatUse) int { return cmp.Compare(len(b.Inputs), len(a.Inputs)) })
	return uses
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func compareUses(a, b backend.Use) int {
	return cmp.Or(cmp.Compare(a.Backend, b.Backend), cmp.Compare(a.Reason, b.Reason))
}
