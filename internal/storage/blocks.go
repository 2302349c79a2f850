package storage

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/framepipe/framepipe/internal/address"
)

// Block is a range of a file's bytes.
type Block struct {
	Offset int64
	Data   []byte
}

var errNotRegular = errors.New("it is not a regular file")

// ReadBlocks fills each block's Data from a file or a URL. It refuses a pipe, whose bytes can be read only once.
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
