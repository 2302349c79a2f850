package jpeg

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/frame"
)

// coder is an encoder or a decoder, which works on one picture at a time.
type coder interface{ Destroy() }

// coderPool shares a bounded number of coders among all pipelines, and makes one only when those that
// it has are busy. Those at work keep to a budget of memory, and so do the idle ones.
type coderPool[T coder] struct {
	create func() (T, error)
	size   int
	// atWork counts equal shares of the budget, of which a coder takes at least one.
	atWork *semaphore.Weighted
	idle   frame.Pool[int, sizedCoder[T]]
}

// sizedCoder is a coder and the memory that its largest picture needed, which it keeps.
type sizedCoder[T coder] struct {
	coder T
	bytes int
}

func newCoderPool[T coder](size, budget int, create func() (T, error)) *coderPool[T] {
	c := &coderPool[T]{create: create, size: size, atWork: semaphore.NewWeighted(int64(size))}
	c.idle.Budget, c.idle.Discard = budget, func(g sizedCoder[T]) { g.coder.Destroy() }
	return c
}

// do lends a coder to work that needs so many bytes. A coder serves only work of one number
// of shares. Work that is over the budget goes alone, and its coder is not kept.
func (c *coderPool[T]) do(bytes int, work func(T) error) (err error) {
	shares := min(c.size, (bytes*c.size+c.idle.Budget-1)/c.idle.Budget)
	_ = c.atWork.Acquire(context.Background(), int64(shares))
	defer c.atWork.Release(int64(shares))
	lent, found := c.idle.Take(shares)
	if !found {
		if lent.coder, err = c.create(); err != nil {
			return err
		}
	}
	if err := work(lent.coder); err != nil {
		lent.coder.Destroy()
		return err
	}
	lent.bytes = max(lent.bytes, bytes)
	c.idle.Put(shares, lent, lent.bytes)
	return nil
}
