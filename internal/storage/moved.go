package storage

import (
	"context"
	"time"
)

// WithPatience is WithStallTimeout.
func WithPatience(ctx context.Context, timeout time.Duration) context.Context {
	return WithStallTimeout(ctx, timeout)
}

// MayPass is IsTransient.
func MayPass(err error) bool { return IsTransient(err) }
