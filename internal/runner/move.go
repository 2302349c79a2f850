package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/framepipe/framepipe/internal/gstx"
)

// firstFrameWait is how long an edit waits to hear from a new source. A camera that is
// silent for longer may be down, which is not the edit's fault.
const firstFrameWait = 3 * time.Second

// move brings one lane to an edition, and to an input as that has it.
type move struct {
	lane  *lane
	to    *edition
	input input
	name  *cameraName
	// keepsHead is set where the source plays on. Otherwise candidate, if set, is a
	// source that has been started to replace it.
	keepsHead bool
	candidate *head
}

// verify rehearses the new stages on the source that they would get.
func (m *move) verify(ctx context.Context) error {
	if _, err := m.lane.surveyOutput(m.to); err != nil {
		return err
	}
	if !m.keepsHead {
		return m.verifyNewHead(ctx)
	}
	h := m.lane.head
	if h.isOurs() {
		if err := h.camera.CheckRetune(h.values(m.to.Stages)); err != nil {
			return &gstx.Failure{Element: m.to.Stages[0].Name, Text: err.Error()}
		}
		return rehearseChain(ctx, m.to, h)
	}
	refusal := rehearseChain(ctx, m.to, h)
	if refusal != nil && !errors.Is(refusal, errTooSlow) && m.worksAnew(ctx) {
		m.keepsHead = false
		return nil
	}
	return refusal
}

// worksAnew reports whether a stock source, started anew, gives a format that the stages take.
func (m *move) worksAnew(ctx context.Context) bool {
	wanted, err := chainTakes(m.to)
	return err == nil && wanted != m.lane.head.wanted && m.verifyNewHead(ctx) == nil && m.candidate != nil
}

func (m *move) verifyNewHead(ctx context.Context) (err error) {
	if m.candidate, err = m.lane.startHead(m.to, m.input); err != nil {
		return err
	}
	err = m.candidate.failsBefore(ctx, m.candidate.relay.First(), firstFrameWait)
	if failure, is := errors.AsType[*gstx.Failure](err); is && failure.OfResource && m.mayAwaitDevice() {
		m.candidate.close()
		m.candidate = nil // it can start only once the old one has stopped
		return nil
	} else if err != nil {
		return err
	}
	return rehearseChain(ctx, m.to, m.candidate)
}

// mayAwaitDevice reports whether a running source could be keeping the candidate from its device or port.
func (m *move) mayAwaitDevice() bool {
	return slices.ContainsFunc(m.lane.run.lanes(), func(l *lane) bool {
		h := l.head
		return h != nil && !h.stopped() && !h.isOurs() && h.stages[0].Element.Factory == m.candidate.stages[0].Element.Factory
	})
}

// abandon undoes what verify has started.
func (m *move) abandon() {
	m.lane.run.releaseName(m.name)
	if m.candidate != nil {
		m.candidate.close()
	}
	if m.lane.edition == nil {
		m.lane.series.Close()
	} else {
		m.lane.forgetOtherOutput()
	}
}

// begin stops what the move replaces, and returns the signals that say it is gone.
func (m *move) begin() []<-chan struct{} {
	gone, h := []<-chan struct{}{m.lane.retireChain()}, m.lane.head
	switch {
	case m.keepsHead:
		h.retune(m.to)
	case h != nil && m.candidate == nil:
		h.close()
		gone = append(gone, h.freed)
	case h != nil:
		h.close()
		m.candidate.relay.PassOver() // the old source has covered the time until now
	}
	return gone
}

// complete starts the lane's new stages.
func (m *move) complete(onProbation bool) {
	l := m.lane
	if m.candidate != nil {
		l.setHead(m.candidate)
	}
	if l.name == nil || m.name == nil || l.name.NamedCamera != m.name.NamedCamera {
		l.run.releaseName(l.name)
		l.name = m.name
	}
	l.input, l.problem, l.edited = m.input, nil, onProbation
	if onProbation {
		l.series.Hold()
	}
	l.forgetOtherOutput()
	l.delays.Reset()
	l.startErr = l.resume()
}
