package camera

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
	"github.com/framepipe/framepipe/internal/source/demux"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/wait"
)

// The wait before another attempt doubles from firstRetry to slowestRetry, give or take half.
var firstRetry, slowestRetry = 100 * time.Millisecond, 2 * time.Second

// After a refused password it doubles between these, as cameras lock out an address that keeps trying.
var firstLoginRetry, slowestLoginRetry = 2 * time.Minute, 30 * time.Minute

const (
	// steadyAfter is how long a connection must last for the retries to be quick again.
	steadyAfter = 5 * time.Second
	// stopWait bounds the wait for a name lookup, which nothing interrupts. The receiver then ends by itself.
	stopWait = 500 * time.Millisecond
)

// receiver reads a live input into a queue, and reconnects until it is stopped.
type receiver struct {
	Connection
	shared   *shared
	queue    *queue
	watchdog watchdog
	cancel   context.CancelFunc
	// wanted lets it begin.
	wanted, stopped chan struct{}

	// attempts counts the connections that have ended. up is set once the current one has given a key frame, wasUp once any
	// has, and isCamera once any has found a camera.
	attempts  int
	up, wasUp bool
	isCamera  bool
	// wasUpBefore is set if an earlier reader had frames from the location.
	wasUpBefore   bool
	upSince       time.Time
	seenKeyFrames seenKeyFrames
	keyWait       keyWait
	// opening is how the last response began, if it could be a file's. endedCleanly is how it ended.
	opening      string
	endedCleanly bool
	// outage is when the current outage began, and announced is set once it has been warned of.
	outage    time.Time
	announced bool
}

// fatalError marks an error that trying again cannot help.
type fatalError struct{ error }

func startReceiver(c Connection, s *shared, wasUp bool) (*receiver, error) {
	r := &receiver{Connection: c, wasUpBefore: wasUp, shared: s, queue: newQueue(&s.dropped), wanted: make(chan struct{}, 1), stopped: make(chan struct{})}
	r.watchdog.shared, r.watchdog.woken = s, make(chan struct{}, 1)
	source := &demux.Input{Location: c.Location, Stream: c.Stream, Certificate: c.Certificate}
	var opened *libav.Demuxer
	var err error
	if c.Location.IsLocal() {
		opened, err = source.Open()
	} else if c.Location.IsStdin() {
		err = demux.CheckStdin()
	}
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(r.stopped)
		if _, _, err := wait.Receive(ctx, r.wanted); err == nil {
			r.queue.end(r.run(ctx, source, opened))
		} else if opened != nil {
			opened.Close()
		}
	}()
	return r, nil
}

func (r *receiver) run(ctx context.Context, source *demux.Input, opened *libav.Demuxer) error {
	retries := backoff.NewExponentialBackOff()
	retries.InitialInterval, retries.MaxInterval, retries.Multiplier = firstRetry, slowestRetry, 2
	loginRetry := firstLoginRetry
	for ; ; r.attempts, opened = r.attempts+1, nil {
		err := r.attempt(ctx, source, opened)
		if r.up && time.Since(r.upSince) > steadyAfter {
			retries.Reset()
		}
		if r.up {
			loginRetry = firstLoginRetry
		}
		r.up, r.endedCleanly = false, errors.Is(err, libav.ErrEnded)
		r.shared.update(func(s *State) { s.Connected = false })
		if last, isFatal := errors.AsType[fatalError](err); isFatal || ctx.Err() != nil {
			return cmp.Or(last.error, io.EOF)
		} else if r.isPermanent(err) {
			r.shared.update(func(s *State) { s.Problem = err.Error() })
			return err
		}
		pause, next := retries.NextBackOff(), "trying again until it answers"
		if r.isLoginRefused(err) {
			pause, loginRetry, r.announced = loginRetry, min(2*loginRetry, slowestLoginRetry), false
			next = fmt.Sprintf("check the password; it is tried again in %.0f minutes, as cameras lock out those that keep trying", pause.Minutes())
		}
		r.reportDown(err, next)
		if wait.Sleep(ctx, pause) != nil {
			return io.EOF
		}
	}
}

func (r *receiver) isPermanent(err error) bool {
	// Whoever restarts a reader that fails would try the password again too soon.
	if r.wasUpBefore && r.isLoginRefused(err) {
		return false
	}
	return errors.Is(err, libav.ErrNoProtocol) || r.Location.IsStdin() ||
		r.Location.NamesFile() && !r.wasUp || r.Location.IsHTTP() && storage.IsRefusal(err) && r.attempts == 0
}

