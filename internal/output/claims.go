package output

import (
	"fmt"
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
	key, bit := claimOf(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.blocks == nil {
		c.blocks = map[claimBlock]uint64{}
	}
	taken := c.blocks[key]
	c.blocks[key] = taken | bit
	return taken&bit == 0
}

// Has reports whether the path has been claimed.
func (c *Claims) Has(path string) bool {
	key, bit := claimOf(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocks[key]&bit != 0
}

// Drop forgets a path.
func (c *Claims) Drop(path string) {
	key, bit := claimOf(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if rest := c.blocks[key] &^ bit; rest == 0 {
		delete(c.blocks, key)
	} else {
		c.blocks[key] = rest
	}
}

func claimOf(path string) (key claimBlock, bit uint64) {
	before, digits, number, after := SplitNumber(filepath.Clean(path))
	return claimBlock{unique.Make(family{before, after, digits}), number / 64}, 1 << (number % 64)
}

// SplitNumber splits a path around the last number before its extension, which is written
// with that many digits. A path without one is all before, with no digits.
func SplitNumber(path string) (before string, digits int, number uint64, after string) {
	const numerals, maxDigits = "0123456789", 18
	end := strings.LastIndexAny(strings.TrimSuffix(path, filepath.Ext(path)), numerals) + 1
	if end == 0 {
		return path, 0, 0, ""
	}
	start := max(len(strings.TrimRight(path[:end], numerals)), end-maxDigits)
	number, _ = strconv.ParseUint(path[start:end], 10, 64)
	return path[:start], end - start, number, path[end:]
}

// WrittenTwice is the error for a path that has been claimed already.
func WrittenTwice(path string) error {
	remedy := "put {name} and {frame} in the location, or {clip} and {n} where frames repeat, or set update to keep only the latest"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".npy":
		remedy = "put {name} in the location, and give each framesink a location of its own"
	case ".tar":
		remedy = "put {name} or {shard} in the location, and give each framesink a location of its own"
	}
	return fmt.Errorf("%s would be written twice in one run; %s", path, remedy)
}
