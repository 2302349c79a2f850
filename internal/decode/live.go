package decode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
)

// Connection is what a live reader cannot change while it runs.
type Connection struct {
	Location Location
	// Stream counts the video streams from 0, or is MainStream.
	Stream int
	UDP    bool
	// Realtime and Loop are for files. A camera ignores them.
	Realtime, Loop bool
	// Certificate is for storage.WithCertificate.
	Certificate string
	// Proven is set if an earlier reader had frames from the location.
	Proven bool
}

// Tuning is what a live reader can change while it runs.
type Tuning struct {
	backend.Request
	// Threads is for the CPU. Zero takes as few as keep up, since each one delays the frames.
	Threads int
	Sample  sample.Spec
	Timeout time.Duration
	// Strict withholds the frames from any damage up to the next key frame.
	Strict bool
}

// Listener hears from a live reader, on any goroutine, until Close returns.
type Listener interface {
	Warn(text string)
	Inform(text string)
	NewStage(backend.Request) *backend.Stage
}

// LiveState is how a live reader is doing.
type LiveState struct {
	// Connected is set from a connection's first key frame to its end.
	Connected bool
	// Connects counts the connections that got that far, and Dropped the frames that were
	// not decoded because the reader had fallen behind.
	Connects, Dropped int64
	// Busy is the time spent decoding, not waiting.
	Busy time.Duration
	// Problem is why no frames come, once an attempt has failed or a key frame is overdue.
	Problem string
}

// ErrFinite is the first and only answer of a live reader whose URL turns out to be a
// file's, with neither Realtime nor Loop set.
var ErrFinite = errors.New("the input is a file")

// Live decodes a camera, or a file that is played as one, in bounded memory.
//
// A feed reads packets on a goroutine of its own, into a queue. Next has a player decode
// them, and a picker sample the frames. All methods but Next and Close may be called at any time.
type Live struct {
	feed   *feed
	player *player
	picker picker
	shared *shared
	ended  error
}

// shared is what the parts of a live reader have in common.
type shared struct {
	tuning        atomic.Pointer[Tuning]
	dropped, busy atomic.Int64

	mu    sync.Mutex
	state LiveState
	// stream is the latest connection's, for its Go fields only.
	stream *libav.Stream

	// speaking is apart from mu, as a listener may ask for the state.
	speaking sync.Mutex
	listener Listener
	warnings allowance
}

func (s *shared) update(change func(*LiveState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

func (s *shared) say(how func(Listener, string), text string) {
	s.speaking.Lock()
	defer s.speaking.Unlock()
	if s.listener != nil {
		how(s.listener, text)
	}
}

// OpenLive starts to read. It opens a local file at once, and waits for no network.
func OpenLive(connection Connection, tuning Tuning, listener Listener) (*Live, error) {
	s := &shared{listener: listener}
	s.tuning.Store(&tuning)
	f, err := startFeed(connection, s)
	if err != nil {
		return nil, err
	}
	return &Live{feed: f, player: &player{shared: s, queue: f.queue, newStage: listener.NewStage}, shared: s}, nil
}

// Next returns the next frame, with the sampled rate as its Video's, or io.EOF after the
// last. It may be called again after an error of the context.
func (l *Live) Next(ctx context.Context) (Frame, error) {
	for {
		if f, found := l.picker.take(); found {
			return f, nil
		} else if l.ended != nil {
			return Frame{}, l.ended
		}
		f, err := l.player.next(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return Frame{}, err
		}
		spec := &l.shared.tuning.Load().Sample
		if err == nil {
			err = l.picker.offer(spec, f)
		}
		if err != nil {
			l.feed.cancel()
			l.ended = l.picker.finish(spec, err)
		}
	}
}

// CheckRetune refuses a tuning that would fail with the stream as it is now.
func (l *Live) CheckRetune(t Tuning) error {
	l.shared.mu.Lock()
	stream := l.shared.stream
	l.shared.mu.Unlock()
	if stream == nil {
		return nil
	}
	if t.Choice == backend.GPU {
		if _, err := hardwareFor(stream, t.Request); err != nil {
			return fmt.Errorf("backend is gpu, but %w", err)
		}
	}
	if stream.Video.Format != nil && int64(t.Sample.ClipLength)*int64(stream.Video.Layout(1, 1).Size) > int64(liveBudget.clipFrames) {
		return errClipTooLarge()
	}
	return nil
}

// Retune takes effect from the next frame, and for the decoder from the next key frame.
func (l *Live) Retune(t Tuning) {
	l.shared.tuning.Store(&t)
	l.feed.watchdog.wake()
}

// State says how the reader is doing.
func (l *Live) State() (state LiveState) {
	l.shared.update(func(s *LiveState) { state = *s })
	state.Dropped, state.Busy = l.shared.dropped.Load(), time.Duration(l.shared.busy.Load())
	return state
}

// Packets counts those that were given to a decoder.
func (l *Live) Packets() int64 { return l.player.fed.Load() }

// Close disconnects. Pictures already returned stay valid.
func (l *Live) Close() {
	l.feed.stop()
	l.shared.speaking.Lock()
	l.shared.listener = nil
	l.shared.speaking.Unlock()
	l.picker.close()
	l.player.close()
}
