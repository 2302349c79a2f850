package batch

import (
	"github.com/framepipe/framepipe/internal/batch/worker"
	"github.com/framepipe/framepipe/internal/gst/pipeline"
	"github.com/framepipe/framepipe/internal/records/store"
	"github.com/framepipe/framepipe/internal/report"
)

// addOutput counts an item's frames: exactly once it has an outcome, and until then by its progress.
func addOutput(t *report.Totals, progress worker.Progress, outcome *worker.Outcome) {
	if outcome == nil {
		t.Frames, t.Bytes = t.Frames+progress.Frames, t.Bytes+progress.Bytes
		return
	}
	for entry := range outcome.Entries() {
		t.Frames, t.Bytes = t.Frames+1, t.Bytes+entry.Bytes
	}
}

// Totals returns the totals so far, except for those that Replaced gives.
func (b *Batch) Totals() report.Totals {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, behind, all := b.ended, float64(b.endedWeight), b.endedWeight
	for it := range b.playing {
		behind += it.progress.Share * float64(weight(it.input))
		all += weight(it.input)
		addOutput(&t, it.progress, nil)
	}
	for _, q := range b.queues {
		t.Done += q.inState[done]
		t.Skipped += q.inState[skipped]
		t.Failed += q.inState[failed]
		t.Warned += q.warned
		t.Unlisted += len(q.unlisted)
		t.Unfinished += len(q.waiting) + len(q.active)
		all += q.waitingWeight
	}
	t.Share = behind / float64(max(all, 1))
	return t
}

// Replaced counts the files of earlier output that redone inputs have replaced or removed.
func (b *Batch) Replaced() (all store.Totals) {
	for _, s := range b.allStores() {
		t := s.Totals()
		all.Replaced, all.Removed = all.Replaced+t.Replaced, all.Removed+t.Removed
	}
	return all
}

// Readings returns what the meters of the files have counted.
func (b *Batch) Readings() map[int]pipeline.Reading { return b.pool.Readings() }

// Picture returns the latest frame that some meters have seen, as a JPEG, or nil.
func (b *Batch) Picture(meters []int) []byte { return b.pool.Picture(meters) }

// WorkerCost returns what the worker has used, and brings the Readings up to date.
func (b *Batch) WorkerCost() worker.Cost { return b.pool.Cost() }
