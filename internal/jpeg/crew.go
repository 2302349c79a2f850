package jpeg

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/framepipe/framepipe/internal/frame"
)

// coder is an encoder or a decoder, which works on one picture at a time.
type coder interface{ Destroy() }

// crew shares a bounded number of coders among all pipelines, and makes one
// only when those that it has are busy.
type crew[T coder] struct {
	create func() (T, error)
	atWork *semaphore.Weighted
	idle   frame.Pool[int, T]
}

func newCrew[T coder](size int, create func() (T, error)) *crew[T] {
	c := &crew[T]{create: create, atWork: semaphore.NewWeighted(int64(size))}
	c.idle.Budget, c.idle.Discard = size, T.Destroy
	return c
}

// do lends a coder to work that counts as so many. A coder keeps the memory that its largest
// picture needed, so it serves only work of one count. Above the crew's size, it works alone and is not kept.
func (c *crew[T]) do(count int, work func(T) error) (err error) {
	weight := int64(min(count, c.idle.Budget))
	_ = c.atWork.Acquire(context.Background(), weight)
	defer c.atWork.Release(weight)
	coder, found := c.idle.Take(count)
	if !found {
		if coder, err = c.create(); err != nil {
			return err
		}
	}
	if err := work(coder); err != nil {
		coder.Destroy()
		return err
	}
	c.idle.Put(count, coder, count)
	return nil
}
