package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/codec/libav"
	"github.com/framepipe/framepipe/internal/storage"
)

// The wait before another attempt doubles from one to the other, give or take half.
var firstRetry, slowestRetry = 100 * time.Millisecond, 2 * time.Second

// After a refused password it doubles between these, as cameras lock out an address that keeps trying.
var firstLoginRetry, slowestLoginRetry = 2 * time.Minute, 30 * time.Minute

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
	// opening is how the last response began, if it could be a file's. endedCleanly is how it ended.
	opening      string
	endedCleanly bool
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
	source.certificate = c.Certificate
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
	loginRetry := firstLoginRetry
	for ; ; f.attempts, opened = f.attempts+1, nil {
		err := f.attempt(ctx, source, opened)
		if f.up && time.Since(f.upSince) > steadyAfter {
			retries.Reset()
		}
		if f.up {
			loginRetry = firstLoginRetry
		}
		f.up, f.endedCleanly = false, errors.Is(err, libav.ErrEnded)
		f.shared.update(func(s *LiveState) { s.Connected = false })
		if last, isFinal := errors.AsType[final](err); isFinal || ctx.Err() != nil {
			return cmp.Or(last.error, io.EOF)
		} else if f.isHopeless(err) {
			f.shared.update(func(s *LiveState) { s.Problem = err.Error() })
			return err
		}
		wait, next := retries.NextBackOff(), "trying again until it answers"
		if f.isLoginRefused(err) {
			wait, loginRetry, f.announced = loginRetry, min(2*loginRetry, slowestLoginRetry), false
			next = fmt.Sprintf("check the password; it is tried again in %.0f minutes, as cameras lock out those that keep trying", wait.Minutes())
		}
		f.goDown(err, next)
		if sleep(ctx, wait) != nil {
			return io.EOF
		}
	}
}

func (f *feed) isHopeless(err error) bool {
	// Whoever restarts a reader that fails would try the password again too soon.
	if f.Proven && f.isLoginRefused(err) {
		return false
	}
	return f.Location.NamesFile() && !f.wasUp || f.Location.IsHTTP() && storage.IsRefusal(err) && f.attempts == 0
}

// isLoginRefused counts 403 too, which is how some cameras answer a wrong password or an address that they have locked out.
func (f *feed) isLoginRefused(err error) bool {
	hasLogin := address.WithoutLogin(string(f.Location)) != string(f.Location)
	return errors.Is(err, libav.ErrUnauthorized) || errors.Is(err, storage.Status(http.StatusUnauthorized)) ||
		hasLogin && (errors.Is(err, libav.ErrForbidden) || errors.Is(err, storage.Status(http.StatusForbidden)))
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
		return source.openRTSP(f.UDP)
	}
	// A camera's timeout is the watchdog's alone, as it can change. A file's is the network's.
	if demuxer, err := f.openCamera(source); demuxer != nil || err != nil {
		return demuxer, err
	}
	if f.isCamera {
		return nil, errors.New("the server gives a file where there was a live stream")
	} else if !f.Realtime && !f.Loop {
		return nil, final{ErrFinite}
	}
	f.watchdog.rest()
	return f.openLap(source)
}

// openCamera returns nothing for an HTTP URL that is a file's.
func (f *feed) openCamera(source *file) (*libav.Demuxer, error) {
	r, err := source.request()
	if err != nil {
		return nil, err
	} else if r.finished {
		return nil, nil
	} else if r.playlist != "" {
		demuxer, err := source.takePlaylist(r)
		if err != nil && r.finished {
			return nil, nil
		} else if err != nil || demuxer.IsLive() {
			return demuxer, err
		}
		demuxer.Close()
		return nil, nil
	}
	isFile := !source.isEndless(r)
	if !isFile && source.mayBeFile(r) {
		isFile, err = f.isChunkedFile(source, r)
	}
	if isFile || err != nil {
		r.close()
		return nil, err
	}
	return source.takeStream(r, true)
}

// isChunkedFile goes by a response's pace, and by whether it begins as the one before did, which no camera's does.
func (f *feed) isChunkedFile(source *file, r *response) (bool, error) {
	opening := r.opening()
	repeats := opening == f.opening && opening != ""
	switch f.opening = opening; {
	case !f.isCamera && repeats:
		return true, nil
	case !f.isCamera:
		f.watchdog.rest()
		defer func() { f.watchdog.feed(time.Now()) }()
		return source.outrunsCamera(r)
	case !repeats || !f.endedCleanly || f.Loop:
		return false, nil
	case f.shared.dropped.Load() > 0:
		return false, final{errors.New("this file came so slowly that it was read as a camera, and frames were dropped; download it first")}
	}
	return false, final{io.EOF}
}

// openLap fetches a URL anew, since a snapshot camera has another picture each time.
func (f *feed) openLap(source *file) (*libav.Demuxer, error) {
	if f.Location.IsHTTP() {
		source.close()
		source.object, source.spool, source.repeats, source.patience = nil, nil, nil, f.shared.tuning.Load().Timeout
	}
	return source.open()
}

// goDown warns once for each outage, as far as the allowance goes.
func (f *feed) goDown(cause error, next string) {
	f.shared.update(func(s *LiveState) { s.Problem = cause.Error() })
	if f.outage.IsZero() {
		f.outage = time.Now()
	}
	what := "cannot connect"
	if f.wasUp {
		what = "the connection was lost"
	}
	f.announced = f.announced || f.shared.warnSparingly(fmt.Sprintf("%s (%v); %s", what, cause, next))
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
