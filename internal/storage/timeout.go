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

const defaultStallTimeout = 15 * time.Second

type stallTimeoutKey struct{}

// WithStallTimeout sets how long a request may go without sending or receiving a byte. A stalled
// S3 request is retried. A stalled HTTP request fails, and other HTTP errors are retried for that
// long. Zero waits forever and never retries over HTTP.
func WithStallTimeout(ctx context.Context, timeout time.Duration) context.Context {
	return context.WithValue(ctx, stallTimeoutKey{}, timeout)
}

func stallTimeoutOf(ctx context.Context) time.Duration {
	if timeout, set := ctx.Value(stallTimeoutKey{}).(time.Duration); set {
		return timeout
	}
	return defaultStallTimeout
}

// stall is the error of a request that exceeded its stall timeout.
type stall struct{ timeout time.Duration }

func (s stall) Error() string {
	return fmt.Sprintf("the server was silent for %g s", s.timeout.Seconds())
}

// brokenOff is the error of a response whose body ended early.
type brokenOff struct{ cause error }

func (b brokenOff) Error() string { return "the transfer broke off: " + b.cause.Error() }
func (b brokenOff) Unwrap() error { return b.cause }

// RetryableError tells the AWS SDK to retry.
func (brokenOff) RetryableError() bool { return true }

// sendWithWatchdog cancels a request that stalls. A deadline for the whole request would also
// end transfers that are merely slow.
func sendWithWatchdog(send func(*http.Request) (*http.Response, error), request *http.Request) (*http.Response, error) {
	w := &watchdog{timeout: cmp.Or(stallTimeoutOf(request.Context()), math.MaxInt64)}
	w.ctx, w.cancel = context.WithCancelCause(request.Context())
	w.timer = time.AfterFunc(w.timeout, func() { w.cancel(stall{w.timeout}) })
	defer w.timer.Stop()
	request = request.WithContext(w.ctx)
	if request.Body != nil && request.Body != http.NoBody {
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
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
}

// blame replaces the error of a request that the watchdog cancelled.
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
	b.timer.Reset(b.timeout)
	return b.ReadCloser.Read(to)
}

type receivedBody struct {
	io.ReadCloser
	*watchdog
}

// Read does not count the time between calls, when the caller is busy and the server is not to blame.
func (b receivedBody) Read(to []byte) (int, error) {
	b.timer.Reset(b.timeout)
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
