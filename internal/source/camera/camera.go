// Package camera decodes a live input in bounded memory: a camera, or a file that is played as one.
//
// A receiver reads packets into a queue on a goroutine of its own, and reconnects when it must. Package feed
// decodes them from there. The frames that come out are numbered and dated, and a sampler chooses among them.
package camera

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/framepipe/framepipe/internal/backend"
	"github.com/framepipe/framepipe/internal/codec"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/sample"
	"github.com/framepipe/framepipe/internal/source/demux"
)

// MaxLag is how long packets may wait for a slow reader before some are dropped. A playlist's may wait longer.
const MaxLag = 5 * time.Second

// budget bounds what one reader holds.
var budget = struct {
	// queuedPackets is the bytes that wait for the decoder, and lag how long they may.
	// A playlist's come a segment at a time.
	queuedPackets    int
	lag, playlistLag time.Duration
	// clipFrames is the bytes that wait for their clips to be whole.
	clipFrames int
}{queuedPackets: 32 << 20, lag: MaxLag, playlistLag: 30 * time.Second, clipFrames: 1 << 30}

// Connection is what a reader cannot change while it runs.
type Connection struct {
	Location demux.Location
	// Stream counts the video streams from 0, or is MainStream.
	Stream int
	UDP    bool
	// Realtime and Loop are for files. A camera ignores them.
	Realtime, Loop bool
	// Certificate is a PEM file to trust beside the system's.
	Certificate string
}

// Settings is what a reader can change while it runs.
type Settings struct {
	backend.Request
	// Threads is for the CPU. Zero takes as few as keep up, since each one delays the frames.
	Threads int
	Sample  sample.Spec
	Timeout time.Duration
	// DropDamaged withholds the frames from any damage up to the next key frame.
	DropDamaged bool
}

// Listener hears from a reader, on any goroutine, until Close returns. Warn and Inform may be nil.
type Listener struct {
	Warn, Inform func(text string)
	NewStage     func(backend.Request) *backend.Stage
}

// State is how a reader is doing.
type State struct {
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

// ErrFinite is what Next returns, before any frame, if the URL turns out to be a file's and neither Realtime nor Loop is
// set.
var ErrFinite = errors.New("the input is a file")

// Reader decodes a camera, or a file that is played as one, in bounded memory.
// All methods but Next and Close may be called at any time.
type Reader struct {
	receiver *receiver
	decoder  *decoder
	sampler  sampler
	schedule schedule
	shared   *shared
	ended    error
}

// shared is what the parts of a reader have in common.
type shared struct {
	settings      atomic.Pointer[Settings]
	dropped, busy atomic.Int64

	mu    sync.Mutex
	state State
	// stream describes the latest connection. It may have been closed, so only its fields may be used.
	stream *libav.Stream

	// speaking is held during a call to the listener. It is not mu, because the listener may ask for the state.
	speaking sync.Mutex
	listener Listener
	closed   bool
	warnings warningCount
}

func (s *shared) update(change func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

func (s *shared) say(how func(string), text string) {
	s.speaking.Lock()
	defer s.speaking.Unlock()
	if how != nil && !s.closed {
		how(text)
	}
}

// Open opens a local file at once. Reading starts with the first Next, so that no frames grow old before they are wanted.
// wasUp says that an earlier reader had frames from the location.
func Open(connection Connection, settings Settings, listener Listener, wasUp bool) (*Reader, error) {
	s := &shared{listener: listener}
	s.settings.Store(&settings)
	f, err := startReceiver(connection, s, wasUp)
	if err != nil {
		return nil, err
	}
	return &Reader{receiver: f, decoder: newDecoder(s, f.queue), shared: s}, nil
}

// Next returns the next frame, with the sampled rate as its Video's, or io.EOF after the
// last. It may be called again after an error of the context.
func (r *Reader) Next(ctx context.Context) (sample.Frame, error) {
	signal(r.receiver.wanted)
	for {
		if f, found := r.sampler.take(); found {
			f.Duration = f.Video.Rate.Period()
			f.Due = r.schedule.take(f.Duration)
			return f, nil
		} else if r.ended != nil {
			return sample.Frame{}, r.ended
		}
		f, err := r.decoder.next(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return sample.Frame{}, err
		}
		spec := &r.shared.settings.Load().Sample
		if err == nil {
			r.schedule.note(r.decoder, f)
			err = r.sampler.offer(spec, f)
		}
		if err != nil {
			r.receiver.cancel()
			r.ended = r.sampler.finish(spec, err)
		}
	}
}

// CheckRetune refuses settings that would fail with the stream as it is now.
func (r *Reader) CheckRetune(t Settings) error {
	stream := r.Stream()
	if stream == nil {
		return nil
	}
	if t.Choice == backend.GPU {
		if err := codec.CheckStream(stream, t.Request); err != nil {
			return fmt.Errorf("backend is gpu, but %w", err)
		}
	}
	if stream.Video.Format != nil && int64(t.Sample.ClipLength)*int64(stream.Video.Layout(1, 1).Size) > int64(budget.clipFrames) {
		return errClipTooLarge()
	}
	return nil
}

// Retune changes the settings from the next frame, and those of the decoder from the next key frame.
func (r *Reader) Retune(t Settings) {
	r.shared.settings.Store(&t)
	r.receiver.watchdog.wake()
}

// State says how the reader is doing.
func (r *Reader) State() (state State) {
	r.shared.update(func(s *State) { state = *s })
	state.Dropped, state.Busy = r.shared.dropped.Load(), time.Duration(r.shared.busy.Load())
	return state
}

// Stream describes the latest connection's video, or is nil before there is one. Only its fields may be used.
func (r *Reader) Stream() *libav.Stream {
	r.shared.mu.Lock()
	defer r.shared.mu.Unlock()
	return r.shared.stream
}

// Packets counts those that were given to a decoder.
func (r *Reader) Packets() int64 { return r.decoder.feed.Counts.Packets.Load() }

// Close disconnects. Pictures already returned stay valid.
func (r *Reader) Close() {
	r.receiver.stop()
	r.shared.speaking.Lock()
	r.shared.closed = true
	r.shared.speaking.Unlock()
	r.sampler.close()
	r.decoder.close()
}
