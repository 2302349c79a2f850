// Package store keeps the records and the files of an output folder in step during a batch. It is the only
// code that overwrites or removes a batch's earlier output.
//
// New output is written in place, and its records are appended to the task's own files. Output that replaces
// any is staged under hidden names, together with the rewritten shards and records, and a journal then moves
// it all into place.
package store

import (
	"context"
	"sync"
	"time"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/records/index"
	"github.com/framepipe/framepipe/internal/records/journal"
	"github.com/framepipe/framepipe/internal/records/plan"
)

// Store is one task's access to an output folder. It is safe for concurrent use.
type Store struct {
	Folder *journal.Folder
	Index  *index.Index
	// listings has a func() ([]string, error) for each remote folder that inputs share. It lists the unrecorded objects once.
	listings sync.Map

	// writing is held while the records change. It is taken before mu.
	writing sync.Mutex

	mu sync.Mutex
	// reserved are the paths of new shards that are not yet recorded, and of unrecorded files that have a shard's name.
	// spare are the paths that old shards are moving to.
	reserved, spare map[string]bool
	// pending is the commit that is yet to be made. The last one ended at flushed.
	pending   commit
	flushed   time.Time
	flushTook time.Duration
	totals    Totals
}

// Totals count the files of earlier output that a run has replaced or removed.
type Totals struct {
	// Replaced have a successor of the same name, and Removed have none.
	Replaced, Removed int
}

// Open takes a task's lock on a folder, repairs what killed runs have left, and reads the
// records. With no folder, the records last as long as the Store.
func Open(ctx context.Context, output string, task records.Task) (*Store, error) {
	folder, err := journal.Lock(ctx, output, task)
	if err != nil {
		return nil, err
	}
	s := &Store{Folder: folder, Index: index.New(output, folder.Root), reserved: map[string]bool{}, spare: map[string]bool{}}
	if err := s.recoverAndLoad(ctx); err != nil {
		folder.Unlock()
		return nil, err
	}
	return s, nil
}

func (s *Store) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// Totals returns the totals so far.
func (s *Store) Totals() Totals {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.totals
}

// Prune removes some inputs with their output, and returns how many files it removed. See Work for isInput.
func (s *Store) Prune(ctx context.Context, keys []records.Key, isInput func(path string) bool) (removed int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	c := &commit{}
	for _, key := range keys {
		c.losses = append(c.losses, entryLoss{key, s.Index.Get(key).ID, plan.Loss{All: true}})
	}
	totals, err := s.replace(ctx, c, isInput)
	return totals.Removed, err
}

// Close makes the pending commit, and gives up the lock.
func (s *Store) Close(ctx context.Context) error {
	defer s.Folder.Unlock()
	if err := s.Flush(ctx); err != nil {
		s.pending.end(err)
		return err
	}
	return s.Folder.Finish(ctx)
}
