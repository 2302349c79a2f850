package batch

import (
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/records"
)

// Totals say how far the whole batch has come.
type Totals struct {
	Done, Skipped, Failed, Unfinished int
	Frames, Bytes                     int64
	// Warned counts those of the done and the skipped that have warnings.
	Warned int
	// Unlisted counts the recorded inputs that are not listed, and Pruned those that were removed for that, with so many files.
	Unlisted, Pruned, PrunedFiles int
	// Share is how much of the work is behind, by the sizes of the files.
	Share float64

	endedWeight int64
}

// add is for a task that the worker is done with.
func (t *Totals) add(ended *task) {
	if t.endedWeight += weight(ended.input); ended.ending == nil {
		t.Frames, t.Bytes = t.Frames+ended.progress.Frames, t.Bytes+ended.progress.Bytes
		return
	}
	for entry := range ended.ending.Entries() {
		t.Frames, t.Bytes = t.Frames+1, t.Bytes+entry.Bytes
	}
}

// Totals returns the totals so far.
func (b *Batch) Totals() Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	totals := b.totals
	behind, all := float64(totals.endedWeight), totals.endedWeight
	for t := range b.playing {
		behind, all = behind+t.progress.Share*float64(weight(t.input)), all+weight(t.input)
		totals.Frames, totals.Bytes = totals.Frames+t.progress.Frames, totals.Bytes+t.progress.Bytes
	}
	for _, q := range b.queues {
		totals.Unlisted += len(q.unlisted)
		all, totals.Unfinished = all+q.counts.waitingWeight, totals.Unfinished+len(q.waiting)+len(q.unrecorded)
	}
	totals.Share = behind / float64(max(all, 1))
	return totals
}

// Replaced counts the files of earlier output that redone inputs have done away with.
func (b *Batch) Replaced() (all records.Totals) {
	for _, book := range b.allBooks() {
		totals := book.Totals()
		all.Replaced, all.Removed = all.Replaced+totals.Replaced, all.Removed+totals.Removed
	}
	return all
}

// Readings returns what the meters of the files have counted.
func (b *Batch) Readings() map[int]worker.Reading { return b.pool.Readings() }

// Picture returns the latest frame that some meters have seen, as a JPEG, or nil.
func (b *Batch) Picture(meters []int) []byte { return b.pool.Picture(meters) }

// WorkerCost returns what the worker has used, and brings the Readings up to date.
func (b *Batch) WorkerCost() worker.Cost { return b.pool.Cost() }
