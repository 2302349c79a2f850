package batch

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/inputs"
	"github.com/framepipe/framepipe/internal/storage"
)

// fileID identifies a file by whatever path it is reached. Its time tells it from a later file that reuses its inode.
type fileID struct {
	storage.FileID
	modified int64
	url      string
}

func idOf(path string, stat func(string) (fs.FileInfo, error)) (id fileID, found bool) {
	if address.IsURL(path) {
		return fileID{url: path}, storage.IsRemote(path)
	}
	info, err := stat(path)
	if err != nil {
		return id, false
	}
	return fileID{FileID: storage.IDOf(info), modified: info.ModTime().UnixNano()}, true
}

// findInputFiles returns the files of a pass's inputs, and the symbolic links that name them.
func (p *pass) findInputFiles() map[fileID]bool {
	var mu sync.Mutex
	files := map[fileID]bool{}
	inputs.InParallel(context.Background(), len(p.Files), func(i int) {
		for _, stat := range []func(string) (fs.FileInfo, error){os.Stat, os.Lstat} {
			if id, found := idOf(p.Files[i].Key(), stat); found {
				mu.Lock()
				files[id] = true
				mu.Unlock()
			}
		}
	})
	return files
}

// isInput reports whether the file at a path is an input of a pass, or of any queue's current pass.
func (b *Batch) isInput(own *pass, path string) bool {
	id, found := idOf(path, os.Lstat)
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
	return slices.ContainsFunc(passes, func(p *pass) bool { return p.inputFiles()[id] })
}
