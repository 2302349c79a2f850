package frame

import (
	"slices"
	"sync"
)

// Pool keeps idle things that are costly to make, for reuse under an equal key.
// It outlives pipelines, so what one hands out stays valid after it is gone.
type Pool[K comparable, V any] struct {
	// Budget bounds the summed cost of the idle things.
	Budget int
	// Discard frees a thing that the budget has no room for.
	Discard func(V)

	mu   sync.Mutex
	idle []pooled[K, V] // oldest first
	cost int
}

type pooled[K comparable, V any] struct {
	key   K
	value V
	cost  int
}

// Take removes and returns the newest idle thing with that key, which is the
// likeliest to be in a cache still.
func (p *Pool[K, V]) Take(key K) (value V, found bool) {
	return p.TakeIf(func(other K, _ V) bool { return other == key })
}

// TakeIf is Take for the newest idle thing that suits.
func (p *Pool[K, V]) TakeIf(suits func(K, V) bool) (value V, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, item := range slices.Backward(p.idle) {
		if suits(item.key, item.value) {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.cost -= item.cost
			return item.value, true
		}
	}
	return value, false
}

// Put adds an idle thing, and discards the oldest ones that exceed the budget.
func (p *Pool[K, V]) Put(key K, value V, cost int) {
	if cost > p.Budget {
		p.Discard(value)
		return
	}
	p.mu.Lock()
	p.idle = append(p.idle, pooled[K, V]{key, value, cost})
	p.cost += cost
	p.mu.Unlock()
	p.shrink(p.Budget)
}

// Drain discards every idle thing.
func (p *Pool[K, V]) Drain() { p.shrink(0) }

func (p *Pool[K, V]) shrink(budget int) {
	for {
		p.mu.Lock()
		if p.cost <= budget {
			p.mu.Unlock()
			return
		}
		oldest := p.idle[0]
		p.idle = slices.Delete(p.idle, 0, 1)
		p.cost -= oldest.cost
		p.mu.Unlock()
		p.Discard(oldest.value)
	}
}
