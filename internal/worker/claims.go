package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/elements/sink"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store"
)

// claims is a set of paths, at about a bit each.
type claims map[claimBlock]uint64

type claimBlock struct {
	before, after string
	digits        int
	block         uint64
}

func locate(path string) (claimBlock, uint64) {
	before, digits, number, after := store.SplitNumber(path)
	return claimBlock{before, after, digits, number / 64}, 1 << (number % 64)
}

func (c claims) take(path string) (isNew bool) {
	at, bit := locate(path)
	taken := c[at]
	c[at] = taken | bit
	return taken&bit == 0
}

func (c claims) drop(path string) {
	at, bit := locate(path)
	if c[at] &^= bit; c[at] == 0 {
		delete(c, at)
	}
}

func (c claims) release(files []records.Series) {
	for path := range records.Expand(files) {
		c.drop(path)
	}
}

// claim keeps two inputs from one path, and puts the path on the trail.
func (p *play) claim(path string, shared bool) error {
	recorded := records.Relative(p.Output, path)
	var inode uint64
	if !shared {
		inode = records.Inode(path)
		if err := p.reserve(path, recorded, inode != 0); err != nil {
			return err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !shared {
		p.paths.Add(recorded)
	}
	if inode != 0 {
		p.replacing[recorded] = inode
	}
	var err error
	if p.trail == nil {
		p.trail, err = records.NewTrail(records.TrailPath(p.Scratch, p.Mark), p.Key, p.Mark)
	}
	if err == nil {
		err = p.trail.Add(recorded, shared, inode)
	}
	p.result.Unwritable = p.result.Unwritable || err != nil
	return err
}

// reserve asks the runner only where there may be a file, such as a source or that of a finished input.
func (p *play) reserve(path, recorded string, exists bool) error {
	s := p.server
	s.mu.Lock()
	isNew := s.claimed.take(recorded)
	s.mu.Unlock()
	if !isNew {
		return store.WrittenTwice(path)
	} else if !exists && (p.Distinct || !storage.IsRemote(path)) {
		return nil
	}
	err := p.ask(report{Claim: recorded})
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.claimed.drop(recorded)
	}
	return err
}

// keepWholeFiles takes out of a failed job's result the files that it began and did not finish.
func (p *play) keepWholeFiles(ctx context.Context) {
	var whole records.Paths
	unfinished := map[string]bool{}
	var looking errgroup.Group
	looking.SetLimit(16)
	for recorded := range records.Expand(p.result.Files) {
		looking.Go(func() error {
			path := records.Resolve(p.Output, recorded)
			_, err := storage.Stat(ctx, path)
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.looked++; errors.Is(err, fs.ErrNotExist) || err != nil && !storage.IsRemote(path) || p.replacing[recorded] != 0 && p.replacing[recorded] == records.Inode(path) {
				unfinished[recorded] = true
			} else {
				whole.Add(recorded)
			}
			return nil
		})
	}
	_ = looking.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.result.Files = whole.Series()
	p.result.Entries = slices.DeleteFunc(p.result.Entries, func(e sink.Entry) bool { return unfinished[e.Path] })
}
