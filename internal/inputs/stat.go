package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/framepipe/framepipe/internal/address"
	"github.com/framepipe/framepipe/internal/storage"
)

const headTimeout = 5 * time.Second

// Stat returns the size and time that Find saw, or else looks them up. They are zero if an HTTP
// server does not give them. An error does not repeat the path. A table row that is cut off fails here.
func (in *Input) Stat(ctx context.Context) (storage.Info, error) {
	if in.Err != nil {
		return storage.Info{}, in.explain(in.Err)
	} else if err := in.Row.Check(); err != nil {
		return storage.Info{}, err
	} else if in.wasFound() {
		return in.origin.found, nil
	}
	switch address.Scheme(in.Location) {
	case "":
		info, err := os.Stat(in.Location)
		if err != nil {
			return storage.Info{}, in.explain(cause(err))
		} else if info.IsDir() {
			return storage.Info{}, fmt.Errorf("%w; a list or a table names files", syscall.EISDIR)
		}
		return infoOf(info), nil
	case "s3":
		info, err := storage.Stat(ctx, in.Location)
		return info, in.explain(cause(err))
	case "http", "https":
		ctx, cancel := context.WithTimeout(ctx, headTimeout)
		defer cancel()
		info, _ := storage.Head(ctx, in.Location) // opening the input will report any error
		return info, nil
	}
	return storage.Info{}, nil
}

func infoOf(info fs.FileInfo) storage.Info {
	return storage.Info{Size: info.Size(), Modified: info.ModTime()}
}

// cause strips the operation and the path from an error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Content is a fingerprint of a file of a known size: short hashes of a few blocks that are spread
// evenly from its start to its end. It is stored in the records, so its format must not change.
type Content string

const (
	contentBlocks, blockSize = 4, 8 << 10
	digitsPerBlock           = 10
)

// Content returns the fingerprint of the input's first size bytes.
func (in *Input) Content(ctx context.Context, size int64) (Content, error) {
	length := min(blockSize, (size+contentBlocks-1)/contentBlocks)
	blocks := make([]storage.Block, contentBlocks)
	for i := range blocks {
		blocks[i] = storage.Block{Offset: (size - length) * int64(i) / (contentBlocks - 1), Data: make([]byte, length)}
	}
	if err := storage.ReadBlocks(ctx, in.Location, blocks...); err != nil {
		return "", cause(err)
	}
	var digits []byte
	for _, block := range blocks {
		hash := sha256.Sum256(block.Data)
		digits = hex.AppendEncode(digits, hash[:digitsPerBlock/2])
	}
	return Content(digits), nil
}

// SameAfterHeader compares two fingerprints without the first block, which a recorder rewrites as its file grows.
func (c Content) SameAfterHeader(other Content) bool {
	return len(c) > digitsPerBlock && len(c) == len(other) && c[digitsPerBlock:] == other[digitsPerBlock:]
}

// IsUncompressed reports whether the format has a fixed frame size, so that different files often have equal sizes.
func (in *Input) IsUncompressed() bool {
	return slices.Contains([]string{".bmp", ".dv", ".y4m"}, strings.ToLower(path.Ext(in.Location)))
}

// InParallel calls work for each index below count, until ctx ends. It uses more goroutines than
// there are cores, for work that mostly waits for a file server.
func InParallel(ctx context.Context, count int, work func(i int)) {
	const atOnce = 32
	var next atomic.Int64
	var all sync.WaitGroup
	for range min(count, atOnce) {
		all.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	all.Wait()
}
