package still

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/framepipe/framepipe/internal/frame"
)

// MemoryVariable names the environment variable that gives the megabytes for all the giants of a process.
const MemoryVariable = "FRAMEPIPE_STILL_MEMORY"

const (
	megabyte = 1_000_000
	// defaultMemory takes 8432 x 40000 with alpha, and leaves a run room to stay under 2.5 GB.
	defaultMemory = 2370
)

// memoryFor is what a giant holds at most: itself and one conversion, to RGB or 4:4:4.
// Its JPEG file takes the place of the first.
func memoryFor(shape frame.Shape) int {
	return shape.Layout(4, 1).Size + frame.Shape{Format: frame.Y444, Width: shape.Width, Height: shape.Height}.Layout(4, 1).Size
}

var processBudget = sync.OnceValues(func() (*budget, error) {
	text := os.Getenv(MemoryVariable)
	if text == "" {
		return newBudget(defaultMemory * megabyte), nil
	}
	megabytes, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%s must be a whole number of megabytes, not %q", MemoryVariable, text)
	}
	return newBudget(int(megabytes) * megabyte), nil
})

// budget shares out bytes among owners.
type budget struct {
	size int

	mu    sync.Mutex
	used  int
	held  map[uintptr]int
	moved chan struct{} // closed and replaced at each change
}

func newBudget(size int) *budget {
	return &budget{size: size, held: map[uintptr]int{}, moved: make(chan struct{})}
}

// take waits for room. An owner that holds some does not, as it would wait for itself.
func (b *budget) take(ctx context.Context, owner uintptr, bytes int) error {
	for {
		b.mu.Lock()
		moved, fits := b.moved, b.used+bytes <= b.size || b.held[owner] > 0
		if fits {
			b.add(owner, bytes)
		}
		b.mu.Unlock()
		if fits {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *budget) give(owner uintptr, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(owner, -bytes)
}

func (b *budget) add(owner uintptr, bytes int) {
	b.used += bytes
	b.held[owner] += bytes
	if b.held[owner] == 0 {
		delete(b.held, owner)
	}
	close(b.moved)
	b.moved = make(chan struct{})
}
