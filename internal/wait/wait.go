// Package wait blocks in ways that a context can end.
package wait

import (
	"context"
	"time"
)

// Receive receives from a channel. The error is the context's, and more is false once the channel is closed.
func Receive[T any](ctx context.Context, from <-chan T) (value T, more bool, err error) {
	select {
	case value, more = <-from:
		return value, more, nil
	case <-ctx.Done():
		return value, false, ctx.Err()
	}
}

// Sleep waits for a length of time, and returns the context's error.
func Sleep(ctx context.Context, length time.Duration) error {
	if length > 0 {
		_, _, _ = Receive(ctx, time.After(length))
	}
	return ctx.Err()
}
