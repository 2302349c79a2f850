package worker

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/play"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// server is the worker's side.
type server struct {
	out     *gob.Encoder
	frames  *sharedMemory
	devices devices
	// replaceable is set in a separate process, and receiver only in the runner's.
	replaceable bool
	receiver    output.Receiver

	mu     sync.Mutex
	jobs   map[int64]*runningJob
	meters map[int]*pipeline.Meter
	// startUp is the CPU time that had been spent when the first meter was made.
	startUp time.Duration
	// claimed are the paths that the records may not list yet. ended has them by job, for jobs that await their Release.
	claimed output.PathSet
	ended   map[int64][]records.Series
}

func newServer(frames *os.File) *server {
	return &server{
		frames: &sharedMemory{file: frames}, devices: devices{count: codec.GPUs, check: codec.CheckGPU},
		jobs: map[int64]*runningJob{}, meters: map[int]*pipeline.Meter{}, ended: map[int64][]records.Series{},
	}
}

// serve runs jobs until the connection ends, and then stops them. The elements must be registered.
func (s *server) serve(connection io.ReadWriter) (stopped *sync.WaitGroup) {
	s.out = gob.NewEncoder(connection)
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	stopped = &sync.WaitGroup{}
	stopped.Go(func() { s.sendHeartbeats(ctx) })
	for decoder := gob.NewDecoder(connection); ; {
		var r request
		if decoder.Decode(&r) != nil {
			return stopped
		}
		switch {
		case r.Job != nil:
			j := s.newJob(ctx, r.ID, r.Job)
			j.listening.Store(r.Listening)
			stopped.Go(func() { j.finish(j.play()) })
		case r.Picture != nil:
			stopped.Go(func() { s.send(report{ID: r.ID, Picture: s.picture(r.Picture)}) })
		case r.CountGPUs:
			stopped.Go(func() { s.send(report{ID: r.ID, GPUs: s.devices.usable()}) })
		case r.Heartbeat:
			stopped.Go(func() { s.send(report{ID: r.ID, Heartbeat: s.heartbeat()}) })
		default:
			s.control(r)
		}
	}
}

// send ignores errors, since the reading side notices a broken connection.
func (s *server) send(r report) { _ = s.out.Encode(r) }

func (s *server) control(r request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch j := s.jobs[r.ID]; {
	case r.Release:
		for path := range records.Expand(s.ended[r.ID]) {
			s.claimed.Remove(path)
		}
		delete(s.ended, r.ID)
	case j == nil:
	case r.Answer != nil:
		j.answers <- *r.Answer
	case r.Cancel:
		j.cancel()
	case r.Listening:
		j.listening.Store(true)
	}
}

func (s *server) sendHeartbeats(ctx context.Context) {
	for storage.Sleep(ctx, heartbeatInterval) == nil {
		if beat := s.heartbeat(); !s.reportPoison() && len(beat.Jobs) > 0 {
			s.send(report{Heartbeat: beat})
		}
	}
}

func (s *server) heartbeat() *heartbeat {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := &heartbeat{Jobs: map[int64]Progress{}, Meters: map[int]pipeline.Reading{}}
	for id, j := range s.jobs {
		if progress, playing := j.progress(); playing {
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

// reportPoison asks the runner to replace a process whose GPU context is lost. With backend auto,
// every later job would otherwise run on the CPU.
func (s *server) reportPoison() bool {
	err := backend.Poisoned()
	if err == nil || !s.replaceable {
		return false
	}
	s.send(report{Fatal: "a GPU fault ended the worker process: " + err.Error()})
	return true
}

func (s *server) meter(id int) *pipeline.Meter {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.meters) == 0 {
		s.startUp = OwnCPU()
	}
	if s.meters[id] == nil {
		s.meters[id] = pipeline.NewMeter()
	}
	return s.meters[id]
}

func (s *server) picture(ids []int) []byte {
	meters := make([]*pipeline.Meter, len(ids))
	for i, id := range ids {
		meters[i] = s.meter(id)
	}
	return play.LatestPicture(meters)
}
