package worker

import (
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
	"github.com/framepipe/framepipe/internal/store"
)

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
	if !p.server.claimed.Claim(recorded) {
		return store.WrittenTwice(path)
	} else if !exists && (p.Distinct || !storage.IsRemote(path)) {
		return nil
	}
	err := p.ask(report{Claim: recorded})
	if err != nil {
		p.server.claimed.Drop(recorded)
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
	p.result.Files, p.result.Unfinished = whole.Series(), unfinished
}
