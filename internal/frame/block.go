package frame

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Block is pooled host memory outside Go's heap: C code may keep pointers into
// it, and it is reused at once instead of after a garbage collection.
type Block struct{ Data []byte }

var idleBlocks = Pool[int, *Block]{
	Budget:  128 << 20,
	Discard: func(b *Block) { _ = unix.Munmap(b.Data) },
}

// NewBlock returns at least size bytes, with arbitrary contents.
func NewBlock(size int) (*Block, error) {
	size = RoundUp(size, os.Getpagesize())
	if block, found := idleBlocks.Take(size); found {
		return block, nil
	}
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes for a picture: %w", size, err)
	}
	return &Block{data}, nil
}

// Free returns the block to the pool.
func (b *Block) Free() { idleBlocks.Put(len(b.Data), b, len(b.Data)) }

// DrainBlocks gives the idle blocks back to the system.
func DrainBlocks() { idleBlocks.Drain() }

// NewPicture returns a picture in host memory, with arbitrary contents. Its
// strides are GStreamer's defaults, so other elements can read it in place.
func NewPicture(shape Shape) (*Picture, error) { return newPicture(shape, shape.Layout(4, 1)) }

// NewPackedPicture is NewPicture without padding, as a tensor lies.
func NewPackedPicture(shape Shape) (*Picture, error) { return newPicture(shape, shape.Layout(1, 1)) }

func newPicture(shape Shape, layout Layout) (*Picture, error) {
	block, err := NewBlock(layout.Size)
	if err != nil {
		return nil, err
	}
	return &Picture{Shape: shape, Planes: layout.Slice(block.Data), Storage: block}, nil
}
