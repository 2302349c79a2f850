package inputs

import (
	"context"
	"sync"
	"sync/atomic"
)

// InParallel calls work for each index below count, until ctx ends. It uses more goroutines than
// there are cores, for work that mostly waits for a file server.
func InParallel(ctx context.Context, count int, work func(i int)) {
	const atOnce = 32
	var next atomic.Int64
	var all sync.WaitGroup
	for range min(count, atOnce) {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	all.Wait()
}
