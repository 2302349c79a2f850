package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"
)

const defaultPatience = 15 * time.Second

type patienceKey struct{}

// WithPatience sets how long a request may move no byte. One to S3 is then tried again. One to an HTTP server
// fails, and after other faults is tried again for that long. Zero waits for good, and never tries again.
func WithPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, patience)
}

func patienceOf(ctx context.Context) time.Duration {
	if patience, set := ctx.Value(patienceKey{}).(time.Duration); set {
		return patience
	}
	return defaultPatience
}

type stall struct{ patience time.Duration }

func (s stall) Error() string {
	return fmt.Sprintf("the server was silent for %g s", s.patience.Seconds())
}

// brokenOff is a response that began and did not end.
type brokenOff struct{ cause error }

func (b brokenOff) Error() string { return "the transfer broke off: " + b.cause.Error() }
func (b brokenOff) Unwrap() error { return b.cause }

// RetryableError is for the SDK.
func (brokenOff) RetryableError() bool { return true }

// impatient ends requests that stall, which would be waited on for good. A deadline for the
// whole request would end slow ones too.
type impatient func(*http.Request) (*http.Response, error)

func (send impatient) Do(request *http.Request) (*http.Response, error) {
	w := &watchdog{patience: cmp.Or(patienceOf(request.Context()), math.MaxInt64)}
	w.ctx, w.cancel = context.WithCancelCause(request.Context())
	w.timer = time.AfterFunc(w.patience, func() { w.cancel(stall{w.patience}) })
	defer w.timer.Stop()
	if request = request.WithContext(w.ctx); request.Body != nil && request.Body != http.NoBody {
		request.Body = sentBody{request.Body, w}
	}
	response, err := send(request)
	if err != nil {
		defer w.cancel(nil)
		return nil, w.blame(err)
	}
	response.Body = receivedBody{response.Body, w}
	return response, nil
}

type watchdog struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func (w *watchdog) blame(err error) error {
	if stalled, is := errors.AsType[stall](context.Cause(w.ctx)); is {
		return stalled
	}
	return err
}

type sentBody struct {
	io.ReadCloser
	*watchdog
}

func (b sentBody) Read(to []byte) (int, error) {
	b.timer.Reset(b.patience)
	return b.ReadCloser.Read(to)
}

type receivedBody struct {
	io.ReadCloser
	*watchdog
}

// Read does not count the time between calls, which is the caller's.
func (b receivedBody) Read(to []byte) (int, error) {
	b.timer.Reset(b.patience)
	defer b.timer.Stop()
	n, err := b.ReadCloser.Read(to)
	if err != nil && !errors.Is(err, io.EOF) {
		err = brokenOff{b.blame(err)}
	}
	return n, err
}

func (b receivedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