// isLoginRefused counts 403 too, which is how some cameras answer a wrong password or an address that they have locked out.
func (r *receiver) isLoginRefused(err error) bool {
	hasLogin := address.WithoutLogin(string(r.Location)) != string(r.Location)
	return errors.Is(err, libav.ErrUnauthorized) || errors.Is(err, storage.Status(http.StatusUnauthorized)) ||
		hasLogin && (errors.Is(err, libav.ErrForbidden) || errors.Is(err, storage.Status(http.StatusForbidden)))
}

// attempt makes one connection, or takes over one, and reads it to its end.
func (r *receiver) attempt(ctx context.Context, source *demux.Input, demuxer *libav.Demuxer) (err error) {
	endWatch := r.watchdog.watch(ctx, &source.Interrupt)
	r.keyWait.since = time.Now()
	defer source.Close()
	if demuxer == nil {
		if demuxer, err = r.connect(source); err != nil {
			return cmp.Or(endWatch(), err)
		}
	}
	if err := r.shared.settings.Load().Sample.CheckLive(); err != nil {
		_ = endWatch()
		demuxer.Close()
		return fatalError{err}
	} else if !demuxer.IsLive() {
		r.watchdog.rest()
		defer func() { _ = endWatch() }()
		return r.playFile(ctx, source, demuxer)
	}
	defer demuxer.Close()
	r.isCamera = true
	err = r.readCamera(ctx, demuxer)
	return cmp.Or(endWatch(), err)
}

func (r *receiver) connect(source *demux.Input) (*libav.Demuxer, error) {
	if r.Location.IsLocal() || r.Location.IsS3() || r.Location.IsStdin() {
		r.watchdog.rest()
		return source.Open()
	} else if r.Location.IsCamera() {
		return source.OpenCamera(r.UDP)
	}
	// Only the watchdog times a camera out, since the timeout can be changed. A file's requests have their own.
	if demuxer, err := source.OpenIfLive(r.isChunkedFile); demuxer != nil || err != nil {
		return demuxer, err
	}
	if r.isCamera {
		return nil, errors.New("the server gives a file where there was a live stream")
	} else if !r.Realtime && !r.Loop {
		return nil, fatalError{ErrFinite}
	}
	r.watchdog.rest()
	return r.reopen(source)
}

// isChunkedFile tells a file from a camera by the response's pace, and by whether it begins as the last one did, which a
// camera's never does.
func (r *receiver) isChunkedFile(opening string, outruns func() (bool, error)) (bool, error) {
	repeats := opening == r.opening && opening != ""
	r.opening = opening
	switch {
	case !r.isCamera && repeats:
		return true, nil
	case !r.isCamera:
		r.watchdog.rest()
		defer func() { r.watchdog.feed(time.Now()) }()
		return outruns()
	case !repeats || !r.endedCleanly || r.Loop:
		return false, nil
	case r.shared.dropped.Load() > 0:
		return false, fatalError{errors.New("this file came so slowly that it was read as a camera, and frames were dropped; download it first")}
	}
	return false, fatalError{io.EOF}
}

// reportDown warns once for each outage, within the hourly limit.
func (r *receiver) reportDown(cause error, next string) {
	r.shared.update(func(s *State) { s.Problem = cause.Error() })
	if r.outage.IsZero() {
		r.outage = time.Now()
	}
	what := "cannot connect"
	if r.wasUp {
		what = "the connection was lost"
	}
	r.announced = r.announced || r.shared.warnLimited(fmt.Sprintf("%s (%v); %s", what, cause, next))
}

// reportUp is called for each key frame that arrives, and ends the outage, if there is one.
func (r *receiver) reportUp(stream *libav.Stream) {
	if r.up {
		return
	}
	r.up, r.wasUp, r.upSince = true, true, time.Now()
	r.shared.update(func(s *State) {
		s.Connected, s.Connects, s.Problem, r.shared.stream = true, s.Connects+1, "", stream
	})
	if r.announced {
		r.shared.say(r.shared.listener.Inform, fmt.Sprintf("connected after %.1f s", time.Since(r.outage).Seconds()))
	}
	r.outage, r.announced = time.Time{}, false
}

func (r *receiver) stop() {
	r.cancel()
	select {
	case <-r.stopped:
	case <-time.After(stopWait):
	}
	r.queue.close()
}
