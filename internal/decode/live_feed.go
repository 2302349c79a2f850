package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/internal/decode/libav"
)

// The wait before another attempt doubles from one to the other, give or take half.
var firstRetry, slowestRetry = 100 * time.Millisecond, 2 * time.Second

const (
	// steadyAfter is how long a connection must last for the retries to be quick again.
	steadyAfter = 5 * time.Second
	// stopWait is for a name lookup, which nothing interrupts. The feed then ends by itself.
	stopWait = 500 * time.Millisecond
)

// feed reads a live input into a queue, and reconnects until it is stopped.
type feed struct {
	Connection
	shared   *shared
	queue    *queue
	watchdog watchdog
	cancel   context.CancelFunc
	stopped  chan struct{}

	// attempts counts those that are over. wasUp is set once one has given a frame, and
	// isCamera once one has found a camera.
	attempts  int
	up, wasUp bool
	isCamera  bool
	upSince   time.Time
	replays   replays
	keyWait   keyWait
	// outage is when this one began, and announced says that it was warned of.
	outage    time.Time
	announced bool
}

// final marks an error that trying again cannot help.
type final struct{ error }

func startFeed(c Connection, s *shared) (*feed, error) {
	f := &feed{Connection: c, shared: s, queue: newQueue(&s.dropped), stopped: make(chan struct{})}
	f.watchdog.shared, f.watchdog.woken = s, make(chan struct{}, 1)
	source := newFile(string(c.Location), c.Stream)
	var opened *libav.Demuxer
	if c.Location.scheme() == "" {
		var err error
		if opened, err = source.open(); err != nil {
			return nil, err
		}
	}
	var ctx context.Context
	ctx, f.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(f.stopped)
		f.queue.end(f.run(ctx, source, opened))
	}()
	return f, nil
}

func (f *feed) run(ctx context.Context, source file, opened *libav.Demuxer) error {
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval, retries.Multiplier = firstRetry, slowestRetry, 2
	for ; ; f.attempts, opened = f.attempts+1, nil {
		err := f.attempt(ctx, source, opened)
		if f.up && time.Since(f.upSince) > steadyAfter {
			retries.Reset()
		}
		f.up = false
		f.shared.update(func(s *LiveState) { s.Connected = false })
		if last, isFinal := errors.AsType[final](err); isFinal || ctx.Err() != nil {
			return cmp.Or(last.error, io.EOF)
		} else if f.isHopeless(err) {
			f.shared.update(func(s *LiveState) { s.Problem = err.Error() })
			return err
		}
		f.goDown(err)
		if sleep(ctx, retries.NextBackOff()) != nil {
			return io.EOF
		}
	}
}

func (f *feed) isHopeless(err error) bool {
	_, refused := errors.AsType[libav.Refusal](err)
	return f.Location.NamesFile() && !f.wasUp || f.Location.IsHTTP() && refused && f.attempts == 0
}

// attempt makes one connection, or takes over one, and reads it to its end.
func (f *feed) attempt(ctx context.Context, source file, demuxer *libav.Demuxer) (err error) {
	endWatch := f.watchdog.watch(ctx, source.interrupt)
	f.keyWait.since = time.Now()
	defer func() { source.close() }()
	if demuxer == nil {
		if demuxer, err = f.connect(&source); err != nil {
			return cmp.Or(endWatch(), err)
		}
	}
	if err := f.shared.tuning.Load().Sample.CheckLive(); err != nil {
		_ = endWatch()
		demuxer.Close()
		return final{err}
	} else if !demuxer.IsLive() {
		f.watchdog.rest()
		defer func() { _ = endWatch() }()
		return f.playFile(ctx, &source, demuxer)
	}
	defer demuxer.Close()
	f.isCamera = true
	err = f.readCamera(ctx, demuxer)
	return cmp.Or(endWatch(), err)
}

func (f *feed) connect(source *file) (*libav.Demuxer, error) {
	if f.Location.scheme() == "" || f.Location.IsS3() {
		f.watchdog.rest()
		return source.open()
	} else if f.Location.IsRTSP() {
		remote := f.Location.remote(0)
		remote.UDP = f.UDP
		return libav.OpenRTSP(remote, f.Stream, source.interrupt)
	}
	// A camera's timeout is the watchdog's alone, as it can change. A file's is the network's.
	response, err := libav.Get(f.Location.remote(0), source.interrupt)
	if err != nil {
		return nil, err
	}
	if response.IsPlaylist() || f.Location.isEndless(response) {
		demuxer, err := response.Demux(f.Stream, true)
		if err != nil || demuxer.IsLive() {
			return demuxer, err
		}
		demuxer.Close()
	} else {
		response.Close()
	}
	if f.isCamera {
		return nil, errors.New("the server gives a file where there was a live stream")
	} else if !f.Realtime && !f.Loop {
		return nil, final{ErrFinite}
	}
	f.watchdog.rest()
	return f.openLap(source)
}

// openLap fetches a URL anew, since a snapshot camera has another picture each time.
func (f *feed) openLap(source *file) (*libav.Demuxer, error) {
	if !f.Location.IsHTTP() {
		return source.open()
	}
	source.close()
	source.spool, source.remote = nil, new(f.Location.remote(f.shared.tuning.Load().Timeout))
	return source.download()
}

// goDown warns once for each outage, as far as the allowance goes.
func (f *feed) goDown(cause error) {
	f.shared.update(func(s *LiveState) { s.Problem = cause.Error() })
	if f.outage.IsZero() {
		f.outage = time.Now()
	}
	what := "cannot connect"
	if f.wasUp {
		what = "the connection was lost"
	}
	f.announced = f.announced || f.shared.warnSparingly(fmt.Sprintf("%s (%v); trying again until it answers", what, cause))
}

// comeUp is for each entry that arrives.
func (f *feed) comeUp(stream *libav.Stream) {
	if f.up {
		return
	}
	f.up, f.wasUp, f.upSince = true, true, time.Now()
	f.shared.update(func(s *LiveState) {
		s.Connected, s.Connects, s.Problem, f.shared.stream = true, s.Connects+1, "", stream
	})
	if f.announced {
		f.shared.say(Listener.Inform, fmt.Sprintf("connected after %.1f s", time.Since(f.outage).Seconds()))
	}
	f.outage, f.announced = time.Time{}, false
}

func (f *feed) stop() {
	f.cancel()
	select {
	case <-f.stopped:
	case <-time.After(stopWait):
	}
	f.queue.close()
}
