package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// claim keeps two inputs from one path, asks the runner before a file is written over, and puts the path on the trail.
func (p *playback) claim(path string, use output.Use) error {
	recorded := records.Relative(p.Output, path)
	if use != output.Once && !p.updated.Claim(recorded) {
		return nil
	} else if use == output.Once && !p.server.claimed.Claim(recorded) {
		return output.WrittenTwice(path)
	}
	exists, err := p.askIfInUse(path, recorded, use)
	if err != nil {
		if use == output.Once {
			p.server.claimed.Drop(recorded)
		}
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if use != output.Shared {
		p.paths.Add(recorded)
		p.result.Staged = p.result.Staged || (p.Stage || exists) && !storage.IsRemote(path)
	}
	if p.trail == nil {
		p.trail, err = records.NewTrail(records.TrailPath(p.Scratch, p.Mark), p.Key, p.Mark)
	}
	if err == nil {
		err = p.trail.Add(recorded, !exists && use != output.Shared)
	}
	p.result.Unwritable = p.result.Unwritable || err != nil
	return err
}

// askIfInUse leaves it to the runner to tell whether there is an object at a remote path.
func (p *playback) askIfInUse(path, recorded string, use output.Use) (exists bool, err error) {
	if !storage.IsRemote(path) {
		// A staged file must be sure of its place, as it is moved there only once the old output has been given up.
		if err := syscall.Lstat(path, &syscall.Stat_t{}); errors.Is(err, syscall.ENAMETOOLONG) {
			return false, storage.CannotWrite(path, err)
		} else if err != nil {
			return false, nil
		} else if err := storage.CheckDestination(path); err != nil {
			return true, storage.CannotWrite(path, err)
		}
	}
	reply, err := p.ask(report{Claim: recorded, Use: use})
	return reply.Exists, err
}

// target returns the name to write a claimed file under.
func (p *playback) target(path string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.result.Staged && !storage.IsRemote(path) {
		return storage.Staged(path, p.Mark)
	}
	return path
}

// claimForStockSink returns the name to write under.
func (p *playback) claimForStockSink(path string) (target string, err error) {
	if err := p.claim(path, output.Once); err != nil {
		return "", err
	}
	target = p.target(path)
	p.locked(func() { p.stockFiles[records.Relative(p.Output, path)] = target })
	return target, nil
}

// keepWrittenStockFiles takes out of the result the paths that a stock sink has left empty, has not opened or has deleted again.
func (p *playback) keepWrittenStockFiles() {
	if len(p.stockFiles) == 0 {
		return
	}
	var written records.Paths
	for recorded := range records.Expand(p.result.Files) {
		if target, isStock := p.stockFiles[recorded]; !isStock {
			written.Add(recorded)
		} else if info, err := os.Lstat(target); err == nil && info.Size() > 0 {
			written.Add(recorded)
		} else {
			_ = os.Remove(target)
		}
	}
	p.result.Files = written.Series()
}

// keepWholeFiles takes out of a failed job's result the files that it began and did not finish.
func (p *playback) keepWholeFiles(ctx context.Context) {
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
			p.looked++
			if errors.Is(err, fs.ErrNotExist) || err != nil && !storage.IsRemote(path) {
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
