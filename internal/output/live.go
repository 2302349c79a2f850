package output

import (
	"errors"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
	"github.com/framepipe/framepipe/internal/output/rolling"
)

// Live is the output of one live input. It outlives the sinks that write it, so that numbering and
// retention go on across edits. It is safe for concurrent use.
type Live struct {
	*rolling.Store
	// shapes holds the *Shape of the raw frames of each sink, by the stage's name.
	shapes sync.Map

	mu sync.Mutex
	// nextShots has the next shot's number for each stage that finds shots. None is to be below firstShot.
	nextShots map[string]int64
	firstShot int64
}

// NewLive returns the output of the input with that name.
func NewLive(name string) *Live {
	return &Live{Store: rolling.NewStore(name), nextShots: map[string]int64{}}
}

// Prepare checks that a sink could write, and returns where its earlier output ends. It changes no file.
func (l *Live) Prepare(s Settings) (frame.Position, error) {
	if err := s.CheckLive(); err != nil || s.Kind() == Stdout {
		return frame.Position{}, err
	}
	found, err := l.Store.Prepare(s.Location)
	l.mu.Lock()
	defer l.mu.Unlock()
	// An edit may rename the stage that finds the shots.
	for _, next := range l.nextShots {
		l.firstShot = max(l.firstShot, next)
	}
	l.firstShot = max(l.firstShot, found.Shot)
	return found, err
}

// NextShot numbers a shot that a stage has found. The numbers go on across edits, and from the earlier output that Prepare has seen.
func (l *Live) NextShot(stage string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	number := max(l.nextShots[stage], l.firstShot)
	l.nextShots[stage] = number + 1
	return number
}

// liveWriter is where a sink's live frames go. The zero value is not open.
type liveWriter struct {
	*rolling.Writer
	// own is the store that the sink made for the input called name, if its job has no Live.
	own  *rolling.Store
	name string
	// noted is the last input for which a StreamNote was written.
	noted     frame.Input
	announcer *liveAnnouncer
}

func (l *liveWriter) end() error {
	if l.Writer == nil {
		return nil
	}
	return l.End()
}

// errLiveInBatch keeps frames from being written where no record would list them.
var errLiveInBatch = errors.New("this was taken for a file, but comes at a camera's pace; set nvdecsrc's realtime for a camera, or download a file first")

func (s *Sink) writeLive(f Frame) error {
	if s.job.DryRun {
		return s.checkEndless()
	}
	if s.job.Live == nil && (s.live.Writer == nil || f.Name != s.live.name) {
		if err := s.checkEndless(); err != nil {
			return err
		} else if s.job.Wrote != nil && f.Live() {
			return errLiveInBatch
		}
		s.closeLive()
		s.live = liveWriter{own: rolling.NewStore(f.Name), name: f.Name}
		if err := s.openLive(s.live.own); err != nil {
			return err
		}
	}
	if s.live.noted != f.Input {
		s.live.noted = f.Input
		if err := s.streamNote(f.Input).Write(); err != nil {
			s.stage.Warn("if this stream becomes a file, a later run could write over its frames: " + err.Error())
		}
	}
	s.live.announcer.next(f)
	return s.live.Write(f.Frame, !f.Unidentified)
}

func (s *Sink) openLive(store *rolling.Store) (err error) {
	s.live.Writer, err = store.Open(s.Settings.Settings, s.stage.Warn, s.job.Run.Add)
	if err == nil && s.announcer != nil {
		s.live.announcer = &liveAnnouncer{announcer: s.announcer}
		s.live.Observer = s.live.announcer
	}
	return err
}

func (s *Sink) closeLive() {
	if err := s.live.end(); err != nil {
		s.stage.Warn(err.Error())
	}
	if s.live.Writer != nil {
		s.live.Close()
	}
	if s.live.own != nil {
		s.live.own.Close()
	}
	s.live = liveWriter{}
}
