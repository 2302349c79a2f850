package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/framepipe/framepipe/internal/storage"
)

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
