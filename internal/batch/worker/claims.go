package worker

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/output"
	"github.com/framepipe/framepipe/internal/records"
	"github.com/framepipe/framepipe/internal/storage"
)

// claim keeps two inputs from writing one path, asks the runner before a file is overwritten, and adds the path to the write log.
func (j *runningJob) claim(path string, use output.Use) error {
	recorded := records.Relative(j.Output, path)
	if use != output.Once && !j.updated.Add(recorded) {
		return nil
	} else if use == output.Once && !j.server.claimed.Add(recorded) {
		return output.WrittenTwice(path)
	}
	exists, err := j.askIfInUse(path, recorded, use)
	if err != nil {
		if use == output.Once {
			j.server.claimed.Remove(recorded)
		}
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if use != output.Shared {
		j.paths.Add(recorded)
		j.result.Staged = j.result.Staged || (j.Replaces || exists) && !storage.IsRemote(path)
	}
	err = j.log.Add(recorded, !exists && use != output.Shared)
	j.result.Unwritable = j.result.Unwritable || err != nil
	return err
}

// askIfInUse asks the runner about a local path that holds a file, and about every remote path.
func (j *runningJob) askIfInUse(path, recorded string, use output.Use) (exists bool, err error) {
	if !storage.IsRemote(path) {
		// The path is checked now, because a staged file is moved there only after the old output has been given up.
		if err := syscall.Lstat(path, &syscall.Stat_t{}); errors.Is(err, syscall.ENAMETOOLONG) {
			return false, storage.CannotWrite(path, err)
		} else if err != nil {
			return false, nil
		} else if err := storage.CheckDestination(path); err != nil {
			return true, storage.CannotWrite(path, err)
		}
	}
	reply, err := j.ask(report{Claim: recorded, Use: use})
	return reply.Exists, err
}

// target returns the name under which a claimed file is written.
func (j *runningJob) target(path string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.result.Staged && !storage.IsRemote(path) {
		return storage.Staged(path, j.Mark)
	}
	return path
}

func (j *runningJob) claimForStockSink(path string) (target string, err error) {
	if err := j.claim(path, output.Once); err != nil {
		return "", err
	}
	target = j.target(path)
	j.locked(func() { j.stockFiles[records.Relative(j.Output, path)] = target })
	return target, nil
}

// dropEmptyStockFiles takes out of the result the paths that a stock sink has left empty, never opened or deleted.
func (j *runningJob) dropEmptyStockFiles() {
	if len(j.stockFiles) == 0 {
		return
	}
	var written records.Paths
	for recorded := range records.Expand(j.result.Files) {
		if target, isStock := j.stockFiles[recorded]; !isStock {
			written.Add(recorded)
		} else if info, err := os.Lstat(target); err == nil && info.Size() > 0 {
			written.Add(recorded)
		} else {
			_ = os.Remove(target)
		}
	}
	j.result.Files = written.Series()
}

// dropUnfinishedFiles takes out of a failed job's result the files that it claimed and did not finish.
func (j *runningJob) dropUnfinishedFiles() {
	var finished records.Paths
	j.result.Unfinished = map[string]bool{}
	var checks errgroup.Group
	checks.SetLimit(16)
	for recorded := range records.Expand(j.result.Files) {
		checks.Go(func() error {
			path := records.Resolve(j.Output, recorded)
			_, err := storage.Stat(j.ctx, path)
			j.mu.Lock()
			defer j.mu.Unlock()
			j.counted.Activity++ // Many remote checks must not look like a hang.
			if errors.Is(err, fs.ErrNotExist) || err != nil && !storage.IsRemote(path) {
				j.result.Unfinished[recorded] = true
			} else {
				finished.Add(recorded)
			}
			return nil
		})
	}
	_ = checks.Wait()
	j.result.Files = finished.Series()
}
