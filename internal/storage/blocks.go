package storage

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/address"
)

// Block is a stretch of a file.
type Block struct {
	Offset int64
	Data   []byte
}

var errNotRegular = errors.New("it is not a regular file")

// ReadBlocks fills some blocks from a file or a URL. It does not open a pipe, whose bytes come only once.
func ReadBlocks(ctx context.Context, name string, blocks ...Block) error {
	if address.IsURL(name) {
		return readRemoteBlocks(ctx, name, blocks)
	} else if info, err := os.Stat(name); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errNotRegular
	}
	return withFile(name, func(file *os.File) error {
		for _, block := range blocks {
			if _, err := file.ReadAt(block.Data, block.Offset); err != nil {
				return err
			}
		}
		return nil
	})
}

func readRemoteBlocks(ctx context.Context, url string, blocks []Block) error {
	object, err := OpenObject(ctx, url)
	if err != nil {
		return err
	}
	var reading errgroup.Group
	for _, block := range blocks {
		reading.Go(func() error {
			_, err := object.ReadAt(ctx, block.Data, block.Offset)
			return err
		})
	}
	return reading.Wait()
}
