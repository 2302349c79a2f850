package batch

import (
	"context"
	"sync"
	"syscall"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// fileID tells a file by whatever path it is reached. Its time tells it from a later one that has got its inode.
type fileID struct {
	url           string
	device, inode uint64
	modified      int64
}

func idOf(path string, stat func(string, *syscall.Stat_t) error) (id fileID, found bool) {
	var info syscall.Stat_t
	if address.IsURL(path) {
		return fileID{url: path}, storage.IsRemote(path)
	} else if stat(path, &info) != nil {
		return id, false
	}
	return fileID{device: info.Dev, inode: info.Ino, modified: info.Mtim.Nano()}, true
}

// findSources returns the files of a pass's inputs, and the links that it names them by.
func (p *pass) findSources() map[fileID]bool {
	var mu sync.Mutex
	sources := map[fileID]bool{}
	inputs.InParallel(context.Background(), len(p.Files), func(i int) {
		for _, stat := range []func(string, *syscall.Stat_t) error{syscall.Stat, syscall.Lstat} {
			if id, found := idOf(p.Files[i].Key(), stat); found {
				mu.Lock()
				sources[id] = true
				mu.Unlock()
			}
		}
	})
	return sources
}

// isInput reports whether the file at a path is an input of the pass, or of any pipeline's latest.
func (b *Batch) isInput(own *pass, path string) bool {
	id, found := idOf(path, syscall.Lstat)
	if !found {
		return false
	}
	passes := []*pass{own}
	b.locked(func() {
		for _, q := range b.queues {
			if q.pass != nil && q.pass != own {
				passes = append(passes, q.pass)
			}
		}
	})
	for _, p := range passes {
		if p.sources()[id] {
			return true
		}
	}
	return false
}
