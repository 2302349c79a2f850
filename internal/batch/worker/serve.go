package worker

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"sync"
	"time"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/gstx"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/records"
)

// server is the worker's side.
type server struct {
	out     *sender[report]
	frames  *window
	devices devices
	// replaceable is set in a process of its own, and receiver only in the runner's.
	replaceable bool
	receiver    sink.Receiver

	mu     sync.Mutex
	plays  map[int64]*playback
	meters map[int]*gstx.Meter
	// startUp is the CPU time that had gone when the first meter was made.
	startUp time.Duration
	// claimed are the paths of the jobs that the records may not know yet, and ended has those of each that is over.
	claimed output.Claims
	ended   map[int64][]records.Series
}

func newServer(frames *os.File) *server {
	return &server{frames: &window{file: frames}, plays: map[int64]*playback{}, meters: map[int]*gstx.Meter{}, ended: map[int64][]records.Series{}}
}

// serve does jobs until the connection ends, and then stops them. The elements must be registered.
func (s *server) serve(connection io.ReadWriter) (stopped *sync.WaitGroup) {
	s.out = newSender[report](connection)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	stopped = &sync.WaitGroup{}
	stopped.Go(func() { s.keepPulse(ctx) })
	for decoder := gob.NewDecoder(connection); ; {
		var r request
		if decoder.Decode(&r) != nil {
			return stopped
		}
		switch {
		case r.Job != nil:
			p := s.newPlay(ctx, r.ID, r.Job)
			stopped.Go(p.run)
		case r.Picture != nil:
			stopped.Go(func() { s.out.send(report{ID: r.ID, Picture: s.picture(r.Picture)}) })
		case r.CountGPUs:
			stopped.Go(func() { s.out.send(report{ID: r.ID, GPUs: s.devices.count()}) })
		case r.Pulse:
			stopped.Go(func() {
				s.out.send(report{Pulse: s.pulse()})
				s.out.send(report{ID: r.ID})
			})
		default:
			s.steer(r)
		}
	}
}

func (s *server) steer(r request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.plays[r.ID]; {
	case r.Release:
		for path := range records.Expand(s.ended[r.ID]) {
			s.claimed.Drop(path)
		}
		delete(s.ended, r.ID)
	case p == nil:
	case r.Answer != nil:
		p.answers <- *r.Answer
	case r.Cancel:
		p.cancel()
	}
}

func (s *server) keepPulse(ctx context.Context) {
	tick := time.NewTicker(pulseEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if p := s.pulse(); !s.reportPoison() && len(p.Jobs) > 0 {
				s.out.send(report{Pulse: p})
			}
		}
	}
}

func (s *server) pulse() *pulse {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := &pulse{Jobs: map[int64]Progress{}, Meters: map[int]Reading{}}
	for id, p := range s.plays {
		if progress, playing := p.progress(); playing {
			now.Jobs[id] = progress
		}
	}
	for id, meter := range s.meters {
		now.Meters[id] = meter.Read()
	}
	if len(s.meters) > 0 {
		now.Cost = OwnCost()
		now.Cost.StartUp = s.startUp
	}
	return now
}

// reportPoison asks for the end of a process whose GPU context is lost. Under auto, its
// jobs would otherwise go on, and every later one would run on the CPU.
func (s *server) reportPoison() bool {
	err := backend.Poisoned()
	if err == nil || !s.replaceable {
		return false
	}
	s.out.send(report{Fatal: "a GPU fault ended the worker process: " + err.Error()})
	return true
}

func (s *server) meter(id int) *gstx.Meter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.meters) == 0 {
		s.startUp = OwnCPU()
	}
	if s.meters[id] == nil {
		s.meters[id] = gstx.NewMeter()
	}
	return s.meters[id]
}

func (s *server) picture(ids []int) []byte {
	meters := make([]*gstx.Meter, len(ids))
	for i, id := range ids {
		meters[i] = s.meter(id)
	}
	return play.LatestPicture(meters)
}
