package store

import (
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"unique"
)

// Claims remembers which paths a run has written. Paths that differ only in
// their last number share a bitmap, so a frame costs about a bit.
type Claims struct {
	mu     sync.Mutex
	blocks map[claimBlock]uint64
}

type claimBlock struct {
	family unique.Handle[family]
	block  uint64
}

// family is a path without its last number.
type family struct {
	before, after string
	digits        int
}

// Claim reports whether the path is new, and remembers it.
func (c *Claims) Claim(path string) bool {
	f, number := splitNumber(filepath.Clean(path))
	key, bit := claimBlock{unique.Make(f), number / 64}, uint64(1)<<(number%64)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.blocks == nil {
		c.blocks = map[claimBlock]uint64{}
	}
	taken := c.blocks[key]
	c.blocks[key] = taken | bit
	return taken&bit == 0
}

func splitNumber(path string) (family, uint64) {
	const digits, maxDigits = "0123456789", 18
	end := strings.LastIndexAny(strings.TrimSuffix(path, filepath.Ext(path)), digits) + 1
	if end == 0 {
		return family{before: path}, 0
	}
	start := max(len(strings.TrimRight(path[:end], digits)), end-maxDigits)
	number, _ := strconv.ParseUint(path[start:end], 10, 64)
	return family{path[:start], path[end:], end - start}, number
}
